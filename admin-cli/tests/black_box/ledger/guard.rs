//! The SDK's guard, against a real center.

use std::cell::Cell;
use std::future;
use std::sync::mpsc;
use std::time::{Duration, UNIX_EPOCH};

use tierce_proto::attempt::State;
use tierce_rig::until;
use tierce_sdk::Guarded;

use crate::support::{Scene, URI, probe, story};

/// The one error which proves that a call did not go through.
const REFUSED: u8 = 1;

/// Guards a call for `key` at this Unix second, and asserts that it was made only if the outcome says so.
#[track_caller]
fn guard(scene: &Scene, key: &str, second: u64, result: Result<u8, u8>) -> Guarded<u8, u8> {
    let (made, guard) =
        (Cell::new(false), scene.client().ledger().guard(URI, key, UNIX_EPOCH + Duration::from_secs(second)));
    let call = async {
        made.set(true);
        result
    };
    let outcome = scene.runtime.block_on(guard.failed_if(|&error| error == REFUSED).run(call)).unwrap();
    assert_eq!(made.get(), matches!(outcome, Guarded::Completed(_) | Guarded::Failed(_)), "{outcome:?}");
    outcome
}

#[test]
fn a_guard_makes_only_the_calls_that_the_ledger_allows() {
    let scene = Scene::new("");
    for (second, result, outcome, entry) in [
        (2, Err(REFUSED), "Failed(1)", "failed"),
        (2, Ok(2), "Completed(2)", "completed"),
        (2, Ok(3), "Duplicate", "completed"),
        (1, Ok(4), "Outdated", "completed"),
        (3, Ok(5), "Completed(5)", "completed"),
        (4, Err(6), "Failed(6)", "unknown"),
    ] {
        assert_eq!(format!("{:?}", guard(&scene, "order-7", second, result)), outcome);
        assert_eq!(scene.entry("order-7"), entry);
    }
    scene.tierce("ledger skip add shop '*/status'").ok();
    assert!(matches!(guard(&scene, "order-7", 5, Ok(7)), Guarded::Skipped));
}

#[test]
fn a_guard_that_is_dropped_leaves_unknown_and_the_next_one_hands_over_its_ticket() {
    let scene = Scene::new("");
    let ledger = scene.client().ledger().lease(Duration::from_secs(3600));
    let (began, has_begun) = mpsc::channel();
    let call = scene.runtime.spawn(ledger.guard(URI, "order-7", UNIX_EPOCH).run(async move {
        began.send(()).unwrap();
        future::pending::<Result<(), ()>>().await
    }));
    has_begun.recv().unwrap();
    assert!(matches!(guard(&scene, "order-7", 0, Ok(1)), Guarded::Locked(_)));

    call.abort();

    scene.until_entry("order-7", "unknown");
    let Guarded::Uncertain(ticket) = guard(&scene, "order-7", 0, Ok(1)) else { panic!("it was not uncertain") };
    scene.runtime.block_on(ticket.complete()).unwrap();
    assert!(matches!(guard(&scene, "order-7", 0, Ok(1)), Guarded::Duplicate));
}

#[test]
fn a_guard_renews_past_its_lease_and_leaves_unknown_when_its_process_is_killed() {
    let (scene, mut worker) = Scene::staffed("");
    scene.submit("probe.guarded order-7 --tiers none");
    scene.journal.until_entries(1);

    // Nobody renews this later and longer lease, so its end shows that the guard's first one is over.
    let longer = probe::TICKET_LEASE.as_secs() + 1;
    scene.tierce(&format!("ledger prepare shop {URI} clock --timestamp 2026-01-01 --lease {longer}s")).ok();
    scene.until_entry("clock", "unknown");
    assert_eq!(scene.entry("order-7"), "processing");

    worker.process.kill();

    scene.until_entry("order-7", "unknown");
}

#[test]
fn a_locked_entry_snoozes_a_handler_and_spends_no_tier() {
    let (scene, _worker) = Scene::staffed("");
    let holder = scene.submit("probe.guarded order-7 --tiers none");
    scene.journal.until_entries(1);
    let late = scene.submit("probe.guarded order-7 --tiers none");
    until("a snooze", || story(&scene.run(&late)).contains("snoozed"));

    scene.journal.open("order-7");

    assert_eq!(scene.until(&holder, "succeeded: succeeded").result, "true");
    scene.until_idle();
    let run = scene.run(&late);
    assert_eq!((run.result.as_str(), run.attempts[0].state()), ("false", State::Snoozed), "{run:#?}");
    assert_eq!(scene.journal.entries().len(), 1);
}
