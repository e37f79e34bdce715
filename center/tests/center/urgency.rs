//! Priority and expiry.

use tierce_center::model::State;
use tierce_proto as pb;

use crate::world::*;

#[tokio::test]
async fn a_priority_goes_ahead_only_of_what_fell_due_within_its_head_start() {
    for scope in ["", "group=g"] {
        both_ways(async |world| {
            world.ask(limit(&format!("{scope} | concurrency=1"))).await.unwrap();
            world.give("group=g | script=10s ok").await;
            let runs = ["delay=1s", "delay=6s", "delay=8s | priority=3s", "delay=9s | priority=1h"];
            let ids = world.give_all(runs.map(|fields| format!("group=g | script=1s ok | {fields}"))).await;
            world.wait("14s").await;
            assert_eq!(world.starts(&ids), "11 13 12 10", "{scope}");
        })
        .await;
    }
}

#[tokio::test]
async fn a_priority_starts_nothing_early_and_holds_up_nothing_that_is_due() {
    both_ways(async |world| {
        let ids = world.give_all(["delay=5s | priority=1h", "priority=1h | tiers=3s | script=0s fail; 0s ok"]).await;
        let plain = world.give("").await;
        world.wait("6s").await;
        assert_eq!((&*world.starts(&[&ids[0], &plain]), world.entered_at()), ("5 0", vec![0, 0, 3, 5]));
    })
    .await;
}

#[tokio::test]
async fn a_priority_goes_ahead_of_another_handlers_runs_when_one_worker_is_all_there_is() {
    both_ways(async |world| {
        world.add_labelled_worker("b:1", 1, &["small"]).await;
        let plain = world.give_all(["labels=small | script=1s ok"; 2]).await;
        let urgent = pb::Submission { args: vec![], ..work("call=job.sum | labels=small | priority=1m") };
        let urgent = world.ask(submit([urgent.clone(), urgent])).await.unwrap().runs;
        world.wait("4s").await;
        assert_eq!(world.starts(&[&plain[0], &urgent[0].id, &urgent[1].id, &plain[1]]), "0 1 2 3");
    })
    .await;
}

#[tokio::test]
async fn priority_reaches_through_a_long_backlog_and_what_expires_deep_in_it_never_starts() {
    let mut world = World::new().await;
    world.ask(limit("concurrency=1")).await.unwrap();
    world.give_all(["script=2s ok"; 3]).await;
    world.give_all(vec![""; 4500]).await;
    let ids = world.give_all(["priority=1m", "delay=3s | priority=1m", "expire=3s"]).await;
    world.away("1s").await;
    world.wait("4s").await;
    world.ask(pb::DeleteLimitRequest { spec: limit("").spec }).await.unwrap();
    assert_eq!((&*world.starts(&ids), &*world.story(&ids[2]).await), ("2 4 -", "skipped:"));
}

#[tokio::test]
async fn shards_do_not_start_after_their_parent_has_expired() {
    both_ways(async |world| {
        world.ask(limit("group=g | concurrency=1")).await.unwrap();
        world.give_all(["group=g | script=5s ok", "group=g | shards=2 | expire=3s"]).await;
        world.wait("6s").await;
        assert_eq!((world.entered_at(), world.count(State::Running).await), (vec![0], 0));
    })
    .await;
}

#[tokio::test]
async fn a_run_expires_whatever_it_waits_for() {
    both_ways(async |world| {
        world.ask(limit("group=g | concurrency=1")).await.unwrap();
        world.define(&[("t", "manual=yes | group=g | expire=3s | script=5s ok")]).await;
        world.ask(trigger("t")).await.unwrap();
        let mut ids = world
            .give_all(["labels=gpu", "group=g", "labels=gpu | expire=3s", "group=g | expire=3s"])
            .await
            .split_off(2);
        ids.push(world.give("labels=gpu | broadcast=yes | delay=1s | expire=2s | tiers=1s").await);
        ids.push(world.ask(trigger("t")).await.unwrap().id);
        ids.push(
            world.send_one(pb::Callback { group: "g".into(), expire: "3s".into(), ..callback(HOOK, "0s 200") }).await,
        );
        world.wait("2900ms").await;
        assert_eq!(world.count(State::Skipped).await, 0);
        world.wait("200ms").await;
        for (i, id) in ids.iter().enumerate() {
            let run = world.run(id).await;
            assert_eq!((i, &*story(&run)), (i, "skipped:"));
            assert_says(&run.reason, "expire");
        }
    })
    .await;
}

#[tokio::test]
async fn a_run_that_has_started_does_not_expire() {
    both_ways(async |world| {
        let id = world.give("expire=1s | tiers=3s | script=2s fail; 0s snooze; 0s ok").await;
        world.wait("8s").await;
        assert_eq!(world.story(&id).await, "succeeded: failed snoozed succeeded");
    })
    .await;
}

#[tokio::test]
async fn what_expired_while_the_center_was_away_never_starts() {
    let mut world = World::new().await;
    world.define(&[("t", "every=10s | expire=15s")]).await;
    let id = world.give("delay=1s | expire=5s").await;
    world.away("40s").await;
    assert_eq!(world.slots("t").await, "10:skipped 20:skipped 30:succeeded 40:succeeded");
    assert_eq!(world.story(&id).await, "skipped:");
}

#[tokio::test]
async fn an_expired_callback_lets_the_next_of_its_subject_go() {
    both_ways(async |world| {
        world.ask(limit("group=g | concurrency=1")).await.unwrap();
        world.give("group=g | script=1h ok").await;
        let next = pb::Callback { subject: "order-1".into(), ..callback(HOOK, "0s 200") };
        let first = pb::Callback { group: "g".into(), expire: "2s".into(), ..next.clone() };
        let sent = world.ask(send([first, next])).await.unwrap().runs;
        assert!(world.requested().is_empty());
        world.wait("3s").await;
        assert_eq!(world.requested(), [&*sent[1].id]);
    })
    .await;
}
