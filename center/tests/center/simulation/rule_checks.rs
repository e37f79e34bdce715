//! Holds what workers saw against labels, limits, holds, calendars, dates, expiry, pauses and backfills.

use std::collections::BTreeSet;

use jiff::Timestamp;
use tierce_center::model::{Origin, instant};
use tierce_proto as pb;

use super::{
    checks::{by_id, entries},
    history::History,
    rules::{BOUNDED, BREAKS, EXPIRE, GROUPS, RATE, SIDES_PERIOD},
};
use crate::world::{Entry, second};

pub fn all(history: &History) {
    labels_are_obeyed(history);
    no_group_or_task_has_more_handlers_than_it_may(history);
    a_task_has_just_the_slots_between_its_dates(history);
    nothing_runs_beside_a_held_attempt(history);
    no_excluded_slot_runs_and_jitter_is_constant(history);
    nothing_starts_after_it_expires(history);
    a_backfill_runs_each_slot_once(history);
    if history.has_true_clocks {
        the_rate_is_never_passed(history);
        a_group_starts_in_order(history);
        nothing_starts_while_the_app_is_paused(history);
    }
}

fn labels_are_obeyed(history: &History) {
    for worker in history.world.workers.iter().filter(|worker| !worker.labels.contains(&"gpu")) {
        assert!(!worker.journal.iter().any(|entry| entry.step.has("#gpu")), "{} lacks the label", worker.id);
    }
}

fn no_group_or_task_has_more_handlers_than_it_may(history: &History) {
    for (scope, most) in GROUPS.into_iter().chain([("capped", 1)]) {
        let seen: Vec<_> = on_unharmed_workers(history, scope).collect();
        assert!(most_at_once(&seen) <= most, "{scope} had {} handlers at once", most_at_once(&seen));
    }
}

fn a_task_has_just_the_slots_between_its_dates(history: &History) {
    let runs = history.runs.iter().filter(|run| run.task == "shop/bounded" && run.origin() == Origin::Schedule);
    let covered = |run: &pb::Run| (second(at(run.scheduled_at))..).step_by(5).take(run.skipped_slots.max(1) as usize);
    let mut slots: Vec<_> = runs.flat_map(covered).collect();
    slots.sort_unstable();
    assert_eq!(slots, BOUNDED, "the slots of `bounded`");
}

/// Unlike other tasks, this one is held to its overlap on harmed workers too.
fn nothing_runs_beside_a_held_attempt(history: &History) {
    let runs = by_id(history);
    let seen = marked(history, "held").map(|(_, entry)| entry);
    let seen: Vec<_> = seen.filter(|entry| !runs[&*entry.run].reason.contains("cancelled by")).collect();
    assert!(most_at_once(&seen) <= 1, "a handler of `held` ran beside another");
}

fn no_excluded_slot_runs_and_jitter_is_constant(history: &History) {
    let (runs, mut offsets) = (by_id(history), BTreeSet::new());
    for (_, entry) in marked(history, "breaks").filter(|(_, entry)| runs[&*entry.run].origin() == Origin::Schedule) {
        let (run, slot) = (runs[&*entry.run], second(entry.slot));
        assert!(!BREAKS.iter().any(|excluded| excluded.contains(&slot)), "excluded slot {slot} ran");
        assert!(started(&run.attempts[0]) >= at(run.due_at), "run {} started in its jitter", run.id);
        offsets.insert(instant::between(entry.slot, at(run.due_at)));
    }
    assert!(offsets.len() <= 1, "one task has the jitters {offsets:?}");
}

fn nothing_starts_after_it_expires(history: &History) {
    let runs = by_id(history);
    for run in marked(history, "expires").map(|(_, entry)| runs[&*entry.run]) {
        let expiry = instant::after(at(run.scheduled_at), EXPIRE);
        assert!(started(&run.attempts[0]) <= expiry, "run {} started after it expired", run.id);
    }
}

fn a_backfill_runs_each_slot_once(history: &History) {
    for (name, first, answer) in &history.asked.backfills {
        let made = history.runs.iter().filter(|run| run.task == format!("shop/{name}"));
        let made = made.filter(|run| run.origin() == Origin::Backfill).map(|run| second(at(run.scheduled_at)));
        let slots = [*first, first + SIDES_PERIOD];
        let made: Vec<_> = made.filter(|slot| slots.contains(slot)).collect();
        assert!(made == slots || made.is_empty() && answer.is_none(), "{name} got {made:?} for {slots:?}");
    }
}

/// The network delays what workers see, so this goes by the start that each of their entries has on record.
fn the_rate_is_never_passed(history: &History) {
    let (runs, (most, period)) = (by_id(history), RATE);
    let start = |entry: &Entry| started(&runs[&*entry.run].attempts[entry.attempt as usize - 1]);
    let mut starts: Vec<_> = marked(history, "rated").map(|(_, entry)| start(entry)).collect();
    starts.sort_unstable();
    for span in starts.windows(most + 1) {
        assert!(instant::between(span[0], span[most]) >= period, "the rate was passed: {span:?}");
    }
}

fn a_group_starts_in_order(history: &History) {
    let runs = by_id(history);
    for (group, _) in GROUPS.into_iter().filter(|&(_, most)| most == 1) {
        let mut seen: Vec<_> = on_unharmed_workers(history, group).filter(|entry| entry.attempt == 1).collect();
        seen.sort_by_key(|entry| entry.began);
        let numbers: Vec<_> = seen.iter().map(|entry| runs[&*entry.run].number).collect();
        assert!(numbers.is_sorted(), "group {group} started as {numbers:?}");
    }
}

fn nothing_starts_while_the_app_is_paused(history: &History) {
    for pause in &history.asked.pauses {
        let is_within = |attempt| at(pause.since) < started(attempt) && started(attempt) < at(pause.until);
        let run = history.runs.iter().find(|run| run.attempts.iter().any(is_within));
        assert!(run.is_none(), "{run:?} started in {pause:?}");
    }
}

fn marked<'a>(history: &'a History, mark: &str) -> impl Iterator<Item = (&'a str, &'a Entry)> {
    let mark = format!("#{mark}");
    entries(history).filter(move |(_, entry)| entry.step.has(&mark))
}

fn on_unharmed_workers<'a>(history: &'a History, mark: &str) -> impl Iterator<Item = &'a Entry> {
    marked(history, mark).filter(|(worker, _)| !history.harmed.contains(*worker)).map(|(_, entry)| entry)
}

fn most_at_once(entries: &[&Entry]) -> usize {
    let active = |now| entries.iter().filter(|entry| (entry.began..entry.ends).contains(&now)).count();
    entries.iter().map(|entry| active(entry.began)).max().unwrap_or(0)
}

fn started(attempt: &pb::Attempt) -> Timestamp {
    at(attempt.started_at)
}

fn at(time: Option<prost_types::Timestamp>) -> Timestamp {
    instant::from_proto(time).unwrap()
}
