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
        let run = engine.runs.find(id)?;
        if !matches!(run.state, State::Parked | State::Waiting) {
            return Err(wrong_state(run, "only a parked or waiting run can be resolved"));
        }
        engine.end_run(id, if self.failed { State::Failed } else { State::Succeeded }, reason);
        engine.describe_run(id)
    }
}
