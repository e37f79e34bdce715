//! Makes an app agree with a set of definitions. All of it is planned against the app as it will be, and only then
//! is anything changed, by steps that cannot fail.

mod export;
mod plan;
mod plan_endpoints;
mod plan_rules;
mod plan_tasks;

use jiff::Timestamp;
use prost::Message;
use tierce_proto::{self as pb, change::Action};

use super::{Command, revise::Revising, signed};
use crate::{
    engine::{Engine, Needs},
    model::{
        CalendarName, Caller, Endpoint, EndpointName, Limit, NamedCalendar, Pause, Refusal, Scope, Task, TaskName,
    },
};
use plan::Planner;

enum Step {
    App(Pausing),
    Calendar(CalendarName, Option<NamedCalendar>),
    Endpoint { endpoint: Endpoint, needs_secret: bool },
    Task(Box<TaskStep>),
    Limit(Scope, Option<Limit>),
    DeleteTask(TaskName),
    DeleteEndpoint(EndpointName),
}

struct TaskStep {
    name: TaskName,
    /// `None` if it is as it is stored.
    definition: Option<(pb::TaskSpec, Task)>,
    written: Option<Box<pb::Written>>,
    pausing: Pausing,
}

#[derive(Clone, Copy, PartialEq)]
enum Pausing {
    Leave,
    Pause { until: Option<Timestamp> },
    Resume,
}

impl Command for pb::ApplyApp {
    type Reply = pb::Plan;

    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        let tasks = self.request.iter().flat_map(|it| &it.definitions).flat_map(|set| &set.tasks);
        let names = tasks.filter_map(|task| TaskName::of(&task.spec).ok());
        needs.revisions.extend(names.filter(|name| !self.dry_run && engine.timetable.get(name).is_none()));
    }

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::Plan, Refusal> {
        let nothing = (pb::ApplyRequest::default(), pb::DefinitionSet::default());
        let request = self.request.as_ref().unwrap_or(&nothing.0);
        let (plan, steps) =
            Planner::new(engine, self, request).plan(request.definitions.as_ref().unwrap_or(&nothing.1));
        if self.dry_run {
            return Ok(plan);
        }
        crate::model::check_plan(&plan, &request.deletions)?;
        let anchor = Timestamp::from_second(self.anchor).unwrap_or(engine.now);
        let pruned = signed("its task was pruned", caller, "")?;
        for step in steps {
            engine.take_step(step, Revising { anchor, owes_past_slot: false }, &pruned, caller);
        }
        engine.throttles.recount(engine.runs.iter());
        plan.changes.iter().for_each(|change| engine.record_change(change, caller));
        Ok(plan)
    }

    fn is_binding(&self) -> bool {
        !self.dry_run
    }

    fn may_be_slow(&self) -> bool {
        true
    }

    fn weight(&self) -> usize {
        self.encoded_len() / 64
    }

    fn suits_center(&self) -> bool {
        false
    }
}

impl Engine {
    fn take_step(&mut self, step: Step, revising: Revising, pruned: &str, caller: &Caller) {
        match step {
            Step::App(Pausing::Pause { until }) => self.pause_app(until, caller),
            Step::App(Pausing::Resume) => self.resume_app(),
            Step::App(Pausing::Leave) => {}
            Step::Calendar(name, calendar) => self.put_calendar(&name, calendar),
            Step::Endpoint { mut endpoint, needs_secret } => {
                if needs_secret {
                    endpoint.secret = self.new_signing_key();
                }
                self.store_endpoint(endpoint);
            }
            Step::Task(step) => self.apply_task(*step, revising, caller),
            Step::Limit(scope, limit) => {
                if let (Scope::Endpoint(endpoint), Some(_)) = (&scope, limit) {
                    // The plan has made sure of it, as for tasks.
                    let _ = self.provide_endpoints([endpoint]);
                }
                self.store_limit(&scope, limit);
            }
            Step::DeleteTask(name) => drop(self.delete_task(&name, pruned)),
            Step::DeleteEndpoint(name) => self.delete_endpoint(&name),
        }
    }

    fn apply_task(
        &mut self,
        TaskStep { name, definition, written, pausing }: TaskStep,
        revising: Revising,
        caller: &Caller,
    ) {
        let pause = match pausing {
            Pausing::Pause { until } => Some(Pause { since: self.now, until, by: caller.to_string() }),
            _ => None,
        };
        match (self.timetable.get(&name), pause) {
            (None, pause) => self.insert_task(&name, pause),
            (Some(_), Some(pause)) => self.pause_task(&name, pause),
            (Some(_), None) => {}
        }
        if let Some((spec, task)) = definition {
            let _ = self.provide_endpoints(task.target.endpoint());
            self.revise(&name, (spec, task), revising, caller);
        }
        if self.timetable.get(&name).is_some_and(|stored| stored.written != written) {
            self.update_task(&name, |stored| stored.written = written);
        }
        if pausing == Pausing::Resume {
            self.resume_task(&name);
        }
    }

    /// Each change is in the audit log as it would be if it had been made by hand.
    fn record_change(&mut self, change: &pb::Change, caller: &Caller) {
        let (kind, name) = (change.kind().as_str_name(), &change.name);
        let (pause, fields): (Vec<_>, Vec<_>) = change.fields.iter().partition(|it| it.field.starts_with("paused"));
        let is_limit = change.kind() == pb::DefinitionKind::Limit;
        let verb = match change.action() {
            Action::Delete => Some("delete"),
            _ if is_limit => Some("set"),
            Action::Create => Some("create"),
            _ => (!fields.is_empty()).then_some("edit"),
        };
        let resumes = pause.iter().any(|it| it.field == "paused" && it.new.is_empty());
        let pause =
            (change.action() == Action::Edit && !pause.is_empty()).then_some(if resumes { "resume" } else { "pause" });
        let revision = name.parse().ok().and_then(|name| self.timetable.get(&name)).filter(|_| kind == "task");
        let fields = Vec::from_iter(fields.iter().map(|it| &*it.field)).join(", ");
        let parts =
            ["applied".into(), revision.map(|it| format!("revision {}", it.revision)).unwrap_or_default(), fields];
        let detail = Vec::from_iter(parts.into_iter().filter(|part: &String| !part.is_empty())).join(": ");
        let (target, detail) = match name.split_once(' ') {
            Some((app, scope)) => (app, format!("{scope}: {detail}")),
            None => (&**name, detail),
        };
        for verb in verb.into_iter().chain(pause) {
            self.record(format!("{kind}.{verb}"), target.into(), detail.clone(), caller);
        }
    }
}
