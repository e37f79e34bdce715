//! `tierce task list`.

use tierce_proto::{ListTasksRequest, ListTasksResponse};

use super::view;
use crate::{
    api::{Api, PAGE_LIMIT},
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
    let (mut request, mut all) = (ListTasksRequest { limit: PAGE_LIMIT, ..filters }, ListTasksResponse::default());
    loop {
        let page = api.in_bulk(async || api.tasks().list_tasks(request.clone()).await).await?;
        all.tasks.extend(page.tasks);
        all.missing_apps.extend(page.missing_apps);
        request.page = page.next_page;
        if request.page.is_empty() {
            all.missing_apps.sort_unstable();
            all.missing_apps.dedup();
            return Ok(all);
        }
    }
}
