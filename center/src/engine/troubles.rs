//! Remembers the troubles that the runs in memory cannot show, such as a last run that failed.
//!
//! Each is a record that is written when it begins and when it ends, and seldom between. One that has ended is kept a
//! while longer, so that it is seen though it came and went between two looks.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use tierce_proto as pb;

use super::{Engine, TURN_WEIGHT};
use crate::model::{
    CENTER, Origin, RecordKey, RecordKind, Run, RunId, State, TaskName, instant, limits,
    trouble::{Kind, Site, TroubleKey, first_line, key_of},
};

const KEPT_AFTER_END: Duration = Duration::from_mins(10);
/// A handler or an endpoint may never have another run to end its trouble.
const FAILURE_WITHOUT_TASK: Duration = Duration::from_hours(1);
const BETWEEN_SWEEPS: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Troubles {
    pub noted: BTreeMap<TroubleKey, pb::Trouble>,
    /// These two are on the engine's uptime.
    sweep_at: Duration,
    pub survey_at: Duration,
}

pub fn record_key(trouble: &pb::Trouble) -> RecordKey {
    RecordKey(RecordKind::Trouble, key_of(trouble))
}

/// Where a run counts as parked. A child does not, as its parent will.
pub fn parked_at(run: &Run) -> Option<Site> {
    (run.state == State::Parked && run.parent.is_none()).then(|| Site::of(run))
}

/// Why the run has not succeeded, as far as it says itself.
pub fn cause(run: &Run) -> &str {
    let error = run.attempts.iter().map(|attempt| &*attempt.error).rfind(|error| !error.is_empty());
    error.filter(|_| run.family.is_none()).unwrap_or(&run.reason)
}

impl Engine {
    /// Follows a change to a run that was in the state `was`, and parked at `was_parked`.
    pub(super) fn note_change(&mut self, run: &Run, was: State, was_parked: Option<Site>) {
        let is_parked = parked_at(run);
        if is_parked != was_parked {
            was_parked.into_iter().for_each(|site| self.unpark(TroubleKey(Kind::Parked, site), run.id));
            if let Some(site) = is_parked {
                if let Some(channel) = run.target.endpoint().filter(|_| run.origin == Origin::Alert) {
                    self.untell(channel, run.id);
                }
                self.note_trouble(TroubleKey(Kind::Parked, site), self.now, Some(run.id), cause(run));
            }
        }
        if run.state == was || run.parent.is_some() || matches!(run.state, State::Waiting | State::Running) {
            return;
        }
        // From any other state, a person said that it failed. So does one who tries a channel see it.
        if (was, run.state) == (State::Running, State::Failed)
            && self.app.as_str() != CENTER
            && run.task.as_ref().is_none_or(|task| self.timetable.get(task).is_some())
        {
            self.note_trouble(TroubleKey(Kind::Failed, Site::of(run)), self.now, Some(run.id), cause(run));
        }
        if !self.troubles.noted.is_empty() {
            let ended: &[_] = match run.state {
                State::Succeeded => &[Kind::Failed, Kind::Overdue, Kind::Skipping],
                State::Skipped => &[],
                _ => &[Kind::Skipping],
            };
            ended.iter().for_each(|&kind| self.end_trouble(&TroubleKey(kind, Site::of(run))));
        }
    }

    /// For a slot that an active run of its task kept from running.
    pub(super) fn note_skip(&mut self, task: &TaskName, reason: &str) {
        let handler = self.timetable.task(task).and_then(|task| task.target.handler());
        // With no worker, that is the one trouble of all its tasks.
        if let Some(head) = self.lines.head(task).filter(|_| handler.is_none_or(|it| self.workers.offer(it))) {
            self.note_trouble(TroubleKey(Kind::Skipping, Site::Task(task.clone())), self.now, Some(head), reason);
        }
    }

    /// For a slot that should have run, and never will.
    pub(super) fn note_miss(&mut self, task: &TaskName, slot: Timestamp, skip: Option<RunId>, reason: &str) {
        self.note_trouble(TroubleKey(Kind::Overdue, Site::Task(task.clone())), slot, skip, reason);
    }

    pub(super) fn forget_troubles_of(&mut self, task: &TaskName) {
        for kind in [Kind::Failed, Kind::Overdue, Kind::Skipping] {
            self.end_trouble(&TroubleKey(kind, Site::Task(task.clone())));
        }
    }

    fn note_trouble(&mut self, key: TroubleKey, since: Timestamp, run: Option<RunId>, cause: &str) {
        if self.troubles.noted.get(&key).is_none_or(|trouble| trouble.ended_at.is_some()) {
            self.troubles.noted.insert(key.clone(), key.begin(&self.app, since));
        }
        let Some(trouble) = self.troubles.noted.get_mut(&key) else { return };
        let hour = |at: Option<prost_types::Timestamp>| at.map(|at| at.seconds / 3600);
        let before = std::mem::replace(&mut trouble.last_at, instant::to_proto(self.now));
        trouble.count += 1;
        (trouble.run_id, trouble.detail) = (run.map(|id| id.to_string()).unwrap_or_default(), first_line(cause));
        // As far as a rule can count, and then often enough that the run which it names is not pruned.
        if key.0 == Kind::Parked || trouble.count <= limits::STREAK || hour(before) != hour(trouble.last_at) {
            self.turn.changes.put(record_key(trouble), Some(&*trouble));
        }
    }

    fn unpark(&mut self, key: TroubleKey, id: RunId) {
        match self.troubles.noted.get_mut(&key).filter(|trouble| trouble.count > 1) {
            Some(trouble) => {
                trouble.count -= 1;
                if trouble.run_id == id.to_string() {
                    trouble.run_id.clear();
                }
                self.turn.changes.put(record_key(trouble), Some(&*trouble));
            }
            None => self.end_trouble(&key),
        }
    }

    fn end_trouble(&mut self, key: &TroubleKey) {
        if let Some(trouble) = self.troubles.noted.get_mut(key).filter(|trouble| trouble.ended_at.is_none()) {
            trouble.ended_at = instant::to_proto(self.now);
            self.turn.changes.put(record_key(trouble), Some(&*trouble));
        }
    }

    pub(super) fn drop_trouble(&mut self, key: &TroubleKey) {
        if let Some(trouble) = self.troubles.noted.remove(key) {
            self.turn.changes.remove(record_key(&trouble));
        }
    }

    /// Ends and drops the troubles whose time is up.
    pub(super) fn sweep_troubles(&mut self) {
        if self.uptime < self.troubles.sweep_at {
            return;
        }
        let is_older = |at, age| instant::from_proto(at).is_some_and(|at| instant::between(at, self.now) >= age);
        let is_due = |trouble: &pb::Trouble| match trouble.ended_at {
            // Nobody has looked while the center was away.
            Some(_) => is_older(trouble.ended_at, KEPT_AFTER_END) && self.uptime >= KEPT_AFTER_END,
            None => {
                trouble.kind() == Kind::Failed
                    && trouble.task.is_empty()
                    && is_older(trouble.last_at, FAILURE_WITHOUT_TASK)
            }
        };
        let due = self.troubles.noted.iter().filter(|(_, trouble)| is_due(trouble)).take(TURN_WEIGHT);
        let due = Vec::from_iter(due.map(|(key, trouble)| (key.clone(), trouble.ended_at.is_some())));
        if due.len() < TURN_WEIGHT {
            self.troubles.sweep_at = self.uptime + BETWEEN_SWEEPS;
        }
        for (key, has_ended) in due {
            if has_ended { self.drop_trouble(&key) } else { self.end_trouble(&key) }
        }
    }
}
