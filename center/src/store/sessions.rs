//! Names a node's sessions on a server, so that they can be ended.
//!
//! A client that is frozen or cut off keeps its row locks, and neither server gives up on it in time. A user may
//! end their own sessions with no privilege. PostgreSQL shows each one's `application_name`, which PgBouncer passes
//! on. MySQL shows who holds a named lock.

use sea_orm::{
    ConnectOptions, DatabaseConnection, DbBackend,
    sqlx::{self, AssertSqlSafe, Executor, MySqlConnection, PgConnection},
};

use super::{Error, error::message};
use crate::model::NodeId;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Writer,
    Beater,
    /// Takes no locks.
    Reader,
}

/// Safe in a literal, as a node's id has no quotes.
fn name(node: &NodeId, role: Role) -> String {
    match role {
        Role::Writer => format!("tierce {node} writer"),
        Role::Beater => format!("tierce {node} beater"),
        Role::Reader => format!("tierce {node} reader"),
    }
}

/// A node has one session in each role that writes, so opening it ends any that the node has lost its way to.
pub fn set_up(options: &mut ConnectOptions, node: &NodeId, role: Role) {
    let (in_postgres, in_mysql) = (name(node, role), name(node, role));
    options.set_application_name(&in_postgres);
    if role != Role::Reader {
        options.map_sqlx_postgres_pool_opts(move |pool| {
            let name = in_postgres.clone();
            pool.after_connect(move |connection, _| Box::pin(end_in_postgres(connection, name.clone())))
        });
    }
    options.map_sqlx_mysql_pool_opts(move |pool| {
        let name = in_mysql.clone();
        pool.after_connect(move |connection, _| Box::pin(set_up_mysql(connection, name.clone(), role)))
    });
}

/// Rolls back whatever the node has under way in that role.
pub async fn end(db: &DatabaseConnection, node: &NodeId, role: Role) -> Result<(), Error> {
    let ended = async {
        match db.get_database_backend() {
            DbBackend::Postgres => {
                end_in_postgres(&mut *db.get_postgres_connection_pool().acquire().await?, name(node, role)).await
            }
            DbBackend::MySql => {
                end_in_mysql(&mut *db.get_mysql_connection_pool().acquire().await?, &name(node, role)).await
            }
            _ => Ok(()),
        }
    };
    ended.await.map_err(|error| Error::Failed(message(&error)))
}

async fn end_in_postgres(connection: &mut PgConnection, name: String) -> sqlx::Result<()> {
    let sql = format!(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = '{name}' \
         AND datname = current_database() AND xact_start IS NOT NULL AND pid <> pg_backend_pid()"
    );
    connection.execute(AssertSqlSafe(sql)).await.map(drop)
}

async fn set_up_mysql(connection: &mut MySqlConnection, name: String, role: Role) -> sqlx::Result<()> {
    // The default isolation takes gap locks.
    connection.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED").await?;
    if role == Role::Reader {
        return Ok(());
    }
    end_in_mysql(connection, &name).await?;
    let take = sqlx::query_scalar(AssertSqlSafe(format!("SELECT GET_LOCK({}, 1)", mysql_lock(&name))));
    match take.fetch_one(connection).await? {
        Some(1_i64) => Ok(()),
        _ => Err(sqlx::Error::Protocol("the session before this one has yet to end".into())),
    }
}

async fn end_in_mysql(connection: &mut MySqlConnection, name: &str) -> sqlx::Result<()> {
    let find = format!("SELECT CAST(IS_USED_LOCK({}) AS UNSIGNED)", mysql_lock(name));
    let holder: Option<u64> = sqlx::query_scalar(AssertSqlSafe(find)).fetch_one(&mut *connection).await?;
    if let Some(holder) = holder {
        // It may have ended by itself in between.
        let _ = connection.execute(AssertSqlSafe(format!("KILL {holder}"))).await;
    }
    Ok(())
}

/// SQL for a lock's name. One server's databases share all names, which have 64 characters at most.
pub fn mysql_lock(name: &str) -> String {
    format!("SHA2(CONCAT(DATABASE(), ' {name}'), 224)")
}
