//! Tells a database from a copy of it, which has its workers' and endpoints' addresses and would call them again.

use std::{os::unix::fs::MetadataExt, path::Path};

use jiff::Timestamp;
use sea_orm::{DbBackend, EntityTrait};

use super::{Error, Location, Store, bulk, entities::counter};
use crate::model::digest;

const HOME: &str = "home";

/// Stands for what loading a dump or copying a file changes, and restarts, upgrades and failovers do not.
#[derive(Clone, Copy, PartialEq)]
pub struct Home(i64);

impl Store {
    /// Where the database is now.
    pub async fn home(&self, location: &Location) -> Result<Home, Error> {
        let place = match (location, self.backend) {
            (Location::File(path), _) => of_file(path)?,
            // `pg_upgrade` keeps a table's number too.
            (_, DbBackend::Postgres) => {
                self.select("SELECT current_database() || ' ' || 'tierce_migrations'::regclass::oid").await?
            }
            // No migration alters this table. MariaDB gives its file's time, which even a `chown` moves.
            _ => {
                let made = "IF(VERSION() LIKE '%MariaDB%', '', UNIX_TIMESTAMP(create_time))";
                self.select(&format!(
                    "SELECT CAST(CONCAT_WS(' ', DATABASE(), {made}) AS CHAR) FROM information_schema.tables \
                     WHERE table_schema = DATABASE() AND table_name = 'tierce_migrations'"
                ))
                .await?
            }
        };
        Ok(Home(digest([&*place]) as i64))
    }

    /// Where it was when a center last started on it.
    pub async fn last_home(&self) -> Result<Option<Home>, Error> {
        let row = self.loader.run(async |db| Ok(counter::Entity::find_by_id(HOME).one(db).await?)).await?;
        Ok(row.map(|row| Home(row.count)))
    }

    pub async fn set_home(&self, home: Home) -> Result<(), Error> {
        let row = counter::Model { name: HOME.into(), count: home.0 };
        self.write(async |db| Ok(bulk::upsert::<counter::Entity>(db, vec![row]).await?)).await
    }
}

/// Its birth where that is known, since a new file may get an old one's inode, and some mounts renumber theirs.
fn of_file(path: &Path) -> Result<String, Error> {
    let file = path.metadata().map_err(|error| Error::Failed(format!("cannot read {}: {error}", path.display())))?;
    let born = file.created().ok().and_then(|at| Timestamp::try_from(at).ok());
    Ok(born.map_or(file.ino().into(), Timestamp::as_nanosecond).to_string())
}
