//! Between a task's definition and the values of its form, which are named for the definition's fields.

use prost_reflect::{DynamicMessage, Kind, Value};
use tierce_proto as pb;
use tonic::Status;

use super::argument::Argument;
use crate::{
    console::{fields::Fields, page::Page},
    model::{CENTER, changed_fields, contract::CONTRACT, credentials::MASK},
};

/// The kinds of schedule, each with the fields that only it has. The first of those is the one that it needs.
const SCHEDULES: [(&str, &[&str]); 7] = [
    ("cron", &["cron", "dialect"]),
    ("every", &["every"]),
    ("delay", &["delay"]),
    ("at", &["at"]),
    ("after", &["after", "on", "per"]),
    ("manual", &[]),
    ("tiers", &[]),
];
const TARGETS: [(&str, &[&str]); 2] = [
    ("call", &["call", "route", "labels", "on_lost", "shards", "broadcast", "reduce"]),
    ("http", &["http", "method", "headers", "body", "expect_text", "expect_json"]),
];

pub struct Draft {
    pub values: Fields,
    /// The task that is being edited.
    pub stored: Option<pb::TaskSpec>,
    /// Those of its app.
    pub handlers: Vec<pb::OfferedHandler>,
}

impl Draft {
    pub fn begin(page: &Page, task: Option<pb::Task>, apps: &[pb::App]) -> Self {
        let mut values = match &task {
            _ if page.request.is_post() => page.form.clone(),
            Some(task) => values_of(&task.spec.clone().unwrap_or_default()).with("revision", task.revision.to_string()),
            None => {
                let first = apps.iter().map(|app| app.name.clone()).find(|app| app != CENTER).unwrap_or_default();
                let app = Some(page.asked("app")).filter(|app| !app.is_empty()).unwrap_or(first);
                let values = Fields::default().with("app", app).with("call", page.asked("call"));
                values.with("target", "call").with("schedule", "cron").with("zone", page.clock.zone.name())
            }
        };
        let stored = task.and_then(|task| task.spec);
        if let Some((app, name)) = stored.as_ref().and_then(|spec| spec.name.split_once('/')) {
            values = values.with("app", app).with("name", name);
        }
        Self { values, stored, handlers: Vec::new() }
    }

    /// Learns the app's handlers, which say what inputs the stored arguments take, unless those have been posted.
    pub fn offer(&mut self, handlers: Vec<pb::OfferedHandler>, is_posted: bool) {
        self.handlers = handlers;
        if let Some(stored) = self.stored.as_ref().filter(|_| !is_posted) {
            self.values = self.with_arguments(self.values.clone(), stored);
        }
    }

    pub fn handler(&self, call: &str) -> Option<&pb::Handler> {
        self.handlers.iter().find(|offered| offered.signature == call)?.handler.as_ref()
    }

    /// Those of a handler that no worker has offered are as many as the task has, and of any type.
    pub fn arguments(&self, call: &str) -> Vec<Argument> {
        let stored = self.stored.iter().filter(|stored| stored.call == call).flat_map(|stored| &stored.args);
        let unknown = Vec::from_iter(stored.map(|_| pb::Parameter { name: "argument".into(), ..Default::default() }));
        let parameters = self.handler(call).map_or(&unknown, |handler| &handler.parameters);
        parameters.iter().enumerate().map(|(place, parameter)| Argument::new(place, parameter)).collect()
    }

    pub fn has_schedule(&self) -> bool {
        self.values.get("schedule") == "manual" || self.values.has(self.values.get("schedule"))
    }

    pub fn spec(&self) -> Result<pb::TaskSpec, Status> {
        self.spec_from(&self.values)
    }

    /// The definition to send, and the fields in which it differs from what the form first showed.
    pub fn changes(&self) -> Result<(pb::TaskSpec, Vec<String>), Status> {
        let mut spec = self.spec()?;
        self.check_filled(&spec)?;
        let mut shown = pb::TaskSpec::default();
        if let Some(stored) = &self.stored {
            // Or an argument that nobody touched would be stored as empty.
            if spec.call == stored.call && !self.arguments(&spec.call).iter().all(|it| it.is_posted(&self.values)) {
                return Err(Status::invalid_argument(
                    "a deploy has changed the handler's parameters; reload this page",
                ));
            }
            shown = self.spec_from(&self.with_arguments(values_of(stored), stored))?;
        }
        let mut fields = Vec::from_iter(
            changed_fields("TaskSpec", &shown, &spec, Clone::clone).into_iter().map(|change| change.field),
        );
        let changes = |field: &str| fields.iter().any(|changed| changed == field);
        if changes("http") && spec.http.contains(MASK) || changes("headers") && spec.headers.concat().contains(MASK) {
            return Err(Status::invalid_argument(format!(
                "`{MASK}` stands for a credential that is not shown; to change the URL or the headers, type them in \
                 full"
            )));
        }
        // The center would infer another dialect than the form shows.
        if changes("cron") && !changes("dialect") {
            fields.push("dialect".into());
        }
        let stored = self.stored.iter().flat_map(|stored| &stored.args);
        for ((arg, shown), stored) in spec.args.iter_mut().zip(&shown.args).zip(stored) {
            if arg == shown {
                arg.clone_from(stored);
            }
        }
        Ok((spec, fields))
    }

    /// The center's own words for these speak of flags, and without a schedule its tiers would start the task at once.
    fn check_filled(&self, spec: &pb::TaskSpec) -> Result<(), Status> {
        Err(Status::invalid_argument(match self.values.get("schedule") {
            _ if !self.values.has("name") => "the task has no name; give it one, such as `nightly`",
            _ if spec.call.is_empty() && spec.http.is_empty() => {
                "the task calls nothing; choose a handler, or give a URL"
            }
            _ if self.has_schedule() => return Ok(()),
            "tiers" => "the task has no tiers to follow; give some, such as `default`",
            _ => "the schedule is empty; fill it in, or choose Manual",
        }))
    }

    fn with_arguments(&self, mut values: Fields, spec: &pb::TaskSpec) -> Fields {
        self.arguments(&spec.call).iter().zip(&spec.args).for_each(|(argument, json)| argument.fill(json, &mut values));
        values
    }

    fn spec_from(&self, values: &Fields) -> Result<pb::TaskSpec, Status> {
        let of_others = |kinds: &[(&str, &[&str])], choice, field: &str| {
            kinds.iter().any(|(kind, own)| *kind != values.get(choice) && own.contains(&field))
        };
        let descriptor = CONTRACT.get_message_by_name("tierce.v1.TaskSpec").expect("the contract has this message");
        let mut message = DynamicMessage::new(descriptor.clone());
        for field in descriptor.fields() {
            let name = field.name();
            if of_others(&SCHEDULES, "schedule", name) || of_others(&TARGETS, "target", name) {
                continue;
            }
            let lines = values.get(name).lines().map(str::trim).filter(|line| !line.is_empty());
            let value = match field.kind() {
                _ if field.is_list() => Value::List(lines.map(|line| Value::String(line.into())).collect()),
                Kind::Bool => Value::Bool(values.has(name)),
                Kind::Uint32 => Value::U32(values.number(name)?),
                Kind::String if name == "body" => Value::String(values.exact(name).unwrap_or_default().into()),
                Kind::String => Value::String(values.text(name)),
                _ => continue,
            };
            message.set_field(&field, value);
        }
        let spec: pb::TaskSpec = message.transcode_to().expect("it fits its descriptor");
        Ok(pb::TaskSpec {
            name: format!("{}/{}", values.get("app"), values.get("name")),
            manual: values.get("schedule") == "manual",
            args: self.arguments(&spec.call).iter().map(|argument| argument.read(values)).collect(),
            ..spec
        })
    }
}

/// All but its arguments, as a browser would send them back.
fn values_of(spec: &pb::TaskSpec) -> Fields {
    let mut values = Fields::default();
    for set in changed_fields("TaskSpec", &pb::TaskSpec::default(), spec, Clone::clone) {
        values.set(&set.field, set.new.join("\n").replace("\r\n", "\n").replace('\r', "\n"));
    }
    let schedule = SCHEDULES.iter().map(|(kind, _)| *kind).find(|kind| values.has(kind)).unwrap_or("tiers");
    let (app, name) = spec.name.split_once('/').unwrap_or_default();
    let target = if spec.http.is_empty() { "call" } else { "http" };
    values.with("app", app).with("name", name).with("schedule", schedule).with("target", target)
}
