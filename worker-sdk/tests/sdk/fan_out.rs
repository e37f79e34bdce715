use std::{
    collections::HashMap,
    future::pending,
    sync::atomic::{AtomicUsize, Ordering},
};

use prost::Message;
use tierce_sdk::{
    Context, Error, Handler, Submission, Worker,
    proto::{
        DispatchRequest, Invocation, PullResponse, ReportResponse, StageRequest, StageResponse, outcome::Kind,
        pull_response::Call, task_dispatcher_client::TaskDispatcherClient,
    },
};
use tokio::sync::{Notify, mpsc};
use tonic::{
    Status,
    transport::{Server, server::TcpIncoming},
};

use crate::{
    center::{Center, soon},
    harness::*,
    results::{page, succeeded},
};

fn child(number: usize) -> Submission {
    Submission::new("billing.settle").arg(number)
}

async fn store(center: &mut Center) -> StageRequest {
    center.stages.next().await.answer(StageResponse {})
}

/// A chunk as `NUMBER: FIRST..LAST`, by its children's arguments, or as `NUMBER: CALL` if it names the reduce run.
fn outline(chunk: &StageRequest) -> String {
    match (&chunk.children[..], &chunk.reduce) {
        ([], Some(reduce)) => format!("{}: {}", chunk.chunk, reduce.call),
        (children, _) => format!("{}: {}..{}", chunk.chunk, children[0].args[0], children.last().unwrap().args[0]),
    }
}

async fn assert_fails(pair: &mut Pair, cause: &str) {
    let (kind, error) = pair.ending().await;
    assert!(kind == Kind::Failed && error.contains(cause), "{kind:?}: {error}");
}

#[tokio::test]
async fn children_are_read_as_the_center_stores_them_a_thousand_at_a_time() {
    static READ: AtomicUsize = AtomicUsize::new(0);
    let mut pair = Pair::running(|cx| async move {
        cx.fan_out((0..2001).map(child).inspect(|_| _ = READ.fetch_add(1, Ordering::Relaxed))).await?;
        cx.fan_out([]).await?;
        cx.reduce(Submission::new("billing.sum")).await?;
        Ok("staged".into())
    })
    .await;
    for (expected, read) in
        [("0: 0..999", 1000), ("1: 1000..1999", 2000), ("2: 2000..2000", 2001), ("3: billing.sum", 2001)]
    {
        let call = pair.center.stages.next().await;
        assert_eq!((outline(&call.request).as_str(), READ.load(Ordering::Relaxed)), (expected, read));
        let StageRequest { app, worker_id, run_id, attempt, .. } = call.answer(StageResponse {});
        assert_eq!((&*app, &worker_id, &*run_id, attempt), ("shop", &pair.registration.worker_id, "a", 1));
    }
    assert_eq!(pair.ending().await, (Kind::Succeeded, r#""staged""#.into()));

    pair.dispatch([Invocation { attempt: 2, ..invoke("a", "given") }]).await;
    let again = store(&mut pair.center).await;
    assert_eq!((again.attempt, again.chunk), (2, 0));
}

#[tokio::test]
async fn large_children_go_in_smaller_chunks() {
    let mut pair = Pair::running(|cx| async move {
        let text = "x".repeat(250_000);
        cx.fan_out((0..11).map(|number| child(number).arg(&text))).await?;
        Ok(String::new())
    })
    .await;
    for expected in ["0: 0..4", "1: 5..9", "2: 10..10"] {
        let chunk = store(&mut pair.center).await;
        assert_eq!((outline(&chunk).as_str(), chunk.encoded_len() < 2 << 20), (expected, true));
    }
    assert_eq!(pair.ending().await.0, Kind::Succeeded);
}

#[tokio::test]
async fn concurrent_calls_take_turns_and_share_the_numbers() {
    let mut pair = Pair::running(|cx| async move {
        let accounts = [7000, 7001];
        let (many, few) = (cx.fan_out((0..1001).map(child)), cx.fan_out(accounts.iter().map(|&number| child(number))));
        futures_util::future::try_join(many, few).await?;
        Ok(String::new())
    })
    .await;
    for expected in ["0: 0..999", "1: 1000..1000", "2: 7000..7001"] {
        assert_eq!(outline(&store(&mut pair.center).await), expected);
    }
    assert_eq!(pair.ending().await.0, Kind::Succeeded);
}

#[tokio::test]
async fn a_chunk_is_repeated_unchanged_through_an_outage() {
    let mut pair = Pair::running(|cx| async move { Ok(format!("{:?}", cx.fan_out([child(1)]).await)) }).await;
    let unclear = pair.center.stages.next().await.fail(Status::unavailable("the commit failed"));
    let turned_away = pair.center.stages.next().await.fail(Status::resource_exhausted("too many requests"));
    let stored = store(&mut pair.center).await;
    assert_eq!([&unclear, &turned_away], [&stored; 2]);
    assert_eq!(pair.ending().await, (Kind::Succeeded, r#""Ok(())""#.into()));
}

#[tokio::test]
async fn a_refused_chunk_fails_the_attempt_though_the_handler_ignores_it() {
    let mut pair = Pair::running(|cx| async move {
        let _ = cx.fan_out((0..2001).map(child)).await;
        let _ = cx.fan_out([child(1)]).await;
        Ok(String::new())
    })
    .await;
    store(&mut pair.center).await;
    pair.center.stages.next().await.fail(Status::not_found("no such handler"));
    assert_fails(&mut pair, "fan-out failed, so no child was made: no such handler").await;
    assert!(pair.center.stages.is_empty());
}

#[tokio::test]
async fn a_child_that_cannot_be_right_fails_the_attempt_unsent() {
    for (bad, cause) in [
        (child(1).key("k"), "`billing.settle` has a key"),
        (child(1).arg("x".repeat(1 << 20)), "`billing.settle` is too large"),
        (child(1).arg(HashMap::from([((1, 2), 3)])), "argument 2 cannot be written as JSON"),
    ] {
        let mut pair = Pair::running(move |cx| {
            let staged = cx.fan_out([child(0), bad.clone()]);
            async { Ok(format!("{:?}", staged.await)) }
        })
        .await;
        assert_fails(&mut pair, cause).await;
        assert!(pair.center.stages.is_empty());
    }
}

#[tokio::test]
async fn a_fan_out_that_is_dropped_midway_fails_the_attempt() {
    static GIVE_UP: Notify = Notify::const_new();
    let mut pair = Pair::running(|cx| async move {
        tokio::select! {
            staged = cx.fan_out((0..1001).map(child)) => staged?,
            () = GIVE_UP.notified() => {}
        }
        Ok(String::new())
    })
    .await;
    store(&mut pair.center).await;
    let _unanswered = pair.center.stages.next().await;
    GIVE_UP.notify_one();
    assert_fails(&mut pair, "returned before its fan-out had finished").await;
}

#[tokio::test]
async fn a_fan_out_that_is_never_awaited_fails_the_attempt() {
    let mut pair = Pair::running(|cx| async move {
        drop(cx.fan_out([child(1)]));
        Ok(String::new())
    })
    .await;
    assert_fails(&mut pair, "await every `fan_out`").await;
}

#[tokio::test]
async fn nothing_is_staged_once_the_handler_has_returned() {
    let (keep, mut kept) = mpsc::unbounded_channel();
    let mut pair = Pair::running(move |cx| {
        keep.send(cx).unwrap();
        async { Ok(String::new()) }
    })
    .await;
    assert_eq!(pair.ending().await.0, Kind::Succeeded);
    let late = soon(kept.recv().await.unwrap().fan_out([child(1)])).await;
    assert!(matches!(late, Err(Error::AttemptOver)), "{late:?}");
    assert!(pair.center.stages.is_empty());
}

#[tokio::test]
async fn a_cancelled_attempt_stops_waiting_for_the_center() {
    let (tell, mut told) = mpsc::unbounded_channel();
    let mut pair = Pair::running(move |cx| {
        let tell = tell.clone();
        async move {
            // A handler that has never looked would be dropped, and see no error.
            cx.is_cancelled();
            Ok(format!("{:?}", tell.send(cx.fan_out([child(1)]).await)))
        }
    })
    .await;
    let _unanswered = pair.center.stages.next().await;
    pair.send(DispatchRequest { cancel: first_attempt("a"), ..Default::default() }).await;
    assert_eq!(pair.ending().await.0, Kind::Cancelled);
    assert!(matches!(told.try_recv(), Ok(Err(Error::AttemptOver))));
}

#[tokio::test]
async fn pulling_and_mounted_workers_fan_out_and_read_results_too() {
    for pulls in [true, false] {
        let mut center = Center::start();
        let spread = Handler::with_context("probe.spread", |cx: Context| async move {
            Ok(cx.fan_out(cx.results().await?.into_iter().map(child)).await?)
        });
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let worker = Worker::new("shop").handler(spread).connection(center.connection());
        if pulls {
            tokio::spawn(worker.pull().run_until(pending()));
        } else {
            let (service, mounted) = worker.listen(incoming.local_addr().unwrap()).mount().unwrap();
            tokio::spawn(Server::builder().add_service(service).serve_with_incoming(incoming));
            tokio::spawn(mounted.run_until(pending()));
        }
        let me = center.registers.next().await.answer(registered(NO_HEARTBEAT));
        center.reports.next().await.answer(ReportResponse::default());
        let request = DispatchRequest { envelope: Some(envelope(&me, 1, 1)), ..starting([invoke("a", "spread")]) };
        if pulls {
            center.pulls.next().await.answer(PullResponse { call: Some(Call::Dispatch(request)), unwanted: false });
        } else {
            let mut dispatcher = TaskDispatcherClient::connect(format!("http://{}", me.address)).await.unwrap();
            dispatcher.dispatch(request).await.unwrap();
        }
        center.results.next().await.answer(page([succeeded("5"), succeeded("6")], ""));
        let chunk = store(&mut center).await;
        assert_eq!((outline(&chunk).as_str(), chunk.worker_id), ("0: 5..6", me.worker_id));
        assert_eq!(center.reports.next().await.request.outcomes[0].kind(), Kind::Succeeded);
    }
}
