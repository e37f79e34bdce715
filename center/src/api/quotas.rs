//! How often each token may call this node, and how much it may have under way.

use std::{
    num::NonZeroU32,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use tokio::time::Instant;
use tonic::Status;

use crate::model::{Caller, Map, Token, limits};

/// A token that has been quiet may make this long's requests at once.
const BURST: Duration = Duration::from_secs(1);

pub struct Quotas {
    per_second: NonZeroU32,
    used: Arc<Mutex<Used>>,
}

#[derive(Default)]
struct Used {
    bytes: usize,
    by_token: Map<Caller, ByToken>,
}

struct ByToken {
    bytes: usize,
    /// When its requests so far would have been done, had they come evenly at the limit.
    paid_until: Instant,
}

/// One request's part of what is under way.
pub struct Share {
    used: Arc<Mutex<Used>>,
    caller: Caller,
    bytes: usize,
}

impl Quotas {
    pub fn new(per_second: NonZeroU32) -> Self {
        Self { per_second, used: Arc::default() }
    }

    pub(super) fn begin(&self, token: &Token) -> Result<Share, Status> {
        let (now, name, rate) = (Instant::now(), &token.caller, self.per_second.get());
        {
            let mut used = lock(&self.used);
            let own = used.by_token.entry(name.clone()).or_insert(ByToken { bytes: 0, paid_until: now });
            let paid_until = own.paid_until.max(now) + Duration::from_secs(1) / rate;
            if paid_until > now + BURST {
                return Err(exhausted(format!(
                    "token `{name}` is over the limit of {rate} requests a second on a node"
                )));
            }
            own.paid_until = paid_until;
        }
        let mut share = Share { used: self.used.clone(), caller: name.clone(), bytes: 0 };
        share.grow(limits::LEAST_REQUEST_BYTES)?;
        Ok(share)
    }
}

impl Share {
    /// It never waits for room: a request that did would hold its connection's window against those that have room.
    pub fn grow(&mut self, to: usize) -> Result<(), Status> {
        let Used { bytes, by_token } = &mut *lock(&self.used);
        let Some(own) = by_token.get_mut(&self.caller) else { return Ok(()) };
        let (more, name) = (to.saturating_sub(self.bytes), &self.caller);
        let over = |who: &str, limit: usize| {
            exhausted(format!("{who} is at the limit of {} MiB of requests under way", limit >> 20))
        };
        if own.bytes + more > limits::TOKEN_BYTES_UNDER_WAY {
            return Err(over(&format!("token `{name}`"), limits::TOKEN_BYTES_UNDER_WAY));
        }
        // Heartbeats and a revocation have to get through whatever other tokens do.
        if to > limits::SMALL_REQUEST_BYTES && *bytes + more > limits::BYTES_UNDER_WAY {
            return Err(over("the node", limits::BYTES_UNDER_WAY));
        }
        (*bytes, own.bytes, self.bytes) = (*bytes + more, own.bytes + more, self.bytes + more);
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut used = lock(&self.used);
        used.bytes -= self.bytes;
        used.by_token.entry(self.caller.clone()).and_modify(|own| own.bytes -= self.bytes);
    }
}

fn exhausted(limit: String) -> Status {
    Status::resource_exhausted(format!("{limit}; nothing was changed, so try again a little later"))
}

fn lock(used: &Mutex<Used>) -> MutexGuard<'_, Used> {
    used.lock().expect("nothing panics under this lock")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn token(name: &str) -> Token {
        Token { caller: Caller::new(name), ..Token::admin([0; 32], jiff::Timestamp::UNIX_EPOCH) }
    }

    #[tokio::test(start_paused = true)]
    async fn a_token_gets_a_seconds_requests_at_once_and_then_its_rate() {
        let quotas = Quotas::new(100.try_into().unwrap());
        let admitted = |name| (0..1000).filter(|_| quotas.begin(&token(name)).is_ok()).count();
        assert_eq!((admitted("a"), admitted("a"), admitted("b")), (100, 0, 100));
        tokio::time::advance(Duration::from_millis(250)).await;
        assert_eq!(admitted("a"), 25);
    }

    #[tokio::test]
    async fn one_token_cannot_take_all_the_room_and_gives_back_what_it_took() {
        let quotas = Quotas::new(NonZeroU32::MAX);
        let fill = |name| {
            let largest = || {
                quotas
                    .begin(&token(name))
                    .ok()
                    .and_then(|mut share| share.grow(limits::REQUEST_BYTES).ok().map(|()| share))
            };
            Vec::from_iter(std::iter::from_fn(largest))
        };
        let (first, second) = (fill("a"), fill("b"));
        assert_eq!((first.len(), second.len(), fill("c").len()), (8, 8, 0));
        assert!(quotas.begin(&token("c")).is_ok());
        drop(first);
        assert_eq!(fill("c").len(), 8);
    }
}
