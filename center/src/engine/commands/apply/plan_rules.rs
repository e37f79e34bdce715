//! Plans an app's pause, its calendars and its limits.

use std::collections::BTreeSet;

use tierce_proto::{self as pb, DefinitionKind as Kind, change::Action};

use super::{
    Step,
    plan::{About, Planner},
};
use crate::model::{CalendarName, Limit, NamedCalendar, Refusal, Scope, Signature, changed_fields, limits};

impl Planner<'_> {
    pub fn plan_app(&mut self, about: &About, app: &pb::AppDefinition) -> Result<(), Refusal> {
        let (pausing, fields) =
            self.pausing((app.paused, &app.paused_until), &self.engine.settings.zone, self.engine.pause())?;
        self.note(about, Action::Edit, fields);
        self.steps.push(Step::App(pausing));
        Ok(())
    }

    pub fn plan_calendar(&mut self, about: &About, spec: &pb::CalendarSpec) -> Result<(), Refusal> {
        self.calendars.insert(spec.name.parse()?);
        let new = NamedCalendar::parse(spec.clone())?;
        let old = self.engine.calendars.0.get(&new.name).map(|old| &old.spec);
        match old {
            Some(old) => self.note(about, Action::Edit, changed_fields("CalendarSpec", old, &new.spec, Clone::clone)),
            None => self.note(about, Action::Create, Vec::new()),
        }
        if old != Some(&new.spec) {
            self.steps.push(Step::Calendar(new.name.clone(), Some(new)));
        }
        Ok(())
    }

    pub fn check_calendar(&self, name: &CalendarName) -> Result<(), Refusal> {
        let stored = self.engine.calendars.0.keys().filter(|_| !self.request.prune);
        if self.calendars.contains(name) || stored.clone().any(|stored| stored == name) {
            return Ok(());
        }
        let known = self.calendars.iter().chain(stored).map(CalendarName::as_str);
        Err(Refusal::unknown(format!("there would be no calendar `{name}`"), name.as_str(), known, "define it too"))
    }

    pub fn prune_calendars(&mut self) {
        for name in Vec::from_iter(self.engine.calendars.0.keys().filter(|name| !self.calendars.contains(*name))) {
            self.note(&About::pruned(Kind::Calendar, name), Action::Delete, Vec::new());
            self.steps.push(Step::Calendar(name.clone(), None));
        }
    }

    pub fn check_room_for_calendars(&self) -> Result<(), Refusal> {
        let staying =
            self.engine.calendars.0.keys().filter(|name| !self.request.prune && !self.calendars.contains(*name));
        self.engine.check_room_for(self.calendars.len() + staying.count(), limits::CALENDARS_PER_APP, "calendars")
    }

    pub fn plan_limits(&mut self, specs: &[pb::LimitSpec]) {
        let (engine, mut scopes) = (self.engine, BTreeSet::new());
        let name = |spec: &pb::LimitSpec| Scope::parse(spec).map_or(spec.app.clone(), |scope| scope.name(&engine.app));
        self.each(Kind::Limit, specs, name, |planner, about, spec| {
            let scope = Scope::parse(spec)?;
            scopes.insert(scope.clone());
            planner.plan_limit(about, scope, Limit::parse(spec)?)
        });
        let others = engine.throttles.limits.keys().filter(|scope| !scopes.contains(*scope));
        let count = scopes.len() + if self.request.prune { 0 } else { others.clone().count() };
        self.check(
            &About::pruned(Kind::App, &engine.app),
            engine.check_room_for(count, limits::LIMITS_PER_APP, "limits"),
        );
        for scope in others.filter(|_| self.request.prune) {
            self.note(&About::pruned(Kind::Limit, scope.name(&engine.app)), Action::Delete, Vec::new());
            self.steps.push(Step::Limit(scope.clone(), None));
        }
    }

    fn plan_limit(&mut self, about: &About, scope: Scope, new: Limit) -> Result<(), Refusal> {
        let (engine, old) = (self.engine, self.engine.throttles.limits.get(&scope));
        match &scope {
            Scope::Task(task) => self.check_task(task)?,
            Scope::Endpoint(endpoint) => self.check_endpoint(endpoint)?,
            Scope::Handler(handler) => match engine.catalogue.find(&Signature::parse(handler, &[])?) {
                Err(cause) if self.request.force || old.is_some() || engine.catalogue.is_empty() => {
                    self.warn(about, cause)
                }
                found => drop(found?),
            },
            _ => {}
        }
        let spec = |limit: &Limit| limit.spec(&engine.app, &scope);
        match old {
            Some(old) => {
                self.note(about, Action::Edit, changed_fields("LimitSpec", &spec(old), &spec(&new), Clone::clone))
            }
            None => self.note(about, Action::Create, Vec::new()),
        }
        self.steps.push(Step::Limit(scope, Some(new)));
        Ok(())
    }
}
