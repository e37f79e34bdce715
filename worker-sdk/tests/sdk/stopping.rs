//! Timeouts, cancellation and panics.

use std::{future::pending, time::Duration};

use serde::{Serialize, Serializer};
use tierce_sdk::{
    Context, Handler, Outcome, bean,
    proto::{Invocation, outcome::Kind},
    testing::{Ending, TestKit},
};

use crate::{center::soon, harness::*};

const BRIEF: Duration = Duration::from_millis(20);

struct Explosive;

impl Drop for Explosive {
    fn drop(&mut self) {
        panic!("in drop");
    }
}

struct Unwritable;

impl Serialize for Unwritable {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        panic!("in serialize");
    }
}

struct Unruly;

#[bean]
impl Unruly {
    #[handler]
    async fn panic(&self, n: i32) -> Outcome {
        panic!("number {n}");
    }

    #[handler]
    async fn panic_in_serialize(&self) -> Outcome<Unwritable> {
        Ok(Unwritable)
    }

    #[handler]
    async fn panic_in_drop(&self, cx: &Context) -> Outcome {
        let _explosive = Explosive;
        cx.progress(0, 0);
        pending().await
    }

    #[handler]
    async fn clean_up(&self, cx: &Context) -> Outcome {
        cx.progress(0, 1);
        cx.cancelled().await;
        tokio::time::sleep(BRIEF).await;
        cx.progress(1, 1);
        Ok(())
    }

    #[handler]
    async fn ask_and_ignore(&self, cx: &Context) -> Outcome {
        cx.progress(cx.is_cancelled().into(), 0);
        pending().await
    }

    #[handler]
    async fn spin(&self, cx: &Context) -> Outcome {
        while !cx.is_cancelled() {
            std::thread::yield_now();
        }
        Ok(())
    }
}

#[tokio::test]
async fn a_panic_is_a_failure_with_its_message() {
    let kit = TestKit::new().bean(Unruly);
    let failed = |message: &str| Ending::Failed(format!("the handler panicked: {message}"));
    assert_eq!(kit.call("unruly.panic").arg(7).await.unwrap(), failed("number 7"));
    assert_eq!(kit.call("unruly.panic_in_serialize").await.unwrap(), failed("in serialize"));
    let attempt = kit.call("unruly.panic_in_drop").start().unwrap();
    attempt.next_progress().await;
    attempt.cancel();
    assert_eq!(attempt.ending().await, failed("in drop"));
}

#[tokio::test]
async fn a_handler_that_watches_for_cancellation_may_clean_up() {
    let attempt = TestKit::new().bean(Unruly).call("unruly.clean_up").start().unwrap();
    assert_eq!(attempt.next_progress().await, (0, 1));
    attempt.cancel();
    assert_eq!(soon(attempt.next_progress()).await, (1, 1));
    assert_eq!(attempt.ending().await, Ending::Cancelled);
}

#[tokio::test]
async fn a_handler_that_watches_but_never_returns_is_dropped_after_its_grace() {
    let attempt = TestKit::new().bean(Unruly).call("unruly.ask_and_ignore").start().unwrap();
    attempt.next_progress().await;
    attempt.cancel();
    assert_eq!(soon(attempt.ending()).await, Ending::Cancelled);
}

#[tokio::test]
async fn a_handler_that_never_asks_is_dropped_at_once() {
    let dawdle = Handler::with_context("unruly.dawdle", |cx: Context| async move {
        cx.progress(0, 0);
        for _ in 0..10 {
            tokio::task::yield_now().await;
        }
        panic!("it was polled on") as Outcome
    });
    let attempt = TestKit::new().handler(dawdle).call("unruly.dawdle").start().unwrap();
    attempt.next_progress().await;
    attempt.cancel();
    assert_eq!(attempt.ending().await, Ending::Cancelled);
}

#[tokio::test]
async fn an_attempt_past_its_timeout_has_timed_out_whatever_it_returns() {
    let kit = TestKit::new().bean(Unruly).bean(Probe::new());
    for call in ["unruly.clean_up", "unruly.spin", "probe.wait"] {
        assert_eq!(soon(kit.call(call).timeout(BRIEF)).await.unwrap(), Ending::TimedOut(BRIEF), "{call}");
    }
}

#[tokio::test]
async fn a_blocked_attempt_has_no_outcome_until_its_handler_returns() {
    let mut pair = Pair::start().await;
    let timeout = Some(Duration::from_secs(1).try_into().unwrap());
    pair.dispatch([Invocation { timeout, ..invoke("a", "block") }, Invocation { timeout, ..invoke("b", "wait") }])
        .await;
    let waiting = pair.outcomes(1).await.remove(0);
    assert_eq!((waiting.run_id.as_str(), waiting.kind()), ("b", Kind::TimedOut));
    let held = pair.sync().await.held;
    assert!(held.iter().any(|held| held.run_id == "a" && held.running_for.is_some()), "{held:?}");
    pair.probe.release();
    assert_eq!(pair.outcomes(1).await[0].kind(), Kind::TimedOut);
}
