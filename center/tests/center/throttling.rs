//! Limits on concurrency and on rate.

use std::time::Duration;

use tierce_center::model::State;
use tierce_proto as pb;

use crate::world::*;

async fn counted(world: &mut World) -> Vec<(u32, u32)> {
    let limits = world.ask(pb::ListLimitsRequest::default()).await.unwrap().limits;
    limits.iter().map(|limit| (limit.running, limit.started)).collect()
}

#[tokio::test]
async fn each_scope_limits_its_own_runs_and_no_other() {
    for (limits, starts) in [
        (&["concurrency=1"][..], "0 2 4 6 8"),
        (&["handler=job.run | concurrency=2"], "0 0 2 2 4"),
        (&["handler=job.sum | concurrency=1", "group=a | concurrency=1"], "0 2 0 0 0"),
        (&["group=* | concurrency=1"], "0 2 0 2 0"),
        (&["group=* | concurrency=1", "group=b | concurrency=2"], "0 2 0 0 0"),
        (&["group=* | rate=1/3s"], "0 3 0 3 0"),
        (&["group=a | rate=1/5s", "concurrency=2"], "0 5 0 2 2"),
    ] {
        both_ways(async |world| {
            for fields in limits {
                world.ask(limit(fields)).await.unwrap();
            }
            let ids = world.give_all(["a", "a", "b", "b", ""].map(|it| format!("group={it} | script=2s ok"))).await;
            world.wait("10s").await;
            assert_eq!(world.starts(&ids), starts, "{limits:?}");
        })
        .await;
    }
}

#[tokio::test]
async fn a_tasks_limit_counts_its_shards_and_their_children_and_goes_with_the_task() {
    both_ways(async |world| {
        world.define(&[("t", "manual=yes | shards=2 | script=1s ok fan=2 > 1s ok")]).await;
        world.ask(limit("task=t | concurrency=1")).await.unwrap();
        let id = world.ask(trigger("t")).await.unwrap().id;
        let other = world.give("").await;
        let waiting = world.children(&id).await.remove(1).id;
        assert_says(&world.run(&waiting).await.reason, "limit");
        world.wait("6s").await;
        assert_eq!((&*world.starts(&[other]), world.entered_at()), ("0", vec![0, 0, 1, 2, 3, 4, 5]));
        world.ask(delete("t")).await.unwrap();
        assert_eq!(counted(world).await, []);
    })
    .await;
}

#[tokio::test]
async fn callbacks_are_under_their_endpoints_and_their_groups_limits() {
    both_ways(async |world| {
        world.ask(limit(&format!("endpoint={HOOK} | rate=1/2s"))).await.unwrap();
        world.ask(limit("group=g | concurrency=1")).await.unwrap();
        world.give("group=g | script=3s ok").await;
        let (slow, free) = (callback(HOOK, "0s 200"), callback("https://other.example", "0s 200"));
        let grouped = pb::Callback { group: "g".into(), ..free.clone() };
        let sent = world.ask(send([slow.clone(), slow.clone(), slow, grouped, free])).await.unwrap().runs;
        world.wait("6s").await;
        let began = |id: &str| world.receiver.journal.iter().find(|it| it.run == id).map(|it| it.began.as_secs());
        assert_eq!(sent.iter().filter_map(|run| began(&run.id)).collect::<Vec<_>>(), [0, 2, 4, 3, 0]);
    })
    .await;
}

#[tokio::test]
async fn a_rate_holds_in_any_span_and_counts_retries() {
    both_ways(async |world| {
        world.ask(limit("rate=3/10s")).await.unwrap();
        world.give("tiers=7s | script=0s fail; 0s ok").await;
        world.wait("8s").await;
        let ids = world.give_all([""; 6]).await;
        assert_says(&world.run(&ids[1]).await.reason, "3/10s");
        assert_eq!(counted(world).await, [(0, 3)]);
        world.wait("30s").await;
        assert_eq!(world.entered_at(), [0, 7, 8, 10, 17, 18, 20, 27]);
    })
    .await;
}

#[tokio::test]
async fn a_high_rate_is_neither_passed_nor_wasted() {
    let mut world = World::new().await;
    world.ask(limit("rate=200/s")).await.unwrap();
    for round in 0..200 {
        world.give_all([""; 4]).await;
        world.pass(Duration::from_millis(7)).await;
        if round % 50 == 49 {
            world.away("0s").await;
        }
    }
    world.wait("3s").await;
    let began: Vec<_> = world.entries().map(|entry| entry.began).collect();
    assert!(began.windows(201).all(|span| span[200] - span[0] >= Duration::from_secs(1)));
    assert!(began[799] < Duration::from_millis(3500), "{:?}", began[799]);
}

#[tokio::test]
async fn a_limit_counts_what_runs_already_and_a_handler_that_lingers() {
    both_ways(async |world| {
        let first = world.give("group=g | script=4s ok stubborn").await;
        world.ask(limit("group=g | concurrency=1")).await.unwrap();
        let next = world.give("group=g").await;
        world.ask(cancel(&first)).await.unwrap();
        assert_eq!(counted(world).await[0].0, 1);
        world.wait("6s").await;
        assert_eq!(world.starts(&[next]), "4");
    })
    .await;
}

#[tokio::test]
async fn a_change_holds_at_once_and_changes_only_what_it_names() {
    both_ways(async |world| {
        world.ask(limit("group=g | concurrency=1 | rate=3/1h")).await.unwrap();
        let ids = world.give_all(["group=g | script=1h ok"; 6]).await;
        for (field, fields) in
            [("concurrency", "concurrency=2"), ("concurrency", "concurrency=9"), ("rate", "rate=4/1h")]
        {
            world.wait("1s").await;
            let change = pb::SetLimitRequest { fields: vec![field.into()], ..limit(&format!("group=g | {fields}")) };
            world.ask(change).await.unwrap();
        }
        world.wait("1s").await;
        world.ask(pb::DeleteLimitRequest { spec: limit("group=g").spec }).await.unwrap();
        assert_eq!(world.starts(&ids), "0 1 2 3 4 4");
    })
    .await;
}

#[tokio::test]
async fn a_newcomer_does_not_overtake_its_group_at_the_moment_that_a_place_is_free() {
    both_ways(async |world| {
        world.ask(limit("group=* | concurrency=1")).await.unwrap();
        let delays = [0, 0, 0, 1, 1, 2, 3];
        let ids = world.give_all(delays.map(|delay| format!("group=g | delay={delay}s | script=1s ok"))).await;
        world.wait("8s").await;
        assert_eq!(world.starts(&ids), "0 1 2 3 4 5 6");
    })
    .await;
}

#[tokio::test]
async fn a_run_that_a_worker_turns_down_keeps_its_place_in_its_group() {
    for route in ["least-busy", "sticky"] {
        both_ways(async |world| {
            world.ask(limit("group=* | concurrency=1")).await.unwrap();
            let ids = world.give_all(vec![format!("group=g | route={route} | script=2s ok"); 4]).await;
            for capacity in [0, 100, 100, 0, 100] {
                world.workers[0].capacity = capacity;
                world.wait("2s").await;
            }
            world.wait("10s").await;
            assert!(world.entries().map(|entry| &entry.run).eq(&ids), "{route}: {}", world.starts(&ids));
        })
        .await;
    }
}

#[tokio::test]
async fn a_flooding_group_holds_up_no_other_and_keeps_its_order() {
    let mut world = World::new().await;
    world.ask(limit("group=* | rate=1500/1s")).await.unwrap();
    let flood = world.give_all(vec!["group=flood"; 4500]).await;
    let before = world.give("group=quiet").await;
    world.away("0s").await;
    let after = world.give("").await;
    assert_eq!((&*world.starts(&[&before, &after]), world.entries().count()), ("0 0", 1502));
    world.wait("3s").await;
    assert!(world.entries().map(|entry| &entry.run).filter(|&id| *id != before && *id != after).eq(&flood));
}

#[tokio::test]
async fn hundreds_of_blocked_groups_are_all_served_after_a_restart() {
    let mut world = World::new().await;
    world.ask(limit("group=* | rate=1/10s")).await.unwrap();
    world.give_all((0..600).map(|i| format!("group=g{}", i / 2))).await;
    world.away("5s").await;
    assert_eq!(world.entries().count(), 300);
    world.wait("6s").await;
    assert_eq!(world.count(State::Succeeded).await, 600);

    world.wait("1m").await;
    world.ask(pb::DeleteLimitRequest { spec: limit("group=*").spec }).await.unwrap();
    assert_eq!(world.records(None).await, 0);
}

#[tokio::test]
async fn a_bad_limit_is_refused_with_its_cause() {
    let mut world = World::new().await;
    for (fields, cause) in [
        ("group=g | handler=job.run | concurrency=1", "one"),
        ("task=nope | concurrency=1", "nope"),
        ("handler=job.rum | concurrency=1", "job.run"),
        ("rate=100", "/s"),
        ("rate=0/s", "rate"),
        ("rate=5/0s", "rate"),
    ] {
        assert_says(&world.ask(limit(fields)).await.unwrap_err(), cause);
    }
    assert_says(&world.ask(pb::DeleteLimitRequest { spec: limit("group=g").spec }).await.unwrap_err(), "limit");
    assert_eq!(counted(&mut world).await, []);
}
