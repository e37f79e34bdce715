use tierce_proto as pb;

use super::{Command, signed, wrong_state};
use crate::{
    engine::{Engine, Needs},
    model::{Caller, Refusal, State},
};

impl Command for pb::ResolveRunRequest {
    type Reply = pb::Run;

    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        engine.need_run(&self.id, needs);
    }

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::Run, Refusal> {
        let (id, reason) = (self.id.parse()?, signed("resolved", caller, &self.note)?);
        let is_open = matches!(engine.runs.find(id)?.state, State::Parked | State::Waiting);
        if is_open {
            engine.close_family(id);
            engine.end_run(id, if self.failed { State::Failed } else { State::Succeeded }, reason);
        } else if !engine.workers.unclaimed.contains(&id) {
            return Err(wrong_state(engine.runs.find(id)?, "only a parked or waiting run can be resolved"));
        }
        // One that has ended may still hold its place for a lost worker, and that is then all there is to resolve.
        engine.let_lost_attempt_go(id);
        engine.describe_run(id)
    }

    fn suits_center(&self) -> bool {
        true
    }
}
