//! Every token, in memory, never much more than a second behind the database.

use std::{
    sync::{Arc, RwLock, RwLockReadGuard},
    time::Duration,
};

use jiff::Timestamp;
use tokio::{sync::Mutex, time::Instant};

use crate::{
    model::{Map, Token, TokenHash},
    store::{self, Store},
};

pub const BETWEEN_READS: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Tokens {
    by_hash: RwLock<Map<TokenHash, Arc<Token>>>,
    last_read: Mutex<Option<Read>>,
}

struct Read {
    began: Instant,
    version: Result<i64, store::Error>,
}

impl Tokens {
    pub fn get(&self, hash: &[u8]) -> Option<Arc<Token>> {
        self.by_hash().get(hash).cloned()
    }

    /// Why the token no longer works. One that is unknown may only be new.
    pub fn ending(&self, hash: &[u8], now: Timestamp) -> Option<String> {
        self.by_hash().get(hash)?.ending(now)
    }

    /// Learns of every change up to now. Callers share one read, so a flood of wrong tokens is one query at a time.
    pub async fn catch_up(&self, store: &Store) -> Result<(), store::Error> {
        let asked = Instant::now();
        let mut last = self.last_read.lock().await;
        if let Some(read) = last.as_ref().filter(|read| read.began >= asked) {
            return read.version.clone().map(drop);
        }
        let (began, known) = (Instant::now(), last.as_ref().and_then(|read| read.version.clone().ok()));
        let version = self.read(store, known).await;
        last.insert(Read { began, version }).version.clone().map(drop)
    }

    async fn read(&self, store: &Store, known: Option<i64>) -> Result<i64, store::Error> {
        let version = store.tokens_version().await?;
        if known != Some(version) {
            let tokens = store.tokens().await?.into_iter().map(|token| (token.hash, Arc::new(token))).collect();
            *self.by_hash.write().expect("nothing panics under this lock") = tokens;
        }
        Ok(version)
    }

    fn by_hash(&self) -> RwLockReadGuard<'_, Map<TokenHash, Arc<Token>>> {
        self.by_hash.read().expect("nothing panics under this lock")
    }
}
