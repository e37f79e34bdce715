//! `tierce sample-worker`: the demo's app as a worker alone, to try a deployment with.

use std::future;

use clap::Args;
use tierce_sdk::{Client, Worker};
use tracing::level_filters::LevelFilter;

use super::shop;
use crate::{
    api::Api,
    error::Result,
    flag::{Names, names},
    process,
};

/// Run a worker of the sample app `shop`, for a center that is running
#[derive(Args)]
#[command(before_help = "
    tierce sample-worker --tasks
    tierce sample-worker --label gpu --label region=eu
    tierce sample-worker --url https://node1:7420,https://node2:7420")]
#[command(after_help = "\
    It reads the variables of any worker, such as TIERCE_TOKEN and TIERCE_WORKER_LISTEN. SIGTERM or Ctrl-C drains it.")]
pub struct SampleWorker {
    /// Also create those of the demo's tasks that the center does not have, which needs an admin's token
    #[arg(long)]
    tasks: bool,
    /// A label to carry, such as gpu or region=eu, beside those of TIERCE_WORKER_LABELS. Repeat it for more
    #[arg(long = "label", value_name = "LABEL", value_parser = names)]
    labels: Vec<Names>,
}

impl SampleWorker {
    pub async fn execute(self, api: &Api) -> Result {
        process::log_from(LevelFilter::INFO);
        let client = Client::with_connection(shop::APP, api.connection());
        let worker =
            self.labels.concat().into_iter().fold(shop::worker(client), Worker::label).connection(api.connection());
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
