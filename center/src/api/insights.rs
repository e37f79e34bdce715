use std::iter::successors;

use tierce_proto::{self as pb, insights_server::Insights};
use tonic::{Request, Response};

use super::{Api, Reply, scope::open};
use crate::{
    model::{Calendars, Lookback, Set, State, Task, TaskName, instant, join_timelines, limits, outline},
    store::RunFilter,
};

const TIMED_RUNS: usize = 50;
const FEWER: &str = "ask for fewer";

#[tonic::async_trait]
impl Insights for Api {
    async fn get_activity(&self, request: Request<pb::GetActivityRequest>) -> Reply<pb::Activity> {
        let (token, request) = open(request)?;
        let lookback = Lookback::parse(&request.period)?;
        let (apps, missing_apps) = self.gather_answers(&token, &request.app, |_| request.clone()).await?;
        Ok(Response::new(pb::Activity { missing_apps, ..lookback.describe(&apps, self.node.clock().now().wall) }))
    }

    async fn get_timeline(&self, request: Request<pb::GetTimelineRequest>) -> Reply<pb::Timeline> {
        let ((token, request), now) = (open(request)?, self.node.clock().now().wall);
        let count = pb::CountSlots { now: now.as_microsecond() };
        let (apps, missing_apps) = self.gather_answers(&token, &request.app, |_| count).await?;
        Ok(Response::new(pb::Timeline { missing_apps, ..join_timelines(apps, now) }))
    }

    async fn list_latest_runs(&self, request: Request<pb::ListLatestRunsRequest>) -> Reply<pb::ListLatestRunsResponse> {
        let (token, request) = open(request)?;
        let limit = if request.limit == 0 { 10 } else { request.limit as usize };
        limits::check_count(request.tasks.len(), "tasks", limits::LATEST_RUNS_TASKS, FEWER)?;
        limits::check_count(limit, "runs", limits::LATEST_RUNS, FEWER)?;
        let tasks: Vec<TaskName> = request.tasks.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        for app in Set::from_iter(tasks.iter().map(TaskName::app)) {
            self.check_app(&token, &app).await?;
        }
        Ok(Response::new(pb::ListLatestRunsResponse { tasks: self.node.store().latest_runs(&tasks, limit).await? }))
    }

    async fn get_durations(&self, request: Request<pb::TaskRequest>) -> Reply<pb::Durations> {
        let (token, request) = open(request)?;
        let name = self.find_task(&token, &request.name.parse()?).await?.name;
        let filter = RunFilter { app: Some(name.app()), task: Some(name), ..Default::default() };
        let (runs, _) = self.node.store().list_runs(&filter, TIMED_RUNS).await?;
        Ok(Response::new(pb::Durations { runs: runs.into_iter().filter_map(duration).collect() }))
    }

    async fn preview_schedule(&self, request: Request<pb::PreviewScheduleRequest>) -> Reply<pb::SchedulePreview> {
        let ((token, request), now) = (open(request)?, self.node.clock().now().wall);
        let limit = if request.limit == 0 { 5 } else { request.limit as usize };
        limits::check_count(limit, "slots", limits::PREVIEW_SLOTS, FEWER)?;
        // So that a form's other fields need not be right yet.
        let typed = request.spec.unwrap_or_default();
        let mut spec = pb::TaskSpec { end: typed.end.clone(), calendars: typed.calendars.clone(), ..outline(&typed) };
        let task = Task::parse(&mut spec, &self.node.settings().zone)?;
        let mut calendars = Calendars::default();
        if let Some(app) = task.calendars().first().map(|name| name.app()) {
            self.check_app(&token, &app).await?;
            calendars = self.node.store().calendars(&app).await?;
            task.calendars().iter().try_for_each(|name| calendars.find(name).map(drop))?;
        }
        // An edit that leaves the schedule as it is does not move it.
        let stored = match spec.name.parse::<TaskName>() {
            Ok(name) if token.reaches(name.app().as_str()) => self.node.store().task(&name).await?,
            _ => None,
        };
        let schedule = task.schedule(stored.filter(|it| it.has_schedule_of(&spec)).map_or(now, |it| it.anchor));
        let next = |after: &_| calendars.next_slot(&task, &schedule, *after);
        let slots = successors(next(&instant::before(now, instant::TICK)), next).take(limit);
        Ok(Response::new(pb::SchedulePreview {
            schedule_words: task.schedule_words(&spec.cron),
            next_slots: slots.filter_map(instant::to_proto).collect(),
            zone: spec.zone,
            dialect: spec.dialect,
        }))
    }
}

fn duration(run: pb::Run) -> Option<pb::RunDuration> {
    let (started_at, duration) = match run.attempts.last() {
        _ if matches!(run.state(), State::Waiting | State::Running) => return None,
        _ if run.children.is_some() => {
            let took = instant::between(instant::from_proto(run.due_at)?, instant::from_proto(run.ended_at)?);
            (run.due_at, instant::duration_to_proto(took))
        }
        last => (last?.started_at, last?.duration),
    };
    Some(pb::RunDuration { run_id: run.id, state: run.state, started_at, duration })
}
