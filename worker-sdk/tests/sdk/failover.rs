use std::time::Duration;

use tierce_sdk::{Client, Error, Submission, Worker, proto::*};
use tokio::task::JoinHandle;
use tonic::Status;

use crate::{
    balancer::Balancer,
    center::{Center, ClosedPort, connection_to, soon},
    client::stored,
    harness::*,
};

/// It tries once, so whatever moves a call on is the connection.
fn client(urls: &[&str]) -> Client {
    Client::with_connection("shop", connection_to(&urls.join(","))).retry_for(Duration::ZERO)
}

/// With no key, so it is never safe to repeat.
fn submit(client: &Client) -> JoinHandle<Result<String, Error>> {
    let client = client.clone();
    tokio::spawn(async move { Ok(soon(client.submit(Submission::new("billing.settle"))).await?.id) })
}

async fn assert_stored_by(center: &mut Center, submitted: JoinHandle<Result<String, Error>>) {
    center.submits.next().await.answer(stored("id"));
    assert_eq!(submitted.await.unwrap().unwrap(), "id");
}

fn try_another(reason: &str) -> Status {
    let mut status = Status::unavailable(reason);
    status.metadata_mut().insert(TRY_ANOTHER_NODE, "1".parse().unwrap());
    status
}

fn pulling_worker(urls: &[&str]) -> Running {
    Running::start(Worker::new("shop").bean(Probe::new()).connection(connection_to(&urls.join(","))).pull())
}

#[tokio::test]
async fn a_call_that_a_node_declines_goes_to_the_next_and_later_calls_start_there() {
    let (mut first, mut second) = (Center::start(), Center::start());
    let client = client(&[&first.url, &second.url]);
    let submitted = submit(&client);
    first.submits.next().await.fail(try_another("stopping"));
    assert_stored_by(&mut second, submitted).await;
    assert_stored_by(&mut second, submit(&client)).await;
    assert!(first.submits.is_empty());
}

#[tokio::test]
async fn a_call_that_no_node_takes_changed_nothing() {
    let (mut first, mut second, frozen) = (Center::start(), Center::start(), ClosedPort::new());
    let submitted = submit(&client(&[&first.url, &second.url, &frozen.url()]));
    let _frozen = frozen.freeze();
    first.submits.next().await.fail(try_another("stopping"));
    second.submits.next().await.fail(try_another("no database"));
    let Err(Error::Unreachable(text)) = submitted.await.unwrap() else { panic!("the outcome is in doubt") };
    let (stopping, no_database) = (format!("{} (stopping)", first.url), format!("{} (no database)", second.url));
    assert!(["nothing was changed", &stopping, &no_database, "(no answer)"].iter().all(|s| text.contains(s)), "{text}");
}

#[tokio::test]
async fn an_unclear_answer_is_not_passed_on_but_the_next_call_starts_at_the_next_url() {
    let (mut first, mut second) = (Center::start(), Center::start());
    let client = client(&[&first.url, &second.url]);
    let submitted = submit(&client);
    first.submits.next().await.fail(Status::unavailable("the commit failed"));
    assert!(matches!(submitted.await.unwrap(), Err(Error::OutcomeUnknown(_))));
    assert!(second.submits.is_empty());
    assert_stored_by(&mut second, submit(&client)).await;
}

#[tokio::test]
async fn a_refusal_keeps_the_node() {
    let (mut first, second) = (Center::start(), Center::start());
    let client = client(&[&first.url, &second.url]);
    let submitted = submit(&client);
    first.submits.next().await.fail(Status::not_found("no such handler"));
    assert!(matches!(submitted.await.unwrap(), Err(Error::Refused { .. })));
    assert_stored_by(&mut first, submit(&client)).await;
}

#[tokio::test]
async fn a_frozen_node_swallows_no_call() {
    let (frozen, mut live) = (ClosedPort::new(), Center::start());
    let client = client(&[&frozen.url(), &live.url]);
    let _frozen = frozen.freeze();
    assert_stored_by(&mut live, submit(&client)).await;
}

#[tokio::test]
async fn a_slow_node_is_waited_for_when_the_others_are_down() {
    let (slow, closed, mut center) = (ClosedPort::new(), ClosedPort::new(), Center::start());
    let watched = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = client(&[&slow.url(), &closed.url(), &watched.local_addr().unwrap().to_string()]);
    let slow = slow.freeze();
    let submitted = submit(&client);
    // The last URL is dialled only once the first has outstayed its head start.
    drop(soon(watched.accept()).await);
    let mut caller = slow.accept().await.unwrap().0;
    let mut node = tokio::net::TcpStream::connect(center.url.trim_start_matches("http://")).await.unwrap();
    tokio::spawn(async move { tokio::io::copy_bidirectional(&mut caller, &mut node).await });
    assert_stored_by(&mut center, submitted).await;
}

#[tokio::test]
async fn a_client_dials_its_load_balancer_again_when_the_node_declines() {
    let (mut first, mut second) = (Center::start(), Center::start());
    let balancer = Balancer::over(&[&first.url, &second.url]).await;
    let submitted = submit(&client(&[&balancer.url]).retry_for(Duration::from_secs(60)));
    first.submits.next().await.fail(try_another("no database"));
    assert_stored_by(&mut second, submitted).await;
}

#[tokio::test]
async fn a_worker_leaves_a_node_that_freezes_under_its_calls() {
    let (mut first, mut second) = (Center::start(), Center::start());
    let balancer = Balancer::over(&[&first.url]).await;
    let _worker = pulling_worker(&[&balancer.url, &second.url]);
    first.registers.next().await.answer(registered(NO_HEARTBEAT));
    let (report, pull) = (first.reports.next().await, first.pulls.next().await);
    balancer.freeze();
    let (report_again, pull_again) = (second.reports.next().await, second.pulls.next().await);
    assert_eq!((report_again.request, pull_again.request), (report.request, pull.request));
}

#[tokio::test]
async fn a_worker_dials_its_load_balancer_until_it_is_past_a_frozen_node() {
    let (mut first, frozen, mut live) = (Center::start(), ClosedPort::new(), Center::start());
    let balancer = Balancer::over(&[&first.url, &frozen.url(), &live.url]).await;
    let _frozen = frozen.freeze();
    let _worker = pulling_worker(&[&balancer.url]);
    let register = first.registers.next().await;
    balancer.freeze();
    assert_eq!(live.registers.next().await.request, register.request);
}

#[tokio::test]
async fn a_client_bears_with_a_silence_that_a_worker_on_its_connection_does_not() {
    let mut center = Center::start();
    let balancer = Balancer::over(&[&center.url]).await;
    let connection = connection_to(&balancer.url);
    let submitted = submit(&Client::with_connection("shop", connection.clone()));
    let _submit = center.submits.next().await;
    let _worker = Running::start(Worker::new("shop").bean(Probe::new()).connection(connection));
    let _register = center.registers.next().await;
    balancer.freeze();
    center.registers.next().await;
    assert!(!submitted.is_finished());
}
