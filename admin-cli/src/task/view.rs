//! Tasks, for people. A task's slots are shown in its own zone.

use jiff::tz::TimeZone;
use tierce_center::schedule::Zone;
use tierce_proto::{Task, TaskSpec};

use crate::{
    http,
    output::{Fields, Line, Table, Tone, time},
};

pub fn table(tasks: &[Task]) -> Table {
    let mut table = Table::new(&["TASK", "SCHEDULE", "NEXT", "TARGET"]);
    for task in tasks {
        let spec = task.spec.clone().unwrap_or_default();
        let next = match task.next_slots.first().and_then(|&slot| time::instant(Some(slot))) {
            _ if !task.error.is_empty() => Line::toned(Tone::Bad, "broken"),
            _ if task.paused => Line::toned(Tone::Warning, "paused"),
            Some(slot) => time::exact(slot, &zone(task)).into(),
            None => Line::toned(Tone::Quiet, "-"),
        };
        table.row([Line::from(&spec.name), schedule(&spec).into(), next, target(&spec).into()]);
    }
    table
}

pub fn details(task: &Task) -> Vec<Line> {
    let spec = task.spec.clone().unwrap_or_default();
    let or_none = |text: &str| if text.is_empty() { "none".to_owned() } else { text.to_owned() };
    let mut fields = Fields::default();
    fields.add("task", Line::toned(Tone::Strong, &spec.name));
    fields.add_lines("purpose", spec.description.lines());
    fields.add_lines("broken", task.error.lines().map(|line| Line::toned(Tone::Bad, line)));
    if task.paused {
        fields.add("state", Line::toned(Tone::Warning, "paused").quiet("  its slots are skipped"));
    }
    fields.add(if spec.http.is_empty() { "handler" } else { "request" }, target(&spec));
    fields.add_lines("arguments", &spec.args);
    http::view::add_terms(&mut fields, &spec.headers, &spec.expect_text, &spec.expect_json);
    fields.add_lines("body", http::view::excerpt(spec.body.as_bytes()));
    fields.add("schedule", schedule(&spec));
    fields.add("dialect", &spec.dialect);
    fields.add("zone", &spec.zone);
    fields.add_lines("next", next_slots(task));
    fields.add("tiers", or_none(&spec.tiers));
    let leaves_timeout = !spec.http.is_empty() && ["", "none"].contains(&spec.timeout.as_str());
    fields.add("timeout", if leaves_timeout { "the endpoint's".into() } else { or_none(&spec.timeout) });
    fields.add("overlap", &task.overlap);
    fields.add("catch-up", &task.catch_up);
    fields.add("revision", format!("{}, by {}", task.revision, task.revised_by));
    fields.add("revised", time::moment(task.revised_at));
    fields.lines()
}

/// Its handler, or its request.
pub fn target(spec: &TaskSpec) -> String {
    if spec.http.is_empty() { spec.call.clone() } else { http::view::request_line(&spec.method, &spec.http) }
}

pub fn schedule(spec: &TaskSpec) -> String {
    let kinds = [("cron", &spec.cron), ("every", &spec.every), ("delay", &spec.delay), ("at", &spec.at)];
    match kinds.into_iter().find(|(_, text)| !text.is_empty()) {
        Some((kind, text)) => format!("{kind} {text}"),
        None if spec.manual => "manual".into(),
        None if spec.tiers.is_empty() => String::new(),
        None => "tiers alone".into(),
    }
}

pub fn next_slots(task: &Task) -> Vec<Line> {
    let slots: Vec<_> = task.next_slots.iter().filter_map(|&slot| time::instant(Some(slot))).collect();
    time::slots(&slots, &zone(task))
}

/// UTC if this build does not know the task's zone. A time is shown with its offset, so it is right even then.
fn zone(task: &Task) -> TimeZone {
    let zone = task.spec.as_ref().and_then(|spec| spec.zone.parse::<Zone>().ok());
    zone.map_or(TimeZone::UTC, |zone| zone.time_zone().clone())
}
