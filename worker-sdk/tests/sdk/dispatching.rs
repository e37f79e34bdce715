use std::time::{Duration, SystemTime};

use tierce_sdk::{
    Context, Handler,
    proto::{dispatch_response::Answer::*, outcome::Kind, *},
};
use tonic::Code;

use crate::harness::*;

#[tokio::test]
async fn a_handler_gets_its_arguments_and_context() {
    let echo = Handler::with_context("probe.echo", |cx: Context, n: i64| async move {
        let slot = cx.scheduled_at().duration_since(SystemTime::UNIX_EPOCH)?.as_secs();
        // Timers and `spawn` need the app's runtime.
        tokio::spawn(tokio::time::sleep(Duration::ZERO)).await?;
        Ok((cx.run_id().to_owned(), cx.attempt(), slot, n))
    });
    let mut pair = Pair::with(NO_HEARTBEAT, |worker| worker.handler(echo)).await;
    let invocation = Invocation {
        attempt: 3,
        parameter_types: vec!["int64".into()],
        args: vec!["7".into()],
        scheduled_at: Some(prost_types::Timestamp { seconds: 1000, nanos: 0 }),
        ..invoke("a", "echo")
    };
    assert_eq!(pair.dispatch([invocation]).await, [Accepted]);
    let outcome = pair.outcomes(1).await.remove(0);
    assert_eq!((outcome.kind(), outcome.attempt, outcome.result.as_str()), (Kind::Succeeded, 3, r#"["a",3,1000,7]"#));
}

#[tokio::test]
async fn a_shard_knows_its_place_and_any_other_run_is_the_only_one() {
    let place =
        Handler::with_context("probe.place", |cx: Context| async move { Ok((cx.shard().index, cx.shard().total)) });
    let mut pair = Pair::with(NO_HEARTBEAT, |worker| worker.handler(place)).await;
    let shard = Some(Shard { index: 2, total: 8 });
    pair.dispatch([Invocation { shard, ..invoke("a", "place") }, invoke("b", "place")]).await;
    let places: Vec<_> = pair.outcomes(2).await.into_iter().map(|outcome| outcome.result).collect();
    assert_eq!(places, ["[2,8]", "[0,1]"]);
}

#[tokio::test]
async fn a_call_with_a_bad_envelope_starts_nothing() {
    let mut pair = Pair::start().await;
    let worker = pair.registration.clone();
    pair.send_in(envelope(&worker, 5, 5), starting([])).await.unwrap();
    for (envelope, code) in [
        (Envelope { worker_id: "other".into(), ..envelope(&worker, 9, 9) }, Code::NotFound),
        (Envelope { secret: "wrong".into(), ..envelope(&worker, 9, 9) }, Code::Unauthenticated),
        (envelope(&worker, 5, 5), Code::Aborted),
        (envelope(&worker, 5, 4), Code::Aborted),
        (envelope(&worker, 4, 99), Code::Aborted),
    ] {
        let refusal = pair.send_in(envelope.clone(), starting([invoke("a", "wait")])).await.unwrap_err();
        assert_eq!(refusal.code(), code, "{envelope:?}");
        let pinged = pair.dispatcher.ping(PingRequest { envelope: Some(envelope) }).await;
        assert_eq!(pinged.err().map(|status| status.code()), Some(code).filter(|&code| code != Code::Aborted));
    }
    let sync = pair.dispatcher.sync(SyncRequest { envelope: Some(envelope(&worker, 6, 1)) }).await.unwrap();
    assert_eq!(sync.get_ref().held, []);
}

#[tokio::test]
async fn a_dispatch_overtaken_by_a_sync_never_starts() {
    let mut pair = Pair::start().await;
    let delayed = pair.next_envelope();
    assert_eq!(pair.sync().await.held, []);
    assert_eq!(pair.send_in(delayed, starting([invoke("a", "wait")])).await.unwrap_err().code(), Code::Aborted);
    assert_eq!(pair.sync().await.held, []);
}

#[tokio::test]
async fn an_attempt_that_is_held_is_not_started_again() {
    let mut pair = Pair::start().await;
    assert_eq!(pair.dispatch([invoke("a", "quick"), invoke("a", "quick")]).await, [Accepted, Accepted]);
    let unanswered = pair.center.reports.next().await;
    assert_eq!(pair.dispatch([invoke("a", "quick"), invoke("b", "quick")]).await, [Accepted, Accepted]);
    unanswered.answer(ReportResponse::default());
    assert_eq!(pair.outcomes(1).await[0].run_id, "b");
    assert_eq!(pair.probe.entries(), 2);
}

#[tokio::test]
async fn only_an_exact_signature_is_accepted() {
    let mut pair = Pair::start().await;
    let other_types = Invocation { parameter_types: vec!["int64".into()], ..invoke("b", "quick") };
    assert_eq!(pair.dispatch([invoke("a", "enter"), other_types]).await, [UnknownHandler, UnknownHandler]);
}

#[tokio::test]
async fn capacity_counts_running_handlers_and_not_their_outcomes() {
    let mut pair = Pair::with(NO_HEARTBEAT, |worker| worker.capacity(1)).await;
    assert_eq!(pair.dispatch([invoke("a", "wait"), invoke("b", "quick")]).await, [Accepted, Busy]);
    pair.probe.release();
    let _unanswered = pair.center.reports.next().await;
    assert_eq!(pair.dispatch([invoke("b", "quick")]).await, [Accepted]);
}

#[tokio::test]
async fn a_dispatch_over_4_mib_is_accepted() {
    let mut pair = Pair::start().await;
    assert_eq!(pair.dispatch([repeat("a", &"x".repeat(5 << 20), 0, false)]).await, [Accepted]);
}

#[tokio::test]
async fn each_attempt_of_a_large_batch_is_entered_and_reported_once() {
    let mut pair = Pair::with(NO_HEARTBEAT, |worker| worker.capacity(5000)).await;
    let ids: Vec<String> = (0..5000).map(|n| format!("{n:04}")).collect();
    pair.dispatch(ids.iter().map(|id| invoke(id, "quick"))).await;
    let reported: Vec<String> = pair.outcomes(5000).await.into_iter().map(|outcome| outcome.run_id).collect();
    assert_eq!((reported, pair.probe.entries()), (ids, 5000));
}

#[tokio::test(flavor = "current_thread")]
async fn blocked_handlers_stall_neither_other_attempts_nor_the_heartbeat() {
    let mut pair = Pair::with(Duration::from_millis(10), |worker| worker.capacity(601)).await;
    pair.dispatch((0..600).map(|n| invoke(n, "block")).chain([invoke("last", "quick")])).await;
    assert_eq!(pair.outcomes(1).await[0].run_id, "last");
    pair.probe.entered(601).await;
    for _ in 0..3 {
        assert_eq!(pair.report().await.outcomes, []);
    }
    pair.probe.release();
    assert!(pair.outcomes(600).await.iter().all(|outcome| outcome.kind() == Kind::Succeeded));
}

#[tokio::test(flavor = "current_thread")]
async fn an_attempt_starts_when_every_thread_is_blocked() {
    let mut pair = Pair::start().await;
    for n in 1..=5 {
        pair.dispatch([invoke(n, "block")]).await;
        pair.probe.entered(n).await;
    }
    pair.probe.release();
    assert_eq!(pair.outcomes(5).await.len(), 5);
}
