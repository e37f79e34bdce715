//! Gaps, and steps of the clock.

use std::time::Duration;

use tierce_center::model::{State, instant};

use crate::world::*;

async fn after_gap(fields: &str, gap: &str) -> World {
    let mut world = World::new().await;
    world.ask(create("t", fields)).await.unwrap();
    world.away(gap).await;
    world
}

#[tokio::test]
async fn every_slot_of_a_short_gap_runs_whatever_the_policy() {
    let world = after_gap("every=15s | catch_up=none | overlap=skip", "1m").await;
    assert_eq!(world.slots("t").await, "15:succeeded 30:succeeded 45:succeeded 60:succeeded");
}

#[tokio::test]
async fn each_policy_chooses_among_the_slots_of_a_long_gap() {
    for (fields, slots) in [
        ("every=100s", "100..200:skipped 300:succeeded"),
        ("every=100s | catch_up=none", "100..300:skipped"),
        ("every=100s | catch_up=all", "100:succeeded 200:succeeded 300:succeeded"),
        ("every=100s | script=0s ok {{slot}}", "100:succeeded 200:succeeded 300:succeeded"),
        ("at=2027-01-04T00:00:05Z", "5:succeeded"),
        ("at=2027-01-04T00:00:05Z | catch_up=none", "5:skipped"),
    ] {
        assert_eq!(after_gap(fields, "390s").await.slots("t").await, slots, "{fields}");
    }
}

#[tokio::test]
async fn a_fixed_delay_goes_on_after_its_slot_is_skipped() {
    let mut world = after_gap("delay=10s | catch_up=none", "5m").await;
    world.wait("10s").await;
    assert_eq!(world.slots("t").await, "10:skipped 310:succeeded");
}

#[tokio::test]
async fn after_a_year_away_the_policy_applies_and_firing_goes_on() {
    let mut world = after_gap("cron=* * * * * * | zone=Europe/Berlin", "365d").await;
    world.wait("1s").await;
    assert_eq!(world.slots("t").await, "1..31535999:skipped 31536000:succeeded 31536001:succeeded");
    assert_eq!(world.runs().await[0].skipped_slots, 31_535_999);

    let world = after_gap("cron=* * * * * * | catch_up=all", "365d").await;
    assert!(world.slots("t").await.starts_with("1..31535500:skipped 31535501:succeeded"));
    assert_eq!(world.count(State::Succeeded).await, 500);
}

#[tokio::test]
async fn restarts_and_edits_of_other_fields_do_not_move_a_schedule() {
    let mut world = after_gap("every=10s", "4s").await;
    assert_eq!(world.ask(edit("t", "every=10 seconds")).await.unwrap().revision, 1);
    assert_eq!(world.ask(edit("t", "zone=Asia/Tokyo | tiers=1s")).await.unwrap().revision, 2);
    world.wait("10s").await;
    world.ask(edit("t", "every=7s")).await.unwrap();
    world.wait("8s").await;
    assert_eq!(world.slots("t").await, "10:succeeded 21:succeeded");
}

#[tokio::test]
async fn no_slot_repeats_when_the_clock_goes_back_across_a_restart() {
    let mut world = after_gap("every=2s", "4s").await;
    world.clock_origin = instant::before(START, Duration::from_secs(86_400));
    world.away("1s").await;
    world.ask(create("now", "tiers=1s")).await.unwrap();
    world.wait("3s").await;
    world.clock_origin = START;
    world.away("0s").await;
    assert_eq!(world.slots("now").await, "-86395:succeeded");
    assert_eq!(world.slots("t").await, "2:succeeded 4:succeeded 6:succeeded 8:succeeded");
}

#[tokio::test]
async fn a_period_finer_than_the_stored_mark_repeats_no_slot() {
    let mut world = after_gap("every=1.3333333s", "1s").await;
    world.away("0s").await;
    assert_eq!(world.slots("t").await, "1:succeeded");
}
