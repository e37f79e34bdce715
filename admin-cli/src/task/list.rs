//! `tierce task list`.

use std::collections::BTreeSet;

use tierce_proto::{ListTasksRequest, ListTasksResponse};

use super::view;
use crate::{
    api::{Api, Span},
    error::{Error, Result},
    help::filled,
    output::{self, Format},
};

/// List or search tasks
#[derive(clap::Args)]
#[command(before_help = "
    tierce task list
    tierce task list billing nightly
    tierce task list --app shop --failing --json")]
pub struct List {
    /// Only those that have each of these words in their name, description, handler or URL
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// Only this app's
    #[arg(long, value_parser = filled())]
    app: Option<String>,
    /// Only those that are paused
    #[arg(long)]
    paused: bool,
    /// Only those whose last run failed, or that have a parked run
    #[arg(long)]
    failing: bool,
    /// Only those whose stored definition cannot be used
    #[arg(long)]
    broken: bool,
}

impl List {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let Self { words, app, paused, failing, broken } = self;
        let none = match !words.is_empty() || paused || failing || broken {
            true => "No task matches.",
            false => "No tasks. `tierce task create --help` shows how to define one.",
        };
        let (app, search) = (app.unwrap_or_default(), words.join(" "));
        let all = all(api, ListTasksRequest { app, search, paused, failing, broken, ..Default::default() }).await?;
        format.show(&all, || output::print_table(view::table(&all.tasks), none))?;
        if all.missing_apps.is_empty() {
            return Ok(());
        }
        let (apps, status) = (all.missing_apps.join(", "), api.command(["status"]));
        Err(Error::Failed(format!("apps that did not answer were not searched: {apps}\nSee why with: {status}")))
    }
}

/// All the pages, as one.
pub async fn all(api: &Api, filters: ListTasksRequest) -> Result<ListTasksResponse> {
    let mut missing_apps = BTreeSet::new();
    let call =
        async |Span { page, limit }| api.tasks().list_tasks(ListTasksRequest { page, limit, ..filters.clone() }).await;
    let open = |page: ListTasksResponse| {
        missing_apps.extend(page.missing_apps);
        (page.tasks, page.next_page)
    };
    let (tasks, _) = api.pages(Span::ALL, call, open).await?;
    Ok(ListTasksResponse { tasks, missing_apps: Vec::from_iter(missing_apps), ..Default::default() })
}
