use std::{future::pending, time::Duration};

use tierce_sdk::{
    Guard, Guarded, Handler,
    proto::prepare_response::Decision as Answer,
    testing::{Ending, TestKit},
};
use tokio::sync::oneshot;
use tonic::Status;

use crate::{
    center::{Center, soon},
    client::client,
    ledger::{THEN, decided, heard},
};

fn guard(center: &Center) -> Guard<&'static str> {
    client(&center.url).retry_for(Duration::ZERO).ledger().guard("erp://orders", "7", THEN)
}

async fn panics() -> Result<(), &'static str> {
    panic!("the call was polled")
}

#[tokio::test]
async fn the_calls_result_decides_what_is_recorded() {
    let mut center = Center::start();
    for (answer, result, recorded, returned) in [
        (Answer::Granted, Ok(1), "complete shop t", "Completed(1)"),
        (Answer::Granted, Err("no"), "fail shop t", r#"Failed("no")"#),
        (Answer::Granted, Err("timeout"), "abandon shop t", r#"Failed("timeout")"#),
        (Answer::Uncertain, Ok(1), "complete shop t", "Completed(1)"),
        (Answer::Uncertain, Err("no"), "abandon shop t", r#"Failed("no")"#),
    ] {
        let guard = guard(&center).repeat_if_uncertain().failed_if(|error| *error == "no");
        let guarded = tokio::spawn(guard.run(async move { result }));
        center.prepares.next().await.answer(decided(answer));
        assert_eq!(heard(&mut center).await, recorded);
        assert_eq!(format!("{:?}", soon(guarded).await.unwrap().unwrap()), returned);
    }
}

#[tokio::test]
async fn by_default_no_error_proves_that_the_call_did_not_go_through() {
    let mut center = Center::start();
    tokio::spawn(guard(&center).run::<()>(async { Err("timeout") }));
    center.prepares.next().await.answer(decided(Answer::Granted));
    assert_eq!(heard(&mut center).await, "abandon shop t");
}

#[tokio::test]
async fn a_call_that_is_not_granted_is_never_polled() {
    let mut center = Center::start();
    for answer in [Answer::Duplicate, Answer::Outdated, Answer::Skipped, Answer::Locked, Answer::Uncertain] {
        let guarded = tokio::spawn(guard(&center).run(panics()));
        center.prepares.next().await.answer(decided(answer));
        let guarded = format!("{:?}", soon(guarded).await.unwrap().unwrap());
        assert!(guarded.starts_with(&format!("{answer:?}")), "{guarded}");
    }
    let guarded = tokio::spawn(guard(&center).run(panics()));
    center.prepares.next().await.answer(decided(Answer::Unspecified));
    assert!(soon(guarded).await.unwrap().is_err());
}

#[tokio::test]
async fn a_panic_or_a_drop_midway_abandons_the_ticket() {
    let mut center = Center::start();
    let panicked = tokio::spawn(guard(&center).run(panics()));
    center.prepares.next().await.answer(decided(Answer::Granted));
    assert_eq!(heard(&mut center).await, "abandon shop t");
    assert!(panicked.await.unwrap_err().is_panic());

    let (enter, entered) = oneshot::channel();
    let stuck = tokio::spawn(guard(&center).run::<()>(async {
        enter.send(()).unwrap();
        pending().await
    }));
    center.prepares.next().await.answer(decided(Answer::Granted));
    soon(entered).await.unwrap();
    stuck.abort();
    assert_eq!(heard(&mut center).await, "abandon shop t");
}

#[tokio::test]
async fn a_result_that_was_not_recorded_still_reaches_the_caller() {
    let mut center = Center::start();
    for status in [Status::failed_precondition("not current"), Status::unavailable("restarting")] {
        let guarded = tokio::spawn(guard(&center).run(async { Ok(1) }));
        center.prepares.next().await.answer(decided(Answer::Granted));
        center.tickets.next().await.fail(status);
        assert!(matches!(soon(guarded).await.unwrap(), Ok(Guarded::Completed(1))));
    }
    // The outcome that met an outage follows in the background.
    assert_eq!(heard(&mut center).await, "complete shop t");
}

#[tokio::test]
async fn locked_snoozes_a_handler() {
    let mut center = Center::start();
    let ledger = client(&center.url).ledger();
    let kit = TestKit::new().handler(Handler::new("orders.push", move || {
        let guard = ledger.guard("erp://orders", "7", THEN);
        async move {
            match guard.run(panics()).await? {
                Guarded::Locked(locked) => Err(locked)?,
                _ => Ok(()),
            }
        }
    }));
    let attempt = kit.call("orders.push").start().unwrap();
    center.prepares.next().await.answer(decided(Answer::Locked));
    let ending = soon(attempt.ending()).await;
    assert!(matches!(ending, Ending::Snoozed(wait) if (60..=90).contains(&wait.as_secs())), "{ending:?}");
}
