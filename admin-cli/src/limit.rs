//! `tierce limit`.

use clap::{ArgGroup, Args, Subcommand};
use tierce_proto::{DeleteLimitRequest, Limit, LimitSpec, ListLimitsRequest, SetLimitRequest};

use crate::{
    api::Api,
    error::Result,
    flag::named,
    help::filled,
    output::{self, Format, Line, Table, Tone},
};

/// Limit how many attempts run at once, and how many start in a period
#[derive(Subcommand)]
#[command(before_help = "
    tierce limit set shop --handler billing.settle --concurrency 4
    tierce limit list")]
pub enum Command {
    /// Set a limit, or change what the flags name in the one that has this scope
    #[command(before_help = "
        tierce limit set shop --concurrency 200
        tierce limit set shop --endpoint erp --rate 100/s
        tierce limit set shop --group '*' --concurrency 1
        tierce limit set shop --task nightly --concurrency 4 --rate none")]
    #[command(after_help = "A run starts only when every limit over it has room. Each is exact across the cluster.")]
    #[command(group = ArgGroup::new("bounds").args(["concurrency", "rate"]).required(true).multiple(true))]
    Set {
        /// How many attempts may run at once, or none for any number
        #[arg(long, value_name = "N", value_parser = concurrency, allow_negative_numbers = true)]
        concurrency: Option<u32>,
        /// How many may start in any span of a period, such as 100/s or 5/10m; or none
        #[arg(long, value_parser = filled(), allow_hyphen_values = true)]
        rate: Option<String>,
        /// Accept a handler that no worker has offered yet
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        scope: Scope,
    },
    /// List limits, and how much of each is in use
    #[command(before_help = "
        tierce limit list
        tierce limit list --app shop --json")]
    List {
        /// Only this app's
        #[arg(long, value_parser = filled())]
        app: Option<String>,
    },
    /// Remove a limit
    #[command(before_help = "
        tierce limit delete shop
        tierce limit delete shop --endpoint erp")]
    Delete(Scope),
}

const HEADING: &str = "Scope, which is the whole app unless one is given";

#[derive(Args)]
pub struct Scope {
    /// The app
    #[arg(value_parser = app_name)]
    app: String,
    /// One task, with its shards and children
    #[arg(long, value_name = "NAME", group = "scope", value_parser = filled(), help_heading = HEADING)]
    task: Option<String>,
    /// One handler, with its overloads
    #[arg(long, value_name = "BEAN.METHOD", group = "scope", value_parser = filled(), help_heading = HEADING)]
    handler: Option<String>,
    /// One endpoint
    #[arg(long, value_name = "NAME|URL", group = "scope", value_parser = filled(), help_heading = HEADING)]
    endpoint: Option<String>,
    /// The runs that share this key; '*' is each group that has no limit of its own
    #[arg(long, value_name = "KEY", group = "scope", value_parser = filled(), help_heading = HEADING)]
    group: Option<String>,
}

fn app_name(text: &str) -> Result<String, &'static str> {
    match text.contains('/') {
        true => Err("name the app alone, and what in it to limit with a flag, as in `shop --task nightly`"),
        false => Ok(text.into()),
    }
}

/// To the API 0 is any number, which is the opposite of what a person would mean by it.
fn concurrency(text: &str) -> Result<u32, &'static str> {
    match text.trim().parse() {
        Ok(0) => Err("to stop runs, pause their task, endpoint or app; to lift the limit, give none"),
        Ok(number) => Ok(number),
        Err(_) if text.trim().eq_ignore_ascii_case("none") => Ok(0),
        Err(_) => Err("give a whole number from 1, or none"),
    }
}

impl Scope {
    fn spec(self) -> LimitSpec {
        let [task, handler, endpoint, group] =
            [self.task, self.handler, self.endpoint, self.group].map(Option::unwrap_or_default);
        LimitSpec { app: self.app, task, handler, endpoint, group, ..Default::default() }
    }
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let mut limits = api.limits();
        let (lead, limit) = match self {
            Self::List { app } => {
                let list = api.ask(limits.list_limits(ListLimitsRequest { app: app.unwrap_or_default() })).await?;
                let none = "No limits. `tierce limit set --help` shows how to set one.";
                return format.show(&list, || output::print_table(table(&list.limits), none));
            }
            Self::Set { concurrency, rate, force, scope } => {
                let fields = named([("concurrency", concurrency.is_some()), ("rate", rate.is_some())]);
                let (concurrency, rate) = (concurrency.unwrap_or_default(), rate.unwrap_or_default());
                let spec = Some(LimitSpec { concurrency, rate, ..scope.spec() });
                ("Set", api.ask(limits.set_limit(SetLimitRequest { spec, fields, force })).await?)
            }
            Self::Delete(scope) => {
                ("Deleted", api.ask(limits.delete_limit(DeleteLimitRequest { spec: Some(scope.spec()) })).await?)
            }
        };
        let spec = limit.spec.clone().unwrap_or_default();
        let of = scope(&spec).map(|scope| format!("{scope} of ")).unwrap_or_default();
        output::say(format!("{lead} the limit on {of}{}: {}.", spec.app, bounds(&spec)));
        format.show_json(&limit)
    }
}

fn table(limits: &[Limit]) -> Table {
    let mut table = Table::new(&["APP", "SCOPE", "RUNNING", "STARTED"]);
    for limit in limits {
        let spec = limit.spec.clone().unwrap_or_default();
        let used = |used, bound: Option<String>| match bound {
            Some(bound) => format!("{used} of {bound}").into(),
            None => Line::toned(Tone::Quiet, "-"),
        };
        table.row([
            Line::from(&spec.app),
            scope(&spec).unwrap_or_else(|| "the whole app".into()).into(),
            used(limit.running, (spec.concurrency > 0).then(|| spec.concurrency.to_string())),
            used(limit.started, rate(&spec).map(Into::into)),
        ]);
    }
    table
}

/// `None` for the whole app.
fn scope(spec: &LimitSpec) -> Option<String> {
    if spec.group == "*" {
        return Some("each group".into());
    }
    let kinds =
        [("task", &spec.task), ("handler", &spec.handler), ("endpoint", &spec.endpoint), ("group", &spec.group)];
    kinds.into_iter().find(|(_, name)| !name.is_empty()).map(|(kind, name)| format!("{kind} {name}"))
}

fn rate(spec: &LimitSpec) -> Option<&str> {
    Some(spec.rate.as_str()).filter(|rate| !["", "none"].contains(rate))
}

fn bounds(spec: &LimitSpec) -> String {
    let at_once = (spec.concurrency > 0).then(|| format!("{} at once", spec.concurrency));
    let starts = rate(spec).map(|rate| format!("a rate of {rate}"));
    Vec::from_iter(at_once.into_iter().chain(starts)).join(", and ")
}
