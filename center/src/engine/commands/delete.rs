use tierce_proto as pb;

use super::{Command, signed};
use crate::{
    engine::Engine,
    model::{Caller, Refusal, State, TaskName},
};

impl Command for pb::DeleteTask {
    type Reply = pb::DeleteTaskResponse;

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<Self::Reply, Refusal> {
        let (name, reason) = (&self.name.parse::<TaskName>()?, signed("its task was deleted", caller, "")?);
        let revision = engine.timetable.find(name)?.revision;
        engine.settle(name);
        engine.timetable.remove(name);
        engine.turn.changes.tasks.insert(name.clone(), None);
        // The name may be used again in this very turn.
        engine.turn.last_revisions.insert(name.clone(), revision);

        let mut cancelled_runs = 0;
        for id in engine.lines.runs(name) {
            match engine.runs.find(id)?.state {
                State::Waiting => {
                    engine.cancel_run(id, reason.clone());
                    cancelled_runs += 1;
                }
                State::Running => engine.update_run(id, |run| (run.last_attempt, run.reason) = (true, reason.clone())),
                _ => {}
            }
        }
        Ok(pb::DeleteTaskResponse { cancelled_runs })
    }
}
