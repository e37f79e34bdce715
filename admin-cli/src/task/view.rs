//! Tasks, for people. A task's slots are shown in its own zone.

use jiff::tz::TimeZone;
use tierce_center::schedule::Zone;
use tierce_proto::{Backfill, Task, TaskSpec, Terms};

use crate::{
    api::Api,
    http,
    output::{Fields, Line, Table, Tone, count, time},
    terms,
};

pub fn table(tasks: &[Task]) -> Table {
    let mut table = Table::new(&["TASK", "SCHEDULE", "NEXT", "TARGET"]);
    for task in tasks {
        let spec = task.spec.clone().unwrap_or_default();
        let next = match task.next_slots.first().and_then(|&slot| time::instant(Some(slot))) {
            _ if !task.error.is_empty() => Line::toned(Tone::Bad, "broken"),
            _ if task.paused => pause(task),
            Some(slot) => time::exact(slot, &zone(task)).into(),
            None => Line::toned(Tone::Quiet, "-"),
        };
        // A broken task has no words.
        let schedule = if task.schedule_words.is_empty() { schedule(&spec) } else { task.schedule_words.clone() };
        table.row([Line::from(&spec.name), schedule.into(), next, work(&spec).into()]);
    }
    table
}

pub fn details(api: &Api, task: &Task) -> Vec<Line> {
    let spec = task.spec.clone().unwrap_or_default();
    let or_none = |text: &str| if text.is_empty() { "none".to_owned() } else { text.to_owned() };
    let mut fields = Fields::default();
    fields.add("task", Line::toned(Tone::Strong, &spec.name));
    fields.add_lines("purpose", spec.description.lines());
    fields.add_lines("broken", task.error.lines().map(|line| Line::toned(Tone::Bad, line)));
    if task.paused {
        fields.add("state", pause(task).quiet("  its slots are skipped"));
        let by = if task.paused_by.is_empty() { "" } else { "  by " };
        fields.add("since", time::moment(task.paused_at).plain(by).plain(&task.paused_by));
    }
    fields.add(if spec.http.is_empty() { "handler" } else { "request" }, target(&spec));
    fields.add_lines("arguments", &spec.args);
    http::view::add_terms(&mut fields, &spec.headers, &spec.expect_text, &spec.expect_json);
    fields.add_lines("body", http::view::excerpt(spec.body.as_bytes()));
    fields.add("schedule", schedule(&spec));
    fields.add("in words", &task.schedule_words);
    fields.add("dialect", &spec.dialect);
    fields.add("zone", &spec.zone);
    // The center stores these in UTC.
    let local = |text: &str| text.parse().map_or_else(|_| text.into(), |at| time::exact(at, &zone(task)));
    fields.add("start", local(&spec.start));
    fields.add("end", local(&spec.end));
    fields.add("jitter", &spec.jitter);
    fields.add("calendars", spec.calendars.join(", "));
    fields.add_lines("next", next_slots(task));
    if let Some(left) = &task.backfill {
        fields.add("backfill", Line::toned(Tone::Active, format!("under way, by {}", left.created_by)));
        fields.add("", format!("still to come: {}", slot_range(left, &zone(task))));
        fields.add("", format!("to stop it: {}", api.command(["task", "backfill", &spec.name, "--stop"])));
    }
    fields.add("tiers", or_none(&spec.tiers));
    let leaves_timeout = !spec.http.is_empty() && ["", "none"].contains(&spec.timeout.as_str());
    fields.add("timeout", if leaves_timeout { "the endpoint's".into() } else { or_none(&spec.timeout) });
    fields.add("overlap", &task.overlap);
    fields.add("catch-up", &task.catch_up);
    let TaskSpec { route, labels, group, priority, expire, on_lost, shards, broadcast, reduce, .. } = spec;
    terms::add(&mut fields, &Terms { route, labels, group, priority, expire, on_lost, shards, broadcast, reduce });
    fields.add("revision", format!("{}, by {}", task.revision, task.revised_by));
    fields.add("revised", time::moment(task.revised_at));
    fields.lines()
}

/// Its handler, or its request.
fn target(spec: &TaskSpec) -> String {
    if spec.http.is_empty() { spec.call.clone() } else { http::view::request_line(&spec.method, &spec.http) }
}

/// That, and its shards.
pub fn work(spec: &TaskSpec) -> String {
    let split = terms::split(spec.shards, spec.broadcast).map(|split| format!(" in {split}"));
    target(spec) + &split.unwrap_or_default()
}

pub fn schedule(spec: &TaskSpec) -> String {
    let kinds = [("cron", &spec.cron), ("every", &spec.every), ("delay", &spec.delay), ("at", &spec.at)];
    match kinds.into_iter().find(|(_, text)| !text.is_empty()) {
        Some((kind, text)) => format!("{kind} {text}"),
        None if !spec.after.is_empty() => format!("after {}{}", spec.after.join(", "), condition(&spec.on, &spec.per)),
        None if spec.manual => "manual".into(),
        None if spec.tiers.is_empty() => String::new(),
        None => "tiers alone".into(),
    }
}

/// What to write after the tasks that one follows, such as ` on failure per day`.
pub fn condition(on: &str, per: &str) -> String {
    let parts = [("on", on), ("per", per)].into_iter().filter(|(_, value)| !["", "success"].contains(value));
    parts.map(|(word, value)| format!(" {word} {value}")).collect()
}

fn pause(task: &Task) -> Line {
    let until = pause_end(task).map(|until| format!(" until {until}"));
    Line::toned(Tone::Warning, "paused").plain(until.unwrap_or_default())
}

/// What a pause does, and what ends it.
pub fn skipped_until(api: &Api, task: &Task) -> String {
    let resume = api.command(["task", "resume", task.spec.as_ref().map_or("", |spec| &spec.name)]);
    let or = pause_end(task).map(|until| format!(" {until}, or until")).unwrap_or_default();
    format!("Its slots are skipped until{or}: {resume}")
}

fn pause_end(task: &Task) -> Option<String> {
    time::instant(task.paused_until).map(|until| time::exact(until, &zone(task)))
}

/// `3 slots, from … to …`.
pub fn slot_range(range: &Backfill, zone: &TimeZone) -> String {
    let slots = count(range.slots, "slot");
    match [range.first, range.last].map(|slot| time::instant(slot).map(|slot| time::exact(slot, zone))) {
        [Some(first), Some(last)] if range.slots > 1 => format!("{slots}, from {first} to {last}"),
        [Some(only), _] => format!("{slots}, at {only}"),
        _ => slots,
    }
}

pub fn next_slots(task: &Task) -> Vec<Line> {
    let slots: Vec<_> = task.next_slots.iter().filter_map(|&slot| time::instant(Some(slot))).collect();
    time::slots(&slots, &zone(task))
}

/// UTC if this build does not know the task's zone. A time is shown with its offset, so it is right even then.
pub fn zone(task: &Task) -> TimeZone {
    let zone = task.spec.as_ref().and_then(|spec| spec.zone.parse::<Zone>().ok());
    zone.map_or(TimeZone::UTC, |zone| zone.time_zone().clone())
}
