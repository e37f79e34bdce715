//! The counts behind charts, and the timeline.

use tierce_center::{
    engine::ReadProspects,
    model::{Lookback, Outlooks, instant},
};
use tierce_proto as pb;

use crate::world::*;

/// Each interval that has anything, as its place and its succeeded, failed and parked runs.
async fn chart(world: &mut World, period: &str) -> Vec<(usize, [u64; 3])> {
    let intervals = activity(world, period).await.intervals.into_iter().map(|it| [it.succeeded, it.failed, it.parked]);
    intervals.enumerate().filter(|(_, counts)| *counts != [0; 3]).collect()
}

async fn activity(world: &mut World, period: &str) -> pb::Activity {
    let stored = world.ask(pb::GetActivityRequest { period: period.into(), ..Default::default() }).await.unwrap();
    Lookback::parse(period).unwrap().describe([&stored], world.latest)
}

async fn timeline(world: &mut World) -> pb::Timeline {
    Outlooks::default().timeline(&world.ask(ReadProspects).await.unwrap(), world.latest)
}

#[tokio::test]
async fn runs_are_counted_by_interval_and_a_crash_loses_only_the_last_half_minute() {
    let mut world = World::new().await;
    let runs = [("0s ok", ""), ("0s fail", "none"), ("0s permanent", ""), ("70s ok", "")];
    world.ask(submit(runs.map(|(script, tiers)| submission(script, tiers)))).await.unwrap();
    world.wait("71s").await;
    world.submit_one(submission("0s ok", "")).await;
    assert_eq!(chart(&mut world, "hour").await, [(58, [1, 1, 1]), (59, [2, 0, 0])]);

    world.away("2m").await;
    assert_eq!(chart(&mut world, "hour").await, [(56, [1, 1, 1]), (57, [1, 0, 0])]);
    world.away("1h").await;
    assert_eq!((chart(&mut world, "hour").await, chart(&mut world, "day").await), (vec![], vec![(45, [2, 1, 1])]));
}

#[tokio::test]
async fn lateness_counts_from_when_a_run_fell_due_to_its_first_attempt() {
    let mut world = World::new().await;
    let delayed = |delay: &str| pb::Submission { delay: delay.into(), ..submission("0s fail", "1s") };
    world.ask(submit([delayed("1s"), delayed("20s"), delayed("20s")])).await.unwrap();
    world.away("10s").await;
    world.wait("15s").await;
    let total = activity(&mut world, "hour").await.total.unwrap();
    let [p50, p99] = [total.lateness_p50, total.lateness_p99].map(|it| instant::duration_from_proto(it).unwrap());
    assert_eq!((total.started, total.parked, p50.as_millis(), p99.as_secs()), (3, 3, 0, 9));
}

#[tokio::test]
async fn the_timeline_has_the_slots_that_will_fire() {
    let mut world = World::new().await;
    let calendar = pb::CalendarSpec { name: "shop/off".into(), exclude: vec!["00:20-23:00".into()], ..<_>::default() };
    world.ask(pb::CreateCalendarRequest { spec: Some(calendar) }).await.unwrap();
    let mut bounded = create("bounded", "cron=* * * * *");
    bounded.spec.as_mut().unwrap().calendars = vec!["off".into()];
    world.ask(bounded).await.unwrap();
    for (name, fields) in [
        ("often", "every=5m"),
        ("twice", "cron=0 9,21 * * * | zone=Asia/Tokyo"),
        ("once", "at=2027-01-04T03:10:00Z"),
        ("slow", "delay=10h"),
        ("paused", "every=1m"),
        ("manual", "manual=yes"),
    ] {
        world.ask(create(name, fields)).await.unwrap();
    }
    world.ask(pb::PauseTaskRequest { name: "shop/paused".into(), ..Default::default() }).await.unwrap();

    let shown = timeline(&mut world).await;
    let slots = &shown.apps[0].slots;
    assert_eq!([slots[0], slots[1], slots[2], slots[12], slots[95]], [14 + 2, 5 + 3, 3, 3 + 1, 15 + 3]);
    assert_eq!(slots.iter().sum::<u64>(), (19 + 60) + 287 + 1 + 1 + 2);
    let minutes =
        |task: &pb::TaskSlots| Vec::from_iter(task.slots.iter().map(|at| (at.seconds - START.as_second()) / 60));
    let named = Vec::from_iter(shown.infrequent_tasks.iter().map(|task| (task.task.as_str(), minutes(task))));
    assert_eq!(named, [("shop/once", vec![190]), ("shop/slow", vec![600, 1200]), ("shop/twice", vec![720])]);

    world.ask(pb::PauseAppRequest { name: "shop".into(), until: "23h40m".into(), ..Default::default() }).await.unwrap();
    assert_eq!(timeline(&mut world).await.apps[0].slots.iter().sum::<u64>(), 19 + 3);
}
