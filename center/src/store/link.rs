use std::{sync::Mutex, time::Duration};

use sea_orm::{ConnectOptions, Database, DatabaseConnection, DatabaseTransaction, TransactionTrait};

use super::{Error, Store};

/// Far more than any one step takes. It only has to end the wait for a database that will never answer.
const DEADLINE: Duration = Duration::from_secs(30);

/// A pool of connections whose every use has a deadline.
pub struct Link {
    options: ConnectOptions,
    pool: Mutex<DatabaseConnection>,
}

impl Link {
    pub async fn open(mut options: ConnectOptions, connections: u32) -> Result<Self, Error> {
        options.max_connections(connections).connect_lazy(true);
        Ok(Self { pool: Mutex::new(Database::connect(options.clone()).await?), options })
    }

    pub fn pool(&self) -> DatabaseConnection {
        self.pool.lock().expect("nothing panics under this lock").clone()
    }

    pub async fn run<T>(&self, work: impl AsyncFnOnce(&DatabaseConnection) -> Result<T, Error>) -> Result<T, Error> {
        let Ok(result) = tokio::time::timeout(DEADLINE, work(&self.pool())).await else {
            self.renew().await;
            return Err(Error::TimedOut(DEADLINE));
        };
        result
    }

    /// Lets go of every connection, since sea-orm gives no way to discard only the one that is in doubt.
    async fn renew(&self) {
        if let Ok(fresh) = Database::connect(self.options.clone()).await {
            *self.pool.lock().expect("nothing panics under this lock") = fresh;
        }
    }

    pub async fn close(&self) {
        let _ = self.run(async |db| Ok(db.close_by_ref().await?)).await;
    }
}

impl Store {
    /// Runs `work` in a transaction. It must start with a write, which is what takes SQLite's lock.
    pub(super) async fn write<T>(
        &self,
        work: impl AsyncFnOnce(&DatabaseTransaction) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let writer = self.writer.lock().await;
        let result = writer
            .run(async |db| {
                let transaction = db.begin().await?;
                let value = work(&transaction).await?;
                transaction.commit().await.map_err(|error| Error::Failed(error.to_string()))?;
                Ok(value)
            })
            .await;
        if let Err(Error::Failed(_)) = result {
            writer.renew().await;
        }
        result
    }
}
