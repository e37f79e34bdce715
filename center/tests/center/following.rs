//! Tasks that follow others, slot by slot.

use std::time::Duration;

use tierce_proto as pb;

use crate::world::*;

async fn latest(world: &mut World, name: &str) -> pb::Run {
    let id = world.runs_of(name).await.pop().unwrap().id;
    world.run(&id).await
}

#[tokio::test]
async fn a_follower_has_its_parents_slot_and_waits_for_all_of_them_and_their_shards() {
    both_ways(async |world| {
        let sharded = "every=10s | shards=2 | reduce=job.sum | script=1s ok / 3s ok";
        world.define(&[("a", "every=10s | script=1s ok"), ("b", sharded), ("f", "after=a,b")]).await;
        world.wait("12s").await;
        let run = latest(world, "f").await;
        assert_eq!(run.pending(), pb::run::Pending::Parents);
        assert_says(&run.reason, "shop/b");
        world.wait("12s").await;
        assert_eq!((&*world.slots("f").await, &*world.starts_of("f").await), ("10:succeeded 20:succeeded", "14 24"));
    })
    .await;
}

#[tokio::test]
async fn on_says_how_the_parents_must_end() {
    both_ways(async |world| {
        world.define(&[("good", "every=5s | script=2s ok"), ("bad", "every=5s | script=1s fail")]).await;
        let cases = [
            ("after=good", "7"),
            ("after=good | on=failure", "-"),
            ("after=good | on=either", "7"),
            ("after=good,bad", "-"),
            ("after=good,bad | on=failure", "7"),
            ("after=good,bad | on=either", "7"),
        ];
        for (i, (fields, _)) in cases.iter().enumerate() {
            world.define(&[(&format!("f{i}"), fields)]).await;
        }
        world.wait("8s").await;
        for (i, (fields, start)) in cases.into_iter().enumerate() {
            let (name, slots) = (format!("f{i}"), if start == "-" { "5:skipped" } else { "5:succeeded" });
            assert_eq!((&*world.slots(&name).await, &*world.starts_of(&name).await), (slots, start), "{fields}");
        }
        assert_says(&latest(world, "f3").await.reason, "shop/bad");
    })
    .await;
}

#[tokio::test]
async fn a_follower_waits_for_the_handler_of_a_parent_that_timed_out() {
    both_ways(async |world| {
        let slow = "every=10s | timeout=1s | script=4s ok stubborn";
        world.define(&[("a", slow), ("b", &format!("{slow} | shards=2"))]).await;
        world.define(&[("f", "after=a | on=failure"), ("g", "after=b | on=either")]).await;
        world.wait("15s").await;
        assert_eq!([world.starts_of("f").await, world.starts_of("g").await], ["14", "14"]);
    })
    .await;
}

#[tokio::test]
async fn a_follower_waits_on_a_parked_parent_and_holds_up_no_later_slot() {
    both_ways(async |world| {
        world.define(&[("p", "every=2s | tiers=1s | script=0s permanent; 0s ok"), ("f", "after=p")]).await;
        world.wait("8s").await;
        assert_says(&latest(world, "f").await.reason, "parked");
        let parked = world.runs_of("p").await;
        world.ask(retry(&parked[3].id)).await.unwrap();
        world.ask(resolve(&parked[2].id)).await.unwrap();
        world.ask(pb::ResolveRunRequest { failed: true, ..resolve(&parked[1].id) }).await.unwrap();
        assert_eq!(world.slots("f").await, "2:waiting 4:skipped 6:succeeded 8:succeeded");
        world.ask(cancel(&parked[0].id)).await.unwrap();
        assert_eq!(world.slots("f").await, "2:skipped 4:skipped 6:succeeded 8:succeeded");
    })
    .await;
}

#[tokio::test]
async fn a_skip_passes_down_a_diamond_and_the_same_records_run_when_the_top_is_retried() {
    both_ways(async |world| {
        let top = ("top", "every=10s | script=0s fail; 0s ok");
        let sides = [("left", "after=top | script=1s ok"), ("right", "after=top | script=2s ok")];
        world.define(&[top, sides[0], sides[1], ("bottom", "after=left,right,top")]).await;
        world.wait("11s").await;
        assert_eq!([world.slots("left").await, world.slots("bottom").await], ["10:skipped"; 2]);
        let (top, skip) = (latest(world, "top").await, latest(world, "bottom").await);
        world.ask(retry(&top.id)).await.unwrap();
        world.wait("3s").await;
        assert_eq!((&*world.slots("bottom").await, &*world.starts(&[skip.id])), ("10:succeeded", "13"));
        assert_eq!(world.entries().count(), 5);
    })
    .await;
}

#[tokio::test]
async fn a_trigger_or_backfill_of_a_parent_counts_but_no_slot_runs_twice() {
    both_ways(async |world| {
        world.define(&[("p", "every=2s"), ("f", "after=p")]).await;
        world.wait("2s").await;
        world.ask(edit("p", "script=0s fail")).await.unwrap();
        world.wait("2s").await;
        world.ask(edit("p", "script=0s ok")).await.unwrap();
        assert_eq!(world.slots("f").await, "2:succeeded 4:skipped");
        for _ in 0..2 {
            world.ask(backfill("p", &time(2), "")).await.unwrap();
            world.ask(trigger_slot("p", -7)).await.unwrap();
            assert_eq!(world.slots("f").await, "2:succeeded 4:succeeded -7:succeeded");
        }
        assert_eq!(world.runs_of("f").await.iter().map(|run| run.attempts.len()).sum::<usize>(), 3);
    })
    .await;
}

#[tokio::test]
async fn a_followers_own_skip_goes_on_when_its_parent_is_backfilled() {
    both_ways(async |world| {
        world
            .define(&[("p", "every=5s"), ("paused", "after=p"), ("expired", "after=p | expire=1s | labels=gpu")])
            .await;
        world.ask(pause("paused")).await.unwrap();
        world.wait("7s").await;
        world.ask(resume("paused")).await.unwrap();
        world.add_labelled_worker("b:1", 1, &["gpu"]).await;
        assert_eq!([world.slots("paused").await, world.slots("expired").await], ["5:skipped"; 2]);
        world.ask(backfill("p", &time(5), "")).await.unwrap();
        assert_eq!([world.slots("paused").await, world.slots("expired").await], ["5:succeeded"; 2]);
    })
    .await;
}

#[tokio::test]
async fn a_parent_that_is_triggered_for_a_slot_to_come_costs_its_follower_no_other() {
    both_ways(async |world| {
        world.define(&[("p", "every=2s"), ("f", "after=p")]).await;
        world.ask(trigger_slot("p", 6)).await.unwrap();
        world.wait("8s").await;
        assert_eq!(world.each_slot("f").await, "2:succeeded 4:succeeded 6:succeeded 8:succeeded");
    })
    .await;
}

#[tokio::test]
async fn a_slot_that_only_one_parent_is_triggered_for_is_skipped_until_the_other_is_too() {
    both_ways(async |world| {
        world.define(&[("a", "every=2s"), ("b", "every=2s"), ("f", "after=a,b")]).await;
        world.ask(trigger_slot("a", -7)).await.unwrap();
        world.wait("2s").await;
        assert_eq!(world.each_slot("f").await, "-7:skipped 2:succeeded");
        world.ask(trigger_slot("b", -7)).await.unwrap();
        assert_eq!(world.each_slot("f").await, "-7:succeeded 2:succeeded");
    })
    .await;
}

#[tokio::test]
async fn each_slot_of_a_pause_anywhere_is_one_skip_of_the_follower() {
    for paused in [&["a", "b"][..], &["f", "a"], &["g", "b"]] {
        both_ways(async |world| {
            world.define(&[("a", "every=2s"), ("b", "every=2s"), ("f", "after=a,b"), ("g", "after=f")]).await;
            for name in paused {
                world.wait("2s").await;
                world.ask(pause(name)).await.unwrap();
            }
            world.pass(Duration::from_secs(10 - 2 * paused.len() as u64)).await;
            for name in paused.iter().rev() {
                world.ask(resume(name)).await.unwrap();
            }
            world.wait("2s").await;
            let expected = "2:succeeded 4:skipped 6:skipped 8:skipped 10:skipped 12:succeeded";
            assert_eq!(world.each_slot("g").await, expected, "{paused:?}");
        })
        .await;
    }
}

#[tokio::test]
async fn each_slot_that_a_parent_missed_is_one_skip() {
    both_ways(async |world| {
        world.define(&[("a", "every=100s | catch_up=all"), ("b", "every=100s"), ("f", "after=a,b")]).await;
        world.define(&[("c", "every=100s | catch_up=none"), ("g", "after=b,c")]).await;
        world.away("490s").await;
        assert_eq!(world.each_slot("f").await, "100:skipped 200:skipped 300:skipped 400:succeeded");
        assert_eq!(world.each_slot("g").await, "100:skipped 200:skipped 300:skipped 400:skipped");
    })
    .await;
}

#[tokio::test]
async fn a_skip_that_a_follower_records_late_reaches_the_bottom_of_a_diamond() {
    let mut world = World::new().await;
    world.define(&[("a", "every=100s"), ("b", "every=100s"), ("f", "after=a,b"), ("g", "after=a,f")]).await;
    world.ask(pause("b")).await.unwrap();
    world.away("390s").await;
    world.ask(resume("b")).await.unwrap();
    assert_eq!([world.each_slot("f").await, world.each_slot("g").await], ["100:skipped 200:skipped 300:skipped"; 2]);
}

#[tokio::test]
async fn a_backfill_of_a_slot_that_one_parent_missed_lets_the_follower_run() {
    both_ways(async |world| {
        world.define(&[("a", "every=100s | catch_up=all"), ("b", "every=100s"), ("f", "after=a,b")]).await;
        world.away("490s").await;
        world.ask(backfill("b", &time(100), &time(300))).await.unwrap();
        let slots = world.each_slot("f").await;
        let run: Vec<_> = slots.split(' ').filter(|slot| !slot.ends_with("skipped")).collect();
        assert_eq!(run, ["100:succeeded", "200:succeeded", "300:succeeded", "400:succeeded"]);
    })
    .await;
}

#[tokio::test]
async fn a_parents_overlap_and_calendar_skips_are_the_followers_too() {
    both_ways(async |world| {
        world.ask(calendar("c", "exclude=00:02-00:04")).await.unwrap();
        world.define(&[("p", "every=30s | calendars=c | script=40s ok"), ("f", "after=p | on=either")]).await;
        world.wait("290s").await;
        let excluded = "120:skipped 150:skipped 180:skipped 210:skipped";
        let expected = format!("30:succeeded 60:skipped 90:succeeded {excluded} 240:succeeded 270:skipped");
        assert_eq!([world.each_slot("p").await, world.each_slot("f").await], [&*expected; 2]);
    })
    .await;
}

#[tokio::test]
async fn lost_letters_come_again_and_a_follower_queues_what_they_bring() {
    both_ways(async |world| {
        world.define(&[("p", "every=2s"), ("f", "after=p | script=1s ok")]).await;
        world.network.loses_post = true;
        world.wait("6s").await;
        world.ask(pause("p")).await.unwrap();
        assert_eq!(world.slots("f").await, "");
        world.network.loses_post = false;
        world.wait("20s").await;
        assert_eq!(world.slots("f").await, "2:succeeded 4:succeeded 6:succeeded");
        assert!(world.entered_at()[3..].is_sorted_by(|a, b| a < b), "{:?}", world.entered_at());
    })
    .await;
}

#[tokio::test]
async fn a_follower_expires_from_when_its_parents_let_it_go() {
    both_ways(async |world| {
        world.define(&[("p", "every=10s | script=5s ok"), ("f", "after=p | expire=2s")]).await;
        world.define(&[("g", "after=p | expire=2s | labels=gpu")]).await;
        world.wait("16s").await;
        assert_eq!([world.slots("f").await, world.slots("g").await], ["10:succeeded", "10:waiting"]);
        world.wait("2s").await;
        assert_eq!(world.slots("g").await, "10:skipped");
    })
    .await;
}

#[tokio::test]
async fn a_parents_results_outlast_pruning_while_its_follower_is_parked() {
    let mut world = World::new().await;
    world.define(&[("p", "manual=yes | shards=2"), ("f", "after=p | tiers=1s | script=0s permanent")]).await;
    let parent = world.ask(trigger("p")).await.unwrap().id;
    world.away("2h").await;
    world.prune("1h").await;
    assert_eq!(world.children(&parent).await.len(), 2);
}
