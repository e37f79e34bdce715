//! `tierce sample-worker`: the demo's app as a worker alone, to try a deployment with.

use std::future;

use clap::Args;
use tierce_sdk::Client;
use tracing::level_filters::LevelFilter;

use super::shop;
use crate::{api::Api, error::Result, process};

/// Run a worker of the sample app `shop`, for a center that is running
#[derive(Args)]
#[command(before_help = "
    tierce sample-worker --tasks
    tierce sample-worker --url https://node1:7420,https://node2:7420")]
#[command(after_help = "\
    It reads the variables of any worker, such as TIERCE_TOKEN and TIERCE_WORKER_LISTEN. SIGTERM or Ctrl-C drains it.")]
pub struct SampleWorker {
    /// Also create those of the demo's three tasks that the center does not have, which needs an admin's token
    #[arg(long)]
    tasks: bool,
}

impl SampleWorker {
    pub async fn execute(self, api: &Api) -> Result {
        process::log_from(LevelFilter::INFO);
        let client = Client::with_connection(shop::APP, api.connection());
        let worker = shop::worker(client).connection(api.connection());
        let tasks = async {
            if self.tasks {
                api.patiently(async || shop::define_tasks(api).await).await?;
            }
            future::pending().await
        };
        tokio::select! {
            ended = worker.run() => ended.map_err(shop::failed),
            failed = tasks => failed,
        }
    }
}
