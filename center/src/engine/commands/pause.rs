use tierce_proto as pb;

use super::Command;
use crate::{
    engine::Engine,
    model::{Caller, Pause, Refusal, TaskName},
};

impl Command for pb::PauseTaskRequest {
    type Reply = pb::Task;

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::Task, Refusal> {
        let name = &self.name.parse::<TaskName>()?;
        let zone = engine.timetable.find(name)?.task.as_ref().map_or(&engine.settings.zone, |task| &task.zone);
        let until = Pause::parse_until(&self.until, zone, engine.present())?;
        engine.pause_task(name, Pause { since: engine.now, until, by: caller.to_string() });
        engine.describe_task(name)
    }
}

impl Command for pb::ResumeTask {
    type Reply = pb::Task;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Task, Refusal> {
        let name = &self.name.parse::<TaskName>()?;
        engine.resume_task(name);
        engine.describe_task(name)
    }
}

impl Engine {
    /// Of a task that is paused already, only the end of the pause changes.
    pub(super) fn pause_task(&mut self, name: &TaskName, pause: Pause) {
        let present = self.present();
        if !self
            .timetable
            .get(name)
            .is_some_and(|stored| stored.pause.as_ref().is_some_and(|old| old.lasts_past(present)))
        {
            self.settle(name);
        }
        self.update_task(name, |stored| {
            let until = pause.until;
            stored.pause.get_or_insert(pause.into()).until = until;
        });
    }

    pub(super) fn resume_task(&mut self, name: &TaskName) {
        if self.timetable.get(name).is_some_and(|stored| stored.is_paused()) {
            self.settle(name);
            let now = self.now;
            self.update_task(name, |stored| stored.resume(now));
            self.fire_only_slot(name);
            if self.timetable.next_slot(name).is_none() {
                self.restart_delay(name);
            }
        }
    }
}
