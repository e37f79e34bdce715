use tierce_proto as pb;

use super::Command;
use crate::{
    engine::Engine,
    model::{Caller, Origin, Reading, Refusal, Run, Target, Task, TaskName, TaskTarget, Terms, Trace, check_rendered},
    schedule::parse_time,
};

impl Command for pb::TriggerTaskRequest {
    type Reply = pb::Run;

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::Run, Refusal> {
        let name: TaskName = self.name.parse()?;
        let task = engine.timetable.find(&name)?.usable()?;
        let slot = if self.slot.is_empty() { engine.now } else { parse_time(&self.slot, &task.zone)? };
        let other = self.replace_args.then(|| with_args(engine, task, &self.args)).transpose()?;
        let target = other.as_ref().unwrap_or(&task.target).for_slot(slot, &task.zone);
        let mut terms = task.terms.as_ref().map(|terms| terms.record()).unwrap_or_default();
        terms.labels.extend(self.labels.iter().cloned());
        let terms = if let Target::Http(_) = target { Terms::parse_for_http(&terms) } else { Terms::parse(&terms) }?;
        engine.check_room_in_line(&name)?;
        engine.check_room_to_wait(1)?;
        let run = engine.task_run(&name, Origin::Trigger, slot).ok_or_else(|| name.unknown([]))?;
        let trace = Trace::given(self.trace.as_ref());
        let id = engine.add_run(Run { target, terms, trace, created_by: Some(caller.clone()), ..run });
        engine.describe_run(id)
    }

    fn may_be_slow(&self) -> bool {
        self.replace_args
    }
}

/// They must fit the task's own overload: one that is left out must not choose another.
fn with_args(engine: &Engine, task: &Task, args: &[String]) -> Result<TaskTarget, Refusal> {
    let handler = task.target.handler().ok_or_else(|| {
        Refusal::Invalid("this task makes an HTTP request, so it has no arguments; send a callback instead".into())
    })?;
    let binding = engine.bind(handler, args, Reading::Template)?;
    check_rendered(&binding.args, &task.zone)?;
    TaskTarget::bound(binding, &mut Default::default())
}
