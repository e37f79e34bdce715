use futures_util::future::BoxFuture;
use prost::Message;
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DatabaseTransaction, DbErr, EntityTrait, QueryFilter, Value,
    sea_query::{Expr, ExprTrait},
};

use super::{
    Error, Store, bulk,
    entities::{app, audit, endpoint, entry, handler, history, live_run, record, revision, run_key, task, worker},
    records::of_kind,
    rows,
};
use crate::{
    engine::{Changes, RunChange},
    model::{AppName, Map, Shelf, TaskName},
};

/// One turn's changes, which hold only if the app is still at the epoch under which they were decided.
pub struct Commit {
    pub app: AppName,
    pub epoch: u64,
    pub changes: Changes,
}

impl Store {
    /// Writes the commits of different apps in one transaction, and gives each its result.
    pub async fn commit(&self, commits: &[Commit]) -> Vec<Result<(), Error>> {
        match self.commit_together(commits).await {
            Ok(results) => results,
            // Only the offender may be refused.
            Err(Error::Rejected(_)) if commits.len() > 1 => {
                let mut results = Vec::new();
                for alone in commits.chunks(1) {
                    results.extend(self.commit_together(alone).await.unwrap_or_else(|error| vec![Err(error)]));
                }
                results
            }
            Err(error) => vec![Err(error); commits.len()],
        }
    }

    async fn commit_together(&self, commits: &[Commit]) -> Result<Vec<Result<(), Error>>, Error> {
        self.write(async |db| {
            let (mut rows, mut results) = (Rows::default(), Vec::new());
            for commit in commits {
                if !advance_app(db, commit).await? {
                    results.push(Err(Error::EpochLost));
                    continue;
                }
                delete_rows(db, commit).await?;
                rows.add(commit);
                results.push(Ok(()));
            }
            rows.write(db).await?;
            Ok(results)
        })
        .await
    }
}

/// Locks the app's row, checks its epoch and moves its mark, in one statement.
async fn advance_app(db: &DatabaseTransaction, Commit { app, epoch, changes }: &Commit) -> Result<bool, DbErr> {
    let mut update = app::Entity::update_many()
        .col_expr(app::Column::FiredAt, Expr::value(changes.mark.instant.as_microsecond()))
        .col_expr(app::Column::FiredTask, Expr::value(task_column(&changes.mark.task)))
        .col_expr(app::Column::RunsMade, Expr::value(changes.runs_made as i64))
        .filter(app::Column::Name.eq(app.as_str()))
        .filter(app::Column::Epoch.eq(*epoch as i64));
    if let Some(skips) = &changes.skips {
        update = update.col_expr(app::Column::LedgerSkips, Expr::value(skips.encode_to_vec()));
    }
    if let Some(hold) = &changes.hold {
        update = update.col_expr(app::Column::Hold, Expr::value(hold.encode_to_vec()));
    }
    if let Some(raised) = changes.epoch {
        update = update.col_expr(app::Column::Epoch, Expr::value(raised as i64));
    }
    // sqlx asks MySQL for the rows that matched, not those that changed.
    Ok(update.exec(db).await?.rows_affected == 1)
}

async fn delete_rows(db: &DatabaseTransaction, Commit { app, changes, .. }: &Commit) -> Result<(), DbErr> {
    fn deleted<K, V>(rows: &Map<K, Option<V>>) -> impl Iterator<Item = &K> {
        rows.iter().filter(|(_, row)| row.is_none()).map(|(key, _)| key)
    }
    let of_app = || Condition::all().add(Expr::col("app").eq(app.as_str()));
    delete::<task::Entity>(db, of_app, task::Column::Name, deleted(&changes.tasks).map(|it| it.as_str())).await?;
    delete::<worker::Entity>(db, of_app, worker::Column::Id, deleted(&changes.workers).map(|it| it.as_str())).await?;
    let handlers = deleted(&changes.handlers).map(|it| it.as_str());
    delete::<handler::Entity>(db, of_app, handler::Column::Signature, handlers).await?;
    let endpoints = deleted(&changes.endpoints).map(|it| it.as_str());
    delete::<endpoint::Entity>(db, of_app, endpoint::Column::Name, endpoints).await?;
    let entries = changes.entries.iter().filter(|(_, entry)| entry.is_none()).map(|(key, _)| key.as_bytes());
    delete::<entry::Entity>(db, of_app, entry::Column::EntryKey, entries).await?;
    let mut records = Vec::from_iter(deleted(&changes.records));
    records.sort_unstable();
    for keys in Vec::from_iter(records.chunk_by(|one, other| one.0 == other.0)) {
        let names = keys.iter().map(|key| key.1.as_bytes());
        delete::<record::Entity>(db, || of_kind(app, keys[0].0), record::Column::Name, names).await?;
    }
    Ok(())
}

/// The names are gathered at once, so that the future holds no iterator.
fn delete<E: EntityTrait>(
    db: &DatabaseTransaction,
    within: impl Fn() -> Condition,
    column: E::Column,
    names: impl Iterator<Item = impl Into<Value>>,
) -> BoxFuture<'_, Result<(), DbErr>> {
    let named = bulk::among(db.get_database_backend(), column, names);
    let statements = Vec::from_iter(named.into_iter().map(|named| E::delete_many().filter(within()).filter(named)));
    Box::pin(async move {
        for statement in statements {
            statement.exec(db).await?;
        }
        Ok(())
    })
}

/// The rows of all the apps in a transaction, so that each table takes one statement or few.
#[derive(Default)]
struct Rows {
    live: Vec<live_run::Model>,
    history: Vec<history::Model>,
    left_live: Vec<Vec<u8>>,
    left_history: Vec<Vec<u8>>,
    keys: Vec<run_key::Model>,
    tasks: Vec<task::Model>,
    revisions: Vec<revision::Model>,
    workers: Vec<worker::Model>,
    handlers: Vec<handler::Model>,
    endpoints: Vec<endpoint::Model>,
    entries: Vec<entry::Model>,
    records: Vec<record::Model>,
    audit: Vec<audit::Model>,
}

impl Rows {
    fn add(&mut self, Commit { app, changes, .. }: &Commit) {
        let app = || app.as_str().to_owned();
        changes.runs.iter().for_each(|run| self.add_run(app(), run));
        self.audit.extend(changes.audit.iter().map(super::audit::row));
        self.keys.extend(changes.keys.iter().map(|(key, change)| run_key::Model {
            app: app(),
            run_key: key.clone().into_bytes(),
            run_id: change.run.to_bytes(),
            expires_at: change.expires_at.map_or(i64::MAX, |at| at.as_microsecond()),
        }));
        self.tasks.extend(changes.tasks.iter().filter_map(|(name, task)| {
            let task = task.as_ref()?;
            Some(task::Model {
                app: app(),
                name: name.to_string(),
                revision: task.revision.into(),
                body: task.encode_to_vec(),
            })
        }));
        self.revisions.extend(changes.revisions.iter().map(|(name, task)| revision::Model {
            task: name.to_string(),
            revision: task.revision.into(),
            body: task.encode_to_vec(),
        }));
        self.workers.extend(changes.workers.iter().filter_map(|(id, worker)| {
            Some(worker::Model { app: app(), id: id.to_string(), body: worker.as_ref()?.encode_to_vec() })
        }));
        self.handlers.extend(changes.handlers.iter().filter_map(|(signature, handler)| {
            let body = handler.as_ref()?.encode_to_vec();
            Some(handler::Model { app: app(), signature: signature.to_string(), body })
        }));
        self.endpoints.extend(changes.endpoints.iter().filter_map(|(name, endpoint)| {
            Some(endpoint::Model { app: app(), name: name.to_string(), body: endpoint.as_ref()?.encode_to_vec() })
        }));
        self.records.extend(changes.records.iter().filter_map(|(key, body)| {
            Some(record::Model { app: app(), kind: key.0.into(), name: key.1.clone().into(), body: body.clone()? })
        }));
        self.entries.extend(changes.entries.iter().filter_map(|(key, change)| {
            change.as_ref().map(|change| entry::Model {
                app: app(),
                entry_key: key.as_bytes().into(),
                state: change.state.into(),
                settled_at: change.settled_at.map_or(i64::MAX, |at| at.as_microsecond()),
                body: change.body.clone(),
            })
        }));
    }

    fn add_run(&mut self, app: String, run: &RunChange) {
        let (id, task, state, body) = (run.id.to_bytes(), task_column(&run.task), run.state.into(), run.body.clone());
        let endpoint = run.endpoint.as_ref().map(ToString::to_string).unwrap_or_default();
        let lane = match &run.shelf {
            Shelf::Resident => if run.keeps_runs { rows::RESIDENT_KEEPER } else { rows::RESIDENT }.to_owned(),
            Shelf::Parked => if run.keeps_runs { rows::PARKED_KEEPER } else { rows::PARKED }.to_owned(),
            Shelf::Behind => rows::BEHIND.to_owned(),
            Shelf::Lane(lane) => lane.to_string(),
            Shelf::History => {
                self.left_live.extend((run.was_in_history == Some(false)).then(|| id.clone()));
                let (bucket, ended_at) = (rows::bucket(run.number), run.ended_at.unwrap_or(run.place).as_microsecond());
                return self.history.push(history::Model { id, app, task, endpoint, state, bucket, ended_at, body });
            }
        };
        self.left_history.extend((run.was_in_history == Some(true)).then(|| id.clone()));
        let due_at = run.place.as_microsecond();
        self.live.push(live_run::Model { id, app, task, endpoint, state, lane, due_at, body });
    }

    async fn write(self, db: &DatabaseTransaction) -> Result<(), DbErr> {
        for named in bulk::among(db.get_database_backend(), live_run::Column::Id, self.left_live) {
            live_run::Entity::delete_many().filter(named).exec(db).await?;
        }
        for named in bulk::among(db.get_database_backend(), history::Column::Id, self.left_history) {
            history::Entity::delete_many().filter(named).exec(db).await?;
        }
        bulk::upsert::<live_run::Entity>(db, self.live).await?;
        bulk::upsert::<history::Entity>(db, self.history).await?;
        bulk::upsert::<run_key::Entity>(db, self.keys).await?;
        bulk::upsert::<task::Entity>(db, self.tasks).await?;
        bulk::upsert::<revision::Entity>(db, self.revisions).await?;
        bulk::upsert::<worker::Entity>(db, self.workers).await?;
        bulk::upsert::<endpoint::Entity>(db, self.endpoints).await?;
        bulk::upsert::<entry::Entity>(db, self.entries).await?;
        bulk::upsert::<record::Entity>(db, self.records).await?;
        bulk::upsert::<audit::Entity>(db, self.audit).await?;
        bulk::upsert::<handler::Entity>(db, self.handlers).await
    }
}

fn task_column(task: &Option<TaskName>) -> String {
    task.as_ref().map_or("", TaskName::as_str).to_owned()
}
