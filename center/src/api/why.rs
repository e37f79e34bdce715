//! Gathers the facts from which `model::why` says what became of a slot.

use std::time::Duration;

use jiff::Timestamp;
use tierce_proto as pb;
use tonic::Status;

use super::Api;
use crate::{
    model::{
        Origin, Refusal, RunId, StoredTask, Task, TaskName, Timing, Token, following, instant, limits,
        why::{Answer, Facts},
    },
    schedule::{Zone, parse_end, parse_past, parse_time},
    store::RunFilter,
};

/// How many tasks above a follower are asked why they did not run.
const PARENTS_ASKED: usize = 8;
const DAY: Duration = Duration::from_hours(24);
const PAGE: usize = 50;
/// How many of a task's triggered and backfilled runs are passed in one look for a scheduled one.
const RUNS_PASSED: usize = 10_000;

type Asked = (Timestamp, Timestamp);

impl Api {
    pub(super) async fn why(
        &self,
        token: &Token,
        request: &pb::ExplainSlotRequest,
    ) -> Result<pb::SlotExplanation, Status> {
        let name: TaskName = request.name.parse()?;
        let stored = self.stored_task(token, &name).await?;
        let task = stored.as_ref().and_then(|stored| stored.task.as_ref().ok());
        let zone = task.map_or(&self.node.settings().zone, |task| &task.zone).clone();
        let asked = parse_asked(&request.at, &zone, self.node.clock().now().wall)?;
        let (Answer { slot, clause, .. }, run) = self.answer(token, &name, stored, &zone, asked, PARENTS_ASKED).await?;
        let sentence = format!("{}{}.", clause[..1].to_uppercase(), &clause[1..]);
        Ok(pb::SlotExplanation { sentence, slot: slot.and_then(instant::to_proto), run })
    }

    async fn answer(
        &self,
        token: &Token,
        name: &TaskName,
        stored: Option<StoredTask>,
        zone: &Zone,
        asked: Asked,
        depth: usize,
    ) -> Result<(Answer, Option<pb::Run>), Status> {
        let task = stored.as_ref().and_then(|stored| stored.task.as_ref().ok());
        let parents = task.and_then(|task| task.after()).into_iter().flat_map(|after| &after.parents);
        let parent = match parents.clone().find(|parent| depth > 0 && token.reaches(parent.app().as_str())) {
            Some(parent) if let Some(above) = self.node.store().task(parent).await? => Some((
                parent.as_str(),
                Box::pin(self.answer(token, parent, Some(above), zone, asked, depth - 1)).await?.0,
            )),
            _ => None,
        };
        let inherited = task.and_then(|task| task.after()).zip(parent.as_ref().and_then(|(_, parent)| parent.slot));
        let mut run = self.run_at(name, task, inherited.map(|(after, slot)| after.slot(slot)), asked.1).await?;
        if stored.is_none() && run.is_none() {
            self.find_task(token, name).await?;
        }
        self.explain(token, run.as_mut_slice()).await;
        let app = self.node.ask(&name.app(), &token.caller, pb::GetAppRequest::default()).await;
        let facts = Facts {
            stored: stored.as_ref(),
            calendars: &self.node.store().calendars(&name.app()).await?,
            zone,
            asked,
            now: self.node.clock().now().wall,
            run: run.as_ref(),
            app: &app.unwrap_or_else(|error| pb::App { error: error.to_string(), ..Default::default() }),
            retention: self.retention,
            parent,
        };
        let answer = facts.answer();
        let run = run.clone().filter(|_| answer.has_run);
        let slots = answer.slot.map_or((instant::before(asked.1, DAY), asked.1), |slot| (slot, slot));
        Ok(
            match self
                .later_run(token, name, slots)
                .await?
                .filter(|later| run.as_ref().is_none_or(|run| later.id > run.id))
            {
                Some(later) => (facts.with_later_run(answer, &later), Some(later)),
                None => (answer, run),
            },
        )
    }

    /// The newest backfill or trigger for one of `slots`, if it is among the task's latest runs.
    async fn later_run(&self, token: &Token, task: &TaskName, slots: Asked) -> Result<Option<pb::Run>, Status> {
        let is_for_it =
            |run: &pb::Run| instant::from_proto(run.scheduled_at).is_some_and(|at| (slots.0..=slots.1).contains(&at));
        let (runs, _) = self.node.store().list_runs(&runs_of(task, None), limits::PAGE_ITEMS as usize).await?;
        let mut later = runs.into_iter().find(|run| run.origin() != Origin::Schedule && is_for_it(run));
        self.explain(token, later.as_mut_slice()).await;
        Ok(later)
    }

    /// The run to speak of. A follower's has a key, if its slot is known.
    async fn run_at(
        &self,
        name: &TaskName,
        task: Option<&Task>,
        slot: Option<Timestamp>,
        at: Timestamp,
    ) -> Result<Option<pb::Run>, Status> {
        let newest = async |filter: RunFilter| Ok::<_, Status>(self.node.store().list_runs(&filter, 1).await?.0.pop());
        let mut run = match slot.map(|slot| following::key(name, slot)) {
            Some(key) => newest(RunFilter { key: Some(key), ..runs_of(name, None) }).await?,
            None => None,
        };
        let timing = task.map(|task| &task.timing);
        if run.is_none() && !matches!(timing, Some(Timing::Manual)) {
            run = self.scheduled_run(name, at).await?;
        }
        if run.is_none() && matches!(timing, None | Some(Timing::Manual | Timing::After(_))) {
            run = newest(runs_of(name, Some(RunId::first_at(instant::after(at, Duration::from_millis(1)))))).await?;
        }
        Ok(run)
    }

    /// The task's run or skip whose first slot is the latest up to `at`.
    ///
    /// No index has slots. But they are recorded in order, at their time or any time later, so this bisects the ids.
    async fn scheduled_run(&self, task: &TaskName, at: Timestamp) -> Result<Option<pb::Run>, Status> {
        let (mut low, mut high, mut probe) = (at, None, None);
        loop {
            let (runs, has_more) = self.scheduled_page(task, probe).await?;
            match runs.iter().position(|run| instant::from_proto(run.scheduled_at) <= Some(at)) {
                Some(i) if i > 0 || probe == high => return Ok(runs.into_iter().nth(i)),
                None if has_more => high = runs.last().map(|run| run.id.parse::<RunId>()).transpose()?,
                None if probe == high || !runs.is_empty() => return Ok(None),
                _ => low = probe.map_or(low, RunId::made_at),
            }
            probe = high.map(|high| {
                let middle = RunId::first_at(instant::after(low, instant::between(low, high.made_at()) / 2));
                if middle.made_at() > low { middle } else { high }
            });
        }
    }

    /// The newest of the task's scheduled runs that were made before `before`, and whether there are older ones.
    async fn scheduled_page(&self, task: &TaskName, before: Option<RunId>) -> Result<(Vec<pb::Run>, bool), Status> {
        let (mut filter, mut passed) = (runs_of(task, before), 0);
        while passed < RUNS_PASSED {
            let limit = passed.clamp(PAGE, 1000);
            let (mut runs, next) = self.node.store().list_runs(&filter, limit).await?;
            runs.retain(|run| run.origin() == Origin::Schedule);
            if next.is_none() || !runs.is_empty() {
                return Ok((runs, next.is_some()));
            }
            (filter.page, passed) = (next, passed + limit);
        }
        Ok((Vec::new(), false))
    }
}

fn runs_of(task: &TaskName, before: Option<RunId>) -> RunFilter {
    RunFilter { app: Some(task.app()), task: Some(task.clone()), before, ..Default::default() }
}

fn parse_asked(text: &str, zone: &Zone, now: Timestamp) -> Result<Asked, Refusal> {
    if text.is_empty() {
        return Ok((Timestamp::MIN, now));
    }
    let at = parse_past(text, zone, now, parse_end).map_err(|invalid| Refusal::from(invalid).at("at"))?;
    Ok((parse_time(text, zone).unwrap_or(Timestamp::MIN), at))
}
