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
        (" HTTPS://a.test:1/ , https://b.test:2,", Ok("https://a.test:1")),
        ("[::1]:7420", Ok("http://[::1]:7420")),
        ("a.test:7420", Ok("https://a.test:7420")),
        ("192.0.2.1", Ok("https://192.0.2.1")),
        ("https://localhost:7420", Ok("https://localhost:7420")),
        ("http://127.8.0.1:7420", Ok("http://127.8.0.1:7420")),
        ("http://a.test", Err("use https://, or set TIERCE_ALLOW_CLEARTEXT=true")),
        ("localhost:1,http://localhost.a.test", Err("http://localhost.a.test would carry the token")),
        ("grpc://a.test", Err("https:// or http://")),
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
fn clear_text_leaves_the_machine_only_by_choice_or_with_no_token() {
    let builder = Connection::builder().url("http://a.test:1").token("t");
    assert_eq!(builder.clone().allow_cleartext().build().unwrap().url(), "http://a.test:1");
    assert_eq!(builder.clone().without_token().build().unwrap().url(), "http://a.test:1");
    assert_eq!(builder.url("a.test:1").allow_cleartext().build().unwrap().url(), "https://a.test:1");
}

#[tokio::test]
async fn a_connection_without_a_token_sends_none_that_it_was_given() {
    let mut center = Center::start();
    let _submitted = submit(&Connection::builder().url(&center.url).token("t").without_token().build().unwrap());
    assert_eq!(center.submits.next().await.authorization, None);
}

#[test]
fn a_token_is_never_shown() {
    let builder = Connection::builder().url("a.test:1").token("hunter2");
    let malformed = builder.clone().token("hunter2 é").build().unwrap_err();
    let pasted = builder.clone().tls_ca("-----BEGIN PRIVATE KEY-----\nhunter2").build().unwrap_err();
    let shown = format!("{builder:?} {:?} {malformed} {pasted}", builder.clone().build().unwrap());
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
