//! `tierce app`.

use clap::Subcommand;
use tierce_proto::{App, GetAppRequest, ListAppsRequest};

use crate::{
    api::Api,
    attention,
    error::Result,
    output::{self, Fields, Format, Line, Table, Tone},
};

pub const NONE: &str = "No apps yet. An app appears with its first worker, callback, endpoint or ledger entry.";

/// Look at apps
#[derive(Subcommand)]
#[command(before_help = "
    tierce app list
    tierce app show shop")]
pub enum Command {
    /// List apps, with their workers, tasks and runs counted
    #[command(before_help = "tierce app list")]
    List,
    /// Show an app, and what in it needs a person
    #[command(before_help = "tierce app show shop")]
    Show {
        /// The app's name
        app: String,
    },
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        match self {
            Self::List => {
                let list = api.ask(api.apps().list_apps(ListAppsRequest {})).await?;
                format.show(&list, || output::print_table(table(&list.apps), NONE))
            }
            Self::Show { app } => {
                let app = api.ask(api.apps().get_app(GetAppRequest { name: app })).await?;
                let sections = || [vec![details(&app)], attention::notices(api, &app)].concat();
                format.show(&app, || output::print(sections().join(&Line::default())))
            }
        }
    }
}

pub fn table(apps: &[App]) -> Table {
    let mut table = Table::new(&["APP", "WORKERS", "TASKS", "PAUSED", "WAITING", "RUNNING", "PARKED"]);
    for app in apps {
        table.row([Line::from(&app.name)].into_iter().chain(counts(app)).collect::<Vec<_>>());
    }
    table
}

fn details(app: &App) -> Vec<Line> {
    let mut fields = Fields::default();
    fields.add("app", Line::toned(Tone::Strong, &app.name));
    let labels = ["workers", "tasks", "paused tasks", "waiting runs", "running runs", "parked runs"];
    labels.into_iter().zip(counts(app)).for_each(|(label, count)| fields.add(label, count));
    fields.lines()
}

/// An app that is not being scheduled has no counts, which is not the same as zero.
fn counts(app: &App) -> [Line; 6] {
    let cell = |(count, alarming): (u64, bool)| match count {
        _ if !app.error.is_empty() => Line::toned(Tone::Bad, "?"),
        _ if alarming => Line::toned(Tone::Warning, count.to_string()),
        0 => Line::toned(Tone::Quiet, "0"),
        _ => count.to_string().into(),
    };
    let counts = [
        (app.workers.into(), app.workers == 0),
        (app.tasks, false),
        (app.paused_tasks, false),
        (app.waiting_runs, false),
        (app.running_runs, false),
        (app.parked_runs, app.parked_runs > 0),
    ];
    counts.map(cell)
}
