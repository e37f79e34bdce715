//! One attempt, from its arguments to its ending. The worker and the test kit share it.

use std::{any::Any, future::poll_fn, mem, panic::AssertUnwindSafe, pin::pin, task::Poll, time::Duration};

use futures_util::FutureExt;
use serde_json::Value;
use tracing::Level;

use crate::{Context, Failure, Handler, Outcome, context::Stop, failure::Verdict, trace};

/// How long a handler that watches for cancellation has to return.
const GRACE: Duration = Duration::from_secs(5);
/// The same at the end of a drain, which has to be reported within the 30 s that Kubernetes allows.
pub(crate) const SHUTDOWN_GRACE: Duration = Duration::from_millis(3500);

/// How an attempt ended, as the center would hear it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending<T = Value> {
    /// The handler returned this result.
    Succeeded(T),
    /// The handler failed or panicked, with this message. The run's tiers decide what follows.
    Failed(String),
    /// The handler failed for good, or its arguments did not decode.
    Permanent(String),
    /// The handler put the run off for this long.
    Snoozed(Duration),
    /// The handler ran past this timeout.
    TimedOut(Duration),
    /// The run was cancelled.
    Cancelled,
}

/// Completes once the handler has returned or been dropped. A result is JSON text.
pub(crate) async fn run(handler: &Handler, cx: &Context, args: Vec<String>) -> Ending<String> {
    let work = pin!(supervise(handler, cx, args));
    let returned = AssertUnwindSafe(trace::in_span(handler, cx, work)).catch_unwind().await;
    let fan_out = cx.close();
    match returned {
        Err(panic) => {
            let message = panic_message(panic);
            cx.log(Level::ERROR, "panic", &message);
            Ending::Failed(format!("the handler panicked: {message}"))
        }
        Ok(Err(stop)) => stop.into(),
        Ok(Ok(Ok(result))) => fan_out.map_or_else(Ending::Failed, |()| Ending::Succeeded(result)),
        Ok(Ok(Err(Failure(Verdict::Failed(message))))) => Ending::Failed(message),
        Ok(Ok(Err(Failure(Verdict::Permanent(message))))) => Ending::Permanent(message),
        Ok(Ok(Err(Failure(Verdict::Snoozed(wait))))) => Ending::Snoozed(wait),
    }
}

/// All of the app's code runs in here, its `Deserialize`, `Serialize` and `Drop` included.
async fn supervise(handler: &Handler, cx: &Context, args: Vec<String>) -> Result<Outcome<String>, Stop> {
    let mut returned = None;
    if cx.stop_cause().is_none() {
        // Biased, so that a handler which is ready at once starts no timer. It may block past its worker's end.
        tokio::select! {
            biased;
            () = orphaned(cx) => {}
            outcome = handler.call(cx.clone(), args) => returned = Some(outcome),
            () = orphaned(cx) => {}
            () = out_of_time(cx) => {}
        }
    }
    match (cx.stop_cause(), returned) {
        (None, Some(outcome)) => Ok(outcome),
        (stop, _) => Err(stop.unwrap_or(Stop::Cancel)),
    }
}

/// Once the worker has ended its runtime may be gone too, and polling any timer would panic. This needs no waker, since
/// the worker's end stops every attempt.
fn orphaned(cx: &Context) -> impl Future<Output = ()> {
    poll_fn(|_| if cx.is_orphaned() { Poll::Ready(()) } else { Poll::Pending })
}

async fn out_of_time(cx: &Context) {
    cx.stopped().await;
    if cx.watches_cancellation() {
        tokio::time::sleep(if matches!(cx.stop_cause(), Some(Stop::Shutdown)) { SHUTDOWN_GRACE } else { GRACE }).await;
    }
}

fn panic_message(panic: Box<dyn Any + Send>) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    text.map(str::to_owned).unwrap_or_else(|| {
        // Dropping a payload of the app's own could panic again.
        mem::forget(panic);
        "no message".to_owned()
    })
}

impl<T> From<Stop> for Ending<T> {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Timeout(timeout) => Self::TimedOut(timeout),
            Stop::Cancel => Self::Cancelled,
            Stop::Shutdown => Self::Failed("the worker shut down before the handler had finished".to_owned()),
        }
    }
}
