//! Takes in what workers answer, and what their silence means.

use std::time::Duration;

use tierce_proto::{self as pb, dispatch_response::Answer as Verdict};

use super::{Engine, Needs, start::TIMEOUT_GRACE, workers::Worker};
use crate::{
    model::{Run, RunId, Set, State, WorkerId, instant},
    schedule::format_duration,
};

/// How long a worker is left alone after it said that it was busy, or a call to it failed.
const REST: Duration = Duration::from_millis(200);
/// Reports keep a worker that cannot be called for this many leases. Any longer, and an attempt that never reached
/// it would stay running for ever.
const LEASES_IN_DOUBT: u32 = 4;

/// How a [`super::Call`] went.
#[derive(Debug)]
pub struct Answer {
    pub worker: WorkerId,
    pub sequence: u64,
    pub result: Result<Response, Failure>,
}

#[derive(Debug)]
pub enum Response {
    Dispatch(pb::DispatchResponse),
    Sync(pb::SyncResponse),
}

#[derive(Debug)]
pub enum Failure {
    /// No connection was made, so the call did nothing.
    NotSent(String),
    /// Another worker answered at the address, so the call did nothing and this one's process has ended.
    Gone,
    /// The worker has accepted a later call, or this very one before.
    Outranked,
    /// The call may or may not have arrived.
    Unclear(String),
}

impl Answer {
    pub fn needs(&self, engine: &Engine, needs: &mut Needs) {
        if let Ok(Response::Sync(sync)) = &self.result {
            sync.outcomes.iter().for_each(|outcome| engine.need_run(&outcome.run_id, needs));
        }
    }
}

impl Engine {
    pub fn hear(&mut self, answer: Answer) {
        let id = &answer.worker;
        let Some(worker) = self.workers.by_id.get_mut(id) else { return };
        let Some(call) = worker.in_flight.take_if(|call| call.sequence == answer.sequence) else { return };
        if answer.result.is_ok() {
            worker.heard_at = self.uptime;
        }
        worker.awaited_until = match answer.result {
            // Its next report says by what.
            Err(Failure::Outranked) if !worker.awaited_until.is_zero() => self.workers.awaited_until,
            _ => Duration::ZERO,
        };
        if let Err(Failure::NotSent(_) | Failure::Gone) = answer.result {
            call.starts.iter().for_each(|&start| self.withdraw_from(id, start));
        }
        match answer.result {
            Ok(Response::Dispatch(response)) => self.hear_verdicts(id, &call.starts, &response),
            Ok(Response::Sync(response)) => self.hear_sync(id, &response),
            Err(Failure::NotSent(cause) | Failure::Unclear(cause)) => self.doubt(id, cause),
            Err(Failure::Outranked) => self.doubt(id, "it has accepted a later call".into()),
            Err(Failure::Gone) => self.lose_worker(id, "its worker is gone: another answers at its address"),
        }
    }

    fn hear_verdicts(&mut self, id: &WorkerId, starts: &[(RunId, u32)], response: &pb::DispatchResponse) {
        let mut verdicts = response.answers();
        for &start in starts {
            let Some(worker) = self.workers.by_id.get_mut(id) else { return };
            match verdicts.next().unwrap_or_default() {
                Verdict::Accepted => continue,
                Verdict::Busy => worker.busy_until = self.uptime + REST,
                Verdict::Draining => worker.draining = true,
                Verdict::UnknownHandler => {
                    self.runs
                        .get(start.0)
                        .and_then(|run| run.target.handler())
                        .map(|handler| worker.offers.remove(handler));
                }
                Verdict::Unspecified => return self.doubt(id, "it gave no answer for an attempt".into()),
            }
            self.withdraw_from(id, start);
        }
    }

    fn hear_sync(&mut self, id: &WorkerId, sync: &pb::SyncResponse) {
        sync.outcomes.iter().for_each(|outcome| self.take_outcome(id, outcome));
        let Some(worker) = self.workers.by_id.get_mut(id) else { return };
        let reference = |run_id: &String, attempt| pb::AttemptRef { run_id: run_id.clone(), attempt };
        (worker.doubt, worker.draining) = (None, worker.draining || sync.draining);
        worker.outbox.forget =
            sync.outcomes.iter().map(|outcome| reference(&outcome.run_id, outcome.attempt)).collect();

        let mut accounted_for: Set<RunId> = worker.outbox.starts.iter().copied().collect();
        let unsent_timeout = accounted_for.iter().filter_map(|&run| self.runs.get(run)?.timeout).min();
        let (mut time_left, mut overdue) = (Vec::from_iter(unsent_timeout), Vec::new());
        for held in &sync.held {
            let run = held.run_id.parse().ok().and_then(|run| self.runs.get(run));
            let run = run.filter(|run| run.is_held_by(id, held.attempt));
            accounted_for.extend(run.map(|run| run.id));
            let Some(running_for) = instant::duration_from_proto(held.running_for) else { continue };
            match run.filter(|run| run.state == State::Running) {
                Some(Run { id, timeout: Some(timeout), .. }) if running_for >= *timeout => overdue.push(*id),
                Some(run) => time_left.extend(run.timeout.map(|timeout| timeout - running_for)),
                None => worker.outbox.cancel.push(reference(&held.run_id, held.attempt)),
            }
        }
        if let Some(&left) = time_left.iter().min() {
            worker.sync_by(self.uptime + left + TIMEOUT_GRACE);
        }
        let never_arrived: Vec<_> = worker.runs.difference(&accounted_for).copied().collect();
        never_arrived.into_iter().for_each(|run| self.withdraw_attempt(run));
        overdue.into_iter().for_each(|run| self.time_out(run));
    }

    /// Gives the worker nothing more until a Sync has said what it holds.
    fn doubt(&mut self, id: &WorkerId, cause: String) {
        self.withdraw_unsent(id);
        let Some(worker) = self.workers.by_id.get_mut(id) else { return };
        let is_new = worker.doubt.replace(cause).is_none();
        if is_new {
            // A worker that answers Sync and fails every Dispatch would otherwise be given the same runs without pause.
            (worker.doubted_since, worker.busy_until) = (self.uptime, self.uptime + REST);
        }
        worker.sync_at = Some(if is_new { self.uptime } else { self.uptime + REST });
    }

    pub(super) fn lose_absent_workers(&mut self) {
        let (lease, uptime) = (self.settings.worker_lease, self.uptime);
        let absence = |worker: &Worker| match &worker.doubt {
            _ if uptime >= worker.heard_at + lease => Some(format!("was silent for {}", format_duration(lease))),
            Some(cause) if uptime >= worker.doubted_since + LEASES_IN_DOUBT * lease => {
                Some(format!("could not be called for {}: {cause}", format_duration(LEASES_IN_DOUBT * lease)))
            }
            _ => None,
        };
        let absent = self.workers.by_id.iter().filter_map(|(id, worker)| Some((id.clone(), absence(worker)?)));
        for (id, absence) in absent.collect::<Vec<_>>() {
            self.lose_worker(&id, &format!("its worker {absence}"));
        }
    }

    pub(super) fn lose_worker(&mut self, id: &WorkerId, why: &str) {
        self.withdraw_unsent(id);
        self.remove_worker(id).into_iter().for_each(|run| self.lose_attempt(run, why));
    }

    /// Returns the runs whose held attempt was on it.
    pub(super) fn remove_worker(&mut self, id: &WorkerId) -> Set<RunId> {
        let Some(worker) = self.workers.by_id.remove(id) else { return Set::default() };
        self.turn.changes.workers.insert(id.clone(), None);
        worker.runs
    }

    fn withdraw_unsent(&mut self, id: &WorkerId) {
        let Some(worker) = self.workers.by_id.get_mut(id) else { return };
        let mut unsent = std::mem::take(&mut worker.outbox).starts;
        unsent.retain(|run| worker.runs.contains(run));
        unsent.into_iter().for_each(|run| self.withdraw_attempt(run));
    }

    fn withdraw_from(&mut self, worker: &WorkerId, (run, attempt): (RunId, u32)) {
        if self.runs.get(run).is_some_and(|run| run.is_held_by(worker, attempt)) {
            self.withdraw_attempt(run);
        }
    }
}
