use tierce_proto as pb;

use super::Command;
use crate::{
    engine::Engine,
    model::{Caller, Pause, Refusal},
};

impl Command for pb::PauseAppRequest {
    type Reply = pb::App;

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::App, Refusal> {
        let until = Pause::parse_until(&self.until, &engine.zone(&self.zone)?, engine.now)?;
        let now = engine.now;
        match engine.pauses.last_mut().filter(|pause| pause.lasts_past(now)) {
            Some(pause) => pause.until = until,
            None => engine.pauses.push(Pause { since: engine.present(), until, by: caller.to_string() }),
        }
        engine.store_pauses();
        pb::GetAppRequest::default().decide(engine, caller)
    }
}

impl Command for pb::ResumeAppRequest {
    type Reply = pb::App;

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::App, Refusal> {
        engine.rewind();
        // Whoever ends a hold after a restore may know nothing of a pause, which then stays.
        let (was_held, now) = (engine.held().is_some(), engine.now);
        engine.end_hold();
        if let Some(pause) = engine.pauses.last_mut().filter(|pause| !was_held && pause.lasts_past(now)) {
            pause.until = Some(now);
            engine.store_pauses();
        }
        pb::GetAppRequest::default().decide(engine, caller)
    }
}
