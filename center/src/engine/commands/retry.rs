use tierce_proto as pb;

use super::{Command, wrong_state};
use crate::{
    engine::{Engine, Needs},
    model::{Caller, Reading, Refusal, Run, Signature, State, Target, instant, limits},
};

impl Command for pb::RetryRunRequest {
    type Reply = pb::Run;

    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        engine.need_run(&self.id, needs);
    }

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Run, Refusal> {
        let (id, now) = (self.id.parse()?, engine.now);
        let run = engine.runs.find(id)?;
        if !matches!(run.state, State::Waiting | State::Parked | State::Failed | State::Cancelled) {
            return Err(wrong_state(run, "only a waiting, parked, failed or cancelled run can be retried"));
        }
        if let Some(task) = run.task.as_ref().filter(|_| !run.is_active()) {
            engine.check_room_in_line(task)?;
        }
        let target = new_target(self, engine, run)?;
        engine.update_run(id, |run| {
            // By now its key may belong to another run.
            if run.state != State::Parked
                && run.ended_at.is_some_and(|at| instant::between(at, now) >= limits::KEY_LIFE)
            {
                run.key.clear();
            }
            if run.state != State::Waiting {
                (run.state, run.tiers_spent, run.ended_at, run.reason) = (State::Waiting, 0, None, String::new());
            }
            (run.target, run.due_at) = (target, now);
        });
        engine.describe_run(id)
    }
}

fn new_target(request: &pb::RetryRunRequest, engine: &Engine, run: &Run) -> Result<Target, Refusal> {
    let Target { handler, args } = &run.target;
    let names_handler = !request.call.is_empty() || !request.types.is_empty();
    if !names_handler && !request.replace_args {
        return Ok(run.target.clone());
    }
    let args = if request.replace_args { &request.args } else { args };
    if !names_handler
        && engine.workers.offer(handler)
        && let Ok(same_overload) = engine.bind(handler, args, Reading::Typed)
    {
        return Ok(same_overload);
    }
    let call = if request.call.is_empty() { handler.name() } else { &request.call };
    engine.bind(&Signature::parse(call, &request.types)?, args, Reading::Typed)
}
