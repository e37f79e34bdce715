//! Takes an app, and reads what its engine keeps in memory.

use std::collections::VecDeque;

use prost::Message;
use sea_orm::{ColumnTrait, DatabaseConnection, EntityTrait, QueryFilter, QueryOrder, QuerySelect, sea_query::Expr};
use tierce_proto as pb;
use tokio::task::spawn_blocking;

use super::{
    Error, Store,
    entities::{endpoint, entry, handler, live_run, mark, task, worker},
    load_turn::stored_entry,
    rows::{self, RunRow},
};
use crate::{
    engine::{Hold, LoadedTask, Mark, Snapshot},
    model::{AppName, Endpoint, NodeId, Offer, StoredTask, instant},
};

const TASKS_PER_PAGE: usize = 4096;
/// More would only keep more rows waiting in memory.
const PAGES_AT_ONCE: usize = 3;

impl Store {
    /// Fails with [`Error::EpochLost`] if a node other than `node` has loaded the app since `seen_epoch`.
    pub async fn load_app(&self, name: &AppName, node: &NodeId, seen_epoch: u64) -> Result<Snapshot, Error> {
        let (row, app) = (self.take_app(name, node, seen_epoch).await?, name.as_str());
        let stored = self.loader.run(async |db| Ok(mark::Entity::find_by_id(app).one(db).await?)).await?;
        let mark = stored.as_ref().map_or_else(Mark::default, |row| Mark {
            instant: instant::from_micros(row.fired_at),
            task: row.fired_task.parse().ok(),
        });
        let mut snapshot = Snapshot {
            epoch: row.epoch as u64,
            runs_made: stored.map_or(0, |row| row.runs_made as u64),
            skips: pb::SkipPatterns::decode(&*row.ledger_skips).unwrap_or_default().patterns,
            hold: pb::Hold::decode(&*row.hold).ok().and_then(Hold::from_record),
            tasks: self.load_tasks(app, &mark).await?,
            mark,
            records: self.load_records(name).await?,
            ..Snapshot::empty(name.clone())
        };
        self.clear_sheets(&snapshot).await?;
        let read = async |db: &DatabaseConnection| {
            let handlers = handler::Entity::find().filter(handler::Column::App.eq(app)).all(db).await?;
            snapshot.handlers = handlers.iter().filter_map(offer).collect();

            let workers = worker::Entity::find().filter(worker::Column::App.eq(app)).all(db).await?;
            snapshot.workers = workers.iter().filter_map(|row| pb::RegisterRequest::decode(&*row.body).ok()).collect();

            let endpoints = endpoint::Entity::find().filter(endpoint::Column::App.eq(app)).all(db).await?;
            let endpoint = |row: &endpoint::Model| Endpoint::from_record(pb::StoredEndpoint::decode(&*row.body).ok()?);
            snapshot.endpoints = endpoints.iter().filter_map(endpoint).collect();

            // The partial index is used only by a query that repeats its condition to the letter.
            let held = entry::Entity::find()
                .filter(Expr::cust("state = 1"))
                .filter(entry::Column::App.eq(app))
                .all(db)
                .await?;
            snapshot.entries =
                held.iter().filter_map(stored_entry).filter(|(_, entry)| entry.is_unfinished()).collect();

            let live = || live_run::Entity::find().filter(live_run::Column::App.eq(app));
            let resident =
                live().filter(live_run::Column::Lane.is_in([rows::RESIDENT, rows::RESIDENT_KEEPER])).all(db).await?;
            snapshot.resident_runs = resident.into_iter().filter_map(|row| RunRow::from(row).run()).collect();

            let lanes = live().select_only().column(live_run::Column::Lane).expr(live_run::Column::Id.count());
            for (lane, length) in lanes.group_by(live_run::Column::Lane).into_tuple::<(String, i64)>().all(db).await? {
                match lane.as_str() {
                    rows::PARKED | rows::PARKED_KEEPER => snapshot.parked_runs += length as u64,
                    rows::BEHIND => snapshot.runs_behind = length as u64,
                    name => snapshot.lanes.extend(name.parse().map(|name| (name, length as u64))),
                }
            }
            Ok(())
        };
        self.loader.run(read).await?;
        Ok(snapshot)
    }

    /// Parses each page while the next is read, on threads of their own so that the node goes on beating.
    async fn load_tasks(&self, app: &str, mark: &Mark) -> Result<Vec<LoadedTask>, Error> {
        use task::Column::{App, Body, Name, Revision};
        let (mut parsing, mut tasks, mut after) = (VecDeque::new(), Vec::new(), Some(String::new()));
        while let Some(last) = after {
            let page = task::Entity::find().filter(App.eq(app)).filter(Name.gt(last)).order_by_asc(Name);
            let page = page.select_only().columns([Name, Revision, Body]).limit(TASKS_PER_PAGE as u64);
            let rows: Vec<(String, i64, Vec<u8>)> =
                self.loader.run(async |db| Ok(page.into_tuple().all(db).await?)).await?;
            after = rows.get(TASKS_PER_PAGE - 1).map(|(name, ..)| name.clone());
            let mark = mark.clone();
            let parse = move |(name, revision, body): (String, i64, Vec<u8>)| {
                Some(LoadedTask::new(stored_task(&name, revision, &body)?, &mark))
            };
            parsing.push_back(spawn_blocking(move || Vec::from_iter(rows.into_iter().filter_map(parse))));
            while let Some(page) =
                (parsing.len() > PAGES_AT_ONCE || after.is_none()).then(|| parsing.pop_front()).flatten()
            {
                tasks.extend(page.await.map_err(|error| Error::Failed(format!("a task could not be read: {error}")))?);
            }
        }
        Ok(tasks)
    }
}

pub(super) fn stored_task(name: &str, revision: i64, body: &[u8]) -> Option<StoredTask> {
    Some(StoredTask::decode(name.parse().ok()?, revision as u32, body))
}

/// One that cannot be read is left out, and comes back with its next registration.
fn offer(row: &handler::Model) -> Option<Offer> {
    let offered = pb::OfferedHandler::decode(&*row.body).ok()?;
    Offer::parse(offered.handler?, instant::from_proto(offered.offered_at)?).ok()
}
