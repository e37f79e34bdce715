//! A database that has gone back in time.

use std::time::Duration;

use tierce_center::model::instant;
use tierce_proto as pb;

use crate::world::*;

/// An app at work, and the ids of a running attempt, a request under way and a callback that is due in 5 s.
async fn busy() -> (World, [String; 3]) {
    let mut world = World::new().await;
    world.ask(create("t", "every=2s | catch_up=all")).await.unwrap();
    let running = world.submit_one(submission("1h ok; 0s ok", "1s")).await;
    let under_way = world.send_one(callback(HOOK, "1h 200; 0s 200")).await;
    let due = world.send_one(pb::Callback { delay: "5s".into(), ..callback(HOOK, "0s 200") }).await;
    world.wait("2s").await;
    (world, [running, under_way, due])
}

async fn check_it_is_held_until_resumed(mut world: World, ids: [String; 3], reason: &str) {
    world.wait("1m").await;
    world.away("0s").await;
    let app = world.ask(pb::GetAppRequest::default()).await.unwrap();
    assert!(app.hold.is_some_and(|hold| hold.reason.contains(reason)));
    assert_eq!((app.workers, world.requested().len(), world.entries().count()), (1, 1, 2));
    for (id, expected) in ids.iter().zip(["waiting: lost", "waiting: lost", "waiting:"]) {
        let run = world.run(id).await;
        assert_eq!((&*story(&run), run.reason.contains("tierce app resume shop")), (expected, true));
    }
    assert!(world.ask(prepare("k", 1)).await.unwrap_err().contains("held"));
    world.ask(create("new", "tiers=1s")).await.unwrap();
    assert_eq!(world.slots("new").await, "62:waiting");

    assert_eq!(world.ask(pb::ResumeAppRequest::default()).await.unwrap().hold, None);
    world.away("0s").await;
    world.wait("2s").await;
    assert_eq!(world.slots("t").await, "2:succeeded 4..62:skipped 64:succeeded");
    assert_eq!(world.slots("new").await, "62:succeeded");
    for (id, expected) in
        ids.iter().zip(["succeeded: lost succeeded", "succeeded: lost succeeded", "succeeded: succeeded"])
    {
        assert_eq!(story(&world.run(id).await), expected);
    }
    assert!(world.ask(prepare("k", 1)).await.is_ok());
}

#[tokio::test]
async fn a_restored_copy_is_held() {
    let (mut world, ids) = busy().await;
    world.store.mark_restored(instant::after(START, world.elapsed)).await.unwrap();
    world.away("0s").await;
    check_it_is_held_until_resumed(world, ids, "--restored").await;
}

#[tokio::test]
async fn a_worker_that_has_seen_a_later_epoch_or_call_holds_its_app() {
    for (epoch, sequence) in [(7, 1), (1, u64::MAX)] {
        let (mut world, ids) = busy().await;
        let report = pb::ReportRequest { worker_id: "w0".into(), epoch, sequence, ..Default::default() };
        assert!(world.ask(report).await.unwrap().register_again);
        check_it_is_held_until_resumed(world, ids, "worker w0").await;
    }
}

#[tokio::test]
async fn without_the_flag_nothing_is_repeated_before_a_worker_has_shown_its_epoch() {
    // The restored database issues epoch 2 again.
    for epoch in [2, 7] {
        let (mut world, _) = busy().await;
        world.workers[0].highest.0 = epoch;
        world.workers[0].report_at = world.elapsed + Duration::from_secs(13);
        world.away("10s").await;
        assert!(world.ask(prepare("k", 1)).await.is_err());
        world.wait("1m").await;
        assert_eq!(world.slots("t").await, "2:succeeded");
        assert!(world.ask(pb::GetAppRequest::default()).await.unwrap().hold.is_some());
        assert_eq!(world.requested().len(), 1);
    }
}

#[tokio::test]
async fn a_node_that_has_only_lost_the_app_holds_nothing() {
    let mut world = World::new().await;
    let mut stale = world.crash().unwrap();
    world.away("0s").await;
    assert!(world.stale_turn(&mut stale, world.workers[0].registration()).await.is_err());
    world.away("0s").await;
    assert_eq!(world.ask(pb::GetAppRequest::default()).await.unwrap().hold, None);
}

#[tokio::test]
async fn an_impossible_epoch_is_refused_and_holds_nothing() {
    let mut world = World::new().await;
    let registration = pb::RegisterRequest { epoch: u64::MAX, ..world.workers[0].registration() };
    assert!(world.ask(registration).await.unwrap_err().contains("no center issues"));
    assert_eq!(world.ask(pb::GetAppRequest::default()).await.unwrap().hold, None);
}
