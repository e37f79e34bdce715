//! Decides whether a run may start, and where.

use super::{Engine, WaitReason};
use crate::model::{EndpointName, Level, Overlap, Pending, Run, Target, Verdict, WorkerId};

pub enum Placement {
    Worker(WorkerId),
    /// The node makes the request itself.
    Endpoint,
    /// It has no attempt to make: its children do the work.
    Children,
}

impl Engine {
    /// Every start passes through here, and every answer to "why is it waiting?" comes from here.
    pub(super) fn admit(&self, run: &Run) -> Result<Placement, WaitReason> {
        self.check_own_state(run)?;
        if let Some(task) = &run.task
            && let Some(behind) = self.lines.head(task).filter(|&head| head != run.id)
            && self.overlap(task) != Overlap::Allow
        {
            return Err(WaitReason::Overlap { behind });
        }
        let placement = match &run.target {
            _ if run.family.is_some() => return Ok(Placement::Children),
            Target::Handler(binding) if run.terms().split.is_some() => match run.expiry() {
                None => return self.check_offered(run, &binding.handler).map(|()| Placement::Children),
                // Its shards do not expire, or half of them might. So it stays whole until one could start.
                Some(_) => self.choose_worker(run, &binding.handler).map(|_| Placement::Children),
            },
            Target::Handler(binding) => self.choose_worker(run, &binding.handler).map(Placement::Worker),
            Target::Http(http) => self.check_endpoint(&http.endpoint),
        };
        // What holds up a whole lane comes first, so that no run steps aside for nothing.
        if !placement.as_ref().is_err_and(|reason| reason.level() == Level::Main) {
            self.throttles.check(run, self.now)?;
        }
        placement
    }

    fn check_own_state(&self, run: &Run) -> Result<(), WaitReason> {
        if let Some(attempt) = run.held_attempt() {
            return Err(match self.workers.unclaimed.contains(&run.id) {
                true => WaitReason::WorkerLost { worker: attempt.worker.clone() },
                false => WaitReason::Lingering { attempt: attempt.number },
            });
        }
        if run.expiry().is_some_and(|at| at <= self.now) {
            return Err(WaitReason::Expired);
        }
        if run.parent.as_ref().and_then(|parent| self.runs.get(parent.run)).is_some_and(Run::abandons_children) {
            return Err(WaitReason::Abandoned);
        }
        if self.held().is_some() {
            return Err(WaitReason::Held(self.app.clone()));
        }
        if let Some(pause) = self.pause() {
            return Err(WaitReason::AppPaused { app: self.app.clone(), until: pause.until });
        }
        if run.is_behind() {
            let first = self.first_of_subject(run).and_then(|id| self.runs.get(id));
            return Err(WaitReason::Subject { first: first.map(|first| (first.id, first.state)) });
        }
        if run.pending == Pending::Parents
            && let Some(Verdict::Wait(why)) = self.verdict(run)
        {
            return Err(WaitReason::Parents(why));
        }
        if run.due_at > self.now {
            return Err(WaitReason::NotDue { until: run.due_at, attempt: run.next_attempt() });
        }
        Ok(())
    }

    fn check_endpoint(&self, name: &EndpointName) -> Result<Placement, WaitReason> {
        match self.endpoint(name) {
            None => Err(WaitReason::EndpointUnreadable(name.clone())),
            Some(endpoint) if endpoint.paused => Err(WaitReason::EndpointPaused(name.clone())),
            Some(endpoint) if !self.endpoints.has_room(endpoint) => Err(WaitReason::EndpointBusy(name.clone())),
            Some(_) if self.is_stopping => Err(WaitReason::Stopping),
            Some(_) if self.workers.are_awaited(self.uptime) => Err(WaitReason::WorkersAwaited),
            Some(_) => Ok(Placement::Endpoint),
        }
    }
}
