//! Lets the callbacks of one subject through one at a time, in order.
//!
//! A subject's ledger entry lists its live runs. Only the first is in its endpoint's lane; the rest cost no memory.
//! So when one ends, the turn has to load the entry and then the next run, which it does after its events.

use jiff::Timestamp;

use super::{Engine, Needs};
use crate::model::{Decision, Entry, EntryKey, EntryState, Refusal, Run, RunId, Set, State, ledger, limits};

/// What a turn still has to do for one subject.
#[derive(Default)]
pub struct Unfinished {
    /// Runs that may have left its line.
    pub ended: Vec<RunId>,
    /// Runs, each with the newer one that takes its place.
    pub superseded: Vec<(RunId, RunId)>,
}

impl Engine {
    /// Moves the lines on as far as the rows in memory allow, and names the rows that it lacks.
    /// Load them and call it again, until it needs nothing.
    pub fn advance_subjects(&mut self) -> Needs {
        let (mut needs, mut blocked) = (Needs::default(), Vec::new());
        while let Some((key, mut work)) = self.turn.subjects.pop_first() {
            if !self.advance_subject(&key, &mut work, &mut needs) {
                blocked.push((key, work));
            }
        }
        for (key, work) in blocked {
            let unfinished = self.turn.subjects.entry(key).or_default();
            unfinished.ended.extend(work.ended);
            unfinished.superseded.extend(work.superseded);
        }
        needs
    }

    /// Returns false if it needs rows first. A run that it ends puts the subject on the turn's list again.
    fn advance_subject(&mut self, key: &EntryKey, work: &mut Unfinished, needs: &mut Needs) -> bool {
        if !self.ledger.entries.contains_key(key) {
            needs.entries.push(key.clone());
            return false;
        }
        if work.superseded.iter().filter(|(id, _)| self.need_run_by_id(*id, needs)).count() > 0 {
            return false;
        }
        self.leave_line(key, std::mem::take(&mut work.ended));
        work.superseded.drain(..).for_each(|(id, newer)| self.supersede(id, newer));
        if self.turn.subjects.contains_key(key) {
            return true;
        }
        let entry = &self.ledger.entries[key];
        let Some(&first) = entry.line.first().filter(|_| !entry.first_is_released) else { return true };
        if self.need_run_by_id(first, needs) {
            return false;
        }
        match self.runs.get(first).map(|run| objection(entry, run.subject_timestamp())) {
            Some(None) => {
                self.update_entry(key, |entry| entry.first_is_released = true);
                self.update_run(first, |run| run.set_behind(false));
            }
            Some(Some(reason)) => self.end_run(first, State::Skipped, reason),
            // Its row cannot be read, which must not hold up the rest for ever.
            None => self.turn.subjects.entry(key.clone()).or_default().ended.push(first),
        }
        true
    }

    fn leave_line(&mut self, key: &EntryKey, ended: Vec<RunId>) {
        let gone: Set<_> = ended.into_iter().filter(|&id| !self.runs.get(id).is_some_and(Run::is_live)).collect();
        if gone.is_empty() {
            return;
        }
        let entry = &self.ledger.entries[key];
        let released = entry.line.first().filter(|first| entry.first_is_released && gone.contains(first));
        let (first_left, run) = (released.is_some(), released.and_then(|&id| self.runs.get(id)));
        let outcome = run.and_then(|run| match run.attempts.last() {
            _ if run.state == State::Succeeded => Some((EntryState::Completed, run.subject_timestamp()?)),
            Some(last) if last.late_outcome == "succeeded" => Some((EntryState::Completed, run.subject_timestamp()?)),
            Some(_) => Some((EntryState::Failed, run.subject_timestamp()?)),
            None => None,
        });
        self.update_entry(key, |entry| {
            entry.line.retain(|id| !gone.contains(id));
            entry.first_is_released &= !first_left;
            if let Some((state, timestamp)) = outcome {
                (entry.state, entry.timestamp) = (state, Some(timestamp));
            }
        });
    }

    /// A request that is under way cannot be called back, so it may still deliver its run.
    fn supersede(&mut self, id: RunId, newer: RunId) {
        let reason = format!("run {newer} superseded it");
        match self.runs.get(id).map(|run| run.state) {
            Some(State::Running) => self.update_run(id, |run| (run.last_attempt, run.reason) = (true, reason)),
            Some(State::Waiting | State::Parked) => self.end_run(id, State::Skipped, reason),
            _ => {}
        }
    }

    /// Puts a waiting run at the end of its subject's line, whose entry must have been loaded; or skips it.
    pub(super) fn join_line(&mut self, id: RunId, supersedes: bool) {
        let Some((key, timestamp)) =
            self.runs.get(id).and_then(|run| Some((run.subject_key()?, run.subject_timestamp())))
        else {
            return;
        };
        let Some(entry) = self.ledger.entries.get(&key) else { return };
        if let Some(place) = entry.line.iter().position(|&other| other == id) {
            // It never left, or left in this very turn.
            let is_behind = place > 0 || !entry.first_is_released;
            return self.update_run(id, |run| run.set_behind(is_behind));
        }
        // Those ahead of it will each have had their turn, so an older one is known now to be outdated then.
        let overtaken = Entry { state: EntryState::Failed, timestamp: entry.newest, ..Default::default() };
        if let Some(reason) = objection(entry, timestamp).or_else(|| objection(&overtaken, timestamp)) {
            return self.end_run(id, State::Skipped, reason);
        }
        let work = self.turn.subjects.entry(key.clone()).or_default();
        if supersedes {
            // Those before the last that superseded in this turn are on the list already.
            let from =
                work.superseded.last().and_then(|(_, last)| entry.line.iter().rposition(|id| id == last)).unwrap_or(0);
            work.superseded.extend(entry.line[from..].iter().map(|&older| (older, id)));
        }
        self.update_entry(&key, |entry| {
            entry.line.push(id);
            entry.newest = entry.newest.max(timestamp);
        });
        self.update_run(id, |run| run.set_behind(true));
    }

    pub(super) fn check_room_in_subject(&self, key: &EntryKey, more: usize) -> Result<(), Refusal> {
        let most = limits::CALLBACKS_PER_SUBJECT;
        if self.ledger.entries.get(key).is_some_and(|entry| entry.line.len() + more > most) {
            return Err(Refusal::Conflict(format!(
                "a subject may have {most} callbacks waiting; deal with the first of them, or send with --latest"
            )));
        }
        Ok(())
    }

    /// The first run of the line that `run` waits in, if that has been loaded.
    pub(super) fn first_of_subject(&self, run: &Run) -> Option<RunId> {
        self.ledger.entries.get(&run.subject_key()?)?.line.first().copied().filter(|&first| first != run.id)
    }
}

/// Why the ledger's rule keeps a callback from being sent, if it does.
fn objection(entry: &Entry, timestamp: Option<Timestamp>) -> Option<String> {
    let (timestamp, latest) = (timestamp?, entry.timestamp?);
    match ledger::decide(entry.state, Some(latest), timestamp) {
        Decision::Duplicate => Some(format!("it is a duplicate: its subject's change of {latest} has been delivered")),
        Decision::Outdated => Some(format!("it is outdated: its subject has had a later change, of {latest}")),
        _ => None,
    }
}
