//! Describes the app, its workers and its handlers.

use tierce_proto::{self as pb, worker::State as WorkerState};

use super::{Command, stranded::stranded};
use crate::{
    engine::{Engine, Hold},
    model::{Caller, Offer, Pause, Refusal, Signature, instant, least},
};

const NAMED_RUNS: usize = 20;
const NAMED_BROKEN: usize = 100;

impl Command for pb::GetAppRequest {
    type Reply = pb::App;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::App, Refusal> {
        let (census, counts) = (&engine.timetable.census, &engine.runs.counts);
        let broken = engine.timetable.broken().map(|stored| &stored.name);
        Ok(pb::App {
            name: engine.app.to_string(),
            epoch: engine.epoch,
            tasks: engine.timetable.len() as u64,
            paused_tasks: census.paused,
            workers: engine.workers.by_id.len() as u32,
            waiting_runs: counts.waiting,
            running_runs: counts.running,
            parked_runs: counts.parked,
            stranded: stranded(engine, |_| true),
            broken_tasks: first(broken.collect(), NAMED_BROKEN),
            hold: engine.held().map(Hold::record),
            pause: engine.pause().map(Pause::record),
            runs_awaiting_workers: engine.workers.unclaimed.iter().take(NAMED_RUNS).map(ToString::to_string).collect(),
            silent_until: engine.silent_until().and_then(instant::to_proto),
            ..Default::default()
        })
    }

    fn is_binding(&self) -> bool {
        false
    }
}

pub(super) fn first<T: Ord + ToString>(names: Vec<T>, count: usize) -> Vec<String> {
    least(names, count).iter().map(T::to_string).collect()
}

impl Command for pb::ListWorkersRequest {
    type Reply = pb::ListWorkersResponse;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        let workers = engine.workers.by_id.values().map(|worker| {
            let state = match (worker.draining, worker.is_answering(engine.uptime)) {
                (true, _) => WorkerState::Draining,
                (false, true) => WorkerState::Ready,
                (false, false) => WorkerState::Unreachable,
            };
            let pb::RegisterRequest { worker_id, app, address, host, sdk, capacity, labels, .. } =
                (*worker.registration).clone();
            pb::Worker {
                id: worker_id,
                app,
                state: state.into(),
                address,
                host,
                sdk,
                capacity,
                labels,
                running: worker.runs.len() as u32,
                silent_for: instant::duration_to_proto(engine.uptime - worker.heard_at),
                handlers: first(worker.offers.iter().collect(), usize::MAX),
                error: worker.doubt.clone().unwrap_or_default(),
                pulls: worker.registration.pull,
            }
        });
        Ok(pb::ListWorkersResponse { workers: workers.collect() })
    }

    fn is_binding(&self) -> bool {
        false
    }
}

impl Command for pb::ListHandlersRequest {
    type Reply = pb::ListHandlersResponse;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        let describe = |offer: &Offer| pb::OfferedHandler {
            workers: engine.workers.offering(&offer.signature).count() as u32,
            ..offer.describe(&engine.app)
        };
        let handlers = match self.call.as_str() {
            "" => engine.catalogue.offers().map(describe).collect(),
            call => engine.catalogue.find(&Signature::parse(call, &[])?)?.iter().map(describe).collect(),
        };
        Ok(pb::ListHandlersResponse { handlers })
    }

    fn is_binding(&self) -> bool {
        false
    }
}
