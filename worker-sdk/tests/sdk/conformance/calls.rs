//! How a worker answers the center's calls.

use serde_json::json;
use tierce_sdk::proto::{dispatch_response::Answer::*, pull_response::Call as Pulled, *};
use tokio::io::AsyncReadExt;
use tonic::{Code, Status};

use super::{
    probe::{CAPACITY, Language, Process},
    scene::{Scene, call, told},
};
use crate::{
    center::Center,
    harness::{NO_HEARTBEAT, envelope, first_attempt, invoke, registered, starting},
};

pub async fn an_overload_is_chosen_by_its_exact_types(language: Language) {
    let mut scene = Scene::start(language).await;
    let answers = scene.dispatch([
        call("a", "echo", [json!("七")]),
        call("-", "echo", []),
        call("b", "echo", [json!(i64::MAX)]),
        call("-", "echo", [json!(2), json!("ho")]),
        call("c", "echo", [json!("ho"), json!(2)]),
        Invocation { bean_name: "other".into(), ..call("-", "echo", [json!(1)]) },
    ]);
    assert_eq!(answers.await, [Accepted, UnknownHandler, Accepted, UnknownHandler, Accepted, UnknownHandler]);
    let expected = r#"a succeeded "七", b succeeded -9223372036854775807, c succeeded "hoho""#;
    assert_eq!(told(&scene.outcomes(3).await), expected);
    scene.end().await;
}

pub async fn a_call_for_another_worker_or_with_another_secret_changes_nothing(language: Language) {
    let mut scene = Scene::start(language).await;
    let Envelope { worker_id, secret, .. } = scene.next_envelope();
    let own_id = &*worker_id;
    for (worker_id, secret) in [
        ("other", &*secret),
        ("other", "other"),
        (own_id, "ōther"),
        (own_id, &secret[..secret.len() - 1]),
        (own_id, ""),
    ] {
        let wrong = Envelope { worker_id: worker_id.into(), secret: secret.into(), epoch: 9, sequence: 9 };
        let (envelope, dispatcher) = (Some(wrong), &mut scene.dispatcher);
        let start = DispatchRequest { envelope: envelope.clone(), ..starting([invoke("-", "count")]) };
        for refusal in [
            dispatcher.dispatch(start).await.unwrap_err(),
            dispatcher.sync(SyncRequest { envelope: envelope.clone() }).await.unwrap_err(),
            dispatcher.ping(PingRequest { envelope }).await.unwrap_err(),
        ] {
            assert_eq!(refusal.code(), Code::Unauthenticated);
            assert_eq!(refusal.metadata().get(WORKER_ID_KEY).unwrap(), own_id);
        }
    }
    assert_eq!(scene.held().await, "");
    scene.end().await;
}

pub async fn a_repeated_call_starts_nothing(language: Language) {
    let mut scene = Scene::start(language).await;
    let (first, start) = (scene.next_envelope(), || starting([invoke("a", "count"), invoke("a", "count")]));
    assert_eq!(scene.send_in(&first, start()).await, Ok(vec![Accepted; 2]));
    assert_eq!(scene.send_in(&first, start()).await, Err(Code::Aborted));

    let report = scene.report_with_outcomes().await;
    assert_eq!(scene.send(start()).await, [Accepted; 2], "in a new call, while its outcome is held");
    assert_eq!(told(&report.answer(ReportResponse::default()).outcomes), "a succeeded 1");
    scene.until_it_holds_nothing().await;
    assert_eq!(scene.send_in(&first, start()).await, Err(Code::Aborted), "once its outcome is forgotten");

    scene.dispatch([Invocation { attempt: 2, ..invoke("a", "count") }]).await;
    let outcomes = scene.outcomes(1).await;
    assert_eq!((&*told(&outcomes), outcomes[0].attempt), ("a succeeded 2", 2));
    scene.end().await;
}

pub async fn a_call_that_a_sync_overtook_starts_nothing(language: Language) {
    let mut scene = Scene::start(language).await;
    let delayed = scene.next_envelope();
    assert_eq!(scene.held().await, "");
    assert_eq!(scene.send_in(&delayed, starting([invoke("a", "count")])).await, Err(Code::Aborted));
    // The center took the attempt back, so it gives its number out again.
    assert_eq!(scene.dispatch([invoke("a", "count")]).await, [Accepted]);
    assert_eq!(told(&scene.outcomes(1).await), "a succeeded 1");
    scene.end().await;
}

pub async fn a_stale_epoch_changes_nothing(language: Language) {
    let mut scene = Scene::start(language).await;
    scene.sequence = 100;
    let waiting = scene.start_waiting("a").await;
    let stale = envelope(&scene.worker, 1, u64::MAX);
    (scene.epoch, scene.sequence) = (2, 0);
    assert_eq!(scene.held().await, "a running");

    let call = DispatchRequest { cancel: first_attempt("a"), ..starting([invoke("-", "count")]) };
    assert_eq!(scene.send_in(&stale, call).await, Err(Code::Aborted));
    assert_eq!(scene.sync_in(&stale).await, Err(Code::Aborted));
    scene.dispatcher.ping(PingRequest { envelope: Some(envelope(&scene.worker, 0, 0)) }).await.unwrap();
    assert_eq!(scene.send_in(&stale, DispatchRequest::default()).await, Err(Code::Aborted), "after a Ping");
    assert_eq!(scene.held().await, "a running");
    drop(waiting);
    assert_eq!(told(&scene.outcomes(1).await), "a succeeded");
    scene.end().await;
}

pub async fn only_running_handlers_count_against_capacity(language: Language) {
    let mut scene = Scene::start(language).await;
    let mut waiting = Vec::new();
    for run in 0..CAPACITY {
        waiting.push(scene.start_waiting(&run.to_string()).await);
    }
    assert_eq!(scene.dispatch([invoke("a", "count")]).await, [Busy]);

    waiting.pop();
    let unanswered = scene.report_with_outcomes().await;
    assert_eq!(scene.dispatch([invoke("a", "count"), invoke("-", "count")]).await, [Accepted, Busy]);
    unanswered.answer(ReportResponse::default());
    assert_eq!(told(&scene.outcomes(1).await), "a succeeded 1");
}

pub async fn a_cancel_stops_the_attempt_that_it_names(language: Language) {
    let mut scene = Scene::start(language).await;
    let (mut doomed, spared) = (scene.start_waiting("a").await, scene.start_waiting("b").await);
    let cancel = [("a", 1), ("b", 2), ("c", 1)].map(|(run, attempt)| AttemptRef { run_id: run.into(), attempt });
    scene.send(DispatchRequest { cancel: cancel.into(), ..Default::default() }).await;
    assert_eq!(told(&scene.outcomes(1).await), "a cancelled");
    assert_eq!(doomed.read(&mut [0]).await.unwrap(), 0, "its handler has hung up");

    drop(spared);
    scene.dispatch([invoke("c", "count")]).await;
    assert_eq!(told(&scene.outcomes(2).await), "b succeeded, c succeeded 1");

    scene.send(DispatchRequest { cancel: first_attempt("d"), ..starting([invoke("d", "count")]) }).await;
    assert_eq!(told(&scene.outcomes(1).await), "d cancelled", "in the call that started it");
    scene.end().await;
}

pub async fn pulled_calls_follow_the_same_rules(language: Language) {
    use pulled_answer::Result::{Dispatch, Error, Sync};

    let mut center = Center::start();
    let _process = Process::start(language, &center.url, true);
    let worker = center.registers.next().await.answer(registered(NO_HEARTBEAT));
    assert_eq!((worker.pull, &*worker.address), (true, ""));
    let give = |call| PullResponse { call: Some(call), unwanted: false };
    let start = DispatchRequest { envelope: Some(envelope(&worker, 3, 1)), ..starting([invoke("a", "count")]) };
    let sync = SyncRequest { envelope: Some(envelope(&worker, 3, 2)) };

    let first = center.pulls.next().await.answer(PullResponse { call: None, unwanted: true });
    assert_eq!((&*first.app, &first.worker_id, &first.secret), ("shop", &worker.worker_id, &worker.secret));
    center.pulls.next().await.answer(give(Pulled::Dispatch(start.clone())));

    let result = Some(Dispatch(DispatchResponse { answers: vec![Accepted.into()] }));
    let accepted = Some(PulledAnswer { epoch: 3, sequence: 1, result });
    assert_eq!(center.pulls.next().await.fail(Status::unavailable("away")).answer, accepted);
    assert_eq!(center.pulls.next().await.answer(give(Pulled::Dispatch(start))).answer, accepted);

    let repeated = center.pulls.next().await.answer(give(Pulled::Sync(sync))).answer.unwrap();
    assert!(matches!(repeated, PulledAnswer { epoch: 3, sequence: 1, result: Some(Error(_)) }), "{repeated:?}");
    let synced = center.pulls.next().await.answer(PullResponse::default()).answer.unwrap();
    assert!(matches!((synced.sequence, &synced.result), (2, Some(Sync(sync))) if sync.held.len() == 1), "{synced:?}");
    assert_eq!(center.pulls.next().await.request.answer, None);
}
