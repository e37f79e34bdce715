use std::{
    fs::{File, TryLockError},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use sea_orm::{
    ConnectOptions, ConnectionTrait,
    sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous},
};

use super::{
    Error, Link, Store,
    migrate::{applied, is_current, migrate},
    sessions::{self, Role},
    tls,
};
use crate::model::NodeId;

/// Bulk statements come in about 40 shapes each, where the driver would keep 100 in all.
const STATEMENT_SHAPES: usize = 256;
const READERS: u32 = 4;
/// Far more than any one step takes. It only has to end the wait for a database that will never answer.
const DEADLINE: Duration = Duration::from_secs(30);
const BEAT_DEADLINE: Duration = Duration::from_secs(5);

/// Where the database is. It has no `Debug` or `Display`, as a URL may hold a password.
#[derive(Clone)]
pub enum Location {
    File(PathBuf),
    Server {
        url: String,
        /// Whether one on another machine may be used without TLS, though the URL does not say so.
        allows_cleartext: bool,
    },
}

impl Location {
    pub fn parse(url: &str, allows_cleartext: bool) -> Result<Self, Error> {
        let url = url.trim();
        match url.split_once(':') {
            Some(("postgres" | "postgresql" | "mysql", _)) => {
                Ok(Self::Server { url: url.to_owned(), allows_cleartext })
            }
            Some(("mariadb", rest)) => Ok(Self::Server { url: format!("mysql:{rest}"), allows_cleartext }),
            Some(("sqlite", path))
                if !path.contains(":memory:") && !path.contains('?') && !path.trim_matches('/').is_empty() =>
            {
                Ok(Self::File(path.strip_prefix("//").unwrap_or(path).into()))
            }
            _ => Err(Error::Misconfigured(
                "--database is not a database's URL; write postgres://USER:PASSWORD@HOST/NAME, \
                 mysql://USER:PASSWORD@HOST/NAME or sqlite:FILE"
                    .into(),
            )),
        }
    }
}

impl Store {
    /// Connects as `node`, and brings the schema up to date.
    pub async fn open(location: &Location, node: &NodeId) -> Result<Self, Error> {
        let lock = if let Location::File(path) = location { Some(lock(path)?) } else { None };
        let store = Self { _lock: lock, ..Self::connect(location, node).await? };
        migrate(&store.writer.pool()).await?;
        Ok(store)
    }

    /// For a command that works beside a running center. It leaves the schema and the apps alone.
    pub async fn visit(location: &Location, visitor: &NodeId) -> Result<Self, Error> {
        if let Location::File(path) = location
            && !path.exists()
        {
            return Err(Error::Misconfigured(format!(
                "there is no {}; name the center's --data-dir or --database",
                path.display()
            )));
        }
        let store = Self::connect(location, visitor).await?;
        match is_current(&store.writer.pool()).await? {
            true => Ok(store),
            false => {
                Err(Error::Misconfigured("no center of this version has used that database; start one first".into()))
            }
        }
    }

    /// Whether a center has ever opened it. Nothing is made or changed.
    pub async fn has_been_used(location: &Location, visitor: &NodeId) -> Result<bool, Error> {
        if matches!(location, Location::File(path) if !path.exists()) {
            return Ok(false);
        }
        let store = Self::connect(location, visitor).await?;
        let applied = applied(&store.writer.pool()).await;
        store.close().await;
        Ok(applied?.contains(&true))
    }

    async fn connect(location: &Location, node: &NodeId) -> Result<Self, Error> {
        let link = async |role, connections, deadline| {
            let mut options = match location {
                Location::File(path) => sqlite_options(path),
                Location::Server { url, allows_cleartext } => server_options(url, *allows_cleartext, node, role),
            };
            options.sqlx_logging(false).acquire_timeout(Duration::from_secs(5));
            // The driver's own message would quote the URL, password and all.
            Link::open(options, connections, deadline).await.map_err(|_| {
                Error::Misconfigured(
                    "--database is malformed; percent-encode any `@`, `/`, `?` or `#` in its password".into(),
                )
            })
        };
        let beater = match location {
            Location::File(_) => None,
            Location::Server { .. } => Some(link(Role::Beater, 1, BEAT_DEADLINE).await?),
        };
        let writer = link(Role::Writer, 1, DEADLINE).await?;
        let pool = writer.pool();
        pool.ping().await?;
        Ok(Self {
            backend: ConnectionTrait::get_database_backend(&pool),
            writer,
            writing: Default::default(),
            has_failed: false.into(),
            beater,
            loader: link(Role::Reader, READERS, DEADLINE).await?,
            lister: link(Role::Reader, READERS, DEADLINE).await?,
            watcher: link(Role::Reader, 1, BEAT_DEADLINE).await?,
            _lock: None,
        })
    }
}

fn sqlite_options(path: &Path) -> ConnectOptions {
    let (mut options, path) = (ConnectOptions::new("sqlite:tierce.db"), path.to_owned());
    options.test_before_acquire(false).idle_timeout(None).map_sqlx_sqlite_opts(move |sqlite| {
        sqlite
            .filename(&path)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            // On macOS a plain fsync leaves the data in the disk's cache.
            .pragma("fullfsync", "on")
            // Under load the same pages are written again and again, so fewer checkpoints copy far less.
            .pragma("wal_autocheckpoint", "3000")
            .pragma("journal_size_limit", (64 << 20).to_string())
            .pragma("cache_size", "-8000")
            .row_buffer_size(1024)
            .statement_cache_capacity(STATEMENT_SHAPES)
    });
    options
}

fn server_options(url: &str, allows_cleartext: bool, node: &NodeId, role: Role) -> ConnectOptions {
    let (mut options, for_postgres) = (ConnectOptions::new(url), tls::Policy::new(url, allows_cleartext));
    let for_mysql = for_postgres.clone();
    options
        .test_before_acquire_if_idle_for(Duration::from_secs(1))
        // PgBouncer refuses a client that sets this, and no column holds a float.
        .map_sqlx_postgres_opts(move |postgres| for_postgres.apply_to_postgres(postgres).extra_float_digits(None))
        .map_sqlx_mysql_opts(move |mysql| for_mysql.apply_to_mysql(mysql).statement_cache_capacity(STATEMENT_SHAPES));
    sessions::set_up(&mut options, node, role);
    options
}

/// Creates the database's file for its owner alone, and keeps other centers off it.
fn lock(path: &Path) -> Result<File, Error> {
    let open = |path: &Path| {
        let file = File::options().create(true).append(true).mode(0o600).open(path);
        file.map_err(|error| Error::Misconfigured(format!("cannot open {}: {error}", path.display())))
    };
    // Not on the database itself: closing any descriptor of that file would drop SQLite's own locks on it.
    let lock = open(&path.with_added_extension("lock"))?;
    lock.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => Error::Failed(format!(
            "another center is using {}; stop it, or give this one its own --data-dir",
            path.display()
        )),
        TryLockError::Error(error) => Error::Failed(format!("cannot lock {}: {error}", path.display())),
    })?;
    open(path)?;
    Ok(lock)
}
