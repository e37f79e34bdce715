//! `tierce worker`.

use clap::Subcommand;
use tierce_proto::{ListWorkersRequest, Worker, worker::State};

use crate::{
    api::Api,
    error::{Error, Result},
    exec,
    help::filled,
    output::{self, Fields, Format, Line, Table, Tone, time},
};

/// Look at live workers, or run one for local commands
#[derive(Subcommand)]
#[command(before_help = "
    tierce worker list
    tierce worker show ID
    tierce worker exec -f tierce-commands.yaml")]
pub enum Command {
    /// List live workers
    #[command(before_help = "
        tierce worker list
        tierce worker list --app shop")]
    List {
        /// Only this app's
        #[arg(long, value_parser = filled())]
        app: Option<String>,
    },
    /// Show a worker and the handlers that it offers
    #[command(before_help = "tierce worker show ID")]
    Show {
        /// The worker's id
        id: String,
    },
    Exec(exec::Exec),
    /// Keep one command for `worker exec`, which starts this itself
    #[command(hide = true, before_help = "tierce worker keep")]
    Keep,
}

impl Command {
    pub async fn execute(self, api: impl Fn() -> Result<Api>, format: Format) -> Result {
        let list = async |api: &Api, app| api.ask(api.apps().list_workers(ListWorkersRequest { app })).await;
        match self {
            Self::List { app } => {
                let list = list(&api()?, app.unwrap_or_default()).await?;
                format.show(&list, || output::print_table(table(&list.workers), "No live workers."))
            }
            Self::Show { id } => {
                let api = api()?;
                let workers = list(&api, String::new()).await?.workers;
                let Some(worker) = workers.into_iter().find(|worker| worker.id == id) else {
                    let all = api.command(["worker", "list"]);
                    return Err(Error::Input(format!(
                        "no live worker has the id `{id}`; a worker gets a new one at every start\nSee them with: {all}"
                    )));
                };
                format.show(&worker, || output::print(details(&worker)))
            }
            Self::Exec(exec) => exec.execute(&api()?).await,
            Self::Keep => exec::keep().await,
        }
    }
}

fn table(workers: &[Worker]) -> Table {
    let has_labels = workers.iter().any(|worker| !worker.labels.is_empty());
    let mut header = vec!["ID", "APP", "STATE", "RUNNING", "ADDRESS", "HOST"];
    header.extend(has_labels.then_some("LABELS"));
    header.push("DETAIL");
    let mut table = Table::new(&header).ending_in_remark();
    for worker in workers {
        let [id, app, host, error] = [&worker.id, &worker.app, &worker.host, &worker.error].map(Line::from);
        let running = format!("{}/{}", worker.running, worker.capacity).into();
        let mut row = vec![id, app, state(worker), running, address(worker), host];
        row.extend(has_labels.then(|| worker.labels.join(",").into()));
        row.push(error);
        table.row(row);
    }
    table
}

fn details(worker: &Worker) -> Vec<Line> {
    let mut fields = Fields::default();
    fields.add("worker", Line::toned(Tone::Strong, &worker.id));
    fields.add("app", &worker.app);
    fields.add("state", state(worker));
    fields.add_lines("error", worker.error.lines());
    fields.add("running", format!("{} of at most {}", worker.running, worker.capacity));
    fields
        .add("last heard", time::duration(worker.silent_for).map(|ago| time::rough(ago) + " ago").unwrap_or_default());
    fields.add("address", address(worker));
    fields.add("host", &worker.host);
    fields.add("labels", worker.labels.join(", "));
    fields.add("sdk", &worker.sdk);
    fields.add_lines("handlers", &worker.handlers);
    fields.lines()
}

/// A worker that has an address and pulls was told to, which its error explains.
fn address(worker: &Worker) -> Line {
    match (worker.address.as_str(), worker.pulls) {
        (address, false) => address.into(),
        ("", true) => "(pulls)".into(),
        (address, true) => Line::from(address).and(Tone::Warning, " (pulls)"),
    }
}

fn state(worker: &Worker) -> Line {
    let tone = match worker.state() {
        State::Ready => Tone::Good,
        State::Draining | State::Unspecified => Tone::Warning,
        State::Unreachable => Tone::Bad,
    };
    Line::toned(tone, worker.state().as_str_name())
}
