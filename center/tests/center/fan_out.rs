//! Children that a handler stages, and families that are large or nested.

use std::collections::BTreeSet;

use tierce_center::model::State;
use tierce_proto as pb;

use crate::world::*;

/// More than one turn makes, cancels or retries.
const MANY: usize = 3200;

fn chunk(run: &str, chunk: u32, children: &[&str]) -> pb::StageRequest {
    let child =
        |fields: &&str| pb::Submission { args: vec![r#""0s ok""#.into()], ..work(&format!("tiers= | {fields}")) };
    let (app, worker_id, children) = ("shop".into(), "w0".into(), children.iter().map(child).collect());
    pb::StageRequest { app, worker_id, run_id: run.into(), attempt: 1, chunk, children, reduce: None }
}

/// Stops in the turn in which the run gets its first children.
async fn begin_making(world: &mut World, fields: &str) -> String {
    let reply = world.send(submit([work(fields)]));
    world.turn().await;
    let id = reply.await.unwrap().unwrap().runs.remove(0).id;
    world.turn_until(&id, |run| run.children.is_some()).await;
    assert!(world.runs().await.len() < MANY, "all were made at once");
    id
}

fn assert_each_child_succeeded_once(world: &World) {
    let succeeded = world.entries().filter(|entry| entry.kind == pb::outcome::Kind::Succeeded);
    let mut indexes: Vec<_> = succeeded.filter_map(|entry| Some(entry.shard?.0 as usize)).collect();
    indexes.sort_unstable();
    assert!(indexes.into_iter().eq(0..MANY));
}

#[tokio::test]
async fn staged_children_are_made_when_the_attempt_succeeds() {
    both_ways(async |world| {
        let records = world.records(None).await;
        let id = world.give("script=2s ok returns=1 fan=5 chunk=2 reduce > 1s ok").await;
        world.wait("1s").await;
        assert_eq!(world.runs().await.len(), 1);
        world.wait("1s").await;
        assert_eq!(world.tally(&id).await, "running: 5 active");
        world.wait("2s").await;
        let parent = world.run(&id).await;
        assert_eq!((&*story(&parent), &*parent.result), ("succeeded: succeeded", "42"));
        let shards: Vec<_> = world.entries().filter_map(|entry| entry.shard).collect();
        assert_eq!((shards, world.records(None).await), ((0..5).map(|index| (index, 5)).collect(), records));
    })
    .await;
}

#[tokio::test]
async fn what_an_attempt_staged_is_dropped_unless_it_succeeds() {
    both_ways(async |world| {
        let records = world.records(None).await;
        let cases = [
            ("1s fail fan=5 chunk=1 reduce; 1s ok fan=2", "succeeded: 2 succeeded"),
            ("1s snooze fan=5 reduce; 1s ok", "succeeded:"),
            ("9s ok fan=5; 1s ok fan=1", "succeeded: 1 succeeded"),
            ("1s permanent fan=5", "parked:"),
            ("1s ok stubborn fan=5", "cancelled:"),
        ];
        let ids = world.give_all(cases.map(|(it, _)| format!("tiers=1s | timeout=2s | script={it} > 0s ok"))).await;
        world.ask(cancel(&ids[4])).await.unwrap();
        world.wait("10s").await;
        for (id, (script, outcome)) in ids.iter().zip(cases) {
            assert_eq!(world.tally(id).await, outcome, "{script}");
        }
        assert_eq!((world.runs().await.len(), world.records(None).await), (5 + 3, records));
    })
    .await;
}

#[tokio::test]
async fn what_a_lost_attempt_staged_does_not_mix_with_the_next_ones() {
    both_ways(async |world| {
        let records = world.records(None).await;
        let id = world.give("tiers=1s | script=5s ok fan=5 chunk=1; 0s ok fan=2 chunk=1 > 0s ok").await;
        world.workers[0].frozen_until = LEASE * 3;
        world.add_worker("b:1", 100).await;
        world.wait("1m").await;
        assert_eq!(world.story(&id).await, "succeeded: lost succeeded");
        assert_eq!((world.runs().await.len(), world.records(None).await), (1 + 2, records));
    })
    .await;
}

#[tokio::test]
async fn a_late_success_never_ends_a_run_without_the_children_that_it_staged() {
    both_ways(async |world| {
        let ids = world.give_all(["none", "1h"].map(|it| format!("tiers={it} | script=1s ok fan=3 > 0s ok"))).await;
        world.workers[0].frozen_until = LEASE * 3;
        world.wait("1m").await;
        for id in ids {
            let outcome = world.tally(&id).await;
            assert!(["succeeded: 3 succeeded", "failed:", "waiting:"].contains(&&*outcome), "{outcome}");
        }
    })
    .await;
}

#[tokio::test]
async fn a_repeated_chunk_changes_nothing_and_a_bad_one_is_refused() {
    both_ways(async |world| {
        let id = world.give("script=2s ok").await;
        for number in [0, 0, 1, 0, 1] {
            world.ask(chunk(&id, number, &["", ""])).await.unwrap();
        }
        let mut keyed = chunk(&id, 2, &[""]);
        keyed.children[0].key = "k".into();
        for (bad, cause) in [
            (chunk(&id, 3, &[""]), "chunk"),
            (chunk(&id, 2, &[""; 1001]), "1000"),
            (chunk(&id, 2, &["", "call=job.rum"]), "job.run"),
            (keyed, "key"),
            (pb::StageRequest { attempt: 2, ..chunk(&id, 2, &[""]) }, "attempt"),
            (pb::StageRequest { worker_id: "w9".into(), ..chunk(&id, 2, &[""]) }, "attempt"),
        ] {
            assert_says(&world.ask(bad).await.unwrap_err(), cause);
        }
        world.wait("2s").await;
        assert_says(&world.ask(chunk(&id, 2, &[""])).await.unwrap_err(), "attempt");
        assert_eq!(world.tally(&id).await, "succeeded: 4 succeeded");
    })
    .await;
}

#[tokio::test]
async fn a_child_takes_from_its_parent_what_it_leaves_empty() {
    both_ways(async |world| {
        world.add_labelled_worker("b:1", 100, &["gpu"]).await;
        let terms = "tiers=7s | timeout=1m | route=first | labels=gpu | group=g | priority=5m | on_lost=hold";
        let id = world.give(&format!("{terms} | script=1s ok")).await;
        let children = ["", "tiers=none | group=h | delay=2s", "shards=2"];
        world.ask(pb::StageRequest { worker_id: "w1".into(), ..chunk(&id, 0, &children) }).await.unwrap();
        world.wait("4s").await;
        let (parent, children) = (world.run(&id).await, world.children(&id).await);
        let inherited = |run: &pb::Run| (run.tiers.clone(), run.timeout, run.terms.clone());
        assert_eq!(inherited(&children[0]), inherited(&parent));
        assert_eq!((&*children[1].tiers, &*children[1].terms.as_ref().unwrap().group), ("", "h"));
        assert_eq!((&*tally(&children[2]), &*tally(&parent)), ("succeeded: 2 succeeded", "succeeded: 3 succeeded"));
        assert_eq!((world.workers[0].journal.len(), world.workers[1].journal.len()), (0, 5));
    })
    .await;
}

#[tokio::test]
async fn a_child_that_expires_fails_its_parent_and_a_reduce_of_no_children_runs() {
    both_ways(async |world| {
        let ids = world.give_all(["script=1s ok"; 2]).await;
        world.ask(chunk(&ids[0], 0, &["", "labels=gpu | expire=2s"])).await.unwrap();
        let reduce = Some(pb::Submission { call: "job.sum".into(), ..Default::default() });
        world.ask(pb::StageRequest { reduce, ..chunk(&ids[1], 0, &[]) }).await.unwrap();
        world.wait("4s").await;
        assert_eq!(world.tally(&ids[0]).await, "failed: 1 succeeded, 1 skipped");
        assert_eq!(world.run(&ids[1]).await.result, "42");
    })
    .await;
}

#[tokio::test]
async fn fan_outs_nest_eight_deep() {
    both_ways(async |world| {
        let ids = world.give_all([8, 9].map(|depth| format!("script={}0s ok", "0s ok fan=1 > ".repeat(depth)))).await;
        assert_eq!(world.tally(&ids[0]).await, "succeeded: 1 succeeded");
        assert_eq!((&*world.tally(&ids[1]).await, world.runs().await.len()), ("failed: 1 failed", 2 * 9));
    })
    .await;
}

#[tokio::test]
async fn a_cancel_and_a_retry_reach_every_level_and_a_leaf_moves_every_level_on() {
    both_ways(async |world| {
        let script = "0s ok fan=2 > 0s ok fan=2 reduce > 0s ok / 3s ok stubborn; 0s permanent; 0s ok";
        let id = world.give(&format!("shards=2 | tiers=1s | script={script}")).await;
        world.ask(cancel(&id)).await.unwrap();
        assert_eq!(world.count(State::Cancelled).await, 1 + 2 + 4 + 4);
        world.ask(retry(&id)).await.unwrap();
        world.wait("2s").await;
        assert_eq!((&*world.tally(&id).await, world.entries().count()), ("running: 2 active", 2 + 4 + 8));
        world.wait("1s").await;
        assert_eq!((&*world.tally(&id).await, world.count(State::Parked).await), ("parked: 2 parked", 1 + 2 + 4 + 4));

        for leaf in world.runs().await.iter().filter(|run| run.state() == State::Parked && run.children.is_none()) {
            world.ask(retry(&leaf.id)).await.unwrap();
        }
        world.wait("1s").await;
        assert_eq!(world.tally(&id).await, "succeeded: 2 succeeded");
        assert_eq!(world.count(State::Succeeded).await, 1 + 2 + 4 + 8 + 4);
    })
    .await;
}

#[tokio::test]
async fn the_grandchildren_of_a_parked_run_outlast_pruning() {
    let mut world = World::new().await;
    world.give("shards=2 | tiers=1s | script=0s ok fan=2 > 0s ok / 0s permanent").await;
    world.away("2h").await;
    world.prune("1h").await;
    assert_eq!(world.runs().await.len(), 1 + 2 + 4);
}

#[tokio::test]
async fn a_large_family_is_made_once_through_restarts_and_retried_once() {
    let mut world = World::new().await;
    world.workers[0].capacity = 1000;
    world.ask(world.workers[0].registration()).await.unwrap();
    let id = begin_making(&mut world, &format!("script=0s ok fan={MANY} > 0s ok / 0s fail; 0s ok")).await;
    world.restart().await;
    world.turn().await;
    world.away("0s").await;
    world.wait("1s").await;
    assert_eq!(world.tally(&id).await, format!("failed: 1 succeeded, {} failed", MANY - 1));

    let _retried = world.send(retry(&id));
    world.turn().await;
    world.away("0s").await;
    world.wait("1s").await;
    assert_eq!(world.tally(&id).await, format!("succeeded: {MANY} succeeded"));
    assert_each_child_succeeded_once(&world);
}

#[tokio::test]
async fn a_family_that_is_cancelled_while_it_is_being_made_leaves_nothing_live_and_can_be_retried() {
    for fields in [format!("shards={MANY} | script=1s ok"), format!("script=0s ok fan={MANY} > 1s ok")] {
        let mut world = World::new().await;
        let id = begin_making(&mut world, &fields).await;
        let _cancelled = world.send(cancel(&id));
        world.turn().await;
        world.away("0s").await;
        world.wait("2s").await;
        let (app, parent) = (world.ask(pb::GetAppRequest::default()).await.unwrap(), world.run(&id).await);
        assert_eq!((app.waiting_runs, app.running_runs, parent.state()), (0, 0, State::Cancelled));
        assert_eq!(parent.children.unwrap().active, 0);

        world.add_worker("b:1", MANY).await;
        world.ask(retry(&id)).await.unwrap();
        world.wait("5s").await;
        assert_eq!(world.tally(&id).await, format!("succeeded: {MANY} succeeded"));
        assert_each_child_succeeded_once(&world);
    }
}

#[tokio::test]
async fn a_retry_that_overtakes_a_cancel_misses_no_child() {
    let mut world = World::new().await;
    let id = world.give(&format!("shards={MANY} | labels=gpu")).await;
    let _cancelled = world.send(cancel(&id));
    world.turn().await;
    if world.ask(retry(&id)).await.is_err() {
        world.ask(retry(&id)).await.unwrap();
    }
    world.add_labelled_worker("b:1", 1000, &["gpu"]).await;
    assert_eq!(world.tally(&id).await, format!("succeeded: {MANY} succeeded"));
    assert_eq!(BTreeSet::from_iter(world.entries().map(|entry| &entry.run)).len(), MANY);
}
