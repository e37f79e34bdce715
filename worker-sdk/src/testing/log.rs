use std::sync::LazyLock;

use tierce_proto::LogLine;
use tracing::{Dispatch, dispatcher, instrument::WithSubscriber, subscriber::NoSubscriber};
use tracing_subscriber::layer::SubscriberExt;

use super::{Ending, TestAttempt, TestCall};
use crate::{Error, log_layer};

/// How an attempt ended, and what it wrote to its log.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Logged {
    /// How it ended.
    pub ending: Ending,
    /// As [`TestAttempt::log`] gives them.
    pub lines: Vec<LogLine>,
}

impl TestCall {
    /// Makes the attempt, and gives the lines of its log with its ending.
    pub async fn logged(self) -> Result<Logged, Error> {
        let attempt = self.start()?;
        let cx = attempt.cx.clone();
        Ok(Logged { ending: attempt.ending().await, lines: cx.unsent_lines() })
    }
}

impl TestAttempt {
    /// The lines of its log so far.
    ///
    /// In a test with no subscriber, the kit takes every event of the handler's own task. A test that has one, or that
    /// wants the events of spawned tasks too, needs [`log_layer`] in it.
    pub fn log(&self) -> Vec<LogLine> {
        self.cx.unsent_lines()
    }
}

/// Gives the attempt the test's subscriber, or else one of the kit's own.
pub(super) fn captured<F: Future>(attempt: F) -> impl Future<Output = F::Output> {
    static OWN: LazyLock<Dispatch> = LazyLock::new(|| tracing_subscriber::registry().with(log_layer()).into());
    let tests = dispatcher::get_default(Dispatch::clone);
    attempt.with_subscriber(if tests.is::<NoSubscriber>() { OWN.clone() } else { tests })
}
