use std::fs;

use tierce_sdk::{
    Connection, Error,
    proto::{SubmitRequest, SubmitResponse, runs_client::RunsClient},
};
use tokio::task::JoinHandle;
use tonic::Status;

use crate::center::{Center, ClosedPort, connection_to};

fn submit(connection: &Connection) -> JoinHandle<Result<(), Error>> {
    let mut runs = RunsClient::new(connection.clone());
    tokio::spawn(async move { Ok(runs.submit(SubmitRequest::default()).await.map(drop)?) })
}

#[test]
fn a_url_is_read_as_people_type_it() {
    for (typed, expected) in [
        ("localhost:7420", Ok("http://localhost:7420")),
        (" HTTP://a.test:1/ , http://b.test:2,", Ok("http://a.test:1")),
        ("[::1]:7420", Ok("http://[::1]:7420")),
        ("https://a.test", Err("TLS")),
        ("http://a.test:74200", Err("port")),
        ("http://a.test/api", Err("path")),
        ("http://a b", Err("malformed")),
        ("http://:7420", Err("no host")),
        ("http://me:hunter2@a.test", Err("TIERCE_TOKEN")),
        (",", Err("only commas")),
    ] {
        match (Connection::builder().url(typed).token("t").build(), expected) {
            (Ok(connection), Ok(url)) => assert_eq!(connection.url(), url),
            (Err(Error::Invalid(text)), Err(cause)) => {
                assert!(text.contains(cause) && !text.contains("hunter2"), "{text}")
            }
            (other, _) => panic!("{typed}: {other:?}"),
        }
    }
}

#[test]
fn a_token_is_never_shown() {
    let builder = Connection::builder().url("a.test:1").token("hunter2");
    let malformed = builder.clone().token("hunter2 é").build().unwrap_err();
    let shown = format!("{builder:?} {:?} {malformed}", builder.clone().build().unwrap());
    assert!(!shown.contains("hunter2"), "{shown}");
}

#[tokio::test]
async fn a_call_moves_on_to_the_url_that_can_be_reached() {
    let (closed, silent, mut center) = (ClosedPort::new(), ClosedPort::new(), Center::start());
    let connection = connection_to(&format!("{},{},{}", closed.url(), silent.url(), center.url));
    let _silent = silent.swallow().await;
    let submitted = submit(&connection);
    let call = center.submits.next().await;
    assert_eq!(call.authorization.as_deref(), Some("Bearer given-token"));
    call.answer(SubmitResponse::default());
    submitted.await.unwrap().unwrap();
    assert_eq!(connection.url(), center.url);
}

#[tokio::test]
async fn an_unreachable_center_is_named_with_the_next_step() {
    let (first, second) = (ClosedPort::new(), ClosedPort::new());
    let error = submit(&connection_to(&format!("{},{}", first.url(), second.url()))).await.unwrap().unwrap_err();
    let Error::Unreachable(text) = error else { panic!("{error}") };
    assert!([&first.url(), &second.url(), "refused", "tierce serve"].iter().all(|part| text.contains(part)), "{text}");
}

#[tokio::test]
async fn a_replaced_admin_token_is_read_again() {
    let (mut center, dir) = (Center::start(), tempfile::tempdir().unwrap());
    let connection = Connection::builder().url(&center.url).data_dir(dir.path()).build().unwrap();
    fs::write(dir.path().join("admin.token"), "old").unwrap();
    let submitted = submit(&connection);
    let stale = center.submits.next().await;
    assert_eq!(stale.authorization.as_deref(), Some("Bearer old"));
    fs::write(dir.path().join("admin.token"), "new").unwrap();
    stale.fail(Status::unauthenticated("unknown token"));
    let fresh = center.submits.next().await;
    assert_eq!(fresh.authorization.as_deref(), Some("Bearer new"));
    fresh.answer(SubmitResponse::default());
    submitted.await.unwrap().unwrap();
}
