//! What a database server says of itself.

use sea_orm::{ConnectionTrait, DbBackend, Statement};

use super::{Error, Store};

impl Store {
    /// Says how to set a server that answers a commit before it is on disk, or nothing if it does not.
    pub async fn unflushed_commits(&self) -> Result<Option<String>, Error> {
        let mend = match self.backend {
            DbBackend::Postgres => {
                "SELECT CASE WHEN current_setting('fsync') = 'off' THEN 'set fsync = on' \
                 WHEN current_setting('synchronous_commit') = 'off' \
                 THEN 'run `ALTER ROLE CURRENT_USER SET synchronous_commit = on`' ELSE '' END"
            }
            // MariaDB's 3 flushes too. Recovery takes back what the binary log lacks.
            DbBackend::MySql => {
                "SELECT CASE WHEN @@innodb_flush_log_at_trx_commit NOT IN (1, 3) \
                 THEN 'set innodb_flush_log_at_trx_commit = 1' \
                 WHEN @@log_bin AND @@sync_binlog <> 1 THEN 'set sync_binlog = 1' ELSE '' END"
            }
            _ => return Ok(None),
        };
        Ok(Some(self.select(mend).await?).filter(|mend| !mend.is_empty()))
    }

    /// The one text that `sql` gives.
    pub(super) async fn select(&self, sql: &str) -> Result<String, Error> {
        let query = Statement::from_string(self.backend, sql);
        let row = self.loader.run(async |db| Ok(db.query_one_raw(query).await?)).await?;
        Ok(row.map(|row| row.try_get_by_index(0)).transpose()?.unwrap_or_default())
    }
}
