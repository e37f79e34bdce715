//! Holds what callers and workers saw against what the center stored.

use std::collections::{BTreeMap, BTreeSet};

use tierce_center::model::{AttemptState, Origin, State, instant};
use tierce_proto::{self as pb, outcome::Kind};

use super::{
    family_checks,
    history::{History, TASKS},
    rule_checks,
};
use crate::world::{Entry, START};

pub fn all(history: &History) {
    every_slot_has_one_run_or_one_skip(history);
    what_was_acknowledged_survives(history);
    each_attempt_is_entered_at_most_once_and_shows_its_true_outcome(history);
    only_a_lost_worker_runs_beside_another_attempt(history);
    a_subjects_changes_arrive_in_order_and_the_newest_is_tried(history);
    every_run_ends(history);
    rule_checks::all(history);
    family_checks::all(history);
}

fn every_slot_has_one_run_or_one_skip(history: &History) {
    for (name, period) in TASKS.iter().filter_map(|&(name, period, _)| Some((name, period?))) {
        let second = |at| instant::from_proto(at).unwrap().as_second();
        let of_task =
            history.runs.iter().filter(|run| run.task == format!("shop/{name}") && run.origin() == Origin::Schedule);
        let mut spans: Vec<_> =
            of_task.map(|run| (second(run.scheduled_at), run.skipped_slots.max(1) as i64)).collect();
        spans.sort_unstable();
        let mut next = START.as_second() + period;
        for (first, count) in spans {
            assert!(first >= next, "promise 1: slot {first} of {name} is there twice");
            assert!(first == next, "promise 1: slot {next} of {name} is missing");
            next += count * period;
        }
        assert!(next > history.deleted_at.as_second(), "promise 1: the slots of {name} stop at {next}");
    }
}

fn what_was_acknowledged_survives(history: &History) {
    let runs = by_id(history);
    for (key, id) in &history.submitted {
        assert!(runs.get(&**id).is_some_and(|run| run.key == *key), "promise 2: submitted run {id} is gone");
    }
    let mut keys = BTreeSet::new();
    for run in history.runs.iter().filter(|run| !run.key.is_empty()) {
        assert!(keys.insert(&run.key), "key {} has two runs", run.key);
    }
    // The retry of a parent takes up its cancelled children.
    for id in history.cancelled.iter().filter(|id| runs[id.as_str()].parent.is_none()) {
        assert!(runs[&**id].state() == State::Cancelled, "promise 2: run {id} did not stay cancelled");
    }
}

fn each_attempt_is_entered_at_most_once_and_shows_its_true_outcome(history: &History) {
    let (runs, mut entered) = (by_id(history), BTreeMap::new());
    for (worker, entry) in entries(history) {
        let name = format!("attempt {} of {}", entry.attempt, entry.run);
        assert!(entered.insert((&*entry.run, entry.attempt), entry).is_none(), "promise 3: {name} was entered twice");
        let run = runs.get(&*entry.run).unwrap_or_else(|| panic!("promise 2: {name} has no run"));
        assert!(
            attempt(run, entry).is_some_and(|attempt| attempt.worker == worker),
            "promise 3: {name} is not recorded"
        );
        assert_eq!(instant::to_proto(entry.slot), run.scheduled_at);
    }
    for run in history.runs.iter().filter(|run| run.request.is_none()) {
        for attempt in &run.attempts {
            let kind = entered.get(&(&*run.id, attempt.number)).map(|entry| entry.kind);
            let is_true = match attempt.state() {
                AttemptState::Succeeded => kind == Some(Kind::Succeeded) && run.attempts.last() == Some(attempt),
                AttemptState::Failed => matches!(kind, Some(Kind::Failed | Kind::Permanent)),
                AttemptState::Snoozed => kind == Some(Kind::Snoozed),
                AttemptState::TimedOut => kind == Some(Kind::TimedOut),
                AttemptState::Cancelled => run.state() == State::Cancelled || run.parent.is_some(),
                AttemptState::Lost => history.harmed.contains(&attempt.worker),
                AttemptState::Running | AttemptState::Unspecified => false,
            };
            assert!(
                is_true,
                "promises 3 and 4: the handler's outcome was {kind:?}, but run {} has {attempt:?}",
                run.id
            );
        }
    }
}

fn only_a_lost_worker_runs_beside_another_attempt(history: &History) {
    let (runs, mut exclusive) = (by_id(history), BTreeMap::<&str, Vec<&Entry>>::new());
    for (_, entry) in entries(history).filter(|(worker, _)| !history.harmed.contains(*worker)) {
        let task = &runs[&*entry.run].task;
        exclusive
            .entry(if task.is_empty() || task == "shop/free" { &entry.run } else { task })
            .or_default()
            .push(entry);
    }
    for (name, mut entries) in exclusive {
        entries.sort_by_key(|entry| (entry.began, entry.ends));
        for pair in entries.windows(2) {
            assert!(pair[0].ends <= pair[1].began, "two handlers of {name} were active at {:?}", pair[1].began);
        }
    }
}

fn a_subjects_changes_arrive_in_order_and_the_newest_is_tried(history: &History) {
    let (runs, requests) = (by_id(history), &history.world.receiver.journal);
    let subject = |id: &str| runs[id].subject.as_ref().map(|subject| &*subject.name);
    for name in history.runs.iter().filter_map(|run| subject(&run.id)).collect::<BTreeSet<_>>() {
        let requests: Vec<_> = requests.iter().filter(|request| subject(&request.run) == Some(name)).collect();
        for pair in requests.windows(2).filter(|pair| pair[0].run != pair[1].run) {
            let (earlier, later) = (runs[&*pair[0].run], runs[&*pair[1].run]);
            assert!(earlier.number < later.number, "{name}: run {} overtook {}", earlier.id, later.id);
            assert!(pair[0].timestamp <= pair[1].timestamp, "{name}: outdated run {} was sent", later.id);
            assert!(
                pair[0].timestamp < pair[1].timestamp || earlier.state() != State::Succeeded,
                "{name}: duplicate {} was sent",
                later.id
            );
        }
        let stored = history.runs.iter().filter(|run| subject(&run.id) == Some(name));
        let newest = stored.map(|run| instant::from_proto(run.subject.as_ref()?.timestamp)).max();
        assert_eq!(
            requests.last().map(|request| request.timestamp),
            newest,
            "{name}: its newest change was never sent"
        );
    }
    for run in history.runs.iter().filter(|run| run.request.is_some() && run.state() == State::Succeeded) {
        assert!(
            requests.iter().any(|request| request.run == run.id && request.status == 200),
            "run {} was not delivered",
            run.id
        );
    }
}

fn every_run_ends(history: &History) {
    for run in &history.runs {
        let is_live = matches!(run.state(), State::Waiting | State::Running)
            || run.attempts.iter().any(|attempt| attempt.lingering);
        assert!(!is_live && !run.reason.contains("was deleted"), "promise 4: {run:?} never ended");
    }
    let parked = history.runs.iter().filter(|run| run.state() == State::Parked).count() as u64;
    assert_eq!((history.app.waiting_runs, history.app.running_runs, history.app.parked_runs), (0, 0, parked));
    assert!(history.world.entries().count() > 20, "so little ran that the checks mean nothing");
}

pub fn by_id(history: &History) -> BTreeMap<&str, &pb::Run> {
    history.runs.iter().map(|run| (&*run.id, run)).collect()
}

pub fn entries(history: &History) -> impl Iterator<Item = (&str, &Entry)> {
    history.world.workers.iter().flat_map(|worker| worker.journal.iter().map(|entry| (&*worker.id, entry)))
}

fn attempt<'a>(run: &'a pb::Run, entry: &Entry) -> Option<&'a pb::Attempt> {
    run.attempts.iter().find(|attempt| attempt.number == entry.attempt)
}
