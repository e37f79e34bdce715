use std::{future::pending, net::TcpListener};

use tierce_sdk::{
    Worker,
    proto::{dispatch_response::Answer, outcome::Kind, pull_response::Call, pulled_answer::Result as Pulled, *},
};

use crate::{center::Center, harness::*};

const UNWANTED: PullResponse = PullResponse { call: None, unwanted: true };

fn worker(center: &Center) -> Worker {
    Worker::new("shop").bean(Probe::new()).connection(center.connection()).pull()
}

async fn register(center: &mut Center) -> RegisterRequest {
    let registration = center.registers.next().await.answer(registered(NO_HEARTBEAT));
    center.reports.next().await.answer(ReportResponse::default());
    registration
}

async fn start() -> (Center, Running, RegisterRequest) {
    let mut center = Center::start();
    let worker = Running::start(worker(&center));
    let registration = register(&mut center).await;
    (center, worker, registration)
}

fn dispatch(envelope: Envelope, request: DispatchRequest) -> PullResponse {
    PullResponse {
        call: Some(Call::Dispatch(DispatchRequest { envelope: Some(envelope), ..request })),
        unwanted: false,
    }
}

fn sync(envelope: Envelope) -> PullResponse {
    PullResponse { call: Some(Call::Sync(SyncRequest { envelope: Some(envelope) })), unwanted: false }
}

fn answered(epoch: u64, sequence: u64, answers: &[Answer]) -> PulledAnswer {
    let response = DispatchResponse { answers: answers.iter().map(|&answer| answer.into()).collect() };
    PulledAnswer { epoch, sequence, result: Some(Pulled::Dispatch(response)) }
}

/// Hands a call to the next Pull, and takes the answer from the one after.
async fn exchange(center: &mut Center, call: PullResponse) -> PulledAnswer {
    center.pulls.next().await.answer(call);
    center.pulls.next().await.answer(PullResponse::default()).answer.unwrap()
}

#[tokio::test]
async fn a_pulling_worker_has_no_address_and_runs_what_it_pulls() {
    let (mut center, _worker, me) = start().await;
    assert_eq!((me.pull, me.address.as_str()), (true, ""));
    let first = center.pulls.next().await.answer(PullResponse::default());
    let (worker_id, secret) = (me.worker_id.clone(), me.secret.clone());
    assert_eq!(first, PullRequest { app: "shop".into(), worker_id, secret, answer: None });

    let call = dispatch(envelope(&me, 3, 8), starting([invoke("a", "quick"), invoke("b", "absent")]));
    assert_eq!(exchange(&mut center, call).await, answered(3, 8, &[Answer::Accepted, Answer::UnknownHandler]));
    let report = center.reports.next().await.request;
    assert_eq!((report.outcomes[0].kind(), report.epoch, report.sequence), (Kind::Succeeded, 3, 8));
}

#[tokio::test]
async fn a_pulled_call_is_checked_as_a_dialled_one_is() {
    let (mut center, _worker, me) = start().await;
    exchange(&mut center, sync(envelope(&me, 2, 5))).await;
    for (envelope, problem) in [
        (envelope(&me, 2, 5), "is not above"),
        (envelope(&me, 1, 9), "is not above"),
        (Envelope { secret: "guess".into(), ..envelope(&me, 2, 6) }, "secret"),
        (Envelope { worker_id: "other".into(), ..envelope(&me, 2, 7) }, "id and secret"),
    ] {
        let answer = exchange(&mut center, dispatch(envelope.clone(), starting([invoke("a", "wait")]))).await;
        assert_eq!((answer.epoch, answer.sequence), (envelope.epoch, envelope.sequence));
        assert!(matches!(&answer.result, Some(Pulled::Error(text)) if text.contains(problem)), "{answer:?}");
    }
    let holds = exchange(&mut center, sync(envelope(&me, 2, 6))).await.result;
    assert_eq!(holds, Some(Pulled::Sync(SyncResponse::default())));
}

#[tokio::test]
async fn a_pulling_worker_goes_on_when_unwanted_and_when_forgotten() {
    let mut center = Center::start();
    let _worker = Running::start(worker(&center));
    let me = center.registers.next().await.answer(registered(NO_HEARTBEAT));
    center.pulls.next().await.answer(UNWANTED);
    center.reports.next().await.answer(ReportResponse { register_again: true, pull: false });
    assert_eq!(register(&mut center).await, me);
    assert_eq!(exchange(&mut center, sync(envelope(&me, 1_000_000, 1))).await.epoch, 1_000_000);
}

#[tokio::test]
async fn a_draining_worker_still_pulls_its_cancels() {
    let (mut center, worker, me) = start().await;
    exchange(&mut center, dispatch(envelope(&me, 1, 1), starting([invoke("a", "wait")]))).await;
    worker.shutdown.cancel();
    assert!(center.reports.next().await.answer(ReportResponse::default()).draining);
    let cancel = DispatchRequest { cancel: first_attempt("a"), ..starting([invoke("late", "quick")]) };
    let answer = exchange(&mut center, dispatch(envelope(&me, 1, 2), cancel)).await;
    assert_eq!(answer, answered(1, 2, &[Answer::Draining]));
    let last = center.reports.next().await.answer(ReportResponse::default());
    assert_eq!((is_last(&last), last.outcomes[0].kind()), (true, Kind::Cancelled));
    worker.ended().await.unwrap();
}

#[tokio::test]
async fn pulling_overrides_an_address_and_a_mounted_worker_then_needs_none() {
    let (mut center, taken) = (Center::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let _worker = Running::start(worker(&center).listen(taken.local_addr().unwrap()).advertise("worker.test:9000"));
    assert_eq!(register(&mut center).await.address, "");

    let mut center = Center::start();
    tokio::spawn(worker(&center).mount().unwrap().1.run_until(pending()));
    let me = register(&mut center).await;
    assert_eq!(exchange(&mut center, sync(envelope(&me, 1, 1))).await.sequence, 1);
}

#[tokio::test]
async fn a_listening_worker_pulls_as_well_from_when_it_is_told_until_it_is_unwanted() {
    let mut pair = Pair::start().await;
    for round in ["first", "second"] {
        pair.dispatch([invoke(round, "quick")]).await;
        let report = pair.center.reports.next().await;
        assert!(pair.center.pulls.is_empty());
        report.answer(ReportResponse { register_again: false, pull: true });

        let envelope = pair.next_envelope();
        let answer = exchange(&mut pair.center, dispatch(envelope.clone(), starting([invoke("a", "wait")]))).await;
        assert_eq!(answer, answered(1, envelope.sequence, &[Answer::Accepted]));
        assert_eq!(pair.sync().await.held[0].run_id, "a");
        pair.center.pulls.next().await.answer(UNWANTED);
    }
}

#[tokio::test]
async fn a_worker_that_was_told_to_pull_registers_again_with_its_address() {
    let mut pair = Pair::start().await;
    pair.dispatch([invoke("a", "quick")]).await;
    pair.center.reports.next().await.answer(ReportResponse { register_again: false, pull: true });
    let _pull = pair.center.pulls.next().await;
    pair.dispatch([invoke("b", "quick")]).await;
    pair.center.reports.next().await.answer(ReportResponse { register_again: true, pull: false });
    let again = pair.center.registers.next().await.request;
    assert_eq!((again.address, again.pull), (pair.registration.address, false));
}
