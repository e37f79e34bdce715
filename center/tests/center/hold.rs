//! Runs that wait for a lost worker or a person.

use std::time::Duration;

use tierce_proto as pb;

use crate::world::*;

/// Triggers a task of group `g` on the first worker, which then freezes for 100 s. Returns once it is lost.
async fn lose(world: &mut World, fields: &str) -> String {
    world.define(&[("t", &format!("manual=yes | on_lost=hold | tiers=1s | group=g | {fields}"))]).await;
    let id = world.ask(trigger("t")).await.unwrap().id;
    world.workers[0].frozen_until = Duration::from_secs(100);
    world.add_worker("b:1", 100).await;
    world.wait("1m").await;
    id
}

async fn awaiting(world: &mut World) -> Vec<String> {
    world.ask(pb::GetAppRequest::default()).await.unwrap().runs_awaiting_workers
}

#[tokio::test]
async fn a_held_run_keeps_its_place_and_goes_on_when_its_worker_is_back() {
    both_ways(async |world| {
        world.ask(limit("group=g | concurrency=1")).await.unwrap();
        let id = lose(world, "script=110s ok").await;
        let run = world.run(&id).await;
        assert_eq!((&*story(&run), run.attempts[0].lingering), ("waiting: lost", true));
        assert_says(&run.reason, "w0");
        assert_eq!(awaiting(world).await, [&*id]);

        world.ask(edit("t", "group= | script=0s ok")).await.unwrap();
        let behind = [world.ask(trigger("t")).await.unwrap().id, world.give("group=g").await, world.give("").await];
        world.wait("46s").await;
        assert_eq!((&*world.story(&id).await, awaiting(world).await), ("running: running", vec![]));
        world.wait("6s").await;
        assert_eq!((&*world.story(&id).await, &*world.starts(&behind)), ("succeeded: succeeded", "110 110 60"));
    })
    .await;
}

#[tokio::test]
async fn what_the_handler_did_meanwhile_counts_as_usual() {
    for (fields, outcome, entries) in [
        ("script=5s ok", "succeeded: succeeded", 1),
        ("script=5s fail; 0s ok", "succeeded: failed succeeded", 2),
        ("script=5s ok | tiers=none", "succeeded: succeeded", 1),
        ("script=5s ok fan=2 > 0s ok", "succeeded: succeeded", 3),
    ] {
        both_ways(async |world| {
            let id = lose(world, fields).await;
            assert_eq!(world.story(&id).await, "waiting: lost", "{fields}");
            world.wait("50s").await;
            assert_eq!((&*world.story(&id).await, world.entries().count()), (outcome, entries), "{fields}");
        })
        .await;
    }
}

#[tokio::test]
async fn a_person_lets_it_go_and_the_handler_is_stopped_if_its_worker_comes_back() {
    for outcome in ["succeeded: lost succeeded", "cancelled: lost", "succeeded: lost"] {
        both_ways(async |world| {
            world.ask(limit("group=g | concurrency=1")).await.unwrap();
            let id = lose(world, "script=1h ok; 0s ok").await;
            let behind = world.give("group=g").await;
            match outcome {
                "cancelled: lost" => world.ask(cancel(&id)).await.unwrap(),
                "succeeded: lost" => world.ask(resolve(&id)).await.unwrap(),
                _ => world.ask(retry(&id)).await.unwrap(),
            };
            assert_eq!((&*world.starts(&[behind]), awaiting(world).await), ("60", vec![]));
            world.wait("50s").await;
            assert_eq!(world.story(&id).await, outcome);
            assert_eq!(world.workers[0].journal[0].kind, pb::outcome::Kind::Cancelled);
        })
        .await;
    }
}

#[tokio::test]
async fn a_newer_slot_does_not_start_beside_it() {
    for shards in [0, 1] {
        both_ways(async |world| {
            world
                .define(&[(
                    "t",
                    &format!("every=10s | overlap=replace | on_lost=hold | shards={shards} | script=1h ok"),
                )])
                .await;
            world.wait("11s").await;
            world.workers[0].frozen_until = Duration::from_secs(3600);
            world.add_worker("b:1", 100).await;
            world.wait("1m").await;
            assert_eq!(world.entered_at(), [10]);
            let held = world.workers[0].journal[0].run.clone();
            assert_eq!(awaiting(world).await, [&*held]);
        })
        .await;
    }
}

#[tokio::test]
async fn a_shard_is_held_alone_and_its_parent_waits() {
    both_ways(async |world| {
        let id = lose(world, "shards=2 | script=0s ok / 5s ok").await;
        assert_eq!(world.tally(&id).await, "running: 1 active, 1 succeeded");
        let held = world.children(&id).await.remove(1).id;
        assert_eq!(awaiting(world).await, [held]);
        world.wait("50s").await;
        assert_eq!((&*world.tally(&id).await, world.entries().count()), ("succeeded: 2 succeeded", 2));
    })
    .await;
}

#[tokio::test]
async fn cancelling_a_parent_lets_its_held_shards_go() {
    both_ways(async |world| {
        let id = lose(world, "shards=2 | script=1h ok").await;
        world.ask(cancel(&id)).await.unwrap();
        world.ask(trigger("t")).await.unwrap();
        assert_eq!((awaiting(world).await, world.entered_at()), (vec![], vec![0, 0, 60, 60]));
    })
    .await;
}

#[tokio::test]
async fn a_held_attempt_that_never_arrived_costs_nothing() {
    let mut world = World::new().await;
    world.workers[0].is_firewalled = true;
    let id = world.give("on_lost=hold").await;
    world.workers[0].frozen_until = Duration::from_secs(50);
    world.wait("40s").await;
    assert_eq!(world.story(&id).await, "waiting: lost");
    world.workers[0].is_firewalled = false;
    world.wait("20s").await;
    assert_eq!(world.story(&id).await, "succeeded: succeeded");
}
