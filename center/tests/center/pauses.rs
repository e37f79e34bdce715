//! Pauses that end by themselves, and pauses of a whole app.

use tierce_proto as pb;

use crate::world::*;

fn pause_until(name: &str, until: &str) -> pb::PauseTaskRequest {
    pb::PauseTaskRequest { until: until.into(), ..pause(name) }
}

#[tokio::test]
async fn a_tasks_pause_ends_when_it_was_last_told_to() {
    both_ways(async |world| {
        let names = ["timed", "local", "longer", "endless", "resumed"];
        world.define(&names.map(|name| (name, "every=2s | zone=Asia/Tokyo"))).await;
        for name in names {
            world.ask(pause_until(name, "5s")).await.unwrap();
        }
        world.ask(pause_until("local", "2027-01-04 09:00:03")).await.unwrap();
        world.ask(pause_until("longer", "7s")).await.unwrap();
        world.ask(pause("endless")).await.unwrap();
        world.ask(resume("resumed")).await.unwrap();
        world.ask(pause("resumed")).await.unwrap();
        world.wait("8s").await;
        assert_eq!(world.slots("timed").await, "2..4:skipped 6:succeeded 8:succeeded");
        assert_eq!(world.slots("local").await, "2:skipped 4:succeeded 6:succeeded 8:succeeded");
        assert_eq!(world.slots("longer").await, "2..6:skipped 8:succeeded");
        assert_eq!([world.slots("endless").await, world.slots("resumed").await], ["", ""]);
    })
    .await;
}

#[tokio::test]
async fn the_slots_after_a_pause_that_ended_while_the_center_was_away_are_caught_up() {
    for is_the_apps in [false, true] {
        let mut world = World::new().await;
        world.define(&[("t", "every=100s | catch_up=all")]).await;
        match is_the_apps {
            true => drop(world.ask(pause_app("250s")).await.unwrap()),
            false => drop(world.ask(pause_until("t", "250s")).await.unwrap()),
        }
        world.away("450s").await;
        assert_eq!(world.slots("t").await, "100..200:skipped 300:succeeded 400:succeeded", "app: {is_the_apps}");
    }
}

#[tokio::test]
async fn a_pause_cannot_end_in_the_past() {
    let mut world = World::new().await;
    world.define(&[("t", "every=2s")]).await;
    assert_says(&world.ask(pause_until("t", "2026-01-01")).await.unwrap_err(), "passed");
    assert_says(&world.ask(pause_app("2026-01-01")).await.unwrap_err(), "passed");
}

#[tokio::test]
async fn a_paused_app_starts_nothing_and_skips_each_tasks_slots_in_one_record() {
    for until in ["", "5s"] {
        both_ways(async |world| {
            world.define(&[("t", "every=2s | catch_up=all"), ("f", "after=t"), ("m", "manual=yes")]).await;
            let running = world.give("tiers=1s | script=1s fail; 0s ok").await;
            assert_eq!(world.ask(pause_app(until)).await.unwrap().pause.unwrap().paused_by, "tester");
            let (triggered, sent) =
                (world.ask(trigger("m")).await.unwrap().id, world.send_one(callback(HOOK, "0s 200")).await);
            let (sharded, expiring) = (world.give("shards=1").await, world.give("expire=2s").await);
            world.wait("4s").await;
            for id in [&running, &triggered, &sent, &sharded] {
                assert_says(&world.run(id).await.reason, "paused");
            }
            assert_eq!((world.entries().count(), world.requested().len()), (1, 0));
            world.wait("1s").await;
            if until.is_empty() {
                world.ask(resume_app()).await.unwrap();
            }
            world.wait("1s").await;
            assert_eq!(world.ask(pb::GetAppRequest::default()).await.unwrap().pause, None);
            assert_eq!([world.slots("t").await, world.slots("f").await], ["2..4:skipped 6:succeeded"; 2]);
            assert_eq!((world.entered_at(), world.requested().len()), (vec![0, 5, 5, 5, 6, 6], 1));
            assert_eq!(world.story(&expiring).await, "skipped:");
        })
        .await;
    }
}

#[tokio::test]
async fn pauses_that_overlap_or_follow_each_other_count_each_slot_once() {
    both_ways(async |world| {
        world.define(&[("plain", "every=2s"), ("paused", "every=2s"), ("edited", "every=2s")]).await;
        world.ask(pause_app("")).await.unwrap();
        world.wait("2s").await;
        world.ask(pause("paused")).await.unwrap();
        world.ask(edit("edited", "every=3s")).await.unwrap();
        world.define(&[("new", "every=2s")]).await;
        world.wait("2s").await;
        world.ask(resume_app()).await.unwrap();
        world.wait("2s").await;
        world.ask(pause_app("")).await.unwrap();
        world.ask(resume("paused")).await.unwrap();
        world.wait("2s").await;
        world.ask(resume_app()).await.unwrap();
        world.wait("2s").await;
        assert_eq!(world.each_slot("plain").await, "2:skipped 4:skipped 6:succeeded 8:skipped 10:succeeded");
        assert_eq!(world.each_slot("paused").await, "2:skipped 4:skipped 6:skipped 8:skipped 10:succeeded");
        assert_eq!(world.each_slot("edited").await, "2:skipped 5:succeeded 8:skipped");
        assert_eq!(world.each_slot("new").await, "4:skipped 6:succeeded 8:skipped 10:succeeded");
    })
    .await;
}

#[tokio::test]
async fn tasks_without_a_rhythm_go_on_after_their_apps_pause() {
    both_ways(async |world| {
        world.define(&[("delay", "delay=3s"), ("once", &format!("at={}", time(5)))]).await;
        world.wait("1s").await;
        world.ask(pause_app("9s")).await.unwrap();
        world.define(&[("tiers", "tiers=1s")]).await;
        world.wait("13s").await;
        assert_eq!(world.slots("delay").await, "3:skipped 13:succeeded");
        assert_eq!([world.starts_of("tiers").await, world.slots("once").await], ["10", "5:skipped"]);
    })
    .await;
}

#[tokio::test]
async fn a_slot_that_fell_due_just_before_its_apps_pause_runs_after_it() {
    let mut world = World::new().await;
    world.define(&[("t", "every=2s")]).await;
    world.elapsed += std::time::Duration::from_secs(2);
    world.ask(pause_app("3s")).await.unwrap();
    world.away("1s").await;
    world.wait("2s").await;
    assert_eq!((&*world.slots("t").await, world.entered_at()), ("2:succeeded 4:skipped", vec![5]));
}
