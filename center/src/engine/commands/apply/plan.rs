//! What the planning of each kind of definition shares.

use std::collections::BTreeSet;

use jiff::Timestamp;
use prost::Message;
use tierce_proto::{self as pb, DefinitionKind as Kind, change::Action};

use super::{Pausing, Step};
use crate::{
    engine::Engine,
    model::{
        CalendarName, EndpointName, Map, Pause, Refusal, Secrets, Set, TaskName, changed_fields, deletions, limits,
    },
    schedule::{Zone, parse_time},
};

pub struct Planner<'a> {
    pub engine: &'a Engine,
    pub command: &'a pb::ApplyApp,
    pub request: &'a pb::ApplyRequest,
    pub secrets: Secrets<'a>,
    pub steps: Vec<Step>,
    plan: pb::Plan,
    /// Those that are defined, soundly or not, so that one mistake is one problem.
    pub calendars: BTreeSet<CalendarName>,
    pub endpoints: BTreeSet<EndpointName>,
    pub tasks: Set<TaskName>,
    /// The origins that need an endpoint made.
    pub origins: Set<EndpointName>,
    /// The definition, and the anchor, of each task that will get a new one.
    pub revised: Map<TaskName, (pb::TaskSpec, Timestamp)>,
}

/// Which definition something is said of.
#[derive(Clone)]
pub struct About {
    pub kind: Kind,
    pub index: Option<u32>,
    pub name: String,
}

impl About {
    pub fn new(kind: Kind, index: usize, name: &str) -> Self {
        Self { kind, index: Some(index as u32), name: name.into() }
    }

    pub fn pruned(kind: Kind, name: impl ToString) -> Self {
        Self { kind, index: None, name: name.to_string() }
    }

    fn remark(&self, message: impl ToString) -> pb::Remark {
        pb::Remark { kind: self.kind.into(), index: self.index, name: self.name.clone(), message: message.to_string() }
    }
}

impl<'a> Planner<'a> {
    pub fn new(engine: &'a Engine, command: &'a pb::ApplyApp, request: &'a pb::ApplyRequest) -> Self {
        let (steps, plan, calendars, endpoints, tasks, origins, revised) = Default::default();
        let secrets = Secrets { values: &request.secrets, can_guess: command.guesses_secrets };
        Self { engine, command, request, secrets, steps, plan, calendars, endpoints, tasks, origins, revised }
    }

    pub fn plan(mut self, set: &pb::DefinitionSet) -> (pb::Plan, Vec<Step>) {
        self.each(Kind::App, &set.apps, |it| it.name.clone(), Self::plan_app);
        self.each(Kind::Calendar, &set.calendars, |it| it.name.clone(), Self::plan_calendar);
        self.each(Kind::Endpoint, &set.endpoints, super::plan_endpoints::name, Self::plan_endpoint);
        self.plan_tasks(&set.tasks);
        self.plan_limits(&set.limits);
        if self.request.prune && self.takes_problems() {
            self.prune_tasks();
            self.prune_endpoints();
            self.prune_calendars();
        }
        let room = self.check_room_for_calendars().and(self.check_room_for_endpoints());
        self.check(&About::pruned(Kind::App, &self.engine.app), room);
        self.plan.changes.sort_by_key(|change| change.action() == Action::Delete);
        self.plan.deletions = deletions(&self.plan.changes);
        (self.plan, self.steps)
    }

    /// Plans each of a list, and refuses a name that comes twice.
    pub fn each<T>(
        &mut self,
        kind: Kind,
        list: &[T],
        name: impl Fn(&T) -> String,
        mut plan: impl FnMut(&mut Self, &About, &T) -> Result<(), Refusal>,
    ) {
        let mut names = Set::default();
        for (index, definition) in list.iter().enumerate() {
            if !self.takes_problems() {
                return;
            }
            let about = About::new(kind, index, &name(definition));
            let planned = match names.insert(about.name.clone()) {
                true => plan(self, &about, definition),
                false => Err(Refusal::Invalid("it is defined twice; keep one".into())),
            };
            self.check(&about, planned);
        }
    }

    pub fn check(&mut self, about: &About, checked: Result<(), Refusal>) {
        if let Some(refusal) = checked.err().filter(|_| self.takes_problems()) {
            self.plan.problems.push(about.remark(refusal));
        }
    }

    /// Past that, planning stops: each further problem would cost a search for the nearest name.
    pub fn takes_problems(&self) -> bool {
        self.plan.problems.len() < limits::REMARKS
    }

    pub fn warn(&mut self, about: &About, message: impl ToString) {
        if self.plan.warnings.len() < limits::REMARKS {
            self.plan.warnings.push(about.remark(message));
        }
    }

    /// For a viewer, only what a viewer may see is compared, or a guess at a credential would be confirmed.
    pub fn changed_fields<M: Message + PartialEq>(
        &self,
        kind: &str,
        old: &M,
        new: &M,
        hide: fn(&M) -> M,
    ) -> Vec<pb::FieldChange> {
        match self.command.guesses_secrets {
            true => changed_fields(kind, &hide(old), &hide(new), hide),
            false => changed_fields(kind, old, new, hide),
        }
    }

    /// An edit of no fields is no change.
    pub fn note(&mut self, about: &About, action: Action, fields: Vec<pb::FieldChange>) {
        if action == Action::Edit && fields.is_empty() {
            self.plan.unchanged += 1;
            return;
        }
        let (kind, app, name) = (about.kind.into(), self.engine.app.to_string(), about.name.clone());
        self.plan.changes.push(pb::Change { kind, app, name, action: action.into(), fields });
    }

    /// What a definition does to the `current` pause, and the fields that show it.
    pub fn pausing(
        &self,
        (paused, until): (Option<bool>, &str),
        zone: &Zone,
        current: Option<&Pause>,
    ) -> Result<(Pausing, Vec<pb::FieldChange>), Refusal> {
        let until = (!until.is_empty()).then(|| parse_time(until, zone)).transpose();
        let until = until.map_err(|invalid| Refusal::from(invalid).at("paused_until"))?;
        let pausing = match (paused, until, current) {
            (Some(false), Some(_), _) => {
                return Err(Refusal::Invalid("paused_until is for a pause, and `paused` is false; keep one".into()));
            }
            (_, _, Some(_)) if self.request.paused => Pausing::Leave,
            (Some(false), _, Some(_)) => Pausing::Resume,
            (Some(false) | None, None, _) => Pausing::Leave,
            (_, Some(until), _) if until <= self.engine.present() => Pausing::Leave,
            (_, until, Some(current)) if current.until == until => Pausing::Leave,
            (_, until, _) => Pausing::Pause { until },
        };
        Ok((pausing, pause_fields(current, pausing)))
    }
}

pub fn pause_fields(current: Option<&Pause>, pausing: Pausing) -> Vec<pb::FieldChange> {
    let old = current.map(|pause| pause.until);
    let new = match pausing {
        Pausing::Leave => old,
        Pausing::Pause { until } => Some(until),
        Pausing::Resume => None,
    };
    let until = |pause: Option<Option<Timestamp>>| Vec::from_iter(pause.flatten().map(|until| until.to_string()));
    let until = pb::FieldChange { field: "paused_until".into(), old: until(old), new: until(new) };
    [flag("paused", old.is_some(), new.is_some()), until].into_iter().filter(|it| it.old != it.new).collect()
}

pub fn flag(field: &str, old: bool, new: bool) -> pb::FieldChange {
    let shown = |is_set: bool| Vec::from_iter(is_set.then(|| "true".into()));
    pb::FieldChange { field: field.into(), old: shown(old), new: shown(new) }
}
