//! Calendars, start and end dates, and jitter.

use std::collections::BTreeSet;

use tierce_center::model::instant;
use tierce_proto as pb;

use crate::world::*;

fn next_slots(task: &pb::Task) -> String {
    let written =
        task.next_slots.iter().map(|&at| instant::from_proto(Some(at)).unwrap().strftime("%m-%dT%H").to_string());
    written.collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn each_way_to_write_a_calendar_leaves_its_slots_out() {
    let (mut world, daily, hourly) = (World::new().await, "cron=0 12 * * *", "cron=0 * * * *");
    let cases = [
        ("exclude=2027-01-05", daily, "01-04T12 01-06T12 01-07T12"),
        ("exclude=01-04, 2027-01-06..2027-01-08", daily, "01-05T12 01-09T12 01-10T12"),
        ("exclude=12-24..01-06", daily, "01-07T12 01-08T12 01-09T12"),
        ("exclude=Sat..Wed", daily, "01-07T12 01-08T12 01-14T12"),
        ("exclude=tue..sun | include=2027-01-09", daily, "01-04T12 01-09T12 01-11T12"),
        ("exclude=02:00-04:00", hourly, "01-04T01 01-04T04 01-04T05"),
        ("windows=09:00-11:00", hourly, "01-04T09 01-04T10 01-05T09"),
        ("windows=23:00-02:00", hourly, "01-04T01 01-04T23 01-05T00"),
        ("exclude=mon", "cron=0 * * * * | zone=Asia/Tokyo", "01-04T15 01-04T16 01-04T17"),
        ("exclude=mon | zone=UTC", "cron=0 * * * * | zone=Asia/Tokyo", "01-05T00 01-05T01 01-05T02"),
        ("windows=09:00-11:00", daily, ""),
    ];
    for (i, (rules, schedule, expected)) in cases.into_iter().enumerate() {
        world.ask(calendar(&format!("c{i}"), rules)).await.unwrap();
        let task = world.ask(create(&format!("t{i}"), &format!("{schedule} | calendars=c{i}"))).await.unwrap();
        assert_eq!(next_slots(&task), expected, "{rules}");
    }
}

#[tokio::test]
async fn excluded_slots_are_one_skip_that_names_the_calendar_and_a_trigger_ignores_it() {
    both_ways(async |world| {
        world.ask(calendar("early", "exclude=00:01-00:02")).await.unwrap();
        world.ask(calendar("short", "windows=00:00-00:03")).await.unwrap();
        world.define(&[("t", "every=30s | calendars=early,short")]).await;
        world.wait("240s").await;
        world.ask(trigger("t")).await.unwrap();
        let expected = "30:succeeded 60..90:skipped 120:succeeded 150:succeeded 180..240:skipped 240:succeeded";
        assert_eq!(world.slots("t").await, expected);
        let runs = world.runs_of("t").await;
        assert_says(&runs[1].reason, "early");
        assert_says(&runs[4].reason, "short");
        assert_eq!(runs[4].skipped_slots, 3);
    })
    .await;
}

#[tokio::test]
async fn catching_up_runs_no_excluded_slot_and_latest_is_the_latest_that_counts() {
    let mut world = World::new().await;
    world.ask(calendar("c", "exclude=02:00-03:00, 04:00-06:00")).await.unwrap();
    world.define(&[("all", "every=1h | calendars=c | catch_up=all"), ("latest", "every=1h | calendars=c")]).await;
    world.away("4h30m").await;
    assert_eq!(world.each_slot("all").await, "3600:succeeded 7200:skipped 10800:succeeded 14400:skipped");
    assert_eq!(world.each_slot("latest").await, "3600:skipped 7200:skipped 10800:succeeded 14400:skipped");
}

#[tokio::test]
async fn a_fixed_delay_and_a_follower_go_on_after_an_excluded_slot() {
    both_ways(async |world| {
        world.ask(calendar("c", "exclude=00:01-00:02")).await.unwrap();
        world.define(&[("d", "delay=50s | calendars=c"), ("p", "every=50s"), ("f", "after=p | calendars=c")]).await;
        world.wait("160s").await;
        assert_eq!([world.slots("d").await, world.slots("f").await], ["50:succeeded 100:skipped 150:succeeded"; 2]);
    })
    .await;
}

#[tokio::test]
async fn the_excluded_slots_of_a_fixed_delay_are_one_skip_too() {
    let mut world = World::new().await;
    world.ask(calendar("c", "exclude=mon")).await.unwrap();
    world.define(&[("t", "delay=2s | calendars=c")]).await;
    world.wait("7s").await;
    assert_eq!(world.slots("t").await, "2..6:skipped");
}

#[tokio::test]
async fn an_edit_holds_from_the_next_slot_and_a_calendar_in_use_is_not_deleted() {
    both_ways(async |world| {
        world.ask(calendar("c", "exclude=mon | windows=00:00-12:00")).await.unwrap();
        world.define(&[("t", "every=2s | calendars=c")]).await;
        world.wait("4s").await;
        let edited = world.ask(edit_calendar("c", "exclude=tue")).await.unwrap();
        assert_eq!((edited.spec.unwrap().windows, edited.tasks), (vec!["00:00-12:00".into()], vec!["shop/t".into()]));
        world.wait("2s").await;
        assert_eq!(world.each_slot("t").await, "2:skipped 4:skipped 6:succeeded");

        let name = || "shop/c".to_owned();
        assert_says(&world.ask(pb::DeleteCalendar { name: name() }).await.unwrap_err(), "shop/t");
        world.ask(edit("t", "calendars=")).await.unwrap();
        world.ask(pb::DeleteCalendar { name: name() }).await.unwrap();
        assert_says(&world.ask(pb::GetCalendar { name: name() }).await.unwrap_err(), "no calendar");
    })
    .await;
}

#[tokio::test]
async fn bad_calendars_dates_and_jitter_are_refused_with_their_cause() {
    let mut world = World::new().await;
    world.ask(calendar("holidays", "exclude=sun")).await.unwrap();
    assert_says(&world.ask(calendar("holidays", "")).await.unwrap_err(), "exists");
    for fields in
        ["exclude=2027-02-30", "exclude=01/02/2027", "exclude=2027-03-05..2027-03-01", "windows=sat", "zone=Mars"]
    {
        assert_says(&world.ask(calendar("c", fields)).await.unwrap_err(), fields.split_once('=').unwrap().1);
    }
    for (fields, cause) in [
        ("calendars=holiday", "holidays"),
        ("start=2027-03-01 | end=2027-02-01", "start"),
        ("end=2026-01-01", "end"),
        ("jitter=some", "duration"),
    ] {
        assert_says(&world.ask(create("t", &format!("every=1h | {fields}"))).await.unwrap_err(), cause);
    }
}

#[tokio::test]
async fn there_are_no_slots_before_the_start_or_after_the_end() {
    both_ways(async |world| {
        let dates = format!("start={} | end={}", time(3), time(7));
        let cases =
            [("cron=*/2 * * * * *", "4:succeeded 6:succeeded"), ("every=2s", "3:succeeded 5:succeeded 7:succeeded")];
        for (i, (schedule, _)) in cases.iter().enumerate() {
            world.define(&[(&format!("t{i}"), &format!("{schedule} | {dates}"))]).await;
        }
        world.wait("10s").await;
        world.ask(pause("t0")).await.unwrap();
        world.away("1h").await;
        world.ask(resume("t0")).await.unwrap();
        assert_eq!([world.slots("t0").await, world.slots("t1").await], cases.map(|(_, slots)| slots));
    })
    .await;
}

#[tokio::test]
async fn a_follower_has_no_slots_before_its_start_or_after_its_end() {
    both_ways(async |world| {
        world.define(&[("p", "every=2s"), ("f", &format!("after=p | start={} | end={}", time(3), time(7)))]).await;
        world.wait("10s").await;
        assert_eq!(world.slots("f").await, "4:succeeded 6:succeeded");
    })
    .await;
}

#[tokio::test]
async fn a_date_alone_ends_with_its_day_in_the_tasks_zone() {
    let fields = "cron=0 23 * * * | zone=Asia/Tokyo | start=2027-02-01 | end=2027-02-02";
    assert_eq!(next_slots(&World::new().await.ask(create("t", fields)).await.unwrap()), "02-01T14 02-02T14");
}

#[tokio::test]
async fn jitter_spreads_tasks_each_by_the_same_amount_every_time() {
    let mut world = World::new().await;
    (0..50).for_each(|i| drop(world.send(create(&format!("t{i}"), "cron=* * * * * | jitter=30s"))));
    world.wait("100s").await;
    world.away("0s").await;
    world.wait("60s").await;
    let mut offsets = BTreeSet::new();
    for i in 0..50 {
        let starts: Vec<u64> =
            world.starts_of(&format!("t{i}")).await.split(' ').map(|it| it.parse().unwrap()).collect();
        assert!((60..=90).contains(&starts[0]) && starts[1..] == [starts[0] + 60], "{starts:?}");
        offsets.insert(starts[0]);
    }
    assert!(offsets.len() > 18, "{offsets:?}");
    assert!(world.entries().all(|entry| second(entry.slot) % 60 == 0));
}

#[tokio::test]
async fn overlap_and_expiry_apply_when_the_jitter_is_over() {
    both_ways(async |world| {
        world.define(&[("spread", "every=2s | jitter=20s | expire=1s | script=3s ok")]).await;
        world.wait("2s").await;
        let first = world.runs().await.remove(0);
        let offset = instant::from_proto(first.due_at).map(second).unwrap() - 2;
        assert!(offset > 4, "this name's jitter is too short to show anything");
        assert_eq!(world.run(&first.id).await.pending(), pb::run::Pending::Jitter);
        world.wait(&format!("{}s", offset + 8)).await;
        assert!(world.slots("spread").await.starts_with("2:succeeded 4:skipped 6:succeeded 8:skipped"));
        assert_eq!(world.entered_at()[0] as i64, offset + 2);
    })
    .await;
}

#[tokio::test]
async fn a_trigger_has_no_jitter_and_does_not_queue_behind_one() {
    both_ways(async |world| {
        world.define(&[("t", "every=2s | jitter=1h")]).await;
        world.wait("2s").await;
        world.ask(trigger("t")).await.unwrap();
        assert_eq!(world.slots("t").await, "2:waiting 2:succeeded");
        world.ask(delete("t")).await.unwrap();
        assert_eq!(world.slots("t").await, "2:cancelled 2:succeeded");
    })
    .await;
}
