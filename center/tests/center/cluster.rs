//! Nodes that come, go and disagree on the time.

use std::time::Duration;

use tierce_center::model::instant;
use tierce_proto::{self as pb, node::State};

use crate::world::*;

const DAY: Duration = Duration::from_secs(86_400);

/// The first has the app, and each one's clock is `skew` seconds ahead of the one before.
async fn three_nodes(skew: u64) -> World {
    let mut world = World::new().await;
    world.crash();
    for (i, address) in ["alone", "b", "c"].into_iter().enumerate() {
        world.start_node(address, Duration::from_secs(skew * i as u64)).await;
    }
    world.wait("1s").await;
    world
}

fn owners(world: &World) -> Vec<String> {
    world.nodes.iter().filter(|node| node.engine.is_some()).map(|node| node.id()).collect()
}

#[tokio::test]
async fn a_killed_nodes_app_fires_again_within_five_seconds_and_its_handler_carries_on() {
    let mut world = three_nodes(0).await;
    world.ask(create("t", "every=1s | overlap=allow")).await.unwrap();
    let long = world.submit_one(submission("20s ok", "1s")).await;
    world.nodes.remove(0);
    world.wait("4s").await;
    assert_eq!(world.slots("t").await, "2:succeeded 3:succeeded 4:succeeded 5:succeeded");
    world.wait("20s").await;
    assert_eq!(story(&world.run(&long).await), "succeeded: succeeded");
}

#[tokio::test]
async fn a_node_that_is_silent_for_less_than_the_lease_keeps_its_app() {
    let mut world = three_nodes(0).await;
    let before = (owners(&world), world.loads);
    world.nodes[0].frozen_until = world.elapsed + Duration::from_millis(2400);
    world.wait("10s").await;
    assert_eq!((owners(&world), world.loads), before);
}

#[tokio::test]
async fn time_in_which_no_node_could_reach_the_database_is_held_against_none() {
    let mut world = three_nodes(0).await;
    let before = (owners(&world), world.loads);
    for (node, seconds) in world.nodes.iter_mut().zip([121, 120, 120]) {
        node.frozen_until = world.elapsed + Duration::from_secs(seconds);
    }
    world.wait("130s").await;
    assert_eq!((owners(&world), world.loads), before);
}

#[tokio::test]
async fn each_slot_is_seen_once_as_the_app_moves_between_clocks_that_differ() {
    let mut world = three_nodes(2).await;
    world.ask(create("t", "every=1s | overlap=allow")).await.unwrap();
    for address in ["d", "e", "f", "g"] {
        world.nodes.iter_mut().filter(|node| node.engine.is_some()).for_each(|node| node.leave());
        world.start_node(address, Duration::ZERO).await;
        world.wait("5s").await;
    }
    let seen: Vec<_> = world.entries().map(|entry| entry.slot.as_second() - START.as_second()).collect();
    assert_eq!((seen, world.loads), (Vec::from_iter(2..=21), 6));
}

#[tokio::test]
async fn a_node_whose_clock_is_far_off_owns_nothing_until_the_others_have_been_gone_for_ten_minutes() {
    let mut world = three_nodes(0).await;
    world.nodes[0].roster.me.node.set_state(State::Skewed);
    world.wait("2s").await;
    assert_eq!(owners(&world), [world.nodes[1].id()]);
    world.nodes.truncate(1);
    world.wait("9m").await;
    assert_eq!(owners(&world), [""; 0]);
    world.wait("70s").await;
    assert_eq!(owners(&world), [world.nodes[0].id()]);
}

#[tokio::test]
async fn a_step_of_the_databases_clock_leaves_the_app_an_owner() {
    let mut world = three_nodes(0).await;
    for i in 0..3 {
        world.nodes[i].roster.me.node.set_state(State::Skewed);
        world.wait("500ms").await;
    }
    world.wait("2s").await;
    assert_eq!(owners(&world).len(), 1);
}

#[tokio::test]
async fn workers_on_the_loopback_of_different_machines_do_not_displace_each_other() {
    let mut world = World::new().await;
    for (id, host) in [("first", "x"), ("second", "y"), ("third", "y")] {
        let (worker_id, host, address) = (id.into(), host.into(), "127.0.0.1:7430".into());
        world.ask(pb::RegisterRequest { worker_id, host, address, ..world.workers[0].registration() }).await.unwrap();
    }
    let workers = world.ask(pb::ListWorkersRequest::default()).await.unwrap().workers;
    assert_eq!(Vec::from_iter(workers.iter().map(|worker| &worker.id)), ["first", "third", "w0"]);
}

#[tokio::test]
async fn a_clock_that_goes_back_a_day_and_returns_repeats_no_slot() {
    let mut world = World::new().await;
    world.ask(create("t", "every=5m")).await.unwrap();
    world.clock_origin = instant::before(START, DAY);
    world.wait("21m").await;
    assert_eq!(world.slots("t").await, "300:succeeded 600:succeeded");
    world.clock_origin = START;
    world.wait("15m").await;
    assert_eq!(world.slots("t").await, "300:succeeded 600:succeeded 900..1500:skipped 1800:succeeded 2100:succeeded");
}

#[tokio::test]
async fn a_jump_ahead_that_is_corrected_in_five_minutes_changes_nothing() {
    let mut world = World::new().await;
    world.ask(create("t", "every=2m")).await.unwrap();
    world.ask(create("daily", "cron=0 2 * * *")).await.unwrap();
    world.clock_origin = instant::after(START, 24 * DAY);
    world.wait("5m").await;
    world.clock_origin = START;
    world.wait("1m").await;
    assert_eq!(world.slots("t").await, "120:succeeded 240:succeeded 360:succeeded");
    assert_eq!(world.slots("daily").await, "");
}

#[tokio::test]
async fn after_a_jump_ahead_that_was_believed_the_app_says_why_it_is_silent_and_one_command_resumes_it() {
    let mut world = World::new().await;
    let repeating = ["every=20s", "cron=*/20 * * * * *", "delay=20s", "every=20s | tiers=1m | script=0s fail; 0s ok"];
    for (i, fields) in repeating.iter().enumerate() {
        world.ask(create(&i.to_string(), fields)).await.unwrap();
    }
    world.ask(create("once", "at=2027-01-04T00:01:40Z")).await.unwrap();
    world.clock_origin = instant::after(START, 24 * DAY);
    world.away("0s").await;
    world.wait("30s").await;
    world.ask(create("late", "every=20s")).await.unwrap();
    world.clock_origin = START;
    world.away("0s").await;
    world.wait("40s").await;

    let silent_until = instant::from_proto(world.ask(pb::GetAppRequest::default()).await.unwrap().silent_until);
    assert!(silent_until > Some(instant::after(START, 24 * DAY)));
    let (corrected, before) = (Duration::from_secs(31), world.entries().count());
    assert!(world.entries().all(|entry| entry.began < corrected));

    assert_eq!(world.ask(pb::ResumeAppRequest::default()).await.unwrap().silent_until, None);
    world.away("0s").await;
    world.wait("45s").await;
    let (runs, mut entered) = (world.runs().await, Vec::new());
    for entry in world.entries().skip(before) {
        entered.extend(runs.iter().filter(|run| run.id == entry.run).map(|run| &run.task[5..]));
    }
    entered.sort_unstable();
    assert_eq!(entered, ["0", "0", "1", "1", "2", "2", "3", "late", "late"]);
}
