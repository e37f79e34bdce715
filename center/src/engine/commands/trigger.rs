use tierce_proto as pb;

use super::Command;
use crate::{
    engine::Engine,
    model::{Caller, Origin, Refusal, Run, TaskName},
    schedule::parse_time,
};

impl Command for pb::TriggerTaskRequest {
    type Reply = pb::Run;

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::Run, Refusal> {
        let name: TaskName = self.name.parse()?;
        let unusable = |cause: &Refusal| Refusal::Conflict(format!("task `{name}`: {cause}; edit it first"));
        let task = engine.timetable.find(&name)?.task.as_ref().map_err(unusable)?;
        let slot = if self.slot.is_empty() { engine.now } else { parse_time(&self.slot, &task.zone)? };
        engine.check_room_in_line(&name)?;
        engine.check_room_to_wait(1)?;
        let run = engine.task_run(&name, Origin::Trigger, slot).ok_or_else(|| name.unknown([]))?;
        let id = engine.add_run(Run { created_by: Some(caller.clone()), ..run });
        engine.describe_run(id)
    }
}
