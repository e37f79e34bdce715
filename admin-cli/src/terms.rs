//! Where and when a run may start: the flags that tasks, submits and callbacks share, and how they are shown.

use clap::Args;
use tierce_proto::Terms;

use crate::{
    flag::{Names, named, names},
    help::filled,
    output::{Fields, Line, count},
};

const WHERE: &str = "Where it runs";
const WHEN: &str = "When it starts";

/// All the terms of a handler's run.
#[derive(Args)]
pub struct RunTerms {
    /// How a worker is chosen: least-busy, round-robin, random, first, or sticky, which gives one --group to one worker
    /// [default: least-busy]
    #[arg(long, value_parser = filled(), help_heading = WHERE)]
    route: Option<String>,
    /// A label that the worker must carry, such as gpu or region=eu. Repeat it for more
    #[arg(long = "label", value_name = "LABEL", value_parser = names, help_heading = WHERE)]
    labels: Vec<Names>,
    /// After the loss of its worker: tiers, or hold, which waits for that worker or a person [default: tiers]
    #[arg(long, value_name = "POLICY", value_parser = filled(), help_heading = WHERE)]
    on_lost: Option<String>,
    /// Split the run into this many children, each with an index of its own
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = shards, help_heading = WHERE)]
    shards: Option<u32>,
    /// Split it into one child for each worker
    #[arg(long, conflicts_with = "shards", help_heading = WHERE)]
    broadcast: bool,
    /// A handler without parameters that runs once those children have all succeeded
    #[arg(long, value_name = "BEAN.METHOD", value_parser = filled(), help_heading = WHERE)]
    reduce: Option<String>,
    #[command(flatten)]
    start: StartTerms,
}

/// The terms that an HTTP request has too.
#[derive(Args)]
pub struct StartTerms {
    /// A key that runs share, such as a tenant; `tierce limit` can name it
    #[arg(long, value_name = "KEY", value_parser = filled(), help_heading = WHEN)]
    group: Option<String>,
    /// A head start, such as 5m: go ahead of the runs that fell due up to that long before
    #[arg(long, value_name = "DURATION", value_parser = filled(), allow_hyphen_values = true, help_heading = WHEN)]
    priority: Option<String>,
    /// Skip the run if it has not started this long after it fell due [default: none]
    #[arg(long, value_name = "DURATION", value_parser = filled(), allow_hyphen_values = true, help_heading = WHEN)]
    expire: Option<String>,
}

/// When a run that has no task falls due.
#[derive(Args)]
pub struct Due {
    /// Start after this long, such as 90s or 1h30m
    #[arg(long = "in", value_name = "DURATION", value_parser = filled(), allow_hyphen_values = true)]
    delay: Option<String>,
    /// Start at this time: RFC 3339, or a local time in your zone
    #[arg(long, value_name = "TIME", value_parser = filled(), conflicts_with = "delay")]
    at: Option<String>,
}

impl Due {
    /// The API's `delay` and `at`.
    pub fn read(self) -> (String, String) {
        (self.delay.unwrap_or_default(), self.at.unwrap_or_default())
    }
}

/// The API would read 0 as "not given".
fn shards(text: &str) -> Result<u32, &'static str> {
    text.trim().parse().ok().filter(|&shards| shards > 0).ok_or("give a whole number from 1, or leave the flag out")
}

impl RunTerms {
    /// The names of the fields that a flag gave.
    pub fn fields(&self) -> Vec<String> {
        named([
            ("route", self.route.is_some()),
            ("labels", !self.labels.is_empty()),
            ("on_lost", self.on_lost.is_some()),
            ("shards", self.shards.is_some()),
            ("broadcast", self.broadcast),
            ("reduce", self.reduce.is_some()),
            ("group", self.start.group.is_some()),
            ("priority", self.start.priority.is_some()),
            ("expire", self.start.expire.is_some()),
        ])
    }

    pub fn read(self) -> Terms {
        let [route, on_lost, reduce] = [self.route, self.on_lost, self.reduce].map(Option::unwrap_or_default);
        let (labels, shards) = (self.labels.concat(), self.shards.unwrap_or_default());
        Terms { route, labels, on_lost, shards, broadcast: self.broadcast, reduce, ..self.start.read() }
    }
}

impl StartTerms {
    pub fn read(self) -> Terms {
        let [group, priority, expire] = [self.group, self.priority, self.expire].map(Option::unwrap_or_default);
        Terms { group, priority, expire, ..Terms::default() }
    }
}

/// Adds those that are set.
pub fn add(fields: &mut Fields, terms: &Terms) {
    let explained = |value: &str, meaning| match value {
        "" | "none" => Line::default(),
        value => Line::from(value).quiet(meaning),
    };
    fields.add("split into", split(terms.shards, terms.broadcast).unwrap_or_default());
    fields.add("reduce", &terms.reduce);
    fields.add("route", &terms.route);
    fields.add("labels", terms.labels.join(", "));
    fields.add("on lost", &terms.on_lost);
    fields.add("group", &terms.group);
    fields.add("priority", explained(&terms.priority, "  head start"));
    fields.add("expire", explained(&terms.expire, "  after it falls due"));
}

/// What a run becomes, unless it stays one.
pub fn split(shards: u32, broadcast: bool) -> Option<String> {
    if broadcast { Some("one shard a worker".into()) } else { (shards > 0).then(|| count(shards, "shard")) }
}
