//! Every token, in memory, never much more than a second behind the database.

use std::{
    sync::{Arc, RwLock, RwLockReadGuard},
    time::Duration,
};

use jiff::Timestamp;
use tokio::{sync::Mutex, time::Instant};

use super::{Error, Node, Shared};
use crate::{
    model::{Map, Refusal, Token, TokenHash},
    store::{self, Store, TokenChanges},
};

const BETWEEN_READS: Duration = Duration::from_secs(1);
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

impl Node {
    /// The token with this hash, which may have ended.
    pub async fn token(&self, hash: &TokenHash) -> Result<Option<Arc<Token>>, store::Error> {
        if let Some(token) = self.shared.tokens.get(hash) {
            return Ok(Some(token));
        }
        self.shared.view.borrow().check_not_cut_off()?;
        self.shared.tokens.catch_up(self.store()).await?;
        Ok(self.shared.tokens.get(hash))
    }

    /// Fails if a token could have been revoked unknown to this node.
    pub async fn check_tokens(&self) -> Result<(), store::Error> {
        self.shared.tokens.check_recent(self.store()).await
    }

    /// Why a token that did work no longer does.
    pub fn ending_of(&self, token: &Token) -> Option<String> {
        self.shared.tokens.ending(&token.hash, self.clock().now().wall)
    }

    pub async fn change_tokens<T: Send + 'static>(
        &self,
        by: Arc<Token>,
        decide: impl FnOnce(Vec<Token>, &mut TokenChanges) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Error> {
        let shared = self.shared.clone();
        // A caller that hangs up must not drop the transaction.
        let changed = self.shared.tasks.spawn(async move {
            // Under the lock, or a token could make its successor in the moment after its revocation.
            let unless_revoked = |all: Vec<Token>, changes: &mut TokenChanges| match all
                .iter()
                .any(|token| token.hash == by.hash && !token.is_revoked())
            {
                true => decide(all, changes),
                false => Err(Refusal::Forbidden(format!("token `{}` was revoked", by.caller))),
            };
            let changed = shared.store.change_tokens(unless_revoked).await;
            let _ = shared.tokens.catch_up(&shared.store).await;
            changed
        });
        Ok(changed.await.map_err(|_| Error::Stopping)?.map_err(Error::InDoubt)??)
    }
}

impl Shared {
    /// Never returns.
    pub(super) async fn follow_tokens(self: Arc<Self>) {
        loop {
            tokio::time::sleep(BETWEEN_READS).await;
            let _ = self.tokens.catch_up(&self.store).await;
        }
    }
}
