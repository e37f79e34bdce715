//! Runs that go to every worker.

use crate::world::*;

#[tokio::test]
async fn a_broadcast_goes_to_each_labelled_worker_and_is_retried_there() {
    both_ways(async |world| {
        world.add_labelled_worker("b:1", 1, &["eu"]).await;
        world.add_labelled_worker("c:1", 1, &["eu"]).await;
        world.give("labels=eu | script=3s ok").await;
        let id = world.give("broadcast=yes | labels=eu | tiers=1s | script=0s fail; 0s ok").await;
        world.add_labelled_worker("d:1", 1, &["eu"]).await;
        world.wait("5s").await;
        assert_eq!(world.tally(&id).await, "succeeded: 2 succeeded");
        let children: Vec<_> = world.children(&id).await.into_iter().map(|child| child.id).collect();
        assert!([[1, 1, 2, 2], [2, 2, 1, 1]].iter().any(|it| *it == *world.placements(&children)));
    })
    .await;
}

#[tokio::test]
async fn a_broadcast_waits_until_there_is_a_worker() {
    both_ways(async |world| {
        let id = world.give("broadcast=yes | labels=eu").await;
        assert_says(&world.run(&id).await.reason, "eu");
        world.add_labelled_worker("b:1", 1, &["eu"]).await;
        assert_eq!(world.tally(&id).await, "succeeded: 1 succeeded");
    })
    .await;
}

#[tokio::test]
async fn the_child_of_a_worker_that_goes_is_skipped_or_if_it_had_started_failed() {
    for (busy_for, outcome) in [("1h", "succeeded: 1 succeeded, 1 skipped"), ("0s", "failed: 1 succeeded, 1 failed")] {
        both_ways(async |world| {
            world.add_labelled_worker("b:1", 1, &["small"]).await;
            world.give(&format!("labels=small | script={busy_for} ok")).await;
            let id = world.give("broadcast=yes | tiers=1s*3 | script=5s ok").await;
            world.workers[1].kill(world.elapsed);
            world.wait("1m").await;
            assert_eq!((&*world.tally(&id).await, world.workers[0].journal.len()), (outcome, 1));
        })
        .await;
    }
}
