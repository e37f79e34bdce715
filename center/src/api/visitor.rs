use std::sync::{Arc, Mutex, MutexGuard};

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::model::limits::{IDLE_TIME, STRANGER_REQUESTS, STRANGER_TIME};

/// One connection, and what it has shown of itself.
pub struct Visitor {
    /// It is encrypted, on loopback, or allowed to be neither.
    pub is_private: bool,
    pub is_encrypted: bool,
    pub standing: Arc<Standing>,
}

pub struct Standing {
    record: Mutex<Record>,
    /// Drops the connection at once.
    pub evicted: CancellationToken,
}

/// The least is the first to be dropped when there are too many.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record {
    pub is_trusted: bool,
    pub under_way: u32,
    last_seen: Instant,
    strange_requests: u32,
}

/// A request with a token that is under way.
pub struct Visit(Arc<Standing>);

impl Visitor {
    /// Fails if it may carry no secret.
    pub fn check_private(&self) -> Result<(), Status> {
        let refusal = "the center takes no token in clear text from another machine; use https://, \
                       or start it with --allow-cleartext, and replace any token that was sent so";
        if self.is_private { Ok(()) } else { Err(Status::permission_denied(refusal)) }
    }

    pub(super) fn trust(&self) -> Visit {
        let mut record = self.standing.lock();
        (record.is_trusted, record.under_way) = (true, record.under_way + 1);
        Visit(self.standing.clone())
    }

    pub fn note_stranger(&self) {
        let mut record = self.standing.lock();
        record.strange_requests = record.strange_requests.saturating_add(1);
        if !record.is_trusted && record.strange_requests > STRANGER_REQUESTS {
            self.standing.evicted.cancel();
        }
    }
}

impl Standing {
    pub fn record(&self) -> Record {
        *self.lock()
    }

    /// Returns once the connection has been of no use for too long.
    pub async fn outstayed(&self) {
        loop {
            let Record { is_trusted, under_way, last_seen, .. } = self.record();
            let since = if under_way > 0 { Instant::now() } else { last_seen };
            let until = since + if is_trusted { IDLE_TIME } else { STRANGER_TIME };
            if until <= Instant::now() {
                return;
            }
            tokio::time::sleep_until(until).await;
        }
    }

    fn lock(&self) -> MutexGuard<'_, Record> {
        self.record.lock().expect("nothing panics under this lock")
    }
}

impl Default for Standing {
    fn default() -> Self {
        let record = Record { is_trusted: false, under_way: 0, last_seen: Instant::now(), strange_requests: 0 };
        Self { record: record.into(), evicted: CancellationToken::new() }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let mut record = self.0.lock();
        (record.under_way, record.last_seen) = (record.under_way - 1, Instant::now());
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_connection_stays_for_as_long_as_it_has_earned() {
        let stay = async |request: Option<Duration>| {
            let (visitor, began) =
                (Visitor { is_private: true, is_encrypted: true, standing: Arc::default() }, Instant::now());
            let visit = request.map(|length| (visitor.trust(), length));
            let end_visit = async {
                tokio::time::sleep(visit.as_ref().map_or(Duration::ZERO, |(_, length)| *length)).await;
                drop(visit)
            };
            tokio::join!(end_visit, visitor.standing.outstayed());
            began.elapsed()
        };
        assert_eq!(stay(None).await, STRANGER_TIME);
        assert_eq!(stay(Some(Duration::from_secs(1))).await, Duration::from_secs(1) + IDLE_TIME);
        assert_eq!(stay(Some(3 * IDLE_TIME)).await, 4 * IDLE_TIME);
    }
}
