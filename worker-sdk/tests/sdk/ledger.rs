use std::time::{Duration, SystemTime};

use tierce_sdk::{
    Decision, Error, Ledger, Ticket,
    proto::{LedgerEntry, PrepareRequest, PrepareResponse, prepare_response::Decision as Answer},
};
use tonic::{Code, Status};

use crate::{
    center::{Center, soon},
    client::client,
};

/// So long that no renewal comes within a test.
const LONG: Duration = Duration::from_secs(3600);
const SHORT: Duration = Duration::from_millis(3);
pub const THEN: SystemTime = SystemTime::UNIX_EPOCH;

fn leased(answer: Answer, lease: Duration) -> PrepareResponse {
    PrepareResponse { decision: answer.into(), ticket: "t".into(), lease: lease.try_into().ok() }
}

pub fn decided(answer: Answer) -> PrepareResponse {
    leased(answer, LONG)
}

/// Accepts the next call that takes a ticket.
pub async fn heard(center: &mut Center) -> String {
    center.tickets.next().await.answer(LedgerEntry::default())
}

fn ledger(center: &Center) -> Ledger {
    client(&center.url).ledger()
}

async fn granted(center: &mut Center, lease: Duration) -> Ticket {
    let ledger = ledger(center);
    let grant = async { center.prepares.next().await.answer(leased(Answer::Granted, lease)) };
    match tokio::join!(ledger.prepare("erp://orders", "7", THEN), grant).0 {
        Ok(Decision::Granted(ticket)) => ticket,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn the_tries_of_one_prepare_share_an_id_that_no_other_has() {
    let mut center = Center::start();
    let ledger = ledger(&center).lease(Duration::from_secs(90));
    let mut ids = Vec::new();
    for _ in 0..2 {
        let (decision, request) =
            tokio::join!(ledger.prepare("erp://orders", "7", THEN + Duration::from_micros(1)), async {
                let first = center.prepares.next().await.fail(Status::unavailable("the commit failed"));
                assert_eq!(center.prepares.next().await.answer(decided(Answer::Duplicate)), first);
                first
            });
        assert!(matches!(decision, Ok(Decision::Duplicate)));
        let PrepareRequest { app, uri, key, timestamp, lease, request_id, .. } = request;
        assert_eq!(
            [app, uri, key, timestamp, lease],
            ["shop", "erp://orders", "7", "1970-01-01T00:00:00.000001Z", "90s"]
        );
        ids.push(request_id);
    }
    assert_ne!(ids[0], ids[1]);
}

#[tokio::test]
async fn a_ticket_for_a_caller_that_has_gone_is_handed_back() {
    let mut center = Center::start();
    let ledger = ledger(&center);
    for (answer, expected) in [(Answer::Granted, "fail shop t"), (Answer::Uncertain, "abandon shop t")] {
        let call = tokio::select! {
            decision = ledger.prepare("erp://orders", "7", THEN) => panic!("{decision:?}"),
            call = center.prepares.next() => call,
        };
        call.answer(decided(answer));
        assert_eq!(heard(&mut center).await, expected);
    }
}

#[tokio::test]
async fn a_ticket_renews_through_an_outage_until_it_is_refused() {
    let mut center = Center::start();
    let ticket = granted(&mut center, SHORT).await;
    assert_eq!(center.tickets.next().await.fail(Status::unavailable("restarting")), "renew shop t");
    assert_eq!(heard(&mut center).await, "renew shop t");

    // A second ticket is the clock: the first would have renewed again before this one has done so three times.
    center.tickets.next().await.fail(Status::failed_precondition("released"));
    let _clock = ledger(&center).resume("clock");
    for _ in 0..3 {
        assert_eq!(heard(&mut center).await, "renew shop clock");
    }
    drop(ticket);
}

#[tokio::test]
async fn a_ticket_is_abandoned_only_if_it_is_dropped_unfinished() {
    let mut center = Center::start();
    assert_eq!(granted(&mut center, LONG).await.into_text(), "t");

    let ticket = granted(&mut center, LONG).await;
    let (completed, call) = tokio::join!(ticket.complete(), heard(&mut center));
    assert_eq!((completed.is_ok(), &*call), (true, "complete shop t"));

    let ticket = granted(&mut center, LONG).await;
    let (failed, call) =
        tokio::join!(ticket.fail(), async { center.tickets.next().await.fail(Status::failed_precondition("old")) });
    assert!(matches!(failed, Err(Error::Refused { code: Code::FailedPrecondition, .. })));
    assert_eq!(call, "fail shop t");

    let ticket = granted(&mut center, LONG).await;
    assert!(center.tickets.is_empty());
    std::thread::spawn(|| drop(ticket)).join().unwrap();
    assert_eq!(heard(&mut center).await, "abandon shop t");
}

#[tokio::test]
async fn a_ticket_resumed_from_its_text_renews_and_finishes() {
    let mut center = Center::start();
    let ticket = ledger(&center).resume("t");
    let entry = LedgerEntry { lease: LONG.try_into().ok(), ..Default::default() };
    assert_eq!(center.tickets.next().await.answer(entry), "renew shop t");
    let (completed, ()) = tokio::join!(soon(ticket.complete()), async {
        assert_eq!(center.tickets.next().await.fail(Status::unavailable("restarting")), "complete shop t");
        assert_eq!(heard(&mut center).await, "complete shop t");
    });
    completed.unwrap();
}
