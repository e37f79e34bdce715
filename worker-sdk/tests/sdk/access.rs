//! A token that stops working, and a center that has no room.

use std::{fs, future::pending, time::Duration};

use tierce_sdk::{Connection, Error, Handler, Submission, Worker, proto::prepare_response::Decision as Answer};
use tokio::sync::mpsc;
use tonic::{Code, Status};

use crate::{
    center::{Center, soon},
    client::{client, stored},
    harness::*,
    ledger::{THEN, decided, heard},
};

fn overloaded() -> Status {
    Status::resource_exhausted("over the rate limit")
}

fn assert_refused(error: Error, expected: Code) {
    assert!(
        matches!(&error, Error::Refused { code, message } if *code == expected && message.starts_with("why")),
        "{error}"
    );
}

#[tokio::test]
async fn a_worker_whose_token_stops_working_stops_its_handlers_and_ends() {
    for code in [Code::Unauthenticated, Code::PermissionDenied] {
        let (entered, mut entries) = mpsc::unbounded_channel();
        let hold = Handler::new("probe.hold", move || {
            let (held, dropped) = mpsc::channel::<()>(1);
            entered.send(dropped).unwrap();
            async move {
                let _held = held;
                pending::<tierce_sdk::Outcome>().await
            }
        });
        let mut pair = Pair::with(Duration::from_millis(10), |worker| worker.handler(hold)).await;
        pair.dispatch([invoke("a", "hold")]).await;
        let mut dropped = soon(entries.recv()).await.unwrap();
        pair.center.reports.next().await.fail(Status::new(code, "why"));
        assert_refused(pair.worker.ended().await.unwrap_err(), code);
        assert_eq!(soon(dropped.recv()).await, None);
    }
}

#[tokio::test]
async fn a_refused_token_ends_a_worker_at_its_long_poll() {
    let mut center = Center::start();
    let worker = Running::start(Worker::new("shop").bean(Probe::new()).connection(center.connection()).pull());
    center.registers.next().await.answer(registered(NO_HEARTBEAT));
    center.pulls.next().await.fail(Status::unauthenticated("why"));
    assert_refused(worker.ended().await.unwrap_err(), Code::Unauthenticated);
}

#[tokio::test]
async fn a_worker_that_reads_the_admin_token_waits_for_a_new_one() {
    let (mut center, dir) = (Center::start(), tempfile::tempdir().unwrap());
    fs::write(dir.path().join("admin.token"), "old").unwrap();
    let connection = Connection::builder().url(&center.url).data_dir(dir.path()).build().unwrap();
    let _worker = Running::start(Worker::new("shop").bean(Probe::new()).connection(connection));
    center.registers.next().await.answer(registered(NO_HEARTBEAT));
    center.reports.next().await.fail(Status::unauthenticated("revoked"));
    let again = center.reports.next().await;
    fs::write(dir.path().join("admin.token"), "new").unwrap();
    again.fail(Status::unauthenticated("revoked"));
    assert_eq!(center.reports.next().await.authorization.as_deref(), Some("Bearer new"));
}

#[tokio::test]
async fn a_client_tries_an_overloaded_center_again_even_with_no_key_but_takes_a_denial_as_final() {
    let mut center = Center::start();
    let client = client(&center.url);
    let (submitted, _) = tokio::join!(client.submit(Submission::new("a.b")), async {
        center.submits.next().await.fail(overloaded());
        center.submits.next().await.answer(stored("id"))
    });
    assert_eq!(submitted.unwrap().id, "id");
    for (client, code) in
        [(client.clone(), Code::PermissionDenied), (client.retry_for(Duration::ZERO), Code::ResourceExhausted)]
    {
        let refuse = async { center.submits.next().await.fail(Status::new(code, "why")) };
        assert_refused(tokio::join!(soon(client.submit(Submission::new("a.b").key("k"))), refuse).0.unwrap_err(), code);
    }
}

#[tokio::test]
async fn a_tickets_last_word_outlasts_an_overload_and_a_proxy_with_no_route() {
    let mut center = Center::start();
    let ledger = client(&center.url).ledger();
    let grant = async { center.prepares.next().await.answer(decided(Answer::Granted)) };
    drop(tokio::join!(ledger.prepare("erp://orders", "7", THEN), grant).0.unwrap());
    center.tickets.next().await.fail(overloaded());
    center.tickets.next().await.fail(Status::unimplemented("no route"));
    assert_eq!(heard(&mut center).await, "abandon shop t");
}
