use tierce_proto as pb;

use super::Command;
use crate::{
    engine::{Engine, workers::Worker},
    model::{Caller, Offer, Refusal, WorkerId, instant, is_loopback},
};

/// The node has already checked the registration's limits, and that no other worker answers at its address.
impl Command for pb::RegisterRequest {
    type Reply = pb::RegisterResponse;

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<Self::Reply, Refusal> {
        let id: WorkerId = self.worker_id.parse()?;
        let offers = self.handlers.iter().map(|handler| Offer::parse(handler.clone(), engine.now));
        let offers: Vec<_> = offers.collect::<Result<_, _>>()?;
        let fresh = Worker::new(self, engine.uptime)?;
        engine.check_issued(&self.worker_id, self.epoch, self.sequence)?;

        let others = engine.workers.by_id.iter().filter(|(other, _)| **other != id);
        let displaced = others.filter(|(_, other)| has_same_port(self, &other.registration));
        for other in displaced.map(|(other, _)| other.clone()).collect::<Vec<_>>() {
            engine.lose_worker(&other, "its worker is gone: another registered at its address");
        }
        match engine.workers.by_id.get_mut(&id) {
            Some(known) => {
                (known.registration, known.offers, known.heard_at) = (fresh.registration, fresh.offers, fresh.heard_at)
            }
            None => drop(engine.workers.by_id.insert(id.clone(), fresh)),
        }
        engine.turn.changes.workers.insert(id, Some(self.clone()));
        for offer in offers {
            engine.turn.changes.handlers.insert(offer.signature.clone(), offer.describe(&engine.app));
            engine.catalogue.insert(offer);
        }
        engine.bind_waiting_tasks(caller);
        Ok(pb::RegisterResponse { heartbeat: instant::duration_to_proto(engine.settings.worker_lease / 5) })
    }

    fn weight(&self) -> usize {
        1 + self.handlers.len()
    }
}

fn has_same_port(one: &pb::RegisterRequest, other: &pb::RegisterRequest) -> bool {
    !one.pull && one.address == other.address && (one.host == other.host || !is_loopback(&one.address))
}
