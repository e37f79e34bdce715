//! Lets the callbacks of one subject through one at a time, in order.
//!
//! A subject's ledger entry lists its live runs. Only the first is in its endpoint's lane; the rest cost no memory.
//! So when one ends, the turn has to load the entry and then the next run, which it does after its events.

use jiff::Timestamp;

use super::{Engine, Needs, TURN_WEIGHT};
use crate::model::{Decision, Entry, EntryKey, EntryState, Refusal, Run, RunId, Set, State, ledger, limits};

/// How many of one subject's superseded runs are loaded at a time.
const CHUNK: usize = 64;

impl Engine {
    /// Moves the lines on as far as the rows in memory allow, and names the rows that it lacks.
    pub(super) fn advance_subjects(&mut self) -> Needs {
        let (mut needs, mut blocked) = (Needs::default(), Vec::new());
        while let Some((key, ended)) = self.turn.subjects.pop_first() {
            if !self.ledger.entries.contains_key(&key) {
                needs.entries.push(key.clone());
                blocked.push((key, ended));
                continue;
            }
            self.leave_line(&key, ended);
            let next = self.next_in_line(&key);
            let mut lacking = Needs::default();
            next.iter().for_each(|&id| self.need_run_by_id(id, &mut lacking));
            if lacking.is_empty() {
                self.move_on(&key, &next);
                continue;
            }
            if self.turn.subject_weight < TURN_WEIGHT {
                self.turn.subject_weight += lacking.runs.len();
                needs.runs.extend(lacking.runs);
            }
            blocked.push((key, Vec::new()));
        }
        self.turn.subjects.extend(blocked);
        needs
    }

    /// The runs to deal with now: some that are superseded, or else a first that has not been let through.
    fn next_in_line(&self, key: &EntryKey) -> Vec<RunId> {
        let entry = &self.ledger.entries[key];
        match entry.superseded_by {
            Some(newer) => {
                let older = &entry.line[..entry.line.iter().position(|&id| id == newer).unwrap_or(0)];
                let is_dealt_with = |run: &Run| {
                    run.last_attempt || !matches!(run.state, State::Waiting | State::Running | State::Parked)
                };
                older.iter().copied().filter(|&id| !self.runs.get(id).is_some_and(is_dealt_with)).take(CHUNK).collect()
            }
            None => entry.line.first().copied().filter(|_| !entry.first_is_released).into_iter().collect(),
        }
    }

    fn move_on(&mut self, key: &EntryKey, next: &[RunId]) {
        let entry = &self.ledger.entries[key];
        match (entry.superseded_by, next.first()) {
            (None, None) => return,
            (Some(_), None) => self.update_entry(key, |entry| entry.superseded_by = None),
            (Some(newer), Some(_)) => next.iter().for_each(|&id| self.supersede(id, newer)),
            (None, Some(&first)) => {
                match self.runs.get(first).and_then(|run| objection(entry, run.subject_timestamp())) {
                    Some(reason) => self.end_run(first, State::Skipped, reason),
                    None => {
                        self.update_entry(key, |entry| entry.first_is_released = true);
                        self.update_run(first, |run| run.set_behind(false));
                    }
                }
            }
        }
        self.turn.subject_weight +=
            next.iter().filter_map(|&id| self.runs.get(id)).map(|run| run.weight() - 1).sum::<usize>();
        // Looked at again, so that one which has ended, or whose row cannot be read, leaves the line.
        self.turn.subjects.entry(key.clone()).or_default().extend(next);
    }

    fn leave_line(&mut self, key: &EntryKey, ended: Vec<RunId>) {
        let gone: Set<_> = ended.into_iter().filter(|&id| !self.runs.get(id).is_some_and(Run::is_live)).collect();
        if gone.is_empty() {
            return;
        }
        let entry = &self.ledger.entries[key];
        let released = entry.line.first().filter(|first| entry.first_is_released && gone.contains(first));
        let (first_left, run) = (released.is_some(), released.and_then(|&id| self.runs.get(id)));
        let outcome = run.and_then(|run| Some((outcome(run)?, run.subject_timestamp()?)));
        self.update_entry(key, |entry| {
            entry.line.retain(|id| !gone.contains(id));
            entry.first_is_released &= !first_left;
            entry.newest.take_if(|_| entry.line.is_empty());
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
            _ => self.end_run(id, State::Skipped, reason),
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
        self.update_entry(&key, |entry| {
            // With the timestamp of one ahead of it, it may yet turn out a duplicate, which must replace nothing.
            if supersedes && (timestamp.is_none() || timestamp > entry.newest) {
                entry.superseded_by = Some(id);
            }
            entry.line.push(id);
            entry.newest = entry.newest.max(timestamp);
        });
        self.update_run(id, |run| run.set_behind(true));
        self.turn.subjects.entry(key).or_default();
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

/// What an ended run tells the ledger of its change. One that was never tried tells nothing.
fn outcome(run: &Run) -> Option<EntryState> {
    let last = run.attempts.last();
    match run.state == State::Succeeded || last.is_some_and(|last| last.late_outcome == "succeeded") {
        true => Some(EntryState::Completed),
        false => last.map(|_| EntryState::Failed),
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
