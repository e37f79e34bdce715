use std::{sync::mpsc, thread, time::Duration};

use tierce_sdk::{Error, proto::outcome::Kind};
use tokio::runtime::Runtime;
use tonic::Status;

use crate::harness::*;

#[tokio::test]
async fn a_handler_can_hand_its_run_back() {
    let mut pair = Pair::start().await;
    pair.dispatch([invoke("a", "hand_back")]).await;
    pair.worker.shutdown.cancel();
    let outcome = pair.outcomes(1).await.remove(0);
    assert_eq!((outcome.kind(), outcome.snooze), (Kind::Snoozed, Some(Default::default())));
}

#[tokio::test]
async fn what_outlasts_the_drain_timeout_fails_but_only_once_its_handler_has_returned() {
    let mut pair = Pair::with(NO_HEARTBEAT, |worker| worker.drain_timeout(Duration::ZERO)).await;
    pair.dispatch([invoke("a", "wait"), invoke("b", "block")]).await;
    pair.probe.entered(2).await;
    pair.worker.shutdown.cancel();
    let failed = (Kind::Failed, "the worker shut down before the handler had finished".to_owned());
    assert_eq!(pair.ending().await, failed);
    assert!(pair.sync().await.held.iter().any(|held| held.run_id == "b" && held.running_for.is_some()));
    pair.probe.release();
    assert_eq!(pair.ending().await, failed);
    pair.worker.ended().await.unwrap();
}

/// Says whether it was dropped by a panic.
struct Witness(mpsc::Sender<bool>);

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.0.send(thread::panicking());
    }
}

#[test]
fn a_handler_that_outlasts_its_worker_and_runtime_is_dropped_without_a_panic() {
    let (runtime, (witness, panicked)) = (Runtime::new().unwrap(), mpsc::channel());
    let (sleeping, sleeps) = mpsc::channel();
    let pair = runtime.block_on(Pair::running(move |cx| {
        let (witness, sleeping) = (Witness(witness.clone()), sleeping.clone());
        async move {
            let (_witness, _watching) = (witness, cx.cancelled());
            tokio::join!(tokio::time::sleep(NO_HEARTBEAT), async { sleeping.send(()) }).1?;
            Ok(String::new())
        }
    }));
    sleeps.recv().unwrap();
    drop((runtime, pair));
    assert_eq!(panicked.recv(), Ok(false));
}

#[tokio::test]
async fn a_draining_worker_waits_for_a_center_that_comes_back() {
    let mut pair = Pair::start().await;
    pair.dispatch([invoke("a", "quick")]).await;
    let first = pair.center.reports.next().await;
    pair.worker.shutdown.cancel();
    first.fail(Status::unavailable("away"));
    while !is_last(&pair.center.reports.next().await.fail(Status::unavailable("away"))) {}
    assert_eq!(pair.outcomes(1).await[0].run_id, "a");
    pair.worker.ended().await.unwrap();
}

#[tokio::test]
async fn outcomes_that_cannot_be_delivered_are_an_error() {
    let mut pair = Pair::with(NO_HEARTBEAT, |worker| worker.drain_timeout(Duration::ZERO)).await;
    pair.dispatch([invoke("a", "quick"), invoke("b", "wait")]).await;
    pair.worker.shutdown.cancel();
    assert!(matches!(pair.worker.ended().await, Err(Error::Unreported(2))));
}

#[tokio::test]
async fn an_idle_worker_leaves_without_its_center_and_closes_its_port() {
    let mut pair = Pair::start().await;
    pair.worker.shutdown.cancel();
    assert!(is_last(&pair.center.reports.next().await.fail(Status::unavailable("away"))));
    pair.worker.ended().await.unwrap();
    // The open connection outlives the worker only until its task has run.
    let ping = || tierce_sdk::proto::PingRequest { envelope: Some(envelope(&pair.registration, 0, 0)) };
    crate::center::soon(async { while pair.dispatcher.ping(ping()).await.is_ok() {} }).await;
}
