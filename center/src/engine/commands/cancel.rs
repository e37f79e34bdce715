use tierce_proto as pb;

use super::{Command, signed, wrong_state};
use crate::{
    engine::{Engine, Needs},
    model::{Caller, Refusal, State},
};

impl Command for pb::CancelRunRequest {
    type Reply = pb::Run;

    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        engine.need_run(&self.id, needs);
    }

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::Run, Refusal> {
        let (id, reason) = (self.id.parse()?, signed("cancelled", caller, &self.note)?);
        let run = engine.runs.find(id)?;
        // Cancelling twice is harmless, so a request whose reply was lost can be repeated.
        if !matches!(run.state, State::Waiting | State::Running | State::Parked | State::Cancelled) {
            return Err(wrong_state(run, "only a waiting, running or parked run can be cancelled"));
        }
        engine.cancel_run(id, reason);
        engine.let_lost_attempt_go(id);
        engine.describe_run(id)
    }

    fn suits_center(&self) -> bool {
        true
    }
}
