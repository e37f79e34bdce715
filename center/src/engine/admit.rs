//! Decides whether a run may start, and where.

use std::{fmt, time::Duration};

use jiff::Timestamp;
use tierce_proto as pb;

use super::{Engine, TURN_WEIGHT};
use crate::model::{
    AppName, AttemptState, EndpointName, Overlap, Run, RunId, Signature, State, Target, WorkerId, instant, limits,
};

/// Workers enforce timeouts. The center asks this much later, in case a handler has not let go.
pub const TIMEOUT_GRACE: Duration = Duration::from_millis(250);

pub enum Placement {
    Worker(WorkerId),
    /// The node makes the request itself.
    Endpoint,
}

pub enum WaitReason {
    Held(AppName),
    NotDue { until: Timestamp, attempt: u32 },
    Lingering { attempt: u32 },
    Overlap { behind: RunId },
    NoWorker(Signature),
    WorkersUnreachable(Signature),
    WorkersBusy(Signature),
    Subject { first: Option<(RunId, State)> },
    EndpointPaused(EndpointName),
    EndpointBusy(EndpointName),
    EndpointUnreadable(EndpointName),
    Stopping,
    WorkersAwaited,
}

impl Engine {
    /// Every start passes through here, and every answer to "why is it waiting?" comes from here.
    pub(super) fn admit(&self, run: &Run) -> Result<Placement, WaitReason> {
        if self.held().is_some() {
            return Err(WaitReason::Held(self.app.clone()));
        }
        if let Some(attempt) = run.held_attempt() {
            return Err(WaitReason::Lingering { attempt: attempt.number });
        }
        if run.is_behind() {
            let first = self.first_of_subject(run).and_then(|id| self.runs.get(id));
            return Err(WaitReason::Subject { first: first.map(|first| (first.id, first.state)) });
        }
        if run.due_at > self.now {
            return Err(WaitReason::NotDue { until: run.due_at, attempt: next_attempt(run) });
        }
        if let Some(task) = &run.task
            && let Some(behind) = self.lines.head(task).filter(|&head| head != run.id)
            && self.overlap(task) != Overlap::Allow
        {
            return Err(WaitReason::Overlap { behind });
        }
        match &run.target {
            Target::Handler(binding) => self.choose_worker(&binding.handler),
            Target::Http(http) => self.check_endpoint(&http.endpoint),
        }
    }

    fn check_endpoint(&self, name: &EndpointName) -> Result<Placement, WaitReason> {
        match self.endpoints.by_name.get(name) {
            None => Err(WaitReason::EndpointUnreadable(name.clone())),
            Some(endpoint) if endpoint.paused => Err(WaitReason::EndpointPaused(name.clone())),
            Some(endpoint) if !self.endpoints.has_room(endpoint) => Err(WaitReason::EndpointBusy(name.clone())),
            Some(_) if self.is_stopping => Err(WaitReason::Stopping),
            Some(_) if self.workers.are_awaited(self.uptime) => Err(WaitReason::WorkersAwaited),
            Some(_) => Ok(Placement::Endpoint),
        }
    }

    fn choose_worker(&self, handler: &Signature) -> Result<Placement, WaitReason> {
        let answering = || self.workers.offering(handler).filter(|(_, worker)| worker.is_answering(self.uptime));
        let with_room = answering().filter(|(_, worker)| worker.has_room(self.uptime));
        match with_room.min_by(|(_, a), (_, b)| a.load().total_cmp(&b.load())) {
            Some((id, _)) => Ok(Placement::Worker(id.clone())),
            None if answering().next().is_some() => Err(WaitReason::WorkersBusy(handler.clone())),
            None if self.workers.offer(handler) => Err(WaitReason::WorkersUnreachable(handler.clone())),
            None => Err(WaitReason::NoWorker(handler.clone())),
        }
    }

    /// Takes one run from each lane in turn, until every lane is blocked or the turn is full.
    pub(super) fn start_due_runs(&mut self) {
        let (mut lanes, mut weight) = (self.lanes.in_turn(self.now), 0);
        while !lanes.is_empty() {
            if weight >= TURN_WEIGHT {
                self.turn.cut_short = true;
                return;
            }
            lanes.retain(|lane| {
                let Some(run) = self.lanes.front(lane).and_then(|(_, id)| self.runs.get(id)) else { return false };
                match self.admit(run) {
                    Ok(placement) => {
                        weight += run.weight();
                        self.start(run.id, placement);
                    }
                    // This holds for the one run, which stands aside until its task's line moves.
                    Err(WaitReason::Overlap { .. }) => self.lanes.leave(run),
                    Err(_) => return false,
                }
                true
            });
        }
    }

    fn start(&mut self, id: RunId, placement: Placement) {
        let worker = if let Placement::Worker(worker) = &placement { worker.as_str() } else { "" };
        let (started_at, mut timeout) = (instant::to_proto(self.now), None);
        self.update_run(id, |run| {
            let attempt = pb::Attempt {
                number: next_attempt(run),
                state: AttemptState::Running.into(),
                worker: worker.to_owned(),
                started_at,
                ..Default::default()
            };
            if run.attempts.len() >= limits::ATTEMPTS_KEPT {
                run.attempts.remove(0);
            }
            run.attempts.reserve_exact(1);
            run.attempts.push(attempt);
            (run.state, timeout) = (State::Running, run.timeout);
        });
        let Some(worker) = self.workers.by_id.get_mut(worker) else {
            return self.turn.deliveries.extend(self.delivery(id));
        };
        worker.outbox.starts.push_back(id);
        if let Some(timeout) = timeout {
            worker.sync_by(self.uptime + timeout + TIMEOUT_GRACE);
        }
    }
}

fn next_attempt(run: &Run) -> u32 {
    run.attempts.last().map_or(1, |last| last.number.saturating_add(1))
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Held(app) => write!(f, "its app is held after a restore, until `tierce app resume {app}`"),
            Self::NotDue { until, attempt: 1 } => write!(f, "it is due at {until:.0}"),
            Self::NotDue { until, attempt } => write!(f, "attempt {attempt} is due at {until:.0}"),
            Self::Lingering { attempt } => write!(f, "the handler of attempt {attempt} has not returned"),
            Self::Overlap { behind } => write!(f, "it is queued behind run {behind} of the same task"),
            Self::Subject { first: Some((id, State::Parked)) } => {
                write!(f, "it is behind run {id} of the same subject, which is parked; retry or resolve that one")
            }
            Self::Subject { first: Some((id, _)) } => write!(f, "it is behind run {id} of the same subject"),
            Self::Subject { first: None } => write!(f, "it is taking its turn in its subject"),
            Self::EndpointPaused(name) => write!(f, "endpoint `{name}` is paused"),
            Self::EndpointBusy(name) => write!(f, "endpoint `{name}` has as many requests under way as it may"),
            Self::EndpointUnreadable(name) => {
                write!(f, "the record of endpoint `{name}` cannot be read; create it again")
            }
            Self::WorkersAwaited => write!(f, "its app has just been loaded, and its workers are being asked"),
            Self::Stopping => write!(f, "its app's node is stopping, or handing the app over"),
            Self::NoWorker(handler) => write!(f, "no live worker offers `{handler}`"),
            Self::WorkersUnreachable(handler) => write!(f, "no worker that offers `{handler}` is answering"),
            Self::WorkersBusy(handler) => write!(f, "every worker that offers `{handler}` is at its capacity"),
        }
    }
}
