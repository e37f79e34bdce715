use prost::Message;
use tierce_proto as pb;

use super::Command;
use crate::{
    engine::{Engine, workers::Worker},
    model::{Caller, Refusal, WorkerId, instant, is_loopback},
};

/// The node has already checked the sizes of the registration's fields, and that no other worker answers at its address.
impl Command for pb::RegisterRequest {
    type Reply = pb::RegisterResponse;

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<Self::Reply, Refusal> {
        let id: WorkerId = self.worker_id.parse()?;
        let others = engine.workers.by_id.iter().filter(|(other, _)| **other != id);
        let (displaced, staying): (Vec<_>, Vec<_>) =
            others.partition(|(_, other)| has_same_port(self, &other.registration));
        engine.check_room_for_worker(staying.len())?;
        let live = || staying.iter().flat_map(|(_, other)| &other.offers).collect();
        let (offers, forgotten) = engine.catalogue.make_room(&self.handlers, engine.now, live)?;
        let displaced: Vec<_> = displaced.into_iter().map(|(other, _)| other.clone()).collect();
        let known = engine.workers.by_id.get(&id).and_then(|known| known.registration.registered_at);
        let registration = Self { registered_at: known.or(instant::to_proto(engine.now)), ..self.clone() };
        let fresh = Worker::new(&registration, engine.uptime)?;
        engine.check_issued(&self.worker_id, self.epoch, self.sequence)?;

        for other in displaced {
            engine.lose_worker(&other, "its worker is gone: another registered at its address");
        }
        match engine.workers.by_id.get_mut(&id) {
            Some(known) => {
                (known.registration, known.offers, known.heard_at) = (fresh.registration, fresh.offers, fresh.heard_at)
            }
            None => drop(engine.workers.by_id.insert(id.clone(), fresh)),
        }
        engine.reclaim_attempts(&id);
        engine.turn.changes.workers.insert(id, Some(registration));
        for signature in forgotten {
            engine.catalogue.remove(&signature);
            engine.turn.changes.handlers.insert(signature, None);
        }
        for offer in offers {
            engine.turn.changes.handlers.insert(offer.signature.clone(), Some(offer.describe(&engine.app)));
            engine.catalogue.insert(offer);
        }
        engine.bind_waiting_tasks(caller);
        Ok(pb::RegisterResponse { heartbeat: instant::duration_to_proto(engine.settings.worker_lease / 5) })
    }

    fn may_be_slow(&self) -> bool {
        true
    }

    fn weight(&self) -> usize {
        1 + self.handlers.len() + self.encoded_len() / 1024
    }
}

fn has_same_port(one: &pb::RegisterRequest, other: &pb::RegisterRequest) -> bool {
    !one.pull && one.address == other.address && (one.host == other.host || !is_loopback(&one.address))
}
