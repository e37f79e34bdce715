//! The runs in memory. Lanes, lines, workers, endpoints, limits and counts all follow from the runs' own fields, and
//! are kept in step here alone, so a verb only has to change the run.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Engine, KeyChange, RunChange, Table, families::ChildChange, troubles::parked_at};
use crate::model::{AttemptState, Map, Origin, Refusal, Run, RunId, Shelf, State, Target, instant, limits};

#[derive(Default)]
pub struct Runs {
    entries: Map<RunId, Box<Entry>>,
    /// The runs that this turn loaded or changed.
    touched: Vec<RunId>,
    alarms: BTreeSet<(Timestamp, RunId)>,
    /// The parents whose children are being made or swept.
    pub with_chores: BTreeSet<RunId>,
    pub counts: Counts,
}

struct Entry {
    run: Run,
    /// `None` until its first commit.
    row: Option<Table>,
    /// Its standing when the turn began.
    stood: State,
    changed: bool,
}

/// How many of the app's runs, in memory or not, are in each live state.
#[derive(Default)]
pub struct Counts {
    pub waiting: u64,
    pub running: u64,
    pub parked: u64,
}

impl Counts {
    fn add(&mut self, state: State, change: i64) {
        let count = match state {
            State::Waiting => &mut self.waiting,
            State::Running => &mut self.running,
            State::Parked => &mut self.parked,
            _ => return,
        };
        *count = count.saturating_add_signed(change);
    }
}

impl Runs {
    pub fn get(&self, id: RunId) -> Option<&Run> {
        self.entries.get(&id).map(|entry| &entry.run)
    }

    pub fn find(&self, id: RunId) -> Result<&Run, Refusal> {
        self.get(id).ok_or_else(|| id.unknown())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Run> {
        self.entries.values().map(|entry| &entry.run)
    }

    /// For what is neither stored nor indexed.
    pub fn get_unstored(&mut self, id: RunId) -> Option<&mut Run> {
        self.entries.get_mut(&id).map(|entry| &mut entry.run)
    }

    /// For what is stored, and nothing else follows from.
    pub fn get_unindexed(&mut self, id: RunId) -> Option<&mut Run> {
        let entry = self.entries.get_mut(&id)?;
        if !std::mem::replace(&mut entry.changed, true) {
            self.touched.push(id);
        }
        Some(&mut entry.run)
    }

    /// Takes in a stored run, which the indexes already count.
    pub fn keep(&mut self, run: Run) {
        if !self.entries.contains_key(&run.id) {
            let (row, stood) = (Some(Table::of(&run.shelf())), run.standing());
            self.insert(Box::new(Entry { run, row, stood, changed: false }));
        }
    }

    /// As [`Self::keep`], until the turn ends.
    pub fn borrow(&mut self, run: Run) {
        self.touched.push(run.id);
        self.keep(run);
    }

    /// Of the runs in memory. The others have theirs when they come to the front of their lanes.
    pub fn next_alarm(&self) -> Option<(Timestamp, RunId)> {
        self.alarms.first().copied()
    }

    fn insert(&mut self, entry: Box<Entry>) {
        self.alarms.extend(entry.run.alarm().map(|at| (at, entry.run.id)));
        self.entries.insert(entry.run.id, entry);
    }

    fn remove(&mut self, id: RunId) -> Option<Box<Entry>> {
        let entry = self.entries.remove(&id)?;
        entry.run.alarm().map(|at| self.alarms.remove(&(at, id)));
        Some(entry)
    }
}

impl Engine {
    pub(super) fn new_run(&mut self, origin: Origin, target: Target) -> Run {
        self.runs_made += 1;
        Run::new(self.ids.next(self.now), self.runs_made, origin, target, self.now)
    }

    pub(super) fn add_run(&mut self, mut run: Run) -> RunId {
        let id = run.id;
        self.begin_trace(&mut run);
        self.index(&run);
        self.runs.insert(Box::new(Entry { run, row: None, stood: State::Unspecified, changed: true }));
        self.runs.touched.push(id);
        id
    }

    /// The only way to change where a run stands.
    pub(super) fn update_run(&mut self, id: RunId, change: impl FnOnce(&mut Run)) {
        let Some(mut entry) = self.runs.remove(id) else { return };
        let (from, was_live) = (entry.run.standing(), entry.run.is_live());
        let (was, was_parked) = (entry.run.state, parked_at(&entry.run));
        self.unindex(&entry.run);
        let traced = entry.run.trace.as_ref().and_then(|_| entry.run.held_attempt()).map(|attempt| attempt.number);
        change(&mut entry.run);
        traced.into_iter().for_each(|attempt| self.trace_attempt(&entry.run, attempt));
        if entry.run.held_attempt().is_none()
            && let Some(staged) = entry.run.staged.take()
        {
            self.drop_staged(id, &staged);
        }
        self.index(&entry.run);
        self.note_change(&entry.run, was, was_parked);
        if !std::mem::replace(&mut entry.changed, true) {
            self.runs.touched.push(id);
        }
        if was_live
            && !entry.run.is_live()
            && let Some(subject) = entry.run.subject_key()
        {
            self.turn.subjects.entry(subject).or_default().push(id);
        }
        if let Some(parent) = entry.run.parent.as_ref().filter(|_| entry.run.standing() != from) {
            let (reduces, to) = (parent.reduces(), entry.run.standing());
            self.turn.tallies.push(ChildChange { parent: parent.run, child: id, reduces, from, to });
        }
        let task = entry.run.task.clone().filter(|_| from == State::Running);
        self.runs.insert(entry);
        if let Some(task) = task {
            match self.lines.head(&task) {
                Some(head) => self.return_to_lane(head),
                None => {
                    self.lines.drop_if_empty(&task);
                    self.restart_delay(&task);
                }
            }
        }
    }

    /// Brings back a task's run that stood aside for an earlier one.
    pub(super) fn return_to_lane(&mut self, id: RunId) {
        if let Some(run) = self.runs.get(id).filter(|run| run.is_queued()) {
            self.lanes.enter(run);
        }
    }

    pub(super) fn index(&mut self, run: &Run) {
        self.runs.counts.add(run.state, 1);
        if let Some(attempt) = run.held_attempt() {
            self.throttles.count_held(run, 1);
            let worker = self.workers.by_id.get_mut(&*attempt.worker).filter(|_| attempt.state() != AttemptState::Lost);
            match (run.target.endpoint(), worker) {
                (Some(endpoint), _) => self.endpoints.count_request(endpoint, 1),
                (_, Some(worker)) => drop(worker.runs.insert(run.id)),
                (_, None) => drop(self.workers.unclaimed.insert(run.id)),
            }
        }
        if let Some(task) = run.task.as_ref().filter(|_| run.is_active()) {
            self.lines.join(task, run);
        }
        if run.is_queued() {
            self.lanes.enter(run);
        }
        if run.family.as_ref().is_some_and(|family| family.has_chores(run.state)) {
            self.runs.with_chores.insert(run.id);
        }
    }

    fn unindex(&mut self, run: &Run) {
        self.runs.counts.add(run.state, -1);
        if let Some(attempt) = run.held_attempt() {
            self.throttles.count_held(run, -1);
            self.workers.unclaimed.remove(&run.id);
            self.workers.by_id.get_mut(&*attempt.worker).map(|worker| worker.runs.remove(&run.id));
            run.target.endpoint().into_iter().for_each(|endpoint| self.endpoints.count_request(endpoint, -1));
        }
        if let Some(task) = run.task.as_ref().filter(|_| run.is_active()) {
            self.lines.leave(task, run);
        }
        if run.is_queued() {
            self.lanes.leave(run);
        }
        self.runs.with_chores.remove(&run.id);
    }

    /// Adds the turn's runs to its changes, and forgets those that memory does not need.
    pub(super) fn shelve_runs(&mut self) {
        for id in std::mem::take(&mut self.runs.touched) {
            let Some(entry) = self.runs.entries.get_mut(&id) else { continue };
            let (run, shelf) = (&entry.run, entry.run.shelf());
            let stays = shelf == Shelf::Resident || run.is_queued() && self.lanes.in_window(run);
            let stood = std::mem::replace(&mut entry.stood, run.standing());
            let is_news = stood != entry.stood && !self.followers.is_empty();
            if std::mem::take(&mut entry.changed) {
                let table = Table::of(&shelf);
                let old_row = entry.row.replace(table);
                if !run.key.is_empty() && old_row != Some(table) {
                    let expires_at = (table == Table::History).then(|| instant::after(self.now, limits::KEY_LIFE));
                    self.turn.changes.keys.insert(run.key.clone(), KeyChange { run: id, expires_at });
                }
                self.turn.changes.runs.push(RunChange::of(run, shelf, old_row));
            }
            if is_news {
                self.notify_followers(id, stood == State::Unspecified);
            }
            if !stays {
                self.runs.remove(id);
            }
        }
        for id in self.lanes.trim() {
            self.runs.remove(id);
        }
    }
}
