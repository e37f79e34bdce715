//! Opens the database, unless the center's promises would not hold on it.

use jiff::Timestamp;

use super::Error;
use crate::{
    model::NodeId,
    store::{Location, Store},
};

/// What an operator says of a database that is not where a center last used it.
#[derive(Clone, Copy, PartialEq)]
pub enum Provenance {
    /// It is a backup, so every app is held until a person resumes it.
    Restored,
    /// It lacks nothing, and the original is no longer used.
    Moved,
}

pub async fn open(
    location: &Location,
    node: &NodeId,
    provenance: Option<Provenance>,
    allows_unflushed_commits: bool,
) -> Result<Store, Error> {
    // Before any table is made, which would be in the way of the backup.
    if provenance.is_some() && !Store::has_been_used(location, node).await? {
        return Err(Error::Setting(
            "no center has used this database, so it is neither restored nor moved; \
             load the copy first, or check --database and --data-dir"
                .into(),
        ));
    }
    let store = Store::open(location, node).await?;
    if !allows_unflushed_commits && let Some(mend) = store.unflushed_commits().await? {
        return Err(Error::Setting(format!(
            "the database answers commits before they are on disk, so a crash could lose runs or repeat them; \
             {mend}, or accept that with --allow-unflushed-commits"
        )));
    }
    let (home, last_home) = (store.home(location).await?, store.last_home().await?);
    match provenance {
        Some(Provenance::Restored) => {
            let apps = store.mark_restored(Timestamp::now()).await?;
            tracing::warn!(apps, "every app is held until `tierce app resume`; start without --restored from now on");
        }
        None if last_home.is_some_and(|last| last != home) => {
            return Err(Error::Setting(
                "this database is a copy, and would repeat what the original has done since; start once with \
                 --restored if it is a backup or for staging, or with --moved if it was copied after the last node stopped"
                    .into(),
            ));
        }
        Some(Provenance::Moved) | None => {}
    }
    if last_home != Some(home) {
        store.set_home(home).await?;
    }
    Ok(store)
}
