//! All SQL: what a turn loads, what people list, and one [`Store::commit`].

mod audit;
mod bulk;
mod commit;
mod entities;
mod error;
mod fence;
mod home;
mod latest_runs;
mod link;
mod list_entries;
mod list_history;
mod list_runs;
mod list_tasks;
mod load_app;
mod load_lane;
mod load_turn;
mod logs;
mod migrate;
mod nodes;
mod open;
mod ownership;
mod page_by_app;
mod prune;
mod records;
mod restore;
mod rows;
mod script;
mod server;
mod sessions;
mod sheets;
mod sign_ins;
mod tls;
mod tokens;

pub use audit::AuditFilter;
pub use commit::Commit;
pub use error::Error;
pub use home::Home;
pub use list_entries::EntryFilter;
pub use list_runs::{PAGE_BYTES, RunFilter, RunPage};
pub use nodes::{Claim, Member, Roll};
pub use open::Location;
pub use prune::Kept;
pub use sign_ins::{SignIn, SignInKind};
pub use tokens::TokenChanges;

use sea_orm::DbBackend;

use link::Link;

/// The database. A method that writes must run to its end, so call it where no caller's disconnect can drop it.
pub struct Store {
    backend: DbBackend,
    /// One connection: SQLite has one writer, and elsewhere one full group commit beats several thin ones.
    writer: Link,
    /// Held for each use of the writer, so that the wait for it counts against no deadline.
    writing: tokio::sync::Mutex<()>,
    has_failed: std::sync::atomic::AtomicBool,
    /// A server's connection for the node's beats, which no commit may delay.
    beater: Option<Link>,
    /// Turns read through this, so that no slow list holds them up.
    loader: Link,
    lister: Link,
    /// Follows the tokens, which no other load may keep out of date.
    watcher: Link,
    /// Held for as long as a SQLite file is open.
    _lock: Option<std::fs::File>,
}

impl Store {
    /// `sqlite`, `postgres` or `mysql`.
    pub fn kind(&self) -> &'static str {
        match self.backend {
            DbBackend::Sqlite => "sqlite",
            DbBackend::Postgres => "postgres",
            _ => "mysql",
        }
    }

    /// Whether other nodes can use the database too.
    pub fn is_shared(&self) -> bool {
        self.beater.is_some()
    }

    /// Waits for the connections to close, after which a SQLite file stands alone, with no log beside it.
    pub async fn close(&self) {
        self.watcher.close().await;
        self.lister.close().await;
        self.loader.close().await;
        if let Some(beater) = &self.beater {
            beater.close().await;
        }
        let _writing = self.writing.lock().await;
        self.writer.close().await;
    }
}
