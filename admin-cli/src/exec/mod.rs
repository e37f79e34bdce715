//! `tierce worker exec`: a worker whose handlers are the commands of a local file.
//!
//! The center names a command and gives its parameters' values. All else about it comes from the file.

mod account;
pub mod file;
mod keeper;
mod launch;
mod lines;
mod order;
mod parameter;
mod transcript;

use std::{collections::BTreeSet, future, path::PathBuf, sync::Arc, time::Duration};

use clap::Args;
use tierce_center::{model::AppName, schedule::parse_duration};
use tierce_sdk::{Context, Failure, Handler, Outcome, Worker};
use tracing::{Level, level_filters::LevelFilter};

pub use self::{account::Account, keeper::keep};
use self::{
    order::{Order, Template},
    parameter::Parameter,
};
use crate::{
    api::Api,
    error::{Error, Result},
    flag::{Names, names},
    output::count,
    process,
};

/// The bean of every command's handler.
pub const BEAN: &str = "exec";

/// Run a worker that offers the commands in a local file, and nothing else
#[derive(Args)]
#[command(before_help = "
    tierce worker exec -f tierce-commands.yaml
    tierce worker exec -f backups.yaml --label disk=large --capacity 2")]
#[command(after_help = "\
    `tierce import crontab` writes such a file. The worker reads it once, and the variables of any worker, such as \
    TIERCE_TOKEN and TIERCE_WORKER_PULL. SIGTERM or Ctrl-C drains it.")]
pub struct Exec {
    /// The commands, in YAML
    #[arg(long, short)]
    file: PathBuf,
    /// The app to work for [default: the file's]
    #[arg(long)]
    app: Option<AppName>,
    /// A label to carry, beside the file's and those of TIERCE_WORKER_LABELS. Repeat it for more
    #[arg(long = "label", value_name = "LABEL", value_parser = names)]
    labels: Vec<Names>,
    /// How many commands may run at once
    #[arg(long, value_name = "N", default_value_t = 256)]
    capacity: u32,
    /// How long running commands have to finish when the worker is stopped
    #[arg(long, value_name = "DURATION", default_value = "25s", value_parser = parse_duration)]
    drain_timeout: Duration,
}

impl Exec {
    pub async fn execute(self, api: &Api) -> Result {
        let file = file::load(&self.file)?;
        let no_app = || Error::Input(format!("{} names no app; add `app: NAME`, or give --app", self.file.display()));
        let app = self.app.map(|app| app.to_string()).or(file.app).ok_or_else(no_app)?;
        let templates = file.commands.into_iter().map(Template::new).collect::<Result<Vec<_>, _>>();
        let templates = templates.map_err(Error::Input)?;
        check_users(&templates).await?;

        process::log_from(LevelFilter::INFO);
        tracing::info!("offering {} of {app}", count(templates.len(), "command"));
        let worker = Worker::new(app).capacity(self.capacity).drain_timeout(self.drain_timeout);
        let worker = file.labels.into_iter().chain(self.labels.concat()).fold(worker, Worker::label);
        let worker = templates.into_iter().map(handler).fold(worker, Worker::handler);
        let ended = worker.connection(api.connection()).run().await;
        ended.map_err(|error| match error {
            tierce_sdk::Error::Invalid(text) => Error::Input(text),
            error => Error::Failed(error.to_string()),
        })
    }
}

/// Tries becoming each user, since even root may lack the right.
async fn check_users(templates: &[Template]) -> Result {
    for user in templates.iter().filter_map(|template| template.command.user.as_deref()).collect::<BTreeSet<_>>() {
        launch::run(&Order::trial(user), future::pending(), |_| {}).await.map_err(|why| {
            Error::Failed(format!("{why}\nStart the worker as {user} or as root, or change `user` in its file."))
        })?;
    }
    Ok(())
}

fn handler(template: Template) -> Handler {
    let file::Command { name, description, parameters, .. } = &template.command;
    let (name, description) = (format!("{BEAN}.{name}"), description.clone());
    let parameters = parameters.iter().map(Parameter::describe).collect();
    let template = Arc::new(template);
    Handler::dynamic(name, parameters, move |cx, args| attempt(template.clone(), cx, args)).doc(description)
}

async fn attempt(template: Arc<Template>, cx: Context, args: Vec<String>) -> Outcome<String> {
    let order = template.order(&cx, &args).map_err(Failure::permanent)?;
    let outcome = launch::run(&order, cx.cancelled(), |line| cx.log(Level::INFO, "output", line)).await;
    if cx.is_cancelled() {
        // The center keeps nothing that a stopped handler returns.
        let (Ok(output) | Err(output)) = &outcome;
        tracing::warn!(parent: None, run = cx.run_id(), command = template.command.name, output, "stopped");
    }
    Ok(outcome?)
}
