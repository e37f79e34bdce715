//! The callbacks of one subject.

use tierce_center::model::State;
use tierce_proto as pb;

use crate::world::*;

/// A callback about `order-7`, with the change's second if it is not 0.
fn change(script: &str, second: u8) -> pb::Callback {
    let timestamp = if second == 0 { String::new() } else { format!("2027-01-01T00:00:{second:02}Z") };
    pb::Callback { subject: "order-7".into(), timestamp, tiers: "10s".into(), ..callback(HOOK, script) }
}

fn latest(script: &str, second: u8) -> pb::Callback {
    pb::Callback { latest: true, ..change(script, second) }
}

/// Sends the callbacks a second apart. Each outcome is a run's state and
/// a word of its reason, and `requested` numbers the runs from 0.
async fn check(callbacks: &[pb::Callback], outcomes: &[&str], requested: &[usize]) {
    let mut world = World::new().await;
    for callback in callbacks {
        world.send_one(callback.clone()).await;
        world.wait("1s").await;
    }
    world.wait("1m").await;
    let runs = world.runs().await;
    for (run, outcome) in runs.iter().zip(outcomes) {
        let (state, word) = outcome.split_once(' ').unwrap_or((outcome, ""));
        assert!(run.state().as_str_name() == state && run.reason.contains(word), "not {outcome}: {run:?}");
    }
    assert_eq!(world.requested(), requested.iter().map(|&i| &*runs[i].id).collect::<Vec<_>>());
}

#[tokio::test]
async fn they_go_one_at_a_time_and_in_order_while_other_subjects_pass() {
    let other = pb::Callback { subject: "order-8".into(), ..change("0s 200", 0) };
    check(
        &[change("0s 500; 0s 200", 0), change("5s 200", 0), change("0s 200", 0), other],
        &["succeeded"; 4],
        &[0, 3, 0, 1, 2],
    )
    .await;
}

#[tokio::test]
async fn a_duplicate_or_outdated_one_is_skipped() {
    let sent = [change("0s 200", 5), change("0s 200", 5), change("0s 200", 4), change("0s 200", 6)];
    check(&sent, &["succeeded", "skipped duplicate", "skipped outdated", "succeeded"], &[0, 3]).await;
    let behind = [change("9s 200", 5), change("0s 200", 5), change("0s 200", 7), change("0s 200", 6)];
    check(&behind, &["succeeded", "skipped duplicate", "succeeded", "skipped outdated"], &[0, 2]).await;
}

#[tokio::test]
async fn a_change_that_was_not_delivered_may_be_sent_again() {
    let once = pb::Callback { tiers: "none".into(), ..change("3s 500", 5) };
    check(&[once, change("0s 200", 5)], &["failed", "succeeded"], &[0, 1]).await;
}

#[tokio::test]
async fn the_latest_supersedes_all_that_are_not_delivered() {
    let superseded = ["skipped superseded", "skipped superseded", "succeeded"];
    check(&[change("0s 500", 0), change("0s 200", 0), latest("0s 200", 0)], &superseded, &[0, 2]).await;
    check(&[change("0s 410", 0), latest("0s 200", 0)], &superseded[1..], &[0, 1]).await;
    check(&[change("5s 500", 0), latest("0s 200", 0), latest("0s 200", 0)], &superseded, &[0, 2]).await;
    let once = pb::Callback { tiers: "none".into(), ..change("5s 500", 0) };
    check(&[once, latest("0s 200", 0)], &superseded[1..], &[0, 1]).await;
    check(&[change("5s 410", 0), latest("0s 200", 0)], &superseded[1..], &[0, 1]).await;
    check(&[change("5s 200", 0), latest("0s 200", 0)], &["succeeded"; 2], &[0, 1]).await;
}

#[tokio::test]
async fn an_outdated_or_duplicate_one_supersedes_nothing() {
    let outcomes = ["succeeded", "succeeded", "skipped duplicate"];
    check(&[change("9s 200", 5), change("0s 200", 0), latest("0s 200", 5)], &outcomes, &[0, 1]).await;
    check(&[latest("0s 500; 0s 200", 5), latest("0s 200", 4)], &["succeeded", "skipped outdated"], &[0, 0]).await;
}

#[tokio::test]
async fn of_a_batch_of_latest_only_the_last_is_sent() {
    let mut world = World::new().await;
    let runs = world.ask(send(vec![latest("0s 200", 0); 300])).await.unwrap().runs;
    assert_eq!((world.requested(), world.count(State::Skipped).await), (vec![&*runs[299].id], 299));
}

#[tokio::test]
async fn a_later_one_waits_behind_a_parked_one_and_says_so() {
    let mut world = World::new().await;
    let runs = world.ask(send([change("0s 410", 1), change("0s 200", 2)])).await.unwrap().runs;
    world.away("1d").await;
    let reason =
        format!("it is behind run {} of the same subject, which is parked; retry or resolve that one", runs[0].id);
    assert_eq!(world.run(&runs[1].id).await.reason, reason);
    assert_eq!(world.ask(pb::GetAppRequest::default()).await.unwrap().waiting_runs, 1);
    world.ask(pb::ResolveRunRequest { id: runs[0].id.clone(), ..Default::default() }).await.unwrap();
    assert_eq!(world.run(&runs[1].id).await.state(), State::Succeeded);
}

#[tokio::test]
async fn many_can_leave_in_one_turn_and_one_that_comes_back_keeps_its_order() {
    let mut world = World::new().await;
    let runs =
        world.ask(send(["0s 410", "0s 200", "1s 200", "0s 200"].map(|script| change(script, 0)))).await.unwrap().runs;
    let _replies = [world.send(cancel(&runs[0].id)), world.send(cancel(&runs[1].id)), world.send(cancel(&runs[3].id))];
    world.ask(retry(&runs[3].id)).await.unwrap();
    assert_eq!(world.requested(), [&*runs[0].id, &*runs[2].id]);
    world.wait("1s").await;
    assert_eq!(world.requested()[2..], [&*runs[3].id]);
}

#[tokio::test]
async fn retrying_an_old_change_does_not_overwrite_a_newer_one() {
    let mut world = World::new().await;
    let runs = world.ask(send([change("0s 410", 1), change("0s 200", 2)])).await.unwrap().runs;
    world.ask(cancel(&runs[0].id)).await.unwrap();
    assert!(world.ask(retry(&runs[0].id)).await.unwrap().reason.starts_with("it is outdated"));
    assert_eq!(world.requested().len(), 2);
}

#[tokio::test]
async fn a_long_line_is_superseded_over_several_turns_and_through_a_crash() {
    let mut world = World::new().await;
    let first = world.ask(send(vec![change("0s 410", 0); 5000])).await.unwrap().runs.remove(0).id;
    let newest = world.send(send([latest("0s 200", 0)]));
    world.turn().await;
    assert!((1..5000).contains(&world.count(State::Skipped).await));
    world.away("1s").await;
    assert_eq!(world.count(State::Skipped).await, 5000);
    assert_eq!(world.requested(), [&first, &newest.await.unwrap().unwrap().runs[0].id]);
}

#[tokio::test]
async fn a_wrong_timestamp_in_the_future_can_be_taken_back() {
    let mut world = World::new().await;
    let cancelled = world.send_one(pb::Callback { delay: "1h".into(), ..change("0s 200", 59) }).await;
    world.ask(cancel(&cancelled)).await.unwrap();
    let delivered = world.send_one(change("0s 200", 58)).await;
    world.ask(pb::ReleaseEntry { uri: "tierce:https://erp.example".into(), key: "order-7".to_owned() }).await.unwrap();
    let right = world.send_one(change("0s 200", 1)).await;
    assert_eq!(world.requested(), [&delivered, &right]);
}
