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
/// Past this, a revocation could be overdue.
const OLDEST: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Tokens {
    known: RwLock<Known>,
    /// When the last read began.
    last_read: Mutex<Option<Instant>>,
}

#[derive(Default)]
struct Known {
    by_hash: Map<TokenHash, Arc<Token>>,
    version: Option<i64>,
    as_of: Option<Instant>,
    failure: Option<store::Error>,
}

impl Tokens {
    pub fn get(&self, hash: &[u8]) -> Option<Arc<Token>> {
        self.known().by_hash.get(hash).cloned()
    }

    /// Why the token no longer works. One that is unknown may only be new.
    pub fn ending(&self, hash: &[u8], now: Timestamp) -> Option<String> {
        self.known().by_hash.get(hash)?.ending(now)
    }

    /// `Ok` if what is known is recent enough to let anyone in. It shows too whether the database answers.
    pub async fn check_recent(&self, store: &Store) -> Result<(), store::Error> {
        let stale = {
            let known = self.known();
            known.as_of.is_none_or(|as_of| as_of.elapsed() > OLDEST).then(|| known.failure.clone())
        };
        match stale {
            None => Ok(()),
            Some(Some(failure)) => Err(failure),
            Some(None) => self.catch_up(store).await,
        }
    }

    /// Learns of every change up to now. Callers share one read, so a flood of wrong tokens is one query at a time.
    pub async fn catch_up(&self, store: &Store) -> Result<(), store::Error> {
        let asked = Instant::now();
        let mut last_read = self.last_read.lock().await;
        let has_failed_meanwhile = asked.elapsed() > BETWEEN_READS && self.known().failure.is_some();
        if last_read.is_none_or(|began| began < asked) && !has_failed_meanwhile {
            let began = Instant::now();
            let failure = Box::pin(self.read(store, began)).await.err();
            (self.known.write().expect("nothing panics under this lock").failure, *last_read) = (failure, Some(began));
        }
        self.known().failure.clone().map_or(Ok(()), Err)
    }

    async fn read(&self, store: &Store, began: Instant) -> Result<(), store::Error> {
        let version = Some(store.tokens_version().await?);
        let has_changed = self.known().version != version;
        let tokens = if has_changed { Some(store.tokens().await?) } else { None };
        let mut known = self.known.write().expect("nothing panics under this lock");
        (known.version, known.as_of) = (version, Some(began));
        if let Some(tokens) = tokens {
            known.by_hash = tokens.into_iter().map(|token| (token.hash, Arc::new(token))).collect();
        }
        Ok(())
    }

    fn known(&self) -> RwLockReadGuard<'_, Known> {
        self.known.read().expect("nothing panics under this lock")
    }
}
