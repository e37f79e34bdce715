//! Brings the schema up to date, once, however many nodes start together.

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, DbErr, Statement, TransactionTrait};
use tierce_migrations::{MigrationStatus, Migrator, MigratorTrait};
use tracing::{instrument::WithSubscriber, subscriber::NoSubscriber};

use super::{Error, sessions::mysql_lock};

/// "tierce" in ASCII.
const POSTGRES_LOCK: i64 = 0x7469_6572_6365;
/// A node that freezes here is not yet on the roll, so the server itself has to end its session.
const IDLE_SECONDS: u32 = 20;

/// The pool must have one connection, as MySQL's lock belongs to a session.
pub async fn migrate(db: &DatabaseConnection) -> Result<(), Error> {
    // Most starts have nothing to do, and so wait for no lock.
    if is_current(db).await? {
        return Ok(());
    }
    tracing::info!("migrating the database, or waiting for a node that is");
    let (backend, in_mysql) = (db.get_database_backend(), mysql_lock("tierce migration"));
    let transaction = db.begin().await?;
    match backend {
        // A transaction's lock, since a pooler keeps no session.
        DbBackend::Postgres => {
            transaction.execute_unprepared(&format!("SET LOCAL idle_in_transaction_session_timeout = '{IDLE_SECONDS}s'; SELECT pg_advisory_xact_lock({POSTGRES_LOCK})")).await?;
        }
        DbBackend::MySql => {
            transaction.execute_unprepared(&format!("SET SESSION wait_timeout = {IDLE_SECONDS}")).await?;
            let take = Statement::from_string(backend, format!("SELECT GET_LOCK({in_mysql}, 60) = 1"));
            while !transaction.query_one_raw(take.clone()).await?.map_or(Ok(false), |row| row.try_get_by_index(0))? {}
        }
        _ => {}
    }
    if !is_current(&transaction).await? {
        Migrator::up(&transaction, None).with_subscriber(NoSubscriber::new()).await?;
    }
    transaction.commit().await?;
    if backend == DbBackend::MySql {
        db.execute_unprepared(&format!("DO RELEASE_LOCK({in_mysql})")).await?;
        db.execute_unprepared("SET SESSION wait_timeout = DEFAULT").await?;
    }
    Ok(())
}

pub async fn is_current(db: &impl ConnectionTrait) -> Result<bool, Error> {
    Ok(applied(db).await?.into_iter().all(|is_applied| is_applied))
}

/// For each of this version's migrations, whether the database has had it.
pub async fn applied(db: &impl ConnectionTrait) -> Result<Vec<bool>, Error> {
    match Migrator::get_migration_with_status_read_only(db).await {
        Ok(migrations) => Ok(migrations.iter().map(|it| it.status() == MigrationStatus::Applied).collect()),
        // How the migrator says that one was applied which it does not have.
        Err(DbErr::Custom(_)) => Err(Error::NewerSchema),
        Err(error) => Err(error.into()),
    }
}
