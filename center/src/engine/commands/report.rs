use std::time::Duration;

use prost::Message;
use tierce_proto as pb;

use super::Command;
use crate::{
    engine::{Engine, Needs},
    model::{Caller, Refusal, State, WorkerId},
};

impl Command for pb::ReportRequest {
    type Reply = pb::ReportResponse;

    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        self.outcomes.iter().for_each(|outcome| engine.need_run(&outcome.run_id, needs));
    }

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        let id: WorkerId = self.worker_id.parse()?;
        engine.check_issued(&self.worker_id, self.epoch, self.sequence)?;
        for update in &self.progress {
            let run = update.run_id.parse().ok().and_then(|run| engine.runs.get_unstored(run));
            if let Some(run) = run.filter(|run| run.state == State::Running && run.is_held_by(&id, update.attempt)) {
                run.progress = update.progress;
            }
        }
        self.outcomes.iter().for_each(|outcome| engine.take_outcome(&id, outcome));

        let Some(worker) = engine.workers.by_id.get_mut(&id) else {
            return Ok(pb::ReportResponse { register_again: true, pull: false });
        };
        (worker.heard_at, worker.draining) = (engine.uptime, worker.draining || self.draining);
        worker.awaited_until = Duration::ZERO;
        if self.draining && self.held.is_some_and(|held| held as usize == self.outcomes.len()) {
            // It holds nothing more and refuses whatever comes, so the rest of its attempts never start.
            engine.remove_worker(&id).into_iter().for_each(|run| engine.withdraw_attempt(run));
        }
        Ok(pb::ReportResponse::default())
    }

    fn is_binding(&self) -> bool {
        !self.outcomes.is_empty()
    }

    fn weight(&self) -> usize {
        self.outcomes.len() + self.encoded_len() / 1024
    }
}
