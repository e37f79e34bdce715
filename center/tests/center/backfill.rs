//! Runs for past slots.

use tierce_center::model::{Origin, State, instant};
use tierce_proto as pb;

use crate::world::*;

fn range(backfill: &pb::Backfill) -> (u64, Option<i64>, Option<i64>) {
    (backfill.slots, instant::from_proto(backfill.first).map(second), instant::from_proto(backfill.last).map(second))
}

fn entered_slots(world: &World) -> Vec<i64> {
    world.entries().map(|entry| second(entry.slot)).collect()
}

async fn left(world: &World) -> Option<u64> {
    Some(world.store.task(&task("t")).await.unwrap()?.backfill?.slots)
}

#[tokio::test]
async fn past_slots_are_counted_and_then_run_oldest_first_under_the_tasks_overlap() {
    for (fields, entered_at) in [
        ("cron=0 * * * *", [0, 1, 2]),
        ("every=1h | overlap=replace | jitter=10m | expire=1m", [0, 1, 2]),
        ("every=1h | overlap=allow", [0, 0, 0]),
    ] {
        both_ways(async |world| {
            world.define(&[("t", &format!("{fields} | script=1s ok"))]).await;
            let request = backfill("t", &time(-10_800), &time(-3600));
            let counted = world.ask(pb::BackfillTaskRequest { dry_run: true, ..request.clone() }).await.unwrap();
            assert_eq!((range(&counted), world.runs().await), ((3, Some(-10_800), Some(-3600)), vec![]), "{fields}");
            assert_eq!(range(&world.ask(request).await.unwrap()), range(&counted));
            world.wait("4s").await;
            assert_eq!((entered_slots(world), world.entered_at()), (vec![-10_800, -7200, -3600], entered_at.into()));
            assert!(
                world.runs().await.iter().all(|run| run.origin() == Origin::Backfill && run.created_by == "tester")
            );
        })
        .await;
    }
}

#[tokio::test]
async fn a_range_is_read_in_the_tasks_zone_and_obeys_its_dates_and_calendars() {
    let mut world = World::new().await;
    world.ask(calendar("c", "exclude=sat,sun")).await.unwrap();
    let fields = "cron=0 23 * * * | zone=Asia/Tokyo | calendars=c | start=2026-12-24 | script=0s ok {{slot:%d}}";
    world.define(&[("t", fields)]).await;
    let begun = world.ask(backfill("t", "2026-12-01", "2026-12-28")).await.unwrap();
    assert_eq!((begun.slots, begun.excluded_slots), (3, 2));
    let succeeded = world.runs().await.into_iter().filter(|run| run.state() == State::Succeeded);
    assert_eq!(succeeded.flat_map(|run| run.args).collect::<String>(), r#""0s ok 24""0s ok 25""0s ok 28""#);
}

#[tokio::test]
async fn a_long_backfill_keeps_a_hundred_in_line_and_runs_each_slot_once() {
    both_ways(async |world| {
        world.define(&[("t", "cron=0 * * * * | script=100ms ok")]).await;
        world.ask(backfill("t", &time(-129 * 3600), "")).await.unwrap();
        assert_eq!((world.runs().await.len(), left(world).await), (100, Some(30)));
        assert_says(&world.ask(backfill("t", &time(-3600), "")).await.unwrap_err(), "backfill");
        world.wait("1s").await;
        world.ask(edit("t", "timeout=1m")).await.unwrap();
        world.ask(pause("t")).await.unwrap();
        world.wait("13s").await;
        assert!(entered_slots(world).into_iter().eq((-129..=0).map(|hour| hour * 3600)));
        assert_eq!(left(world).await, None);
    })
    .await;
}

#[tokio::test]
async fn the_tasks_own_slots_queue_behind_a_backfill_and_do_not_replace_it() {
    for overlap in ["skip", "replace"] {
        let mut world = World::new().await;
        world.define(&[("t", &format!("every=2s | overlap={overlap} | script=1s ok"))]).await;
        world.ask(backfill("t", &time(-6), &time(-2))).await.unwrap();
        world.away("0s").await;
        world.wait("3s").await;
        assert_eq!(world.slots("t").await, "-6:succeeded -4:succeeded -2:succeeded 2:running", "{overlap}");
    }
}

#[tokio::test]
async fn a_stop_a_new_schedule_or_a_deletion_makes_no_more_runs() {
    for ending in ["stop", "edit", "delete"] {
        let mut world = World::new().await;
        world.define(&[("t", "cron=0 * * * * | script=1s ok | overlap=allow")]).await;
        world.ask(backfill("t", &time(-149 * 3600), "")).await.unwrap();
        match ending {
            "stop" => {
                let stopped = world.ask(pb::BackfillTaskRequest { stop: true, ..backfill("t", "", "") }).await.unwrap();
                assert_eq!(range(&stopped), (50, Some(-49 * 3600), Some(0)));
            }
            "edit" => drop(world.ask(edit("t", "cron=30 * * * *")).await.unwrap()),
            _ => {
                world.ask(delete("t")).await.unwrap();
                world.define(&[("t", "cron=0 * * * *")]).await;
            }
        }
        world.wait("1s").await;
        world.away("1s").await;
        assert_eq!((world.runs().await.len(), left(&world).await), (100, None), "{ending}");
    }
}

#[tokio::test]
async fn a_bad_backfill_is_refused_with_its_cause_and_none_reaches_the_future() {
    let mut world = World::new().await;
    world.define(&[("t", "every=1m"), ("m", "manual=yes"), ("d", "delay=1h"), ("f", "after=t")]).await;
    for (request, cause) in [
        (backfill("t", "2026-01-01", ""), "100000"),
        (backfill("t", "2027-01-03", "2027-01-02"), "--from"),
        (backfill("t", "", ""), "--from"),
        (backfill("m", "2027-01-03", ""), "cron"),
        (backfill("d", "2027-01-03", ""), "cron"),
        (backfill("f", "2027-01-03", ""), "shop/f"),
    ] {
        assert_says(&world.ask(request).await.unwrap_err(), cause);
    }
    assert_eq!(range(&world.ask(backfill("t", &time(-60), "2030-01-01")).await.unwrap()), (2, Some(-60), Some(0)));
}
