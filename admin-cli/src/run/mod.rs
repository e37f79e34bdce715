//! `tierce run`.

mod action;
mod bulk;
mod details;
mod family;
mod filters;
mod follow;
mod logs;
mod news;
mod results;
mod summary;
mod watch;

use clap::Subcommand;
use tierce_proto::{CancelRunRequest, EndpointRequest, GetRunRequest, ResolveRunRequest, RetryRunRequest, Run};

use self::{action::Action, bulk::Selection, filters::Filters};
pub use self::{
    filters::newest,
    follow::{verdict, wait},
    results::print_result,
    summary::{Columns, table},
    watch::watch,
};
use crate::{
    api::{Api, PAGE_LIMIT},
    error::Result,
    help::filled,
    http,
    output::{self, Format, Line, Tone},
    types::Types,
};

/// Look at runs, and retry, cancel or resolve them
#[derive(Subcommand)]
#[command(before_help = "
    tierce run watch
    tierce run list --state parked
    tierce run retry --task shop/nightly")]
pub enum Command {
    /// List runs, newest first
    #[command(before_help = "
        tierce run list --task shop/nightly
        tierce run list --app shop --state failed --since 2h
        tierce run list --endpoint shop/erp --state parked --error 503
        tierce run list --parent ID --state failed
        tierce run list --since 2027-03-01 --until 2027-03-02 --limit 5000 --json")]
    List {
        /// At most this many
        #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
        #[command(flatten)]
        filters: Filters,
    },
    /// Show a run and each of its attempts
    #[command(before_help = "tierce run show ID")]
    Show {
        /// The run's id
        id: String,
    },
    Logs(logs::Logs),
    /// List the results that a run may read: its children's, or those of the runs that it follows or reduces
    #[command(before_help = "
        tierce run results ID
        tierce run results ID --task shop/settle --json")]
    Results {
        /// The run's id
        id: String,
        /// Of a run that follows several tasks, only this one's
        #[arg(long, value_name = "APP/NAME", value_parser = filled())]
        task: Option<String>,
    },
    /// Follow one run to its end, or the newest runs as they change
    #[command(before_help = "
        tierce run watch
        tierce run watch --task shop/nightly
        tierce run watch ID")]
    #[command(after_help = "With an ID, the exit code is 1 unless the run succeeds.")]
    Watch {
        /// The run to follow
        #[arg(conflicts_with_all = ["Filters", "limit"])]
        id: Option<String>,
        /// How many of the newest runs to follow, up to 1000
        #[arg(long, value_name = "N", default_value_t = 100)]
        #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(PAGE_LIMIT)))]
        limit: u32,
        #[command(flatten)]
        filters: Filters,
    },
    /// Start ended runs afresh on their tiers, or end the wait of waiting ones
    #[command(before_help = "
        tierce run retry ID
        tierce run retry ID --call billing.settle --arg 2027-03-01 --arg 42
        tierce run retry ID --to https://erp.example/v2/orders --note moved
        tierce run retry --endpoint shop/erp --error 503
        tierce run retry --app shop --state failed --since 1h --dry-run")]
    #[command(after_help = "Filters select parked runs, unless --state or --key is among them.")]
    Retry {
        /// Another handler; a whole signature selects one overload
        #[arg(long, value_name = "BEAN.METHOD", value_parser = filled())]
        call: Option<String>,
        /// Other arguments: one for each parameter, as JSON; a string needs no quotes
        #[arg(long = "arg", value_name = "VALUE", allow_hyphen_values = true)]
        args: Vec<String>,
        /// Remove every argument
        #[arg(long, conflicts_with = "args")]
        no_args: bool,
        #[command(flatten)]
        types: Types,
        /// For callbacks, another URL or endpoint
        #[arg(long, value_name = "URL|ENDPOINT", value_parser = filled())]
        #[arg(conflicts_with_all = ["call", "args", "no_args", "types"])]
        to: Option<String>,
        /// Why; it is kept with the run
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        #[command(flatten)]
        selection: Selection,
    },
    /// End runs as cancelled, and tell their handlers to stop
    #[command(before_help = "
        tierce run cancel ID --note 'sent twice'
        tierce run cancel --task shop/nightly --state waiting --yes")]
    #[command(after_help = "Filters select waiting and running runs, unless --state or --key is among them.")]
    Cancel {
        /// Why; it is kept with the run
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        #[command(flatten)]
        selection: Selection,
    },
    /// End parked or waiting runs that a person has dealt with
    #[command(before_help = "
        tierce run resolve ID --note 'settled at the bank'
        tierce run resolve --endpoint shop/erp --state waiting --note obsolete
        tierce run resolve --app shop --until 30d --failed")]
    #[command(after_help = "Filters select parked runs, unless --state or --key is among them.")]
    Resolve {
        /// What was done; it is kept with the run
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// End them as failed, not as succeeded
        #[arg(long)]
        failed: bool,
        #[command(flatten)]
        selection: Selection,
    },
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        match self {
            Self::List { limit, filters } => list(api, format, filters, limit).await,
            Self::Show { id } => {
                let run = get(api, &id).await?;
                match format {
                    Format::Text => output::print(details::details(api, &run, &request_line(api, &run).await)),
                    Format::Json => format.show_json(&run),
                }
            }
            Self::Logs(logs) => logs.execute(api, format).await,
            Self::Results { id, task } => results::list(api, format, id, task.unwrap_or_default()).await,
            Self::Watch { id: Some(id), .. } => follow::narrate(api, format, &id).await,
            Self::Watch { id: None, limit, filters } => watch(api, format, filters.request(limit), &[]).await,
            Self::Retry { call, args, no_args, types, to, note, selection } => {
                let (call, replace_args) = (call.unwrap_or_default(), no_args || !args.is_empty());
                let (types, to, note) = (types.list(), to.unwrap_or_default(), note.unwrap_or_default());
                let request = RetryRunRequest { id: String::new(), call, args, replace_args, types, to, note };
                selection.apply(api, format, Action::Retry(request)).await
            }
            Self::Cancel { note, selection } => {
                let request = CancelRunRequest { id: String::new(), note: note.unwrap_or_default() };
                selection.apply(api, format, Action::Cancel(request)).await
            }
            Self::Resolve { note, failed, selection } => {
                let request = ResolveRunRequest { id: String::new(), note: note.unwrap_or_default(), failed };
                selection.apply(api, format, Action::Resolve(request)).await
            }
        }
    }
}

pub async fn get(api: &Api, id: &str) -> Result<Run> {
    let request = GetRunRequest { id: id.into(), cursor: String::new() };
    Ok(api.in_bulk(async || api.runs().get_run(request.clone()).await).await?.run.unwrap_or_default())
}

/// A callback's method and URL. One that has no URL of its own goes wherever its endpoint now leads.
async fn request_line(api: &Api, run: &Run) -> String {
    let Some(request) = &run.request else { return String::new() };
    let mut to = request.to.clone();
    if to.is_empty() {
        let endpoint = api.ask(api.callbacks().get_endpoint(EndpointRequest { name: run.endpoint.clone() })).await;
        to = endpoint.ok().and_then(|endpoint| endpoint.spec).map_or_else(|| run.endpoint.clone(), |spec| spec.url);
    }
    http::view::request_line(&request.method, &to)
}

async fn list(api: &Api, format: Format, filters: Filters, limit: u32) -> Result {
    let none = if filters.is_empty() { "No runs." } else { "No runs match." };
    let all = newest(api, filters.request(limit)).await?;
    format.show(&all, || {
        output::print_table(table(&all.runs, Columns::All), none)?;
        if !all.next_page.is_empty() {
            output::say(Line::toned(Tone::Quiet, format!("These are the newest {limit}. --limit shows more.")));
        }
        Ok(())
    })
}
