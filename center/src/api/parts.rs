//! Splits an apply into a part for each app.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use tierce_proto::{self as pb, DefinitionKind as Kind};
use tonic::Status;

use super::{Api, lineage::Lineage, scope::hide_unreachable};
use crate::model::{
    AppName, CalendarName, EndpointName, Map, Refusal, Task, TaskName, Token, following::parents_of, instant, limits,
    outline, references,
};

#[derive(Default)]
pub struct Part {
    pub command: pb::ApplyApp,
    pub lineage: Lineage,
    /// For each kind, the place of each of its definitions in the whole request.
    places: BTreeMap<Kind, Vec<u32>>,
}

type Parts = BTreeMap<AppName, Part>;

impl Part {
    /// Adds its `own` plan to that of the whole request.
    pub fn add(&self, token: &Token, own: pb::Plan, whole: &mut pb::Plan) {
        let placed = |remark: pb::Remark| {
            let index = remark.index.and_then(|index| self.places.get(&remark.kind())?.get(index as usize).copied());
            pb::Remark { index, message: hide_unreachable(token, &remark.message), ..remark }
        };
        for (all, own) in [(&mut whole.problems, own.problems), (&mut whole.warnings, own.warnings)] {
            all.extend(own.into_iter().map(placed));
            all.truncate(limits::REMARKS);
        }
        whole.changes.extend(own.changes);
        whole.unchanged += own.unchanged;
    }

    fn set(&mut self) -> &mut pb::DefinitionSet {
        self.command.request.get_or_insert_default().definitions.get_or_insert_default()
    }
}

impl Api {
    /// The plan has a problem for each definition that belongs to no app.
    pub(super) async fn split(
        &self,
        token: &Token,
        mut request: pb::ApplyRequest,
    ) -> Result<(Parts, pb::Plan), Status> {
        let (mut parts, plan) = by_app(request.definitions.take().unwrap_or_default())?;
        parts.keys().try_for_each(|app| token.check_reaches(app))?;
        let (now, secrets) = (self.node.clock().now().wall, std::mem::take(&mut request.secrets));
        let pruned_apps = Vec::from_iter(parts.keys().filter(|_| request.prune).map(AppName::to_string));
        let tasks = parts.values_mut().flat_map(|part| &part.set().tasks).filter_map(|task| task.spec.as_ref());
        let defined = Map::from_iter(tasks.filter_map(|spec| Some((spec.name.parse().ok()?, outline(spec)))));
        for (app, part) in &mut parts {
            let followers = part.set().tasks.iter().filter_map(|task| task.spec.as_ref());
            let followers = Vec::from_iter(followers.filter(|spec| !spec.after.is_empty()).map(outline));
            part.lineage = self.lineage_of_all(token, app, &followers, &defined, &pruned_apps, now).await?;
            let definitions = std::mem::take(part.set());
            // An app's owner is given no secret but its own.
            let used = BTreeSet::from_iter(texts_with_references(&definitions).flat_map(|text| references(text)));
            let secrets =
                used.into_iter().filter_map(|name| Some((name.to_owned(), secrets.get(name)?.clone()))).collect();
            part.command = pb::ApplyApp {
                request: Some(pb::ApplyRequest { definitions: Some(definitions), secrets, ..request.clone() }),
                ancestors: std::mem::take(&mut part.lineage.ancestors),
                pruned_apps: pruned_apps.clone(),
                anchor: now.as_second(),
                ..Default::default()
            };
        }
        Ok((parts, plan))
    }

    /// What lies above an app's `followers`, as it will be once all that is `defined` is stored.
    async fn lineage_of_all(
        &self,
        token: &Token,
        app: &AppName,
        followers: &[pb::TaskSpec],
        defined: &Map<TaskName, pb::TaskSpec>,
        pruned_apps: &[String],
        now: Timestamp,
    ) -> Result<Lineage, Status> {
        let (store, mut lineage, mut open) = (self.node.store(), Lineage::default(), Vec::new());
        let mut followers_of = Map::<TaskName, Vec<TaskName>>::default();
        for spec in followers {
            let (Ok(name), Ok(parents)) = (spec.name.parse::<TaskName>(), parents_of(spec)) else { continue };
            for parent in parents.iter().filter(|parent| parent.app() != *app) {
                if !followers_of.contains_key(parent) {
                    followers_of.insert(parent.clone(), store.followers(parent).await?);
                }
                let listed = &followers_of[parent];
                if !listed.contains(&name) {
                    token.check_reaches(&parent.app())?;
                    limits::check_followers(parent, listed.len() + 1)?;
                    lineage.changed.push((parent.clone(), name.clone()));
                }
            }
            open.extend(parents);
        }
        let mut seen = BTreeSet::new();
        while let Some(name) = open.pop().filter(|_| seen.len() < limits::DEFINITIONS) {
            let (is_own, new) = (name.app() == *app, defined.get(&name));
            let is_pruned = new.is_none() && pruned_apps.iter().any(|app| app == name.app().as_str());
            if !seen.insert(name.clone()) || is_pruned {
                continue;
            }
            let stored = if is_own && new.is_some() { None } else { store.task(&name).await? };
            let Some(mut spec) = new.cloned().or(stored.as_ref().map(|stored| outline(&stored.spec()))) else {
                continue;
            };
            // One that cannot be read is its own app's problem.
            let _ = Task::parse(&mut spec, &self.node.settings().zone);
            open.extend(parents_of(&spec).unwrap_or_default());
            let anchor = stored.filter(|stored| stored.has_schedule_of(&spec)).map(|stored| stored.anchor);
            let anchor = anchor.or(Timestamp::from_second(now.as_second()).ok()).and_then(instant::to_proto);
            lineage.ancestors.extend((!is_own).then(|| pb::Task { spec: Some(spec), anchor, ..Default::default() }));
        }
        Ok(lineage)
    }
}

fn by_app(set: pb::DefinitionSet) -> Result<(Parts, pb::Plan), Refusal> {
    let pb::DefinitionSet { apps, calendars, endpoints, tasks, limits } = set;
    let count = apps.len() + calendars.len() + endpoints.len() + tasks.len() + limits.len();
    limits::check_count(count, "definitions", limits::DEFINITIONS, "apply fewer at a time")?;
    let mut sorter = Sorter::default();
    sorter.sort(Kind::App, apps, |it| it.name.parse(), |set| &mut set.apps);
    sorter.sort(Kind::Calendar, calendars, |it| Ok(it.name.parse::<CalendarName>()?.app()), |set| &mut set.calendars);
    let of_endpoint =
        |it: &pb::EndpointDefinition| Ok(it.spec.as_ref().map_or("", |it| &it.name).parse::<EndpointName>()?.app());
    sorter.sort(Kind::Endpoint, endpoints, of_endpoint, |set| &mut set.endpoints);
    sorter.sort(Kind::Task, tasks, |it| Ok(TaskName::of(&it.spec)?.app()), |set| &mut set.tasks);
    sorter.sort(Kind::Limit, limits, |it| it.app.parse(), |set| &mut set.limits);
    if sorter.parts.len() > limits::APPS_PER_APPLY {
        let most = limits::APPS_PER_APPLY;
        return Err(Refusal::Invalid(format!(
            "the apps are over the limit of {most} for one apply; apply fewer at a time"
        )));
    }
    Ok((sorter.parts, sorter.plan))
}

#[derive(Default)]
struct Sorter {
    parts: Parts,
    plan: pb::Plan,
}

impl Sorter {
    fn sort<T>(
        &mut self,
        kind: Kind,
        list: Vec<T>,
        app_of: impl Fn(&T) -> Result<AppName, Refusal>,
        list_of: fn(&mut pb::DefinitionSet) -> &mut Vec<T>,
    ) {
        for (definition, index) in list.into_iter().zip(0..) {
            match app_of(&definition) {
                Ok(app) => {
                    let part = self.parts.entry(app).or_default();
                    part.places.entry(kind).or_default().push(index);
                    list_of(part.set()).push(definition);
                }
                Err(cause) if self.plan.problems.len() < limits::REMARKS => {
                    let (kind, index, message) = (kind.into(), Some(index), cause.to_string());
                    self.plan.problems.push(pb::Remark { kind, index, name: String::new(), message });
                }
                Err(_) => {}
            }
        }
    }
}

fn texts_with_references(set: &pb::DefinitionSet) -> impl Iterator<Item = &String> {
    let tasks = set.tasks.iter().flat_map(|task| &task.spec).flat_map(|spec| spec.headers.iter().chain([&spec.http]));
    let endpoints = set.endpoints.iter().flat_map(|endpoint| {
        endpoint.spec.iter().flat_map(|spec| spec.headers.iter().chain([&spec.url])).chain([&endpoint.secret])
    });
    tasks.chain(endpoints)
}
