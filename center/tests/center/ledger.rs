//! The ledger.

use std::cmp::Ordering::{Equal, Less};

use tierce_center::model::{Decision, EntryKey, EntryState};
use tierce_proto as pb;

use crate::world::*;

fn finish(ticket: &str, state: EntryState) -> pb::FinishTicket {
    pb::FinishTicket { ticket: ticket.into(), state: state.into() }
}

/// The table in `docs/ledger.md`.
fn model(entry: Option<(EntryState, u32)>, timestamp: u32) -> Decision {
    match entry.map(|(state, latest)| (state, timestamp.cmp(&latest))) {
        Some((EntryState::Processing, _)) => Decision::Locked,
        Some((_, Less)) => Decision::Outdated,
        Some((EntryState::Completed, Equal)) => Decision::Duplicate,
        Some((EntryState::Unknown, Equal)) => Decision::Uncertain,
        _ => Decision::Granted,
    }
}

#[tokio::test]
async fn any_sequence_of_calls_and_crashes_agrees_with_the_model() {
    let (mut world, mut random, mut seen) = (World::new().await, fastrand::Rng::with_seed(7), Vec::new());
    for key in (0..40).map(|i| format!("order-{i}")) {
        let (mut entry, mut tickets) = (None::<(EntryState, u32)>, Vec::<String>::new());
        for _ in 0..40 {
            let is_open = matches!(entry, Some((EntryState::Processing | EntryState::Unknown, _)));
            let mut becomes = None;
            match random.u8(..20) {
                0..10 => {
                    let timestamp = (entry.map_or(9, |(_, latest)| latest) + random.u32(..3)).saturating_sub(1);
                    let answer = world.ask(prepare(&key, timestamp)).await.unwrap();
                    assert_eq!(answer.decision(), model(entry, timestamp), "{key} was {entry:?}, and got {timestamp}");
                    seen.push(answer.decision());
                    if matches!(answer.decision(), Decision::Granted | Decision::Uncertain) {
                        entry = Some((EntryState::Processing, timestamp));
                        tickets.push(answer.ticket);
                    }
                }
                10..16 if !tickets.is_empty() => {
                    let (which, state) = (
                        random.usize(tickets.len().saturating_sub(2)..tickets.len()),
                        [EntryState::Completed, EntryState::Failed][random.usize(..2)],
                    );
                    let is_accepted = which + 1 == tickets.len() && (is_open || entry.unwrap().0 == state);
                    assert_eq!(
                        world.ask(finish(&tickets[which], state)).await.is_ok(),
                        is_accepted,
                        "{key} was {entry:?}"
                    );
                    becomes = is_accepted.then_some(state);
                }
                16 => {
                    assert_eq!(
                        world.ask(pb::ReleaseEntry { uri: URI.into(), key: key.to_owned() }).await.is_ok(),
                        is_open
                    );
                    becomes = is_open.then_some(EntryState::Unknown);
                }
                17 => {
                    world.wait("10s").await;
                    becomes = is_open.then_some(EntryState::Unknown);
                }
                _ => world.away("1h").await,
            }
            entry = entry.map(|(state, latest)| (becomes.unwrap_or(state), latest));
        }
    }
    seen.sort();
    seen.dedup();
    assert_eq!(seen.len(), 5, "{seen:?}");
}

#[tokio::test]
async fn a_repeated_request_gets_the_same_ticket_until_that_is_finished() {
    let mut world = World::new().await;
    let request = || pb::PrepareRequest { request_id: "r1".into(), ..prepare("k", 1) };
    let first = world.ask(request()).await.unwrap();
    world.away("1m").await;
    assert_eq!(world.ask(request()).await.unwrap(), first);
    world.wait("1m").await;
    assert_eq!(world.ask(request()).await.unwrap(), first);
    assert_eq!(world.ask(prepare("k", 1)).await.unwrap().decision(), Decision::Locked);
    world.ask(finish(&first.ticket, EntryState::Completed)).await.unwrap();
    assert_eq!(world.ask(request()).await.unwrap().decision(), Decision::Duplicate);
}

#[tokio::test]
async fn a_lease_runs_down_only_while_the_center_is_up_and_it_is_not_renewed() {
    let mut world = World::new().await;
    let ticket = world.ask(prepare("k", 1)).await.unwrap().ticket;
    let state = async |world: &World| {
        world.store.entry(&world.app, &EntryKey::parse(URI, "k").unwrap()).await.unwrap().unwrap().state
    };
    world.away("1d").await;
    for _ in 0..3 {
        world.wait("9s").await;
        world.ask(pb::RenewTicket { ticket: ticket.clone() }).await.unwrap();
    }
    world.wait("9s").await;
    assert_eq!(state(&world).await, EntryState::Processing);
    world.wait("1s").await;
    assert_eq!(state(&world).await, EntryState::Unknown);
    assert!(world.ask(pb::RenewTicket { ticket: ticket.clone() }).await.is_err());
    assert_eq!(world.ask(finish(&ticket, EntryState::Completed)).await.unwrap().state(), EntryState::Completed);
}

#[tokio::test]
async fn a_uri_that_is_switched_off_is_skipped_and_leaves_no_trace() {
    let mut world = World::new().await;
    world.ask(pb::EditSkipPatternsRequest { add: vec!["erp://*".into()], ..Default::default() }).await.unwrap();
    world.away("1s").await;
    assert_eq!(world.ask(prepare("k", 2)).await.unwrap().decision(), Decision::Skipped);
    assert_eq!(
        world.ask(pb::PrepareRequest { uri: "crm://x".into(), ..prepare("k", 2) }).await.unwrap().decision(),
        Decision::Granted
    );
    world.ask(pb::EditSkipPatternsRequest { remove: vec!["erp://*".into()], ..Default::default() }).await.unwrap();
    assert_eq!(world.ask(prepare("k", 1)).await.unwrap().decision(), Decision::Granted);
}

#[tokio::test]
async fn an_entry_that_cannot_be_read_is_uncertain_and_not_forgotten() {
    let mut world = World::new().await;
    world.ask(prepare("k", 1)).await.unwrap();
    world.tamper(None, "UPDATE tierce_ledger SET body = x'ff'").await;
    world.away("1s").await;
    assert_eq!(world.ask(prepare("k", 1)).await.unwrap().decision(), Decision::Uncertain);
}

#[tokio::test]
async fn a_renewal_that_waited_on_a_slow_turn_still_counts() {
    let mut world = World::new().await;
    let ticket = world.ask(pb::PrepareRequest { lease: "1s".into(), ..prepare("k", 1) }).await.unwrap().ticket;
    world.elapsed += std::time::Duration::from_secs(5);
    assert_eq!(world.ask(pb::RenewTicket { ticket: ticket.clone() }).await.unwrap().state(), EntryState::Processing);
}
