//! What an app says is wrong with it.

use tierce_center::model::{RecordKind, trouble::summary};
use tierce_proto as pb;

use crate::world::*;

async fn find(world: &mut World, list: pb::ListTroublesRequest) -> pb::ListTroublesResponse {
    world.ask(pb::FindTroubles { list: Some(list), rules: Vec::new() }).await.unwrap()
}

async fn troubles(world: &mut World) -> Vec<pb::Trouble> {
    find(world, pb::ListTroublesRequest { limit: 100, ..Default::default() }).await.troubles
}

async fn said(world: &mut World) -> String {
    Vec::from_iter(troubles(world).await.iter().map(summary)).join("; ")
}

#[tokio::test]
async fn a_task_is_in_trouble_from_a_failure_until_a_success_or_its_deletion() {
    both_ways(async |world| {
        world.define(&[("a", "manual=|script=0s fail"), ("b", "manual=|script=0s fail")]).await;
        let mut last = String::new();
        for name in ["b", "a", "a"] {
            last = world.ask(trigger(name)).await.unwrap().id;
            world.wait("1s").await;
        }
        assert_eq!(said(world).await, "shop/a has failed 2 times in a row; shop/b has failed");
        let shown = troubles(world).await.remove(0);
        assert_eq!((shown.run_id, shown.detail), (last.clone(), world.run(&last).await.attempts.remove(0).error));

        world.ask(edit("a", "script=0s ok")).await.unwrap();
        world.ask(trigger("a")).await.unwrap();
        world.ask(delete("b")).await.unwrap();
        world.wait("1s").await;
        assert_eq!(said(world).await, "");
    })
    .await;
}

#[tokio::test]
async fn a_task_that_always_succeeds_or_always_fails_writes_no_record_for_a_run() {
    let mut world = World::new().await;
    world.define(&[("good", "every=1s"), ("bad", "every=1s|script=0s fail")]).await;
    world.wait("12s").await;
    world.tamper(None, "DELETE FROM tierce_records").await;
    world.wait("1m").await;
    assert_eq!((world.records_of(RecordKind::Trouble).await, said(&mut world).await.contains("72 times")), (0, true));
}

#[tokio::test]
async fn parked_runs_are_counted_until_the_last_is_dealt_with() {
    both_ways(async |world| {
        let mut ids = Vec::new();
        for _ in 0..12 {
            ids.push(world.submit_one(submission("0s permanent", "1s")).await);
        }
        world.wait("1s").await;
        assert_eq!(said(world).await, "shop/job.run(string) has 12 parked runs");
        for id in ids.drain(1..) {
            world.ask(pb::ResolveRunRequest { failed: true, ..resolve(&id) }).await.unwrap();
        }
        assert_eq!(said(world).await, "shop/job.run(string) has 1 parked run");
        world.ask(cancel(&ids[0])).await.unwrap();
        assert_eq!(said(world).await, "");
    })
    .await;
}

#[tokio::test]
async fn a_long_run_makes_its_task_skip_and_then_be_slow_and_overdue() {
    both_ways(async |world| {
        world.define(&[("a", "every=10m|script=65m ok")]).await;
        for (time, expected) in [
            ("24m", ""),
            ("2m", "shop/a has skipped 1 slot"),
            ("45m", "shop/a is running too long; shop/a is overdue; shop/a has skipped 6 slots"),
            ("5m", ""),
        ] {
            world.wait(time).await;
            assert_eq!(said(world).await, expected);
        }
    })
    .await;
}

#[tokio::test]
async fn a_slot_that_was_missed_is_overdue_and_one_that_was_paused_is_not() {
    let mut world = World::new().await;
    world.define(&[("a", "every=1d|catch_up=none"), ("b", "every=1d|catch_up=none")]).await;
    world.ask(pause("b")).await.unwrap();
    world.away("26h").await;
    world.ask(resume("b")).await.unwrap();
    world.wait("2s").await;
    assert_eq!(said(&mut world).await, "shop/a is overdue");
    world.ask(trigger("a")).await.unwrap();
    world.wait("1s").await;
    assert_eq!(said(&mut world).await, "");
}

#[tokio::test]
async fn a_lost_worker_is_one_trouble_for_all_its_tasks_and_keeps_its_start_through_a_restart() {
    let mut world = World::new().await;
    world.define(&[("a", "every=1m"), ("b", "every=1m")]).await;
    world.workers[0].is_alive = false;
    world.wait("20s").await;
    let since = troubles(&mut world).await[0].since;
    world.away("0s").await;
    world.wait("10m").await;
    assert_eq!(said(&mut world).await, "shop/job.run(string) has no worker");
    assert_eq!(troubles(&mut world).await[0].since, since);
    world.add_worker("b:1", 10).await;
    world.wait("1s").await;
    assert_eq!(said(&mut world).await, "");
}

#[tokio::test]
async fn callbacks_are_a_backlog_only_once_they_are_due_and_stay_undelivered() {
    let mut world = World::new().await;
    world.send_one(pb::Callback { delay: "1d".into(), ..callback("https://later.example", "0s 200") }).await;
    let id = world.send_one(callback(HOOK, "0s 503")).await;
    world.wait("9m").await;
    assert_eq!(said(&mut world).await, "");
    world.wait("2m").await;
    assert_eq!(said(&mut world).await, "endpoint shop/https://erp.example has a backlog of 1 run");
    let shown = troubles(&mut world).await.remove(0);
    assert_eq!((shown.run_id, &*shown.detail), (id, "HTTP 503"));
}

#[tokio::test]
async fn each_page_counts_all_that_pass_the_filters() {
    let mut world = World::new().await;
    world.define(&["a", "b", "c"].map(|name| (name, "every=1s|script=0s fail"))).await;
    world.submit_one(submission("0s fail", "none")).await;
    world.wait("2s").await;
    let mut list = pb::ListTroublesRequest { limit: 2, of_tasks: true, ..Default::default() };
    for expected in [&["shop/a", "shop/b"][..], &["shop/c"]] {
        let page = find(&mut world, list.clone()).await;
        assert_eq!(Vec::from_iter(page.troubles.iter().map(|trouble| &*trouble.task)), expected);
        assert_eq!(page.counts[0].troubles, 3);
        list.page = page.next_page;
    }
    assert_eq!(list.page, "");
}

#[tokio::test]
async fn a_task_whose_every_run_is_replaced_is_overdue() {
    let mut world = World::new().await;
    world.define(&[("a", "every=10m|overlap=replace|script=1h ok")]).await;
    world.wait("81m").await;
    assert_eq!(said(&mut world).await, "shop/a is overdue");
}

#[tokio::test]
async fn a_follower_that_its_parents_failure_skips_is_overdue_and_one_that_waits_for_a_failure_is_not() {
    let mut world = World::new().await;
    world.define(&[("bad", "every=30m|script=0s fail"), ("good", "every=30m")]).await;
    world.define(&[("report", "after=bad"), ("mend", "after=good|on=failure")]).await;
    world.wait("91m").await;
    assert_eq!(said(&mut world).await, "shop/bad has failed 3 times in a row; shop/report is overdue");
}
