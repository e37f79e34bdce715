//! Gives out copies of what summaries are made from. The work on them is done outside the turn.

use jiff::Timestamp;
use tierce_proto as pb;

use super::Command;
use crate::{
    engine::Engine,
    model::{
        Caller, Directory, Lookback, Prospects, Refusal, Set, TaskName, instant,
        trouble::{Kind, Site, TroubleKey},
    },
};

/// Asks for the directory, and perhaps for the tasks that are failing.
pub struct ReadDirectory {
    pub with_failing: bool,
}

pub struct ReadProspects;

impl Command for ReadDirectory {
    type Reply = (Directory, Set<TaskName>);

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        let failing = if self.with_failing { failing_tasks(engine) } else { Set::default() };
        Ok((engine.timetable.census.directory.clone(), failing))
    }

    fn is_binding(&self) -> bool {
        false
    }
}

impl Command for ReadProspects {
    type Reply = Prospects;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Prospects, Refusal> {
        let resumes_at = match engine.pause() {
            _ if engine.held().is_some() => Timestamp::MAX,
            Some(pause) => pause.until.unwrap_or(Timestamp::MAX),
            None => engine.silent_until().unwrap_or_default(),
        };
        Ok(Prospects {
            app: engine.app.clone(),
            directory: engine.timetable.census.directory.clone(),
            calendars: engine.calendars.clone(),
            stopped_through: instant::before(resumes_at, instant::TICK),
        })
    }

    fn is_binding(&self) -> bool {
        false
    }
}

impl Command for pb::GetActivityRequest {
    type Reply = pb::StoredActivity;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        Ok(engine.activity.by_lookback.get(Lookback::parse(&self.period)?.name).cloned().unwrap_or_default())
    }

    fn is_binding(&self) -> bool {
        false
    }
}

/// Those whose last run failed, or that have a parked one.
fn failing_tasks(engine: &Engine) -> Set<TaskName> {
    let open = engine.troubles.noted.iter().filter(|(_, trouble)| trouble.ended_at.is_none());
    let tasks = open.filter_map(|(key, _)| match key {
        TroubleKey(Kind::Failed | Kind::Parked, Site::Task(task)) => Some(task.clone()),
        _ => None,
    });
    tasks.collect()
}
