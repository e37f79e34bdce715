use tierce_proto as pb;

use super::Command;
use crate::{
    engine::Engine,
    model::{Caller, Refusal},
};

impl Command for pb::ResumeAppRequest {
    type Reply = pb::App;

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::App, Refusal> {
        engine.rewind();
        engine.end_hold();
        pb::GetAppRequest::default().decide(engine, caller)
    }
}
