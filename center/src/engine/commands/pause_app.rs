use jiff::Timestamp;
use tierce_proto as pb;

use super::Command;
use crate::{
    engine::Engine,
    model::{Caller, Pause, Refusal},
};

impl Command for pb::PauseAppRequest {
    type Reply = pb::App;

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::App, Refusal> {
        engine.pause_app(Pause::parse_until(&self.until, &engine.zone(&self.zone)?, engine.now)?, caller);
        pb::GetAppRequest::default().decide(engine, caller)
    }

    fn suits_center(&self) -> bool {
        true
    }
}

impl Command for pb::ResumeAppRequest {
    type Reply = pb::App;

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::App, Refusal> {
        engine.rewind();
        // Whoever ends a hold after a restore may know nothing of a pause, which then stays.
        if engine.held().is_none() {
            engine.resume_app();
        }
        engine.end_hold();
        pb::GetAppRequest::default().decide(engine, caller)
    }

    fn suits_center(&self) -> bool {
        true
    }
}

impl Engine {
    pub(super) fn pause_app(&mut self, until: Option<Timestamp>, caller: &Caller) {
        let (now, since) = (self.now, self.present());
        match self.pauses.last_mut().filter(|pause| pause.lasts_past(now)) {
            Some(pause) => pause.until = until,
            None => self.pauses.push(Pause { since, until, by: caller.to_string() }),
        }
        self.store_pauses();
    }

    pub(super) fn resume_app(&mut self) {
        let now = self.now;
        if let Some(pause) = self.pauses.last_mut().filter(|pause| pause.lasts_past(now)) {
            pause.until = Some(now);
            self.store_pauses();
        }
    }
}
