//! Requests, from `field=value` pairs with `|` between them.

use tierce_proto as pb;

use super::task;

fn pairs(fields: &str) -> impl Iterator<Item = (&str, &str)> {
    fields.split('|').filter_map(|pair| pair.trim().split_once('='))
}

fn names(fields: &str) -> Vec<String> {
    pairs(fields).map(|(field, _)| if field == "script" { "args" } else { field }.to_owned()).collect()
}

fn list(value: &str) -> Vec<String> {
    value.split_terminator(',').map(String::from).collect()
}

/// A task of `job.run`.
pub fn spec(name: &str, fields: &str) -> pb::TaskSpec {
    let mut spec = pb::TaskSpec {
        name: format!("shop/{name}"),
        call: "job.run".into(),
        args: vec!["0s ok".into()],
        ..Default::default()
    };
    for (field, value) in pairs(fields) {
        let value = value.to_owned();
        match field {
            "script" => spec.args = vec![value],
            "manual" => spec.manual = true,
            "call" => spec.call = value,
            "cron" => spec.cron = value,
            "dialect" => spec.dialect = value,
            "zone" => spec.zone = value,
            "every" => spec.every = value,
            "delay" => spec.delay = value,
            "at" => spec.at = value,
            "tiers" => spec.tiers = value,
            "timeout" => spec.timeout = value,
            "overlap" => spec.overlap = value,
            "catch_up" => spec.catch_up = value,
            "description" => spec.description = value,
            "route" => spec.route = value,
            "labels" => spec.labels = list(&value),
            "group" => spec.group = value,
            "priority" => spec.priority = value,
            "expire" => spec.expire = value,
            "on_lost" => spec.on_lost = value,
            "shards" => spec.shards = value.parse().unwrap(),
            "broadcast" => spec.broadcast = true,
            "reduce" => spec.reduce = value,
            "after" => spec.after = list(&value).iter().map(|parent| format!("shop/{parent}")).collect(),
            "on" => spec.on = value,
            "per" => spec.per = value,
            "start" => spec.start = value,
            "end" => spec.end = value,
            "jitter" => spec.jitter = value,
            "calendars" => spec.calendars = list(&value),
            _ => panic!("no field {field}"),
        }
    }
    spec
}

pub fn create(name: &str, fields: &str) -> pb::CreateTaskRequest {
    pb::CreateTaskRequest { spec: Some(spec(name, fields)), ..Default::default() }
}

pub fn edit(name: &str, fields: &str) -> pb::EditTaskRequest {
    pb::EditTaskRequest { spec: Some(spec(name, fields)), fields: names(fields), ..Default::default() }
}

/// A submission with the fields of a task. Like a task, it has no tiers unless it names some.
pub fn work(fields: &str) -> pb::Submission {
    let spec = spec("", &format!("tiers=none | {fields}"));
    pb::Submission {
        call: spec.call,
        args: spec.args,
        tiers: spec.tiers,
        timeout: spec.timeout,
        delay: spec.delay,
        route: spec.route,
        labels: spec.labels,
        group: spec.group,
        priority: spec.priority,
        expire: spec.expire,
        on_lost: spec.on_lost,
        shards: spec.shards,
        broadcast: spec.broadcast,
        reduce: spec.reduce,
        ..Default::default()
    }
}

pub fn limit(fields: &str) -> pb::SetLimitRequest {
    let mut spec = pb::LimitSpec { app: "shop".into(), ..Default::default() };
    for (field, value) in pairs(fields) {
        let value = value.to_owned();
        match field {
            "task" => spec.task = value,
            "handler" => spec.handler = value,
            "endpoint" => spec.endpoint = value,
            "group" => spec.group = value,
            "concurrency" => spec.concurrency = value.parse().unwrap(),
            "rate" => spec.rate = value,
            _ => panic!("no field {field}"),
        }
    }
    pb::SetLimitRequest { spec: Some(spec), ..Default::default() }
}

pub fn calendar(name: &str, fields: &str) -> pb::CreateCalendarRequest {
    let mut spec = pb::CalendarSpec { name: format!("shop/{name}"), ..Default::default() };
    for (field, value) in pairs(fields) {
        match field {
            "exclude" => spec.exclude.push(value.into()),
            "include" => spec.include.push(value.into()),
            "windows" => spec.windows.push(value.into()),
            "zone" => spec.zone = value.into(),
            _ => panic!("no field {field}"),
        }
    }
    pb::CreateCalendarRequest { spec: Some(spec) }
}

pub fn edit_calendar(name: &str, fields: &str) -> pb::EditCalendarRequest {
    pb::EditCalendarRequest { spec: calendar(name, fields).spec, fields: names(fields) }
}

pub fn backfill(name: &str, from: &str, to: &str) -> pb::BackfillTaskRequest {
    pb::BackfillTaskRequest { name: task(name).to_string(), from: from.into(), to: to.into(), ..Default::default() }
}

pub fn pause_app(until: &str) -> pb::PauseAppRequest {
    pb::PauseAppRequest { name: "shop".into(), until: until.into(), zone: String::new() }
}

pub fn resume_app() -> pb::ResumeAppRequest {
    pb::ResumeAppRequest { name: "shop".into() }
}
