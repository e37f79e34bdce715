//! Under `--on-lost hold`, a lost attempt keeps its place until its worker comes back or a person lets it go.

use super::Engine;
use crate::model::{AttemptState, OnLost, Run, RunId, State, WorkerId};

pub fn holds_when_lost(run: &Run) -> bool {
    run.terms().on_lost == OnLost::Hold && !run.last_attempt
}

impl Engine {
    /// Gives a worker that has come back the attempts that waited for it. A Sync then says what became of them.
    pub(super) fn reclaim_attempts(&mut self, worker: &WorkerId) {
        // After a restore, a worker that no longer holds an attempt may well have finished it.
        if self.held().is_some() {
            return;
        }
        let is_its = |id: &&RunId| {
            self.runs.get(**id).and_then(Run::held_attempt).is_some_and(|attempt| attempt.worker == worker.as_str())
        };
        for id in Vec::from_iter(self.workers.unclaimed.iter().filter(is_its).copied()) {
            self.revive_attempt(id);
        }
    }

    pub(super) fn revive_attempt(&mut self, id: RunId) {
        self.update_run(id, |run| {
            let lost = run.attempts.last_mut().filter(|attempt| attempt.state() == AttemptState::Lost);
            if let Some(attempt) = lost.filter(|_| run.state == State::Waiting) {
                (attempt.state, attempt.lingering) = (AttemptState::Running.into(), false);
                (attempt.error, attempt.duration, run.state) = (String::new(), None, State::Running);
            }
        });
    }

    /// Stops waiting for the run's lost worker. If it has been closed, its children stop too.
    pub(super) fn let_lost_attempt_go(&mut self, id: RunId) {
        if self.family(id).is_some_and(|family| family.brood.is_closed && family.is_busy(State::Cancelled)) {
            self.close_family(id);
            self.update_family(id, |family| family.brood.lets_lost_go = true);
        }
        if self.workers.unclaimed.contains(&id) {
            self.update_run(id, |run| run.set_lingering(false));
        }
    }
}
