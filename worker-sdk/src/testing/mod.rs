//! Calls handlers with no center, through the worker's own decoding, cancellation and panic handling.
//!
//! ```
//! use tierce_sdk::{Handler, testing::{Ending, TestKit}};
//!
//! # #[tokio::main] async fn main() -> Result<(), tierce_sdk::Error> {
//! let kit = TestKit::new().handler(Handler::new("math.double", |n: i64| async move { Ok(n * 2) }));
//! assert_eq!(kit.call("math.double").arg(21).await?, Ending::Succeeded(42.into()));
//! # Ok(()) }
//! ```

mod center;
mod log;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use futures_util::future::BoxFuture;
use serde::Serialize;
use tierce_proto::run::State;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use self::center::TestCenter;
pub use self::{center::FanOut, log::Logged};
pub use crate::attempt::Ending;
use crate::{
    Bean, Context, Error, Handler, RunResult, Shard, Submission, attempt,
    context::{Assignment, AttemptId, Signals, Stop},
    handler::Catalogue,
};

/// Beans and handlers for a test to call. They run on the test's own runtime, so paused time works.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TestKit {
    handlers: Vec<Handler>,
}

impl TestKit {
    /// A kit with no handlers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a bean's handlers. Pass an `Arc` to look at the bean afterwards.
    pub fn bean(mut self, bean: impl Bean) -> Self {
        self.handlers.extend(Arc::new(bean).handlers());
        self
    }

    /// Adds one handler.
    pub fn handler(mut self, handler: Handler) -> Self {
        self.handlers.push(handler);
        self
    }

    /// The handlers' signatures, in the order added. Tasks store these, so a test may want to pin them.
    pub fn signatures(&self) -> Vec<String> {
        self.handlers.iter().map(Handler::signature).collect()
    }

    /// Prepares a call of `bean.method`. Where overloads take as many arguments, give the whole signature.
    pub fn call(&self, call: impl Into<String>) -> TestCall {
        self.call_with(Submission::new(call))
    }

    /// Prepares a call with the handler and arguments of a submission, such as one of a [`FanOut`]'s children.
    pub fn call_with(&self, submission: Submission) -> TestCall {
        let id = AttemptId { run_id: Uuid::now_v7().to_string().into(), attempt: 1 };
        let assignment = Assignment { id, scheduled_at: SystemTime::now(), timeout: None, shard: None, trace: None };
        TestCall { handlers: self.handlers.clone(), submission, assignment, results: Ok(Vec::new()) }
    }
}

/// A call in preparation. Await it for its [`Ending`], or [`start`](Self::start) it to steer it.
#[must_use = "a call does nothing until it is awaited or started"]
pub struct TestCall {
    handlers: Vec<Handler>,
    submission: Submission,
    assignment: Assignment,
    /// Or why one of them could not be encoded.
    results: Result<Vec<RunResult>, Error>,
}

impl TestCall {
    /// Adds the next argument, which reaches the handler as JSON.
    pub fn arg(self, value: impl Serialize) -> Self {
        Self { submission: self.submission.arg(value), ..self }
    }

    /// Sets [`Context::run_id`]: a new UUID by default.
    pub fn run_id(mut self, run_id: &str) -> Self {
        self.assignment.id.run_id = run_id.into();
        self
    }

    /// Sets [`Context::attempt`]: 1 by default.
    pub fn attempt(mut self, attempt: u32) -> Self {
        self.assignment.id.attempt = attempt;
        self
    }

    /// Sets [`Context::scheduled_at`]: now by default.
    pub fn scheduled_at(mut self, time: impl Into<SystemTime>) -> Self {
        self.assignment.scheduled_at = time.into();
        self
    }

    /// Gives the attempt a timeout.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.assignment.timeout = Some(timeout);
        self
    }

    /// Sets [`Context::shard`]: 0 of 1 by default.
    pub fn shard(mut self, index: u32, total: u32) -> Self {
        self.assignment.shard = Some(Shard { index, total });
        self
    }

    /// Adds a child that succeeded with this value, for [`Context::results`]. With none, that gives an empty list,
    /// as it does to the reduction of no children; a center refuses it to a run that reduces and follows nothing.
    pub fn result(self, value: impl Serialize) -> Self {
        self.result_of("", value)
    }

    /// Adds a run of a followed task, `app/name`, that succeeded with this value, for [`Context::results_of`].
    pub fn result_of(self, task: &str, value: impl Serialize) -> Self {
        let result = match serde_json::to_string(&value) {
            Ok(json) => json,
            Err(error) => {
                let problem = Error::Invalid(format!("a result cannot be written as JSON: {error}"));
                return Self { results: Err(problem), ..self };
            }
        };
        let index = self.results.iter().flatten().filter(|run| run.task == task).count() as u32;
        let (run_id, state) = (Uuid::now_v7().to_string(), State::Succeeded.into());
        self.run_result(RunResult { run_id, task: task.to_owned(), index, state, result, ..Default::default() })
    }

    /// Adds a run that ended in any way, for [`Context::run_results`].
    pub fn run_result(mut self, run: RunResult) -> Self {
        if let Ok(results) = &mut self.results {
            results.push(run);
        }
        self
    }

    /// Makes the attempt, and gives its children with its ending. Unlike the center, it checks them against no handler:
    /// [`TestKit::call_with`] does.
    pub async fn fan_out(self) -> Result<FanOut, Error> {
        let attempt = self.start()?;
        let center = attempt.center.clone();
        Ok(center.fan_out(attempt.ending().await))
    }

    /// Spawns the attempt on the current tokio runtime. Fails if a worker would refuse the handlers, or if not exactly
    /// one of them fits the call.
    pub fn start(self) -> Result<TestAttempt, Error> {
        let message = self.submission.into_message()?;
        let call = match message.types.is_empty() || message.call.contains('(') {
            true => message.call,
            false => format!("{}({})", message.call, message.types.join(",")),
        };
        let handler = Catalogue::new(self.handlers)?.choose(&call, message.args.len())?;
        let (signals, center) = (Arc::<Signals>::default(), Arc::new(TestCenter::new(self.results?)));
        let cx = Context::new(self.assignment, Instant::now(), signals.clone(), center.clone());
        let task_cx = cx.clone();
        let task = tokio::spawn(log::captured(async move { attempt::run(&handler, &task_cx, message.args).await }));
        Ok(TestAttempt { cx, signals, center, task: AbortOnDropHandle::new(task) })
    }
}

impl IntoFuture for TestCall {
    type Output = Result<Ending, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { Ok(self.start()?.ending().await) })
    }
}

/// An attempt under way. Dropping it drops the handler.
#[must_use = "dropping an attempt drops its handler"]
pub struct TestAttempt {
    cx: Context,
    signals: Arc<Signals>,
    center: Arc<TestCenter>,
    task: AbortOnDropHandle<Ending<String>>,
}

impl TestAttempt {
    /// Cancels the run. As in a worker, a handler that has not begun is then never entered.
    pub fn cancel(&self) {
        self.cx.stop(Stop::Cancel);
    }

    /// Tells the handler that its worker is draining.
    pub fn drain(&self) {
        self.signals.draining.cancel();
    }

    /// The handler's latest progress, as `(done, total)`.
    pub fn progress(&self) -> Option<(u64, u64)> {
        self.cx.latest_progress().map(|progress| (progress.done, progress.total))
    }

    /// Waits until the handler has reported progress since this was last awaited, and gives the latest.
    pub async fn next_progress(&self) -> (u64, u64) {
        self.signals.progressed.notified().await;
        self.progress().unwrap_or_default()
    }

    /// Waits for the attempt to end.
    pub async fn ending(self) -> Ending {
        match self.task.await.unwrap_or_else(|error| Ending::Failed(error.to_string())) {
            Ending::Succeeded(json) => Ending::Succeeded(serde_json::from_str(&json).unwrap_or_else(|_| json.into())),
            Ending::Failed(message) => Ending::Failed(message),
            Ending::Permanent(message) => Ending::Permanent(message),
            Ending::Snoozed(wait) => Ending::Snoozed(wait),
            Ending::TimedOut(timeout) => Ending::TimedOut(timeout),
            Ending::Cancelled => Ending::Cancelled,
        }
    }
}
