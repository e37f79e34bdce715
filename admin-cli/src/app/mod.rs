//! `tierce app`.

pub mod hold;
mod pause;
mod resume;

use std::slice;

use clap::Subcommand;
use tierce_proto::{App, GetAppRequest, GetStatusRequest, ListAppsResponse};

use crate::{
    api::Api,
    attention,
    error::Result,
    node,
    output::{self, Fields, Format, Line, Table, Tone, time},
};

pub const NONE: &str = "No apps yet. An app appears with its first worker, callback, endpoint or ledger entry.";

/// Look at apps, and pause or resume them
#[derive(Subcommand)]
#[command(before_help = "
    tierce app list
    tierce app show shop
    tierce app pause shop --until 30m
    tierce app resume --all")]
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
    Pause(pause::PauseApp),
    Resume(resume::Resume),
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        match self {
            Self::List => {
                let status = api.ask(api.apps().get_status(GetStatusRequest {})).await?;
                let table = table(&status.apps, node::is_cluster(&status));
                format.show(&ListAppsResponse { apps: status.apps }, || output::print_table(table, NONE))
            }
            Self::Show { app } => {
                let app = api.ask(api.apps().get_app(GetAppRequest { name: app })).await?;
                let sections = || [vec![details(&app)], attention::notices(api, slice::from_ref(&app))].concat();
                format.show(&app, || output::print(sections().join(&Line::default())))
            }
            Self::Pause(pause) => pause.execute(api, format).await,
            Self::Resume(resume) => resume.execute(api, format).await,
        }
    }
}

pub fn table(apps: &[App], with_owners: bool) -> Table {
    let mut header = vec!["APP", "WORKERS", "TASKS", "PAUSED", "WAITING", "RUNNING", "PARKED"];
    header.extend(with_owners.then_some("OWNER"));
    header.extend(apps.iter().any(hold::needs_resuming).then_some("STATE"));
    let mut table = Table::new(&header);
    for app in apps {
        let mut row = vec![Line::from(&app.name)];
        row.extend(counts(app));
        row.extend(with_owners.then(|| Line::from(&app.owner)));
        row.push(Line::toned(Tone::Bad, hold::remark(app)));
        table.row(row);
    }
    table
}

fn details(app: &App) -> Vec<Line> {
    let mut fields = Fields::default();
    fields.add("app", Line::toned(Tone::Strong, &app.name));
    fields.add("owner", &app.owner);
    fields.add("held since", time::moment(app.hold.as_ref().and_then(|hold| hold.since)));
    fields.add("silent until", time::moment(app.silent_until));
    fields.add("paused since", time::moment(app.pause.as_ref().and_then(|pause| pause.since)));
    fields.add("paused until", time::moment(app.pause.as_ref().and_then(|pause| pause.until)));
    let labels = ["workers", "tasks", "paused tasks", "waiting runs", "running runs", "parked runs"];
    labels.into_iter().zip(counts(app)).for_each(|(label, count)| fields.add(label, count));
    fields.lines()
}

/// An app that does not answer has no counts, which is not the same as zero.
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
