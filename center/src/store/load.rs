//! What engines read: an app when it is taken, and the rows that a turn needs.

use jiff::Timestamp;
use prost::Message;
use sea_orm::{
    ColumnTrait, DatabaseConnection, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect,
    sea_query::{Expr, ExprTrait},
};
use tierce_proto as pb;

use super::{
    Error, Store, bulk,
    entities::{app, handler, history, live_run, revision, run_key, task, worker},
    rows::{self, Budget, RunRow},
};
use crate::{
    engine::{Loaded, Mark, Needs, Page, Place, Snapshot, WINDOW_WEIGHT},
    model::{AppName, Offer, RunId, Signature, StoredTask, instant},
};

impl Store {
    pub async fn apps(&self) -> Result<Vec<AppName>, Error> {
        let apps = self.loader.run(async |db| Ok(app::Entity::find().all(db).await?)).await?;
        Ok(apps.iter().filter_map(|app| app.name.parse().ok()).collect())
    }

    /// Takes the app, creating it if need be. From here on no commit of an earlier epoch can land.
    pub async fn load_app(&self, name: &AppName) -> Result<Snapshot, Error> {
        let (row, app) = (self.raise_epoch(name).await?, name.as_str());
        let mut snapshot = Snapshot {
            epoch: row.epoch as u64,
            mark: Mark { instant: instant::from_micros(row.fired_at), task: row.fired_task.parse().ok() },
            runs_made: row.runs_made as u64,
            ..Snapshot::empty(name.clone())
        };
        let read = async |db: &DatabaseConnection| {
            let tasks = task::Entity::find().filter(task::Column::App.eq(app)).all(db).await?;
            snapshot.tasks = tasks.into_iter().filter_map(stored_task).collect();

            let handlers = handler::Entity::find().filter(handler::Column::App.eq(app)).all(db).await?;
            snapshot.handlers = handlers.iter().filter_map(offer).collect();

            let workers = worker::Entity::find().filter(worker::Column::App.eq(app)).all(db).await?;
            snapshot.workers = workers.iter().filter_map(|row| pb::RegisterRequest::decode(&*row.body).ok()).collect();

            let live = || live_run::Entity::find().filter(live_run::Column::App.eq(app));
            let resident = live().filter(live_run::Column::Lane.eq(rows::RESIDENT)).all(db).await?;
            snapshot.resident_runs = resident.into_iter().filter_map(|row| RunRow::from(row).run()).collect();

            let lanes = live().select_only().column(live_run::Column::Lane).expr(live_run::Column::Id.count());
            for (lane, length) in lanes.group_by(live_run::Column::Lane).into_tuple::<(String, i64)>().all(db).await? {
                match Signature::parse(&lane, &[]) {
                    Ok(handler) => snapshot.lanes.push((handler, length as u64)),
                    Err(_) if lane == rows::PARKED => snapshot.parked_runs = length as u64,
                    Err(_) => {}
                }
            }
            Ok(())
        };
        self.loader.run(read).await?;
        Ok(snapshot)
    }

    async fn raise_epoch(&self, name: &AppName) -> Result<app::Model, Error> {
        self.write(async |db| {
            let raise = app::Entity::update_many().col_expr(app::Column::Epoch, Expr::col(app::Column::Epoch).add(1));
            raise.filter(app::Column::Name.eq(name.as_str())).exec(db).await?;
            if let Some(row) = app::Entity::find_by_id(name.as_str()).one(db).await? {
                return Ok(row);
            }
            let row =
                app::Model { name: name.to_string(), epoch: 1, fired_at: 0, fired_task: String::new(), runs_made: 0 };
            app::Entity::insert(row.clone().into_active_model()).exec_without_returning(db).await?;
            Ok(row)
        })
        .await
    }

    /// Another app's run is never loaded, even by its id.
    pub async fn load(&self, app: &AppName, needs: Needs, now: Timestamp) -> Result<Loaded, Error> {
        if needs.is_empty() {
            return Ok(Loaded::default());
        }
        let read = async |db: &DatabaseConnection| {
            let mut loaded = Loaded::default();
            let ids = || needs.runs.iter().map(|id| id.to_bytes());
            let mut rows = Vec::new();
            for named in bulk::among(self.backend, live_run::Column::Id, ids()) {
                rows.extend(live_run::Entity::find().filter(named).all(db).await?.into_iter().map(RunRow::from));
            }
            for named in bulk::among(self.backend, history::Column::Id, ids()) {
                rows.extend(history::Entity::find().filter(named).all(db).await?.into_iter().map(RunRow::from));
            }
            loaded.runs = rows.iter().filter(|row| row.app == app.as_str()).filter_map(RunRow::run).collect();

            for named in bulk::among(self.backend, run_key::Column::RunKey, needs.keys.iter().map(|key| key.as_bytes()))
            {
                let keys = run_key::Entity::find().filter(run_key::Column::App.eq(app.as_str())).filter(named);
                let held = keys.all(db).await?.into_iter().filter(|row| row.expires_at > now.as_microsecond());
                loaded.keys.extend(
                    held.filter_map(|row| String::from_utf8(row.run_key).ok().zip(RunId::from_bytes(&row.run_id))),
                );
            }
            for named in
                bulk::among(self.backend, revision::Column::Task, needs.revisions.iter().map(|name| name.as_str()))
            {
                let last = revision::Entity::find().filter(named).select_only().column(revision::Column::Task);
                let last = last.expr(ColumnTrait::max(&revision::Column::Revision)).group_by(revision::Column::Task);
                let last = last.into_tuple::<(String, i64)>().all(db).await?;
                loaded
                    .revisions
                    .extend(last.iter().filter_map(|(task, last)| Some((task.parse().ok()?, *last as u32))));
            }
            for (lane, after) in &needs.pages {
                loaded.pages.push(page(db, app, lane, *after).await?);
            }
            Ok(loaded)
        };
        self.loader.run(read).await
    }
}

async fn page(db: &DatabaseConnection, app: &AppName, lane: &Signature, (due_at, id): Place) -> Result<Page, Error> {
    use live_run::Column::{App, DueAt, Id, Lane};
    let in_lane = || live_run::Entity::find().filter(App.eq(app.as_str())).filter(Lane.eq(lane.as_str()));
    let mut budget = Budget { rows: WINDOW_WEIGHT, bytes: WINDOW_WEIGHT * 1024 };
    let mut rows = Vec::new();
    // Two plain ranges, because MySQL does not seek an index by a comparison of tuples.
    let due_at = due_at.as_microsecond();
    for range in [in_lane().filter(DueAt.eq(due_at)).filter(Id.gt(id.to_bytes())), in_lane().filter(DueAt.gt(due_at))] {
        rows.extend(budget.read(db, range.order_by_asc(DueAt).order_by_asc(Id)).await?);
    }
    let last = rows.last().filter(|_| budget.is_spent());
    let more_after = last.map(|row| (instant::from_micros(row.due_at), RunId::from_bytes(&row.id).unwrap_or_default()));
    Ok(Page {
        lane: lane.clone(),
        runs: rows.into_iter().filter_map(|row| RunRow::from(row).run()).collect(),
        more_after,
    })
}

pub(super) fn stored_task(row: task::Model) -> Option<StoredTask> {
    Some(StoredTask::decode(row.name.parse().ok()?, row.revision as u32, &row.body))
}

/// One that cannot be read is left out, and comes back with its next registration.
fn offer(row: &handler::Model) -> Option<Offer> {
    let offered = pb::OfferedHandler::decode(&*row.body).ok()?;
    Offer::parse(offered.handler?, instant::from_proto(offered.offered_at)?).ok()
}
