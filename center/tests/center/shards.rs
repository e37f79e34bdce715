//! A parent and its children: shards, and the run that reduces them.

use tierce_center::model::{Origin, State};
use tierce_proto as pb;

use crate::world::*;

async fn stories(world: &World, parent: &str) -> Vec<String> {
    world.children(parent).await.iter().map(story).collect()
}

#[tokio::test]
async fn each_shard_learns_its_place_and_the_parent_counts_them() {
    both_ways(async |world| {
        world.define(&[("t", "manual=yes | shards=3 | script=1s ok / 2s ok / 3s ok")]).await;
        let id = world.ask(trigger_slot("t", -60)).await.unwrap().id;
        world.wait("1s").await;
        let parent = world.run(&id).await;
        assert_eq!(tally(&parent), "running: 2 active, 1 succeeded");
        assert_eq!(parent.progress, Some(pb::Progress { done: 1, total: 3 }));
        world.wait("2s").await;
        assert_eq!((&*world.tally(&id).await, &*world.slots("t").await), ("succeeded: 3 succeeded", "-60:succeeded"));

        let seen: Vec<_> = world.entries().map(|entry| (entry.shard.unwrap(), second(entry.slot))).collect();
        assert_eq!(seen, [((0, 3), -60), ((1, 3), -60), ((2, 3), -60)]);
        let children = world.children(&id).await;
        assert!(children.iter().all(|child| child.origin() == Origin::Child && child.task.is_empty()));
        assert_eq!(parent.children.unwrap().first_run_id, children[0].id);
    })
    .await;
}

#[tokio::test]
async fn a_parent_ends_after_its_last_child_as_the_worst_of_them() {
    both_ways(async |world| {
        let cases = [
            ("tiers=1s | script=3s ok / 0s fail; 0s ok / 0s ok", "succeeded: 3 succeeded"),
            ("script=3s ok / 0s fail / 0s ok", "failed: 2 succeeded, 1 failed"),
            ("tiers=1s | script=3s ok / 0s fail", "parked: 1 succeeded, 2 parked"),
        ];
        let ids = world.give_all(cases.map(|(fields, _)| format!("shards=3 | {fields}"))).await;
        world.wait("2s").await;
        for id in &ids {
            assert_eq!(world.run(id).await.state(), State::Running);
        }
        world.wait("1s").await;
        for (id, (_, outcome)) in ids.iter().zip(cases) {
            assert_eq!(world.tally(id).await, outcome);
        }
        let retried_alone = ["succeeded: succeeded", "succeeded: failed succeeded", "succeeded: succeeded"];
        assert_eq!(stories(world, &ids[0]).await, retried_alone);
    })
    .await;
}

#[tokio::test]
async fn what_a_person_does_to_a_child_moves_its_parent_on() {
    both_ways(async |world| {
        let id = world.give("shards=3 | tiers=1s | script=0s permanent; 1s ok").await;
        let children = world.children(&id).await;
        world.ask(retry(&children[0].id)).await.unwrap();
        assert_eq!(world.tally(&id).await, "running: 1 active, 2 parked");
        world.wait("1s").await;
        world.ask(cancel(&children[1].id)).await.unwrap();
        assert_eq!(world.tally(&id).await, "parked: 1 succeeded, 1 parked, 1 cancelled");
        world.ask(resolve(&children[2].id)).await.unwrap();
        assert_eq!(world.tally(&id).await, "failed: 2 succeeded, 1 cancelled");
        world.ask(retry(&children[1].id)).await.unwrap();
        world.wait("1s").await;
        assert_eq!(world.tally(&id).await, "succeeded: 3 succeeded");
        assert_eq!(world.ask(pb::GetAppRequest::default()).await.unwrap().parked_runs, 0);
    })
    .await;
}

#[tokio::test]
async fn cancelling_a_parent_cancels_its_children_and_a_retry_spares_those_that_succeeded() {
    both_ways(async |world| {
        let id = world
            .give("shards=4 | tiers=1h | script=0s ok / 1h ok; 0s ok / 0s fail; 0s ok / 0s permanent; 0s ok")
            .await;
        world.ask(cancel(&id)).await.unwrap();
        assert_eq!(world.tally(&id).await, "cancelled: 1 succeeded, 3 cancelled");
        world.ask(retry(&id)).await.unwrap();
        assert_eq!((&*world.tally(&id).await, world.entries().count()), ("succeeded: 4 succeeded", 7));
    })
    .await;
}

#[tokio::test]
async fn resolving_a_parent_leaves_no_child_parked() {
    both_ways(async |world| {
        let id = world.give("shards=2 | tiers=1s | script=0s ok / 0s permanent").await;
        world.ask(resolve(&id)).await.unwrap();
        assert_eq!((world.run(&id).await.state(), world.count(State::Parked).await), (State::Succeeded, 0));
    })
    .await;
}

#[tokio::test]
async fn the_number_of_shards_is_fixed_when_the_slot_fires() {
    both_ways(async |world| {
        world.define(&[("t", "every=2s | overlap=queue | shards=2 | script=3s ok")]).await;
        world.wait("4s").await;
        world.ask(edit("t", "shards=3")).await.unwrap();
        world.wait("4s").await;
        let totals: Vec<_> = world.entries().map(|entry| entry.shard.unwrap().1).collect();
        assert_eq!((totals, world.entered_at()), (vec![2, 2, 2, 2, 3, 3, 3], vec![2, 2, 5, 5, 8, 8, 8]));
    })
    .await;
}

#[tokio::test]
async fn a_replaced_parent_keeps_its_place_until_the_last_shards_handler_returns() {
    both_ways(async |world| {
        world.define(&[("t", "every=4s | overlap=replace | shards=2 | script=1h ok / 6s ok stubborn")]).await;
        world.wait("10s").await;
        assert_eq!((&*world.slots("t").await, world.entered_at()), ("4:cancelled 8:running", vec![4, 4, 10, 10]));
    })
    .await;
}

#[tokio::test]
async fn no_retry_puts_a_shard_beside_its_tasks_active_run() {
    both_ways(async |world| {
        world.define(&[("t", "manual=yes | shards=1 | script=2s fail")]).await;
        let first = world.ask(trigger("t")).await.unwrap().id;
        world.ask(trigger("t")).await.unwrap();
        world.wait("3s").await;
        let shard = world.children(&first).await.remove(0).id;
        assert_says(&world.ask(retry(&shard)).await.unwrap_err(), &first);
        world.ask(retry(&first)).await.unwrap();
        world.wait("4s").await;
        assert_eq!(world.entered_at(), [0, 2, 4]);
    })
    .await;
}

#[tokio::test]
async fn the_shards_of_two_parked_parents_do_not_overlap_when_retried_in_one_turn() {
    let mut world = World::new().await;
    world.define(&[("t", "manual=yes | shards=1 | tiers=1s | script=0s permanent; 2s ok")]).await;
    let mut shards = Vec::new();
    for _ in 0..2 {
        let parent = world.ask(trigger("t")).await.unwrap().id;
        shards.extend(world.children(&parent).await);
    }
    let _retried: Vec<_> = shards.iter().map(|shard| world.send(retry(&shard.id))).collect();
    world.wait("1s").await;
    assert_eq!(world.entered_at(), [0, 0, 0]);
}

#[tokio::test]
async fn the_shards_of_a_deleted_task_are_not_retried() {
    both_ways(async |world| {
        world.define(&[("t", "manual=yes | shards=2 | tiers=2s*9 | script=0s fail / 1s fail")]).await;
        world.ask(trigger("t")).await.unwrap();
        world.ask(delete("t")).await.unwrap();
        world.wait("10s").await;
        assert_eq!(world.entries().count(), 2);
        assert!(world.runs().await.iter().all(|run| matches!(run.state(), State::Cancelled | State::Failed)));
    })
    .await;
}

#[tokio::test]
async fn the_reduce_runs_once_all_have_succeeded_and_gives_the_parent_its_result() {
    both_ways(async |world| {
        let id = world.give("shards=2 | reduce=job.sum | script=1s ok returns=1 / 2s fail; 0s ok returns=2").await;
        world.wait("3s").await;
        assert_eq!((&*world.tally(&id).await, world.entries().count()), ("failed: 1 succeeded, 1 failed", 2));
        world.ask(retry(&id)).await.unwrap();
        assert_eq!(world.tally(&id).await, "running: 2 succeeded");
        world.wait("1s").await;
        let (parent, children) = (world.run(&id).await, world.children(&id).await);
        assert_eq!((&*tally(&parent), &*parent.result), ("succeeded: 2 succeeded", "42"));
        assert_eq!(children.iter().map(|child| &*child.result).collect::<Vec<_>>(), ["1", "2", "42"]);
        assert_eq!(parent.children.unwrap().reduce_run_id, children[2].id);
        assert_eq!((world.entered_at(), world.entries().last().unwrap().shard), (vec![0, 0, 3, 3], None));
    })
    .await;
}

#[tokio::test]
async fn a_reduce_that_fails_or_is_cancelled_is_retried_alone() {
    both_ways(async |world| {
        world.workers[0].sum_script = "0s permanent; 1h ok; 0s ok returns=7";
        let id = world.give("shards=2 | reduce=job.sum | tiers=1s").await;
        assert_eq!(world.tally(&id).await, "parked: 2 succeeded");
        world.ask(retry(&id)).await.unwrap();
        world.ask(cancel(&id)).await.unwrap();
        world.ask(retry(&id)).await.unwrap();
        assert_eq!(world.run(&id).await.result, "7");
        assert_eq!(stories(world, &id).await[1..], ["succeeded: succeeded", "succeeded: failed cancelled succeeded"]);
    })
    .await;
}

#[tokio::test]
async fn the_children_of_a_parked_or_live_parent_outlast_pruning() {
    let mut world = World::new().await;
    world.give("shards=2").await;
    let parked = world.give("shards=2 | reduce=job.sum | tiers=1s | script=0s ok / 0s permanent; 0s ok").await;
    let live = world.give("shards=2 | tiers=1d | script=0s ok / 0s fail").await;
    world.away("2h").await;
    world.prune("1h").await;
    let left = (world.runs().await.len(), world.children(&parked).await.len(), world.children(&live).await.len());
    assert_eq!(left, (6, 2, 2));

    world.ask(retry(&parked)).await.unwrap();
    world.ask(cancel(&live)).await.unwrap();
    world.wait("1s").await;
    assert_eq!(world.tally(&parked).await, "succeeded: 2 succeeded");
    world.away("2h").await;
    world.prune("1h").await;
    assert_eq!(world.runs().await, []);
}

#[tokio::test]
async fn a_failed_parent_whose_failed_child_is_pruned_neither_succeeds_nor_hangs_when_retried() {
    let mut world = World::new().await;
    let id = world.give("shards=2 | script=0s fail / 2h ok").await;
    world.away("2h").await;
    world.prune("1h").await;
    let retried = world.ask(retry(&id)).await;
    world.wait("5s").await;
    assert_eq!(world.run(&id).await.state(), State::Failed, "{retried:?}");
}
