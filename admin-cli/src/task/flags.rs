//! A task's fields as flags, shared by `create` and `edit`. The center parses their text.

use clap::Args;
use tierce_proto::{TaskSpec, Terms};

use crate::{
    error::{Error, Result},
    flag::{Clearable, Names, named, names},
    help::filled,
    http,
    terms::RunTerms,
    types::Types,
};

/// `after` is not among them: a task with tiers that lost its schedule would start at once.
pub const CLEARABLE: &[Clearable] = &[
    ("dialect", "dialect"),
    ("zone", "zone"),
    ("overlap", "overlap"),
    ("catch-up", "catch_up"),
    ("on", "on"),
    ("per", "per"),
    ("start", "start"),
    ("end", "end"),
    ("jitter", "jitter"),
    ("calendar", "calendars"),
    ("route", "route"),
    ("label", "labels"),
    ("on-lost", "on_lost"),
    ("shards", "shards"),
    ("broadcast", "broadcast"),
    ("reduce", "reduce"),
    ("group", "group"),
    ("priority", "priority"),
    ("expire", "expire"),
];

#[derive(Args)]
pub struct Flags {
    /// What the task is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Accept an app or a handler that no worker has offered yet
    #[arg(long)]
    pub force: bool,

    /// The handler; a whole signature selects one overload
    #[arg(long, value_name = "BEAN.METHOD", value_parser = filled(), help_heading = "Target")]
    call: Option<String>,
    /// One argument, as JSON; a string needs no quotes. {{slot}}, {{slot-1d}} and {{slot-1d:%Y%m%d}} stand for the
    /// run's slot. Repeat it for each parameter
    #[arg(long = "arg", value_name = "VALUE", allow_hyphen_values = true, help_heading = "Target")]
    args: Vec<String>,
    #[command(flatten, next_help_heading = "Target")]
    types: Types,
    /// Send an HTTP request instead: to this URL, or to one of the app's endpoints
    #[arg(long, value_name = "URL|ENDPOINT", value_parser = filled(), help_heading = "Target")]
    #[arg(conflicts_with_all = ["call", "args", "types"])]
    http: Option<String>,
    #[command(flatten)]
    request: http::Request,

    /// At the slots of a cron expression, in quotes
    #[arg(long, value_name = "EXPR", group = "schedule", value_parser = filled(), help_heading = "Schedule")]
    cron: Option<String>,
    /// At a fixed rate, such as 30s or 1h30m
    #[arg(long, value_name = "DURATION", group = "schedule", value_parser = filled(), help_heading = "Schedule")]
    #[arg(allow_hyphen_values = true)]
    every: Option<String>,
    /// This long after the last run ends
    #[arg(long, value_name = "DURATION", group = "schedule", value_parser = filled(), help_heading = "Schedule")]
    #[arg(allow_hyphen_values = true)]
    delay: Option<String>,
    /// Once, at this time: RFC 3339, or a local time in the task's zone
    #[arg(long, value_name = "TIME", group = "schedule", value_parser = filled(), help_heading = "Schedule")]
    at: Option<String>,
    /// Only when triggered
    #[arg(long, group = "schedule", help_heading = "Schedule")]
    manual: bool,
    /// Once for each slot of these tasks, when they have all ended. Several go as words, or with commas
    #[arg(long, value_name = "APP/NAME", num_args = 1.., value_parser = names)]
    #[arg(group = "schedule", help_heading = "Schedule")]
    after: Vec<Names>,
    /// How those tasks must end: success, failure of at least one, or either [default: success]
    #[arg(long, value_name = "OUTCOME", value_parser = filled(), help_heading = "Schedule")]
    on: Option<String>,
    /// Follow them once an hour or once a day, as tasks on different schedules need: hour or day
    #[arg(long, value_name = "PERIOD", value_parser = filled(), help_heading = "Schedule")]
    per: Option<String>,
    /// How to read --cron: unix, spring or quartz [default: inferred]
    #[arg(long, value_parser = filled(), help_heading = "Schedule")]
    dialect: Option<String>,
    /// An IANA zone, such as Europe/Berlin [default: the center's]
    #[arg(long, value_parser = filled(), help_heading = "Schedule")]
    zone: Option<String>,
    /// No slot before this time; with --every, it is the first slot
    #[arg(long, value_name = "TIME", value_parser = filled(), help_heading = "Schedule")]
    start: Option<String>,
    /// No slot after this time; a date alone means the end of that day
    #[arg(long, value_name = "TIME", value_parser = filled(), help_heading = "Schedule")]
    end: Option<String>,
    /// Start up to this long after each slot, by an amount that the task's name fixes
    #[arg(long, value_name = "DURATION", value_parser = filled(), help_heading = "Schedule")]
    #[arg(allow_hyphen_values = true)]
    jitter: Option<String>,
    /// Skip the slots that this calendar of the app excludes. Repeat it for more
    #[arg(long = "calendar", value_name = "NAME", value_parser = names, help_heading = "Schedule")]
    calendars: Vec<Names>,

    /// The waits between attempts, such as '10s*3,1m'; or default, or none [default: none]
    #[arg(long, value_parser = filled(), help_heading = "Policies")]
    tiers: Option<String>,
    /// How long one attempt may take, or none [default: none; for --http, the endpoint's]
    #[arg(long, value_name = "DURATION", value_parser = filled(), help_heading = "Policies")]
    #[arg(allow_hyphen_values = true)]
    timeout: Option<String>,
    /// What a slot does while a run is active: skip, queue, replace or allow [default: skip; queue if an argument
    /// names the slot, or with --after]
    #[arg(long, value_name = "POLICY", value_parser = filled(), help_heading = "Policies")]
    overlap: Option<String>,
    /// Which slots run after a gap of over a minute: latest, all or none [default: latest; all if an argument names
    /// the slot]
    #[arg(long, value_name = "POLICY", value_parser = filled(), help_heading = "Policies")]
    catch_up: Option<String>,
    #[command(flatten)]
    terms: RunTerms,
}

impl Flags {
    /// The spec, and the names of the fields in it that a flag gave.
    pub fn into_spec(self, name: String) -> Result<(TaskSpec, Vec<String>)> {
        let mut given = named([
            ("args", !self.args.is_empty()),
            ("types", self.types.is_given()),
            ("manual", self.manual),
            ("after", !self.after.is_empty()),
            ("calendars", !self.calendars.is_empty()),
        ]);
        given.extend(self.request.fields());
        given.extend(self.terms.fields());
        let Terms { route, labels, group, priority, expire, on_lost, shards, broadcast, reduce } = self.terms.read();
        let mut text =
            |field: &str, value: Option<String>| value.inspect(|_| given.push(field.into())).unwrap_or_default();
        let request = self.request.read(text("http", self.http))?;
        let body = String::from_utf8(request.body).map_err(|_| {
            Error::Input("a task's body must be UTF-8 text; save it so, or send it with `tierce callback send`".into())
        })?;
        let spec = TaskSpec {
            name,
            description: text("description", self.description),
            call: text("call", self.call),
            args: self.args,
            types: self.types.list(),
            http: request.to,
            method: request.method,
            headers: request.headers,
            body,
            expect_text: request.expect_text,
            expect_json: request.expect_json,
            cron: text("cron", self.cron),
            dialect: text("dialect", self.dialect),
            zone: text("zone", self.zone),
            every: text("every", self.every),
            delay: text("delay", self.delay),
            at: text("at", self.at),
            manual: self.manual,
            tiers: text("tiers", self.tiers),
            timeout: text("timeout", self.timeout),
            overlap: text("overlap", self.overlap),
            catch_up: text("catch_up", self.catch_up),
            after: self.after.concat(),
            on: text("on", self.on),
            per: text("per", self.per),
            start: text("start", self.start),
            end: text("end", self.end),
            jitter: text("jitter", self.jitter),
            calendars: self.calendars.concat(),
            route,
            labels,
            group,
            priority,
            expire,
            on_lost,
            shards,
            broadcast,
            reduce,
        };
        Ok((spec, given))
    }
}

#[cfg(test)]
mod tests {
    use clap::{Command, FromArgMatches};

    use super::*;

    fn read(line: &str) -> (TaskSpec, Vec<String>) {
        let command = Flags::augment_args(Command::new("edit").no_binary_name(true));
        let matches = command.try_get_matches_from(shlex::split(line).unwrap()).unwrap();
        Flags::from_arg_matches(&matches).unwrap().into_spec("shop/a".into()).unwrap()
    }

    fn fields(line: &str) -> Vec<String> {
        read(line).1
    }

    #[test]
    fn after_takes_several_tasks_however_they_are_listed() {
        for line in ["a/x b/y", "a/x,b/y", "a/x, b/y", "'a/x , b/y,'", "a/x --after b/y"] {
            assert_eq!(read(&format!("--after {line} --per day")).0.after, ["a/x", "b/y"], "{line}");
        }
    }

    #[test]
    fn an_edit_names_only_the_fields_whose_flags_were_given() {
        assert_eq!(fields("--catch-up all --arg -5 --every 1m"), ["args", "every", "catch_up"]);
        assert_eq!(fields("--description '' --manual --types date"), ["types", "manual", "description"]);
        assert_eq!(fields("--http erp --body '' --header A:1"), ["body", "headers", "http"]);
        assert_eq!(
            fields("--end 2030-01-01 --label a --calendar c --on-lost hold"),
            ["calendars", "labels", "on_lost", "end"]
        );
        assert!(fields("--force").is_empty());
    }
}
