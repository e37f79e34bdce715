//! Followers that run once in an hour or a day.

use crate::world::*;

const THRICE_AN_HOUR: &str = "cron=*/20 * * * * | catch_up=none";

async fn local_slots(world: &World, name: &str) -> String {
    world.slots_as(name, |at| at.in_tz("Europe/Berlin").unwrap().strftime("%dT%H").to_string()).await
}

/// Creates the tasks at 00:40, so that their first period is the hour from second 3600.
async fn world(tasks: &[(&str, &str)]) -> World {
    let mut world = World::new().await;
    world.away("40m").await;
    world.define(tasks).await;
    world
}

/// Goes from each slot of [`THRICE_AN_HOUR`] to the next.
async fn fire(world: &mut World, slots: usize) {
    for _ in 0..slots {
        world.away("20m").await;
    }
}

#[tokio::test]
async fn per_day_waits_for_every_slot_of_a_day_that_has_23_or_25_hours() {
    for (eve, hours, slots) in [("2027-03-27T22:00Z", 23, "28T00"), ("2027-10-30T21:00Z", 25, "31T00")] {
        let mut world = World::new().await;
        world.away_until(eve).await;
        let (hourly, nightly) = ("cron=0 * * * *", "cron=30 2 * * * | zone=Europe/Berlin");
        world.define(&[("a", hourly), ("b", nightly), ("f", "after=a,b | per=day | zone=Europe/Berlin")]).await;
        for _ in 1..hours {
            world.away("1h").await;
        }
        assert_eq!(local_slots(&world, "f").await, format!("{slots}:waiting"));
        world.away("1h").await;
        assert_eq!(local_slots(&world, "f").await, format!("{slots}:succeeded"));
        assert_eq!(world.entries().count(), hours + 1 + 1);
    }
}

#[tokio::test]
async fn a_period_is_skipped_for_one_failed_slot_and_runs_when_that_is_retried() {
    let mut world = World::new().await;
    world.away_until("2027-01-04T00:40Z").await;
    world.define(&[("a", "cron=*/20 * * * *"), ("b", "cron=0 * * * *"), ("f", "after=a,b | per=hour")]).await;
    for script in ["0s ok", "0s fail; 0s ok", "0s ok", "0s ok"] {
        world.ask(edit("a", &format!("script={script}"))).await.unwrap();
        world.away("20m").await;
    }
    assert_eq!(world.slots("f").await, "3600:skipped 7200:waiting");
    let failed = world.runs_of("a").await.remove(1);
    world.ask(retry(&failed.id)).await.unwrap();
    assert_eq!(world.slots("f").await, "3600:succeeded 7200:waiting");
}

#[tokio::test]
async fn a_period_in_which_a_parent_has_no_slot_is_skipped() {
    let mut world = World::new().await;
    world.define(&[("a", "cron=0 * * * *"), ("b", "cron=0 */2 * * *"), ("f", "after=a,b | per=hour")]).await;
    for _ in 0..4 {
        world.away("1h").await;
    }
    assert_eq!(world.slots("f").await, "3600:skipped 7200:succeeded 10800:skipped 14400:succeeded");
}

#[tokio::test]
async fn each_period_of_a_long_gap_is_one_run_or_one_skip() {
    let mut world = World::new().await;
    world.define(&[("a", "cron=10,40 * * * *"), ("b", "cron=20 * * * *"), ("f", "after=a,b | per=hour")]).await;
    for gap in ["4h", "10m", "10m", "20m"] {
        world.away(gap).await;
    }
    assert_eq!(world.each_slot("f").await, "0:skipped 3600:skipped 7200:skipped 10800:skipped 14400:succeeded");
}

#[tokio::test]
async fn a_trigger_in_mid_chain_does_not_complete_a_period() {
    let mut world = world(&[("a", THRICE_AN_HOUR), ("m", "after=a"), ("f", "after=m | per=hour")]).await;
    fire(&mut world, 1).await;
    world.ask(trigger("m")).await.unwrap();
    fire(&mut world, 1).await;
    assert_eq!(world.slots("f").await, "3600:waiting");
    fire(&mut world, 1).await;
    assert_eq!(world.slots("f").await, "3600:succeeded");
}

#[tokio::test]
async fn an_edit_of_the_period_leaves_no_run_waiting_for_ever() {
    let followers = [("none", "after=a,b | per=hour"), ("hour", "after=a,b | per=day"), ("given", "after=a,b")];
    let mut world = world(&[("a", THRICE_AN_HOUR), ("b", &format!("{THRICE_AN_HOUR} | script=5s ok"))]).await;
    world.define(&followers).await;
    fire(&mut world, 1).await;
    for (name, fields) in [("none", "per="), ("hour", "per=hour"), ("given", "per=hour")] {
        world.ask(edit(name, fields)).await.unwrap();
    }
    for _ in 0..5 {
        world.wait("6s").await;
        world.away("1194s").await;
    }
    world.wait("6s").await;
    for (name, _) in followers {
        let slots = world.slots(name).await;
        assert!(!slots.contains("waiting") && slots.contains("7200:succeeded"), "{name}: {slots}");
    }
}

#[tokio::test]
async fn a_period_that_a_skip_reaches_into_still_sees_a_failure_and_gets_no_second_record() {
    let followers = [("f", "after=a | per=hour | on=failure"), ("g", "after=a | per=hour")];
    let mut world = world(&[("a", &format!("{THRICE_AN_HOUR} | script=0s fail")), followers[0], followers[1]]).await;
    world.away("90m").await;
    world.away("10m").await;
    fire(&mut world, 1).await;
    world.ask(trigger("a")).await.unwrap();
    assert_eq!(world.each_slot("f").await, "3600:skipped 7200:succeeded");
    assert_eq!(world.each_slot("g").await, "3600:skipped 7200:skipped");
}

#[tokio::test]
async fn a_period_runs_only_when_all_its_skipped_slots_are_backfilled() {
    let mut world = world(&[("a", THRICE_AN_HOUR), ("f", "after=a | per=hour")]).await;
    world.away("70m").await;
    world.ask(backfill("a", &time(3600), &time(3600))).await.unwrap();
    assert_eq!(world.slots("f").await, "3600:skipped");
    world.ask(backfill("a", &time(4800), "")).await.unwrap();
    assert_eq!(world.slots("f").await, "3600:succeeded");
}

#[tokio::test]
async fn a_slot_that_a_parents_calendar_excludes_does_not_spoil_its_period() {
    let mut world = world(&[("a", THRICE_AN_HOUR), ("f", "after=a | per=hour")]).await;
    world.ask(calendar("c", "exclude=01:20-01:30, 02:40-03:00")).await.unwrap();
    world.ask(edit("a", "calendars=c")).await.unwrap();
    fire(&mut world, 6).await;
    assert_eq!(world.slots("f").await, "3600:succeeded 7200:succeeded");
}

#[tokio::test]
async fn a_follower_that_is_deleted_and_created_again_keeps_its_period() {
    let mut world = world(&[("a", THRICE_AN_HOUR), ("f", "after=a | per=hour")]).await;
    fire(&mut world, 1).await;
    world.ask(delete("f")).await.unwrap();
    world.define(&[("f", "after=a | per=hour")]).await;
    fire(&mut world, 2).await;
    assert!(world.slots("f").await.ends_with("3600:succeeded"), "{}", world.slots("f").await);
}
