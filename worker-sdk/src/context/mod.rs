mod fan_out;
mod link;
mod results;

use std::{
    fmt,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use tierce_proto::{Progress, Shard, TraceContext};
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};
use tokio_util::sync::CancellationToken;

use self::fan_out::FanOut;
pub(crate) use self::link::Link;
use crate::{
    lock,
    log::{Log, Outbox},
};

tokio::task_local! {
    /// The attempt whose handler is being polled.
    static CURRENT: Context;
}

/// A handler's view of its attempt. Cheap to clone, and no part of the handler's signature.
#[derive(Clone)]
pub struct Context(Arc<Inner>);

struct Inner {
    id: AttemptId,
    scheduled_at: SystemTime,
    shard: Option<Shard>,
    trace: Option<TraceContext>,
    arrived: Instant,
    deadline: Option<Instant>,
    stop: OnceLock<Stop>,
    stopped: Notify,
    watches_cancellation: AtomicBool,
    progress: Mutex<Option<Progress>>,
    fan_out: FanOut,
    log: Log,
    signals: Arc<Signals>,
    link: Arc<dyn Link>,
}

/// What the center says of an attempt, apart from its handler and arguments.
pub(crate) struct Assignment {
    pub id: AttemptId,
    pub scheduled_at: SystemTime,
    pub timeout: Option<Duration>,
    pub shard: Option<Shard>,
    pub trace: Option<TraceContext>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct AttemptId {
    pub run_id: Arc<str>,
    pub attempt: u32,
}

/// What passes between a worker and all its attempts.
#[derive(Default)]
pub(crate) struct Signals {
    pub draining: CancellationToken,
    pub worker_has_ended: AtomicBool,
    pub progressed: Notify,
    pub logs: Outbox,
}

/// Why an attempt was told to stop.
#[derive(Clone, Copy)]
pub(crate) enum Stop {
    Timeout(Duration),
    Cancel,
    Shutdown,
}

impl Context {
    /// The run's id. Every attempt of a run has the same, so it serves as an idempotency key.
    pub fn run_id(&self) -> &str {
        &self.0.id.run_id
    }

    /// The attempt's number, from 1.
    pub fn attempt(&self) -> u32 {
        self.0.id.attempt
    }

    /// The run's slot, or the time that it was submitted for. It stays the same in a retry.
    pub fn scheduled_at(&self) -> SystemTime {
        self.0.scheduled_at
    }

    /// The run's place among its parent's shards or other children: its `index` from 0, and their `total`. Any other
    /// run is 0 of 1. It stays the same in a retry.
    pub fn shard(&self) -> Shard {
        self.0.shard.unwrap_or(Shard { index: 0, total: 1 })
    }

    /// The attempt's place in the run's trace, if it is in one, as the headers of W3C Trace Context would give it.
    pub fn trace(&self) -> Option<&TraceContext> {
        self.0.trace.as_ref()
    }

    /// Completes when the attempt should stop: it timed out, its run was cancelled, or the drain timeout passed.
    ///
    /// A handler that has ever called this or [`is_cancelled`](Self::is_cancelled) then gets 5 s to return, or 3.5 s
    /// at the end of a drain. Any other is dropped at its next `.await`.
    /// Either way, what it returns no longer counts.
    pub fn cancelled(&self) -> impl Future<Output = ()> + Send + use<> {
        self.0.watches_cancellation.store(true, Ordering::Relaxed);
        let cx = self.clone();
        async move { cx.stopped().await }
    }

    /// Whether the attempt should stop; see [`cancelled`](Self::cancelled).
    pub fn is_cancelled(&self) -> bool {
        self.0.watches_cancellation.store(true, Ordering::Relaxed);
        self.stop_cause().is_some()
    }

    /// Completes when the worker begins to shut down. A long handler should then save its place and
    /// [snooze](crate::Failure::snooze), which hands the run to another worker.
    ///
    /// ```
    /// use std::time::Duration;
    /// use tierce_sdk::{Context, Failure, Outcome, bean, testing::{Ending, TestKit}};
    ///
    /// struct Archive;
    ///
    /// #[bean]
    /// impl Archive {
    ///     #[handler]
    ///     async fn compact(&self, cx: &Context, parts: u64) -> Outcome<u64> {
    ///         for part in 0..parts {
    ///             if cx.is_draining() {
    ///                 return Err(Failure::snooze(Duration::ZERO)); // another worker takes the run
    ///             }
    ///             tokio::task::yield_now().await; // compact one part
    ///             cx.progress(part + 1, parts);
    ///         }
    ///         Ok(parts)
    ///     }
    /// }
    ///
    /// #[tokio::main]
    /// async fn main() -> Result<(), tierce_sdk::Error> {
    ///     let kit = TestKit::new().bean(Archive);
    ///     assert_eq!(kit.call("archive.compact").arg(3).await?, Ending::Succeeded(3.into()));
    ///
    ///     let attempt = kit.call("archive.compact").arg(u64::MAX).start()?;
    ///     attempt.next_progress().await;
    ///     attempt.drain();
    ///     assert_eq!(attempt.ending().await, Ending::Snoozed(Duration::ZERO));
    ///     Ok(())
    /// }
    /// ```
    pub fn draining(&self) -> impl Future<Output = ()> + Send + use<> {
        self.0.signals.draining.clone().cancelled_owned()
    }

    /// Whether the worker is shutting down; see [`draining`](Self::draining).
    pub fn is_draining(&self) -> bool {
        self.0.signals.draining.is_cancelled()
    }

    /// Says how far the attempt has come; `total` is 0 if unknown. Cheap enough for a tight loop: only the latest is
    /// sent, at most four times a second.
    pub fn progress(&self, done: u64, total: u64) {
        *lock(&self.0.progress) = Some(Progress { done, total });
        self.0.signals.progressed.notify_one();
    }
}

impl Context {
    pub(crate) fn new(assignment: Assignment, arrived: Instant, signals: Arc<Signals>, link: Arc<dyn Link>) -> Self {
        let Assignment { id, scheduled_at, timeout, shard, trace } = assignment;
        Self(Arc::new(Inner {
            id,
            scheduled_at,
            shard,
            trace,
            arrived,
            deadline: timeout.and_then(|timeout| arrived.checked_add(timeout)),
            stop: OnceLock::new(),
            stopped: Notify::new(),
            watches_cancellation: AtomicBool::new(false),
            progress: Mutex::new(None),
            fan_out: FanOut::default(),
            log: Log::default(),
            signals,
            link,
        }))
    }

    pub(crate) fn id(&self) -> &AttemptId {
        &self.0.id
    }

    pub(crate) fn current() -> Option<Self> {
        CURRENT.try_with(Self::clone).ok()
    }

    pub(crate) fn as_current<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        CURRENT.scope(self.clone(), work)
    }

    pub(crate) fn log_parts(&self) -> (&Log, &Outbox) {
        (&self.0.log, &self.0.signals.logs)
    }

    pub(crate) fn running_for(&self) -> Duration {
        self.0.arrived.elapsed()
    }

    pub(crate) fn latest_progress(&self) -> Option<Progress> {
        *lock(&self.0.progress)
    }

    pub(crate) fn watches_cancellation(&self) -> bool {
        self.0.watches_cancellation.load(Ordering::Relaxed)
    }

    pub(crate) fn is_orphaned(&self) -> bool {
        self.0.signals.worker_has_ended.load(Ordering::Acquire)
    }

    /// Tells the attempt to stop. The first cause stands.
    pub(crate) fn stop(&self, cause: Stop) {
        self.0.stop.get_or_init(|| self.timed_out().unwrap_or(cause));
        self.0.stopped.notify_waiters();
    }

    pub(crate) fn stop_cause(&self) -> Option<Stop> {
        self.0.stop.get().copied().or_else(|| self.timed_out())
    }

    /// Read from the clock, so that an attempt which never waits costs no timer, and one that blocks still sees it.
    fn timed_out(&self) -> Option<Stop> {
        let passed = self.0.deadline.filter(|&deadline| Instant::now() >= deadline)?;
        Some(Stop::Timeout(passed - self.0.arrived))
    }

    pub(crate) async fn stopped(&self) {
        // Made before the check: it hears `notify_waiters` from its creation on.
        let told = self.0.stopped.notified();
        match (self.stop_cause(), self.0.deadline) {
            (Some(_), _) => {}
            (None, Some(deadline)) => drop(timeout_at(deadline, told).await),
            (None, None) => told.await,
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("run_id", &self.run_id()).field("attempt", &self.attempt()).finish()
    }
}
