use std::time::{Duration, SystemTime};

use tierce_sdk::{
    Context, Handler,
    proto::{dispatch_response::Answer::*, outcome::Kind, *},
};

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
