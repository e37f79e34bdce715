//! `tierce ready`: a health check for an image that has no HTTP client.

use clap::Args;
use tierce_proto::{ListWorkersRequest, worker::State};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus};

use crate::{
    api::Api,
    cli::Globals,
    error::{Error, Result},
    help::filled,
};

/// Exit with 0 if a node or a worker is ready, and with 1 if not
#[derive(Args)]
#[command(before_help = "
    tierce ready
    tierce ready --url http://10.0.0.5:7420
    tierce ready --worker 10.0.0.7:7421")]
#[command(after_help = "\
    For a node this says what /readyz says, and sends no token, so http:// does from anywhere. \
    Of several URLs, the first that answers is asked.")]
pub struct Ready {
    /// Ask the center whether the worker at this address is ready, as `worker list` shows it
    #[arg(long, value_name = "HOST:PORT", value_parser = filled())]
    worker: Option<String>,
}

impl Ready {
    pub async fn execute(self, globals: &Globals) -> Result {
        match self.worker {
            Some(address) => worker(&Api::new(globals)?, &address).await,
            None => node(&Api::without_token(globals)?).await,
        }
    }
}

async fn node(api: &Api) -> Result {
    match api.ask(api.health().check(HealthCheckRequest::default())).await?.status() {
        ServingStatus::Serving => Ok(()),
        _ => Err(Error::Failed(format!(
            "the node at {} is not ready: it is stopping, or cannot use its database\nLook at its log.",
            api.url()
        ))),
    }
}

async fn worker(api: &Api, address: &str) -> Result {
    let workers = api.ask(api.apps().list_workers(ListWorkersRequest::default())).await?.workers;
    if workers.iter().any(|worker| worker.address == address && worker.state() == State::Ready) {
        return Ok(());
    }
    let all = api.command(["worker", "list"]);
    Err(Error::Failed(format!("no worker at {address} is ready\nLook at its log, and see the others with: {all}")))
}
