use std::{
    collections::HashMap,
    iter,
    time::{Duration, SystemTime},
};

use tierce_sdk::{Client, Error, Submission, Submitted, proto};
use tokio::{io::AsyncReadExt, net::TcpListener, task::JoinHandle};
use tonic::{Code, Status};

use crate::center::{Center, ClosedPort, connection_to, soon};

pub fn client(url: &str) -> Client {
    Client::with_connection("shop", connection_to(url)).retry_for(Duration::from_secs(60))
}

fn submit(client: Client, batch: impl Into<Vec<Submission>>) -> JoinHandle<Result<Vec<Submitted>, Error>> {
    let batch = batch.into();
    tokio::spawn(async move { soon(client.submit_batch(batch)).await })
}

pub fn stored(id: &str) -> proto::SubmitResponse {
    proto::SubmitResponse { runs: vec![Submitted { id: id.into(), duplicate: false }] }
}

fn plain() -> Submission {
    Submission::new("billing.settle")
}

#[tokio::test]
async fn a_submission_is_sent_as_text() {
    let mut center = Center::start();
    let submission = plain()
        .arg(jiff::civil::date(2027, 3, 1))
        .arg(7)
        .types(["date", "int64"])
        .key("k")
        .tiers("10s*3")
        .timeout(Duration::from_secs(90))
        .delay(Duration::from_micros(1_500_001))
        .at(SystemTime::UNIX_EPOCH + Duration::from_secs(86_400))
        .route("sticky")
        .labels(["gpu"])
        .labels(["region=eu"])
        .group("acme")
        .priority(Duration::ZERO)
        .expire(Duration::from_secs(600))
        .on_lost("hold")
        .shards(8)
        .broadcast()
        .reduce("billing.sum");
    let client = client(&center.url);
    let (submitted, request) =
        tokio::join!(client.submit(submission), async { center.submits.next().await.answer(stored("id")) });
    assert_eq!(submitted.unwrap().id, "id");
    let expected = proto::Submission {
        trace: None,
        call: "billing.settle".into(),
        args: vec![r#""2027-03-01""#.into(), "7".into()],
        types: vec!["date".into(), "int64".into()],
        key: "k".into(),
        tiers: "10s*3".into(),
        timeout: "90s".into(),
        delay: "1501ms".into(),
        at: "1970-01-02T00:00:00Z".into(),
        route: "sticky".into(),
        labels: vec!["gpu".into(), "region=eu".into()],
        group: "acme".into(),
        priority: "0s".into(),
        expire: "600s".into(),
        on_lost: "hold".into(),
        shards: 8,
        broadcast: true,
        reduce: "billing.sum".into(),
    };
    assert_eq!(request, proto::SubmitRequest { app: "shop".into(), runs: vec![expected], ..Default::default() });
}

#[tokio::test]
async fn a_refusal_carries_the_centers_message() {
    let mut center = Center::start();
    let submitted = submit(client(&center.url), [plain().key("k")]);
    center.submits.next().await.fail(Status::not_found("no such handler"));
    let error = submitted.await.unwrap().unwrap_err();
    assert!(matches!(error, Error::Refused { code: Code::NotFound, message } if message == "no such handler"));
}

#[tokio::test]
async fn an_unclear_answer_is_retried_only_if_every_submission_has_a_key() {
    let mut center = Center::start();
    let keyed = submit(client(&center.url), [plain().key("k")]);
    let first = center.submits.next().await.fail(Status::unavailable("the commit failed"));
    assert_eq!(center.submits.next().await.answer(stored("id")), first);
    assert_eq!(keyed.await.unwrap().unwrap(), stored("id").runs);

    let mixed = submit(client(&center.url), [plain().key("k"), plain()]);
    center.submits.next().await.fail(Status::unavailable("the commit failed"));
    assert!(matches!(mixed.await.unwrap(), Err(Error::OutcomeUnknown(_))));
    assert!(center.submits.is_empty());
}

#[tokio::test]
async fn a_refused_retry_leaves_the_first_try_in_doubt() {
    let mut center = Center::start();
    let submitted = submit(client(&center.url), [plain().key("k")]);
    center.submits.next().await.fail(Status::unavailable("the commit failed"));
    center.submits.next().await.fail(Status::failed_precondition("the disk is full"));
    assert!(matches!(submitted.await.unwrap(), Err(Error::OutcomeUnknown(text)) if text.contains("the disk is full")));
}

#[tokio::test]
async fn a_connection_cut_after_the_request_is_not_retried() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let submitted = submit(client(&listener.local_addr().unwrap().to_string()), [plain()]);
    let (mut socket, mut received) = (listener.accept().await.unwrap().0, Vec::new());
    while !String::from_utf8_lossy(&received).contains("billing.settle") {
        assert_ne!(socket.read_buf(&mut received).await.unwrap(), 0);
    }
    drop((socket, listener));
    assert!(matches!(submitted.await.unwrap(), Err(Error::OutcomeUnknown(_))));
}

#[tokio::test]
async fn a_submit_that_never_connected_is_retried_for_as_long_as_asked() {
    let port = ClosedPort::new();
    let patient = submit(client(&port.url()), [plain()]);
    let hasty = submit(client(&port.url()).retry_for(Duration::from_millis(50)), [plain()]);
    assert!(matches!(hasty.await.unwrap(), Err(Error::Unreachable(_))));
    let mut center = port.open();
    center.submits.next().await.answer(stored("id"));
    assert_eq!(patient.await.unwrap().unwrap(), stored("id").runs);
}

#[tokio::test]
async fn a_batch_that_cannot_be_right_is_not_sent() {
    let center = Center::start();
    let client = client(&center.url);
    for (result, problem) in [
        (client.submit_batch(iter::repeat(plain())).await, "at most 10,000"),
        (client.submit_batch(iter::repeat_n(plain().arg("x".repeat(200_000)), 90)).await, "at most 16 MiB"),
        (client.submit_batch([plain().arg(1).arg(HashMap::from([((1, 2), 3)]))]).await, "argument 2"),
    ] {
        assert!(matches!(&result, Err(Error::Invalid(text)) if text.contains(problem)), "{result:?}");
    }
    assert_eq!(client.submit_batch([]).await.unwrap(), []);
    assert!(center.submits.is_empty());
}

#[tokio::test]
async fn concurrent_submits_share_a_request_and_one_that_is_refused_fails_no_other() {
    let mut center = Center::start();
    let client = client(&center.url);
    let (good, bad) = (client.submit(plain().key("good")), client.submit(plain().key("bad")));
    let answers = async {
        let shared = center.submits.next().await;
        assert_eq!(shared.request.runs.len(), 2);
        shared.fail(Status::invalid_argument("submission 2: no"));
        for _ in 0..2 {
            match center.submits.next().await {
                alone if alone.request.runs[0].key == "good" => drop(alone.answer(stored("id"))),
                alone => drop(alone.fail(Status::invalid_argument("no"))),
            }
        }
    };
    let (good, bad, ()) = soon(async { tokio::join!(good, bad, answers) }).await;
    assert_eq!((good.unwrap().id.as_str(), bad.unwrap_err().to_string().as_str()), ("id", "no"));
}
