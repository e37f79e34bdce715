//! Deletes what has aged out, a small step at a time so that no turn waits long for the writer.

use jiff::Timestamp;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, TryGetable, Value};

use super::{
    Error, Store,
    entities::{audit, entry, history, run_key},
};
use crate::model::RunId;

const STEP_ROWS: u64 = 1000;

impl Store {
    /// Deletes the next runs after `after` that ended before `cutoff`. Returns where to go on from, if there are more.
    pub async fn prune_history(&self, after: RunId, cutoff: Timestamp) -> Result<Option<RunId>, Error> {
        use history::Column::{EndedAt, Id};
        // A run ends after it is made, so its id bounds the search without an index on the ending.
        let old =
            history::Entity::find().filter(Id.gt(after.to_bytes())).filter(Id.lt(RunId::first_at(cutoff).to_bytes()));
        let old = old.select_only().column(Id).order_by_asc(Id).limit(STEP_ROWS).into_tuple::<Vec<u8>>();
        let Some(last) = self.lister.run(async |db| Ok(old.all(db).await?)).await?.pop() else { return Ok(None) };
        let step = history::Entity::delete_many().filter(Id.gt(after.to_bytes())).filter(Id.lte(last.clone()));
        self.write(async |db| Ok(step.filter(EndedAt.lt(cutoff.as_microsecond())).exec(db).await?)).await?;
        Ok(RunId::from_bytes(&last))
    }

    /// Deletes some idempotency keys that have expired, and says whether it found any.
    pub async fn prune_keys(&self, now: Timestamp) -> Result<bool, Error> {
        self.prune_earliest::<run_key::Entity, _>(run_key::Column::ExpiresAt, now.as_microsecond()).await
    }

    /// Deletes some ledger entries that have been settled since `cutoff`, and says whether it found any.
    pub async fn prune_entries(&self, cutoff: Timestamp) -> Result<bool, Error> {
        self.prune_earliest::<entry::Entity, _>(entry::Column::SettledAt, cutoff.as_microsecond()).await
    }

    /// Deletes some of the audit log from before `cutoff`, and says whether it found any.
    pub async fn prune_audit(&self, cutoff: Timestamp) -> Result<bool, Error> {
        self.prune_earliest::<audit::Entity, _>(audit::Column::Id, RunId::first_at(cutoff).to_bytes()).await
    }

    async fn prune_earliest<E: EntityTrait, V>(&self, instant: E::Column, cutoff: V) -> Result<bool, Error>
    where
        V: Into<Value> + TryGetable + Send + Sync + 'static,
    {
        let old = E::find().filter(instant.lte(cutoff)).select_only().column(instant);
        let old = old.order_by_asc(instant).limit(STEP_ROWS).into_tuple::<V>();
        let Some(last) = self.lister.run(async |db| Ok(old.all(db).await?)).await?.pop() else { return Ok(false) };
        self.write(async |db| Ok(E::delete_many().filter(instant.lte(last)).exec(db).await?)).await?;
        Ok(true)
    }
}
