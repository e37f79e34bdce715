//! Reads runs for people. Lists go from sheets to live rows to history, so a run that ends meanwhile is not missed.

use std::{collections::BTreeMap, fmt, str::FromStr};

use sea_orm::{
    ColumnTrait, Condition, DatabaseConnection, DbBackend, EntityTrait, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait,
    sea_query::{Expr, ExprTrait},
};
use tierce_proto as pb;

use super::{
    Error, Store,
    entities::{app, history, live_run, run_key},
    list_history::history_rows,
    page_by_app::among_apps,
    rows::{self, Budget, RunRow},
    sheets,
};
use crate::model::{AppName, EndpointName, Refusal, Run, RunId, State, TaskName};

/// With the text that describing adds, a page stays under gRPC's usual 4 MiB. No one row is this large.
pub const PAGE_BYTES: usize = 3 << 20;

/// Up to this many live runs of an app are quick to sort.
const BACKLOG_ROWS: u64 = 5000;

#[derive(Default)]
pub struct RunFilter {
    pub app: Option<AppName>,
    /// Without `app`, the apps to choose among; empty for all.
    pub among: Vec<AppName>,
    /// Needs `app` too.
    pub task: Option<TaskName>,
    /// Needs `app` too.
    pub endpoint: Option<EndpointName>,
    pub state: Option<State>,
    pub key: Option<String>,
    pub from: Option<RunId>,
    pub before: Option<RunId>,
    pub page: Option<RunPage>,
}

/// The last run of a page.
#[derive(Clone, Copy)]
pub struct RunPage(RunId);

impl RunFilter {
    /// The id that all its runs are below.
    pub(super) fn below(&self) -> Option<RunId> {
        self.before.into_iter().chain(self.page.map(|page| page.0)).min()
    }

    /// Empty for all.
    pub(super) fn apps(&self) -> &[AppName] {
        if self.app.is_some() { self.app.as_slice() } else { &self.among }
    }

    /// For a run on a sheet, what [`common_conditions`] is to a table. Reading the sheets has applied `from`.
    fn passes(&self, row: &RunRow, keyed: Option<&[Vec<u8>]>) -> bool {
        self.task.as_ref().is_none_or(|task| task.as_str() == row.task)
            && self.endpoint.as_ref().is_none_or(|endpoint| endpoint.as_str() == row.endpoint)
            && self.state.is_none_or(|state| i32::from(state) == row.state)
            && self.below().is_none_or(|below| row.id < below)
            && keyed.is_none_or(|ids| ids.contains(&row.id.to_bytes()))
    }
}

impl Store {
    pub async fn run(&self, id: RunId) -> Result<Option<pb::Run>, Error> {
        Ok(self.run_row(id).await?.map(RunRow::describe))
    }

    /// The run's app, and the run with the center's own notes.
    pub async fn whole_run(&self, id: RunId) -> Result<Option<(String, Run)>, Error> {
        Ok(self.run_row(id).await?.and_then(|row| row.run().map(|run| (row.app, run))))
    }

    /// The app of a run, which even a row that is out of date has right.
    pub async fn app_of_run(&self, id: RunId) -> Result<Option<String>, Error> {
        let app = live_run::Entity::find_by_id(id.to_bytes()).select_only().column(live_run::Column::App).into_tuple();
        match self.lister.run(async |db| Ok(app.one(db).await?)).await? {
            None => Ok(self.run_row(id).await?.map(|row| row.app)),
            found => Ok(found),
        }
    }

    async fn run_row(&self, id: RunId) -> Result<Option<RunRow>, Error> {
        let read = async |db: &DatabaseConnection| {
            // History comes first, as most runs are there. The second round finds one that was moving.
            for _ in 0..2 {
                if let Some(row) = history::Entity::find_by_id(id.to_bytes()).one(db).await? {
                    return Ok(Some(row.into()));
                }
                if let Some(row) = sheets::started(db, &[], id..=id).await?.pop() {
                    return Ok(Some(row));
                }
                if let Some(row) = live_run::Entity::find_by_id(id.to_bytes()).one(db).await? {
                    return Ok(Some(row.into()));
                }
            }
            Ok(None)
        };
        self.lister.run(read).await
    }

    /// The newest runs that pass `filter`, and where the rest begin.
    pub async fn list_runs(&self, filter: &RunFilter, limit: usize) -> Result<(Vec<pb::Run>, Option<RunPage>), Error> {
        let mut budget = Budget { rows: limit + 1, bytes: PAGE_BYTES };
        let read = async |db: &DatabaseConnection| {
            let keyed = keyed_runs(db, filter).await?;
            let (common, mut live_budget, mut history_budget) = (common_conditions(filter, &keyed), budget, budget);
            let ids = filter.from.unwrap_or(RunId::MIN)..=filter.below().unwrap_or(RunId::MAX);
            let started = sheets::started(db, filter.apps(), ids).await?;
            let live = live_rows(db, filter, common.clone(), &mut live_budget).await?;
            let ended = history_rows(db, filter, common, &mut history_budget).await?;
            // Past the last row of a table that has more, the merged list would have gaps.
            let live_end = live.last().filter(|_| live_budget.is_spent()).map(|row| &row.id);
            let history_end = ended.last().filter(|_| history_budget.is_spent()).map(|row| &row.id);
            let end = Ord::max(live_end, history_end).and_then(|id| RunId::from_bytes(id));
            // A run on a sheet hides its older row, also where only that passes the filter.
            let started = started.into_iter().map(|row| (row.id, filter.passes(&row, keyed.as_deref()).then_some(row)));
            let shown = |row: RunRow| (row.id, Some(row));
            let (live, ended) = (live.into_iter().map(RunRow::from), ended.into_iter().map(RunRow::from));
            let mut rows = BTreeMap::new();
            rows.extend(live.map(shown).chain(started).chain(ended.map(shown)));
            Ok((rows, end))
        };
        let (rows, end) = self.lister.run(read).await?;
        let (mut runs, mut next) = (Vec::new(), None);
        for (id, row) in rows.into_iter().rev() {
            row.iter().for_each(|row| budget.spend(row.body.len()));
            if next.is_some() && (budget.is_spent() || Some(id) <= end) {
                return Ok((runs, next));
            }
            next = Some(RunPage(id));
            runs.extend(row.map(RunRow::describe));
        }
        Ok((runs, next.filter(|_| end.is_some())))
    }
}

/// The ids of the runs that have the filter's key, if it names one.
async fn keyed_runs(db: &DatabaseConnection, filter: &RunFilter) -> Result<Option<Vec<Vec<u8>>>, Error> {
    let Some(key) = &filter.key else { return Ok(None) };
    let keys = run_key::Entity::find().filter(in_apps(filter)).filter(run_key::Column::RunKey.eq(key.as_bytes()));
    let keys = among_apps(&filter.among).into_iter().fold(keys, QueryFilter::filter);
    Ok(Some(keys.all(db).await?.into_iter().map(|row| row.run_id).collect()))
}

/// The filter, on the columns that both tables have, but for its apps.
fn common_conditions(filter: &RunFilter, keyed: &Option<Vec<Vec<u8>>>) -> Condition {
    Condition::all()
        .add_option(filter.task.as_ref().map(|task| Expr::col("task").eq(task.as_str())))
        .add_option(filter.endpoint.as_ref().map(|endpoint| Expr::col("endpoint").eq(endpoint.as_str())))
        .add_option(filter.state.map(|state| Expr::col("state").eq(i32::from(state))))
        .add_option(filter.from.map(|from| Expr::col("id").gte(from.to_bytes())))
        .add_option(filter.below().map(|before| Expr::col("id").lt(before.to_bytes())))
        .add_option(keyed.clone().map(|ids| Expr::col("id").is_in(ids)))
}

/// Names the app, or else every app, which lets an index that starts with it be used.
pub(super) fn in_apps(filter: &RunFilter) -> Expr {
    match &filter.app {
        Some(app) => Expr::col("app").eq(app.as_str()),
        None => Expr::col("app").in_subquery(app::Entity::find().select_only().column(app::Column::Name).into_query()),
    }
}

async fn live_rows(
    db: &DatabaseConnection,
    filter: &RunFilter,
    common: Condition,
    budget: &mut Budget,
) -> Result<Vec<live_run::Model>, Error> {
    let common = common.add_option(among_apps(&filter.among));
    let mut query = live_run::Entity::find().filter(common).order_by_desc(live_run::Column::Id);
    // Lanes may hold millions, but only waiting runs that have no task.
    if filter.task.is_some() || filter.state.is_some_and(|state| state != State::Waiting) {
        query = query.filter(in_apps(filter)).filter(live_run::Column::Lane.is_in(rows::OUTSIDE_LANES));
    } else if let Some(app) = filter.app.as_ref().filter(|_| filter.key.is_none()) {
        // SQLite has no statistics here, so it would sort all of a long backlog, where a walk by id fills a page at once.
        let walks = db.get_database_backend() == DbBackend::Sqlite && has_backlog(db, filter).await?;
        query = query.filter(if walks { Expr::cust("+app").eq(app.as_str()) } else { in_apps(filter) });
    }
    budget.read(db, query).await
}

async fn has_backlog(db: &DatabaseConnection, filter: &RunFilter) -> Result<bool, Error> {
    let live = live_run::Entity::find().filter(in_apps(filter)).select_only().column(live_run::Column::DueAt);
    Ok(live.offset(BACKLOG_ROWS).into_tuple::<i64>().one(db).await?.is_some())
}

impl fmt::Display for RunPage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for RunPage {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        text.parse().map(Self).map_err(|_| Refusal::not_a_page("a list of runs"))
    }
}
