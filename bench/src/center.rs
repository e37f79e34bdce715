//! Reaches the center, and reads its records.

use tierce_proto::apps_client::AppsClient;
use tierce_proto::runs_client::RunsClient;
use tierce_proto::{GetAppRequest, ListRunsRequest};
use tierce_rig::Center;
use tierce_sdk::Connection;
use uuid::Uuid;

use crate::Result;

pub const APP: &str = "bench";
pub const BATCH: usize = 1000;

pub fn connect(center: &Center) -> Result<Connection> {
    Ok(Connection::builder().url(center.url()).token(center.token()).build()?)
}

/// How many runs of the app are waiting or running.
pub async fn live_runs(connection: &Connection, app: &str) -> Result<usize> {
    let app = AppsClient::new(connection.clone()).get_app(GetAppRequest { name: app.into() }).await?.into_inner();
    if !app.error.is_empty() {
        return Err(app.error.into());
    }
    Ok((app.waiting_runs + app.running_runs) as usize)
}

pub async fn run_ids(connection: &Connection, state: &str) -> Result<Vec<Uuid>> {
    let mut runs = RunsClient::new(connection.clone());
    let mut request = ListRunsRequest { state: state.into(), limit: 1000, ..Default::default() };
    let mut ids = Vec::new();
    loop {
        let page = runs.list_runs(request.clone()).await?.into_inner();
        for run in &page.runs {
            ids.push(run.id.parse()?);
        }
        request.page = page.next_page;
        if request.page.is_empty() {
            return Ok(ids);
        }
    }
}
