use tierce_proto::brood::Sweep;

use super::Engine;
use crate::model::{AttemptState, Pending, Run, RunId, Side, State};

impl Engine {
    /// Every ending passes through here.
    pub(super) fn end_run(&mut self, id: RunId, state: State, reason: String) {
        let now = self.now;
        // A parent's reason may change after it has ended.
        if self.runs.get(id).is_some_and(|run| run.ended_at.is_none() || run.state != state) {
            self.activity.tally.count_run(state);
        }
        self.update_run(id, |run| {
            (run.state, run.reason, run.ended_at, run.last_attempt) = (state, reason, Some(now), false);
            (run.pending, run.side) = Default::default();
            run.set_behind(false);
        });
    }

    /// Has a run whose attempt is over wait for the next, unless that attempt was to be its last.
    pub(super) fn wait_again(&mut self, id: RunId, change: impl FnOnce(&mut Run)) {
        match self.runs.get(id).filter(|run| run.last_attempt) {
            Some(run) if run.subject.is_some() => self.end_run(id, State::Skipped, run.reason.clone()),
            Some(run) => self.end_run(id, State::Cancelled, run.reason.clone()),
            None => self.update_run(id, |run| {
                run.state = State::Waiting;
                change(run);
            }),
        }
    }

    /// Ends a live run as cancelled, and has its handler and its children stopped.
    pub(super) fn cancel_run(&mut self, id: RunId, reason: String) {
        match self.runs.get(id).map(|run| run.state) {
            Some(State::Running) => self.stop_attempt(id, AttemptState::Cancelled, reason.clone()),
            Some(State::Waiting | State::Parked) => {}
            _ => return,
        }
        self.close_family(id);
        self.end_run(id, State::Cancelled, reason);
    }

    /// Cancels a run that waits, and lets one that runs finish what it has begun.
    pub(super) fn wind_down(&mut self, id: RunId, reason: &str) {
        match self.runs.get(id).map(|run| run.state) {
            Some(State::Waiting) => self.cancel_run(id, reason.into()),
            Some(State::Running) => self.update_run(id, |run| {
                (run.last_attempt, run.reason) = (true, reason.into());
                run.family.iter_mut().for_each(|family| family.begin_sweep(Sweep::WindDown));
            }),
            _ => {}
        }
    }

    /// Has a run start now: afresh on its tiers if it had ended, and whatever it was waiting for if not.
    pub(super) fn reopen(&mut self, id: RunId) {
        let now = self.now;
        self.update_run(id, |run| {
            if run.state != State::Waiting {
                (run.state, run.tiers_spent, run.ended_at, run.reason) = (State::Waiting, 0, None, String::new());
                run.family.iter_mut().for_each(|family| family.begin_sweep(Sweep::Retry));
            }
            (run.due_at, run.expires_at, run.pending, run.side) = (now, None, Pending::Unspecified, Side::default());
            run.following.iter_mut().for_each(|following| following.is_decided = true);
        });
    }
}
