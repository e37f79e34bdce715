//! The states of the latest runs of many tasks, in a few queries that read no run's body.

use std::collections::{BTreeMap, BTreeSet};

use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseConnection, EntityTrait, Order, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait,
    sea_query::{Asterisk, Query, SelectStatement, UnionType},
};
use tierce_proto as pb;

use super::{
    Error, Store,
    entities::{history, live_run, mark},
    list_history::{end_bucket, in_buckets, steps_down},
    rows, sheets,
};
use crate::model::{AppName, Map, RunId, TaskName, instant, limits};

const TASKS_PER_QUERY: usize = 16;
/// About a thousand buckets, or 16 million of an app's runs.
const STEPS: usize = 13;

/// A run's task, id and state.
type Row = (String, Vec<u8>, i32);

/// By task, the state of each run.
#[derive(Default)]
struct Found(Map<String, BTreeMap<RunId, i32>>);

impl Store {
    /// The latest `limit` runs of each task, live or ended.
    pub async fn latest_runs(&self, tasks: &[TaskName], limit: usize) -> Result<Vec<pb::LatestRuns>, Error> {
        let (apps, mut found) = (BTreeSet::from_iter(tasks.iter().map(TaskName::app)), Found::default());
        let read = async |db: &DatabaseConnection| {
            // In the order that a run moves, so that one which ends meanwhile is not missed.
            let started = sheets::started(db, &Vec::from_iter(apps.iter().cloned()), sheets::ALL_IDS).await?;
            let mut live = live_rows(db, &apps, tasks).await?;
            let started = started.into_iter().filter(|row| tasks.iter().any(|task| task.as_str() == row.task));
            live.extend(started.map(|row| (row.task, row.id.to_bytes(), row.state)));
            let ended = ended_rows(db, &apps, tasks, limit).await?;
            Ok((live, ended))
        };
        let (live, ended) = self.lister.run(read).await?;
        found.add(live);
        ended.0.into_iter().for_each(|(task, runs)| found.0.entry(task).or_default().extend(runs));
        let describe = |task: &TaskName| {
            let runs = found.0.get(task.as_str()).into_iter().flatten().rev().take(limit).map(|(id, &state)| {
                pb::RunSummary { run_id: id.to_string(), state, created_at: instant::to_proto(id.made_at()) }
            });
            pb::LatestRuns { task: task.to_string(), runs: runs.collect() }
        };
        Ok(tasks.iter().map(describe).collect())
    }
}

impl Found {
    fn add(&mut self, rows: Vec<Row>) {
        for (task, id, state) in rows {
            self.0.entry(task).or_default().extend(RunId::from_bytes(&id).map(|id| (id, state)));
        }
    }

    fn count(&self, task: &TaskName) -> usize {
        self.0.get(task.as_str()).map_or(0, BTreeMap::len)
    }
}

async fn live_rows(db: &DatabaseConnection, apps: &BTreeSet<AppName>, tasks: &[TaskName]) -> Result<Vec<Row>, Error> {
    use live_run::Column::{App, Id, Lane, State, Task};
    let live = live_run::Entity::find().filter(App.is_in(apps.iter().map(AppName::as_str)));
    let live = live.filter(Lane.is_in(rows::OUTSIDE_LANES)).filter(Task.is_in(tasks.iter().map(TaskName::as_str)));
    let live = live.select_only().columns([Task, Id, State]).order_by_desc(Id);
    Ok(live.limit((limits::LATEST_RUNS_TASKS * limits::LATEST_RUNS) as u64).into_tuple().all(db).await?)
}

/// Walks down all the tasks' buckets together, until each has enough runs or its app has no more.
async fn ended_rows(
    db: &DatabaseConnection,
    apps: &BTreeSet<AppName>,
    tasks: &[TaskName],
    limit: usize,
) -> Result<Found, Error> {
    use history::Column::{Id, State, Task};
    let made = mark::Entity::find().filter(mark::Column::App.is_in(apps.iter().map(AppName::as_str)));
    let made = made.select_only().columns([mark::Column::App, mark::Column::RunsMade]);
    let (mut walks, mut found) = (Vec::new(), Found::default());
    for (name, made) in made.into_tuple::<(String, i64)>().all(db).await? {
        let (Some(app), top) = (apps.get(&*name), rows::bucket(made as u64)) else { continue };
        let oldest = if top > 0 { end_bucket(db, app, Order::Asc).await?.unwrap_or(top) } else { 0 };
        walks.push((app, Vec::from_iter(steps_down(top, true).take(STEPS).filter(|step| *step.end() >= oldest))));
    }
    for step in 0..STEPS {
        let mut queries = Vec::new();
        for task in tasks.iter().filter(|task| found.count(task) < limit) {
            let walk = walks.iter().find(|(app, _)| **app == task.app());
            let Some((app, buckets)) = walk.and_then(|(app, steps)| Some((app, steps.get(step)?))) else { continue };
            let runs = in_buckets(app, buckets.clone()).filter(Task.eq(task.as_str())).columns([Task, Id, State]);
            queries.push(runs.limit((limit - found.count(task)) as u64).into_query());
        }
        for union in Vec::from_iter(queries.chunks(TASKS_PER_QUERY).filter_map(union)) {
            let rows = db.query_all(&union).await?;
            found.add(rows.iter().map(|row| row.try_get_many_by_index()).collect::<Result<_, _>>()?);
        }
    }
    Ok(found)
}

/// SQLite takes a limit on a part of a union only inside a subquery.
fn union(queries: &[SelectStatement]) -> Option<SelectStatement> {
    let parts =
        queries.iter().map(|query| Query::select().column(Asterisk).from_subquery(query.clone(), "runs").take());
    parts.reduce(|mut all, part| all.union(UnionType::All, part).take())
}
