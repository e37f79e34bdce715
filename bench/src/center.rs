//! Reaches the center, and reads its records.

use std::time::{Duration, Instant, SystemTime};

use tierce_proto::apps_client::AppsClient;
use tierce_proto::runs_client::RunsClient;
use tierce_proto::{App, GetAppRequest, ListAppsRequest, ListRunsRequest};
use tierce_rig::Center;
use tierce_sdk::Connection;
use uuid::Uuid;

use crate::Result;
use crate::pace::until;

pub const APP: &str = "bench";
pub const SECOND_APP: &str = "bench-1";
pub const BATCH: usize = 1000;
/// So many callers with a batch each keep a center busy.
pub const POURERS: usize = 8;

pub fn connect(center: &Center) -> Result<Connection> {
    Ok(Connection::builder().url(center.url()).token(center.token()).build()?)
}

pub async fn describe(connection: &Connection, app: &str) -> Result<App> {
    answered(AppsClient::new(connection.clone()).get_app(GetAppRequest { name: app.into() }).await?.into_inner())
}

/// How many runs of the app are waiting or running.
pub async fn live_runs(connection: &Connection, app: &str) -> Result<usize> {
    describe(connection, app).await.map(live)
}

pub async fn all_live_runs(connection: &Connection) -> Result<usize> {
    let apps = AppsClient::new(connection.clone()).list_apps(ListAppsRequest::default()).await?.into_inner().apps;
    apps.into_iter().map(|app| answered(app).map(live)).sum()
}

fn answered(app: App) -> Result<App> {
    if app.error.is_empty() { Ok(app) } else { Err(app.error.into()) }
}

fn live(app: App) -> usize {
    (app.waiting_runs + app.running_runs) as usize
}

/// Kills the center and starts it. Returns the time until it is ready and has described the first app.
pub async fn crash(center: &mut Center) -> Result<Duration> {
    let killed = Instant::now();
    center.respawn();
    until("the center to answer", async || match center.process.exit_status() {
        Some(exit) => Err(format!("the center ended with {exit}").into()),
        None => Ok(center.get("/readyz") == Some(200) && describe(&connect(center)?, APP).await.is_ok()),
    })
    .await?;
    Ok(killed.elapsed())
}

/// As the center reads it.
pub fn time(at: SystemTime) -> Result<String> {
    Ok(jiff::Timestamp::try_from(at)?.to_string())
}

pub async fn run_ids(connection: &Connection, state: &str, since: Option<SystemTime>) -> Result<Vec<Uuid>> {
    let (mut runs, since) = (RunsClient::new(connection.clone()), since.map(time).transpose()?.unwrap_or_default());
    let mut request = ListRunsRequest { state: state.into(), since, limit: 1000, ..Default::default() };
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
