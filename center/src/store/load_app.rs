//! Takes an app, and reads what its engine keeps in memory.

use prost::Message;
use sea_orm::{ColumnTrait, DatabaseConnection, EntityTrait, QueryFilter, QuerySelect, sea_query::Expr};
use tierce_proto as pb;

use super::{
    Error, Store,
    entities::{endpoint, entry, handler, live_run, task, worker},
    load_turn::stored_entry,
    rows::{self, RunRow},
};
use crate::{
    engine::{Hold, Mark, Snapshot},
    model::{AppName, Endpoint, NodeId, Offer, StoredTask, instant},
};

impl Store {
    /// Fails with [`Error::EpochLost`] if a node other than `node` has loaded the app since `seen_epoch`.
    pub async fn load_app(&self, name: &AppName, node: &NodeId, seen_epoch: u64) -> Result<Snapshot, Error> {
        let (row, app) = (self.take_app(name, node, seen_epoch).await?, name.as_str());
        let mut snapshot = Snapshot {
            epoch: row.epoch as u64,
            mark: Mark { instant: instant::from_micros(row.fired_at), task: row.fired_task.parse().ok() },
            runs_made: row.runs_made as u64,
            skips: pb::Skips::decode(&*row.ledger_skips).unwrap_or_default().patterns,
            hold: pb::Hold::decode(&*row.hold).ok().and_then(Hold::from_record),
            ..Snapshot::empty(name.clone())
        };
        let read = async |db: &DatabaseConnection| {
            let tasks = task::Entity::find().filter(task::Column::App.eq(app)).all(db).await?;
            snapshot.tasks = tasks.into_iter().filter_map(stored_task).collect();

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
            let resident = live().filter(live_run::Column::Lane.eq(rows::RESIDENT)).all(db).await?;
            snapshot.resident_runs = resident.into_iter().filter_map(|row| RunRow::from(row).run()).collect();

            let lanes = live().select_only().column(live_run::Column::Lane).expr(live_run::Column::Id.count());
            for (lane, length) in lanes.group_by(live_run::Column::Lane).into_tuple::<(String, i64)>().all(db).await? {
                match lane.as_str() {
                    rows::PARKED => snapshot.parked_runs = length as u64,
                    rows::BEHIND => snapshot.runs_behind = length as u64,
                    name => snapshot.lanes.extend(name.parse().map(|name| (name, length as u64))),
                }
            }
            Ok(())
        };
        self.loader.run(read).await?;
        Ok(snapshot)
    }
}

pub(super) fn stored_task(row: task::Model) -> Option<StoredTask> {
    Some(StoredTask::decode(row.name.parse().ok()?, row.revision as u32, &row.body))
}

/// One that cannot be read is left out, and comes back with its next registration.
fn offer(row: &handler::Model) -> Option<Offer> {
    let offered = pb::OfferedHandler::decode(&*row.body).ok()?;
    Offer::parse(offered.handler?, instant::from_proto(offered.offered_at)?).ok()
}
