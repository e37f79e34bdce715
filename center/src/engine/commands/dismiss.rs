use super::Command;
use crate::{
    engine::Engine,
    model::{Caller, Refusal, WorkerId},
};

/// Drops workers whose tokens have ended, each with the reason. They could otherwise be called for ever.
pub struct DismissWorkers(Vec<(WorkerId, String)>);

impl Engine {
    /// `ending` says why the token with that hash no longer works, if it does not.
    pub fn workers_to_dismiss(&self, ending: impl Fn(&[u8]) -> Option<String>) -> Option<DismissWorkers> {
        let workers = self.workers.by_id.iter();
        let ended =
            workers.filter_map(|(id, worker)| ending(&worker.registration.token_hash).map(|why| (id.clone(), why)));
        Some(DismissWorkers(ended.collect())).filter(|workers| !workers.0.is_empty())
    }
}

impl Command for DismissWorkers {
    type Reply = ();

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<(), Refusal> {
        self.0.iter().for_each(|(id, why)| engine.lose_worker(id, &format!("its worker's {why}")));
        Ok(())
    }

    fn is_binding(&self) -> bool {
        false
    }
}
