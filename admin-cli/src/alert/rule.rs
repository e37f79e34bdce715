//! `tierce alert rule`.

use clap::{Args, Subcommand};
use tierce_proto::{AlertRule, Channel, DeleteRulesRequest, ListChannelsRequest, SetRulesRequest};

use crate::{
    api::Api,
    error::Result,
    flag::{Names, names},
    help::filled,
    output::{self, Format, Line, Table},
};

/// Choose which troubles a channel hears of
#[derive(Subcommand)]
#[command(before_help = "
    tierce alert rule set ops failed --task shop/sync --count 3
    tierce alert rule list")]
pub enum Command {
    /// Add a rule, or replace the one with this kind and scope
    #[command(before_help = "
        tierce alert rule set ops failed --task shop/sync --count 3
        tierce alert rule set ops slow,overdue --task shop/nightly --after 6h
        tierce alert rule set ops all --app staging --off")]
    #[command(after_help = "A task's rule replaces its app's, and an app's that for all apps.")]
    Set {
        #[command(flatten)]
        which: Which,
        /// How long the trouble must have lasted [default: the kind's]
        #[arg(long, value_name = "DURATION", value_parser = filled(), allow_hyphen_values = true)]
        after: Option<String>,
        /// How many failures or skips in a row, or parked or waiting runs [default: 1]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
        count: Option<u64>,
        /// Tell of none, whatever a wider rule says
        #[arg(long, conflicts_with_all = ["after", "count"])]
        off: bool,
        /// Accept an app or a task that does not exist yet
        #[arg(long)]
        force: bool,
    },
    /// List rules
    #[command(before_help = "
        tierce alert rule list
        tierce alert rule list ops --json")]
    List {
        /// Only this channel's
        channel: Option<String>,
    },
    /// Remove a rule, so that a wider one holds again
    #[command(before_help = "tierce alert rule delete ops failed --task shop/sync")]
    Delete(Which),
}

#[derive(Args)]
pub struct Which {
    /// The channel
    channel: String,
    /// stopped, no-worker, parked, failed, slow, overdue, skipping or backlog; several with commas; or all
    #[arg(value_name = "KIND", value_parser = names)]
    kinds: Names,
    /// For this app [default: all apps]
    #[arg(long, value_parser = app_name, conflicts_with = "task")]
    app: Option<String>,
    /// For this task
    #[arg(long, value_name = "APP/NAME", value_parser = task_name)]
    task: Option<String>,
}

/// The API has one field for both, so it cannot tell a slip from the other kind of name.
pub fn app_name(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.contains('/') { Err("name an app alone, or give --task") } else { Ok(text.into()) }
}

pub fn task_name(text: &str) -> Result<String, &'static str> {
    if text.contains('/') { Ok(text.into()) } else { Err("write it as APP/NAME, such as `shop/nightly`") }
}

impl Which {
    /// The channel, and a rule like `rule` for each kind.
    fn rules(self, rule: AlertRule) -> (String, Vec<AlertRule>) {
        let scope = self.task.or(self.app).unwrap_or_default();
        (
            self.channel,
            self.kinds.into_iter().map(|kind| AlertRule { kind, scope: scope.clone(), ..rule.clone() }).collect(),
        )
    }
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let mut alerts = api.alerts();
        let channel = match self {
            Self::List { channel } => {
                let list =
                    api.ask(alerts.list_channels(ListChannelsRequest { name: channel.unwrap_or_default() })).await?;
                let none =
                    "No rules. A channel gets some when it is created: see `tierce alert channel create --help`.";
                return format.show(&list, || output::print_table(table(&list.channels), none));
            }
            Self::Set { which, after, count, off, force } => {
                let (after, count) = (after.unwrap_or_default(), count.unwrap_or_default());
                let (channel, rules) = which.rules(AlertRule { after, count, off, ..Default::default() });
                api.ask(alerts.set_rules(SetRulesRequest { channel, rules, force })).await?
            }
            Self::Delete(which) => {
                let (channel, rules) = which.rules(AlertRule::default());
                api.ask(alerts.delete_rules(DeleteRulesRequest { channel, rules })).await?
            }
        };
        let (name, rules) = (name(&channel), output::count(channel.rules.len(), "rule"));
        output::say(format!(
            "Channel {name} now has {rules}. See them: {}",
            api.command(["alert", "rule", "list", name])
        ));
        format.show_json(&channel)
    }
}

fn name(channel: &Channel) -> &str {
    channel.spec.as_ref().map_or("", |spec| &spec.name)
}

fn table(channels: &[Channel]) -> Table {
    let mut table = Table::new(&["CHANNEL", "KIND", "FOR", "AFTER", "COUNT"]);
    for (channel, rule) in channels.iter().flat_map(|channel| channel.rules.iter().map(move |rule| (channel, rule))) {
        let scope = if rule.scope.is_empty() { "all apps" } else { &rule.scope };
        let (after, count) = if rule.off { ("off", String::new()) } else { (&*rule.after, rule.count.to_string()) };
        table.row([name(channel), &rule.kind, scope, after, &count].map(Line::from));
    }
    table
}
