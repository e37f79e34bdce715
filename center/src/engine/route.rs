//! Chooses a run's worker.

use super::{Engine, WaitReason, workers::Worker};
use crate::model::{AttemptState, Route, Run, Signature, WorkerId, digest};

type Candidate<'a> = (&'a WorkerId, &'a Worker);

impl Engine {
    pub(super) fn choose_worker(&self, run: &Run, handler: &Signature) -> Result<WorkerId, WaitReason> {
        let is_able = |(_, worker): &Candidate| worker.is_answering(self.uptime) && worker.has_room(self.uptime);
        let only = match run.parent.as_ref().and_then(|parent| parent.worker.as_ref()) {
            Some(id) => {
                let worker = self.workers.by_id.get(id).filter(|worker| worker.is_offering(handler));
                Some(((id, worker.ok_or_else(|| WaitReason::BroadcastGone(id.clone()))?), true))
            }
            None => self.sticky_worker(run).map(|worker| (worker, false)),
        };
        let able = || self.fitting(run, handler).filter(is_able);
        let chosen = match (only, failed_on(run)) {
            (Some((only, _)), _) => Some(only).filter(is_able),
            (_, Some(last)) => self.pick(run, able().filter(|(id, _)| id.as_str() != last)).or_else(|| able().next()),
            _ => self.pick(run, able()),
        };
        if let Some((id, _)) = chosen {
            return Ok(id.clone());
        }
        self.check_offered(run, handler)?;
        let offering = || self.workers.offering(handler);
        Err(match only {
            _ if !offering().any(|(_, it)| it.is_answering(self.uptime)) => {
                WaitReason::WorkersUnreachable(handler.clone())
            }
            _ if !offering().any(|candidate| is_able(&candidate)) => WaitReason::WorkersBusy(handler.clone()),
            Some(((id, _), true)) => WaitReason::BroadcastBusy(id.clone()),
            Some(((id, _), false)) => WaitReason::StickyBusy(id.clone()),
            None => WaitReason::LabelledBusy(run.terms().labels.clone()),
        })
    }

    /// Passes if some worker could take the run, now or when it has room.
    pub(super) fn check_offered(&self, run: &Run, handler: &Signature) -> Result<(), WaitReason> {
        match self.fitting(run, handler).next() {
            Some(_) => Ok(()),
            None if self.workers.offer(handler) => Err(WaitReason::NoLabels(run.terms().labels.clone())),
            None => Err(WaitReason::NoWorker(handler.clone())),
        }
    }

    /// The workers that offer the run's handler and carry its labels.
    pub(super) fn fitting<'a>(&'a self, run: &'a Run, handler: &'a Signature) -> impl Iterator<Item = Candidate<'a>> {
        self.workers.offering(handler).filter(|(_, worker)| worker.carries(&run.terms().labels))
    }

    /// By rendezvous hashing, so a worker that comes or goes moves only its own share of the keys.
    /// One that is not answering still counts, or its keys would wander at every hiccup.
    pub(super) fn sticky_worker<'a>(&'a self, run: &'a Run) -> Option<Candidate<'a>> {
        let binding = run.target.binding().filter(|_| run.terms().route == Route::Sticky)?;
        let index = run.parent.as_ref().map(|parent| parent.index.to_string()).unwrap_or_default();
        let key = match run.root_task() {
            _ if !run.terms().group.is_empty() => digest([&*run.terms().group]),
            Some(task) => digest([task.as_str(), &index]),
            None if !run.key.is_empty() => digest([&*run.key]),
            None => digest(binding.args.iter().map(String::as_str).chain([&*index])),
        };
        self.fitting(run, &binding.handler).max_by_key(|(_, worker)| worker.score(key))
    }

    fn pick<'a>(&self, run: &Run, able: impl Iterator<Item = Candidate<'a>>) -> Option<Candidate<'a>> {
        match run.terms().route {
            Route::LeastBusy | Route::Sticky => able.min_by(|(_, a), (_, b)| a.load().total_cmp(&b.load())),
            Route::RoundRobin => {
                let last = self.workers.last_in_round.get(round_of(run));
                able.min_by_key(|(id, _)| Some(*id) <= last)
            }
            Route::Random => {
                let key = digest([&*run.id.to_string(), &run.next_attempt().to_string()]);
                able.max_by_key(|(_, worker)| worker.score(key))
            }
            Route::First => {
                able.min_by_key(|(_, worker)| worker.registration.registered_at.map(|at| (at.seconds, at.nanos)))
            }
        }
    }
}

/// Each task goes round by itself, or two that alternate over two workers would each keep to one.
pub fn round_of(run: &Run) -> &str {
    run.root_task().map(|task| task.as_str()).or(run.target.handler().map(Signature::as_str)).unwrap_or_default()
}

fn failed_on(run: &Run) -> Option<&str> {
    run.attempts.last().filter(|attempt| attempt.state() != AttemptState::Snoozed).map(|attempt| &*attempt.worker)
}
