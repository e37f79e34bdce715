use std::sync::Arc;

use tierce_proto as pb;

use super::{Command, signed, wrong_state};
use crate::{
    engine::{Engine, Needs},
    model::{Binding, Caller, HttpTarget, Reading, Refusal, Signature, State, Target, instant, limits, parse_url},
};

impl Command for pb::RetryRunRequest {
    type Reply = pb::Run;

    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        engine.need_run(&self.id, needs);
    }

    fn further_needs(&self, engine: &Engine, needs: &mut Needs) {
        engine.need_subject_of(&self.id, needs);
        engine.need_ancestors(&self.id, needs);
    }

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::Run, Refusal> {
        let (id, now, note) = (self.id.parse()?, engine.now, signed("retried", caller, &self.note)?);
        let run = engine.runs.find(id)?;
        if !matches!(run.state, State::Waiting | State::Parked | State::Failed | State::Cancelled) {
            return Err(wrong_state(run, "only a waiting, parked, failed or cancelled run can be retried"));
        }
        engine.check_room_to_wait(usize::from(run.state != State::Waiting))?;
        if let Some(task) = run.task.as_ref().filter(|_| !run.is_active()) {
            engine.check_room_in_line(task)?;
        }
        if let Some(subject) = run.subject_key().filter(|_| !run.is_live()) {
            engine.check_room_in_subject(&subject, 1)?;
        }
        if run.target.http().is_some() && run.held_attempt().is_some() {
            return Err(Refusal::Conflict(format!(
                "the request of run {id} is still under way; retry it when that has ended"
            )));
        }
        if run.state != State::Waiting {
            engine.check_ancestors_can_go_on(run)?;
        }
        if run.family.is_some() && (self.replace_args || !self.call.is_empty() || !self.types.is_empty()) {
            return Err(Refusal::Conflict(format!(
                "the children of run {id} have their own handlers and arguments; see `tierce run list --parent {id}`"
            )));
        }
        let target = match &run.target {
            Target::Handler(binding) => Target::Handler(new_binding(self, engine, binding)?),
            Target::Http(http) => Target::Http(new_request(self, engine, http)?),
        };
        engine.provide_endpoints(target.endpoint())?;
        engine.update_run(id, |run| {
            // By now its key may belong to another run.
            if run.state != State::Parked
                && run.ended_at.is_some_and(|at| instant::between(at, now) >= limits::KEY_LIFE)
            {
                run.key.clear();
            }
            (run.target, run.note) = (target, note);
        });
        engine.let_lost_attempt_go(id);
        engine.reopen(id);
        // At once, so that the next retry in this turn finds the parent back in its line.
        engine.tally_children(&mut Needs::default());
        engine.join_line(id, false);
        engine.describe_run(id)
    }

    fn suits_center(&self) -> bool {
        self.to.is_empty()
    }
}

fn new_binding(request: &pb::RetryRunRequest, engine: &Engine, old: &Binding) -> Result<Binding, Refusal> {
    if !request.to.is_empty() {
        return Err(Refusal::Invalid("this run calls a handler, so it has no URL to correct; use --call".into()));
    }
    let names_handler = !request.call.is_empty() || !request.types.is_empty();
    if !names_handler && !request.replace_args {
        return Ok(old.clone());
    }
    let args = if request.replace_args { &request.args } else { &old.args };
    if !names_handler
        && engine.workers.offer(&old.handler)
        && let Ok(same_overload) = engine.bind(&old.handler, args, Reading::Typed)
    {
        return Ok(same_overload);
    }
    let call = if request.call.is_empty() { old.handler.name() } else { &request.call };
    engine.bind(&Signature::parse(call, &request.types)?, args, Reading::Typed)
}

fn new_request(
    request: &pb::RetryRunRequest,
    engine: &Engine,
    old: &Arc<HttpTarget>,
) -> Result<Arc<HttpTarget>, Refusal> {
    if !request.call.is_empty() || !request.types.is_empty() || request.replace_args {
        return Err(Refusal::Invalid(
            "this run is a callback, so it has no handler or arguments; give it another URL".into(),
        ));
    }
    if request.to.is_empty() {
        return Ok(old.clone());
    }
    let mut new = HttpTarget::parse(&engine.app, pb::HttpRequest { to: request.to.clone(), ..old.request.clone() })?;
    // An endpoint's headers and secret follow a corrected path, and never go to another origin.
    if let (Ok(endpoint), Ok(url)) = (engine.endpoints.find(&old.endpoint), parse_url(&new.request.to))
        && endpoint.url.origin() == url.origin()
    {
        new.endpoint = old.endpoint.clone();
    }
    Ok(Arc::new(new))
}
