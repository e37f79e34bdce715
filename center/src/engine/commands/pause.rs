use tierce_proto as pb;

use super::Command;
use crate::{
    engine::Engine,
    model::{Caller, Refusal, TaskName},
};

impl Command for pb::PauseTask {
    type Reply = pb::Task;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Task, Refusal> {
        let name = &self.name.parse::<TaskName>()?;
        if !engine.timetable.find(name)?.paused {
            engine.settle(name);
            engine.update_task(name, |stored| stored.paused = true);
        }
        engine.describe_task(name)
    }
}

impl Command for pb::ResumeTask {
    type Reply = pb::Task;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Task, Refusal> {
        let name = &self.name.parse::<TaskName>()?;
        if engine.timetable.find(name)?.paused {
            engine.settle(name);
            let now = engine.now;
            engine.update_task(name, |stored| stored.resume(now));
            engine.fire_only_slot(name);
            if engine.timetable.next_slot(name).is_none() {
                engine.restart_delay(name);
            }
        }
        engine.describe_task(name)
    }
}
