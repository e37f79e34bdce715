//! Schedules and overlap policies.

use crate::world::*;

async fn check(fields: &str, time: &str, slots: &str, entered_at: &[u64]) {
    let mut world = World::new().await;
    world.ask(create("t", fields)).await.unwrap();
    world.wait(time).await;
    assert_eq!((world.slots("t").await.as_str(), &*world.entered_at()), (slots, entered_at), "{fields}");
}

#[tokio::test]
async fn each_kind_of_schedule_fires_its_slots() {
    check("cron=*/4 * * * * *", "9s", "4:succeeded 8:succeeded", &[4, 8]).await;
    check("every=3s | script=1s ok", "8s", "3:succeeded 6:succeeded", &[3, 6]).await;
    check("delay=3s | script=2s ok", "14s", "3:succeeded 8:succeeded 13:running", &[3, 8, 13]).await;
    check("at=2027-01-04 08:00:05 | zone=asia/shanghai", "1m", "5:succeeded", &[5]).await;
    check("at=2027-01-03T23:59:50Z", "1m", "-10:succeeded", &[0]).await;
    check("tiers=2s*5 | script=0s fail; 0s fail; 0s ok", "1m", "0:succeeded", &[0, 2, 4]).await;
    check("manual=yes", "1m", "", &[]).await;
}

#[tokio::test]
async fn each_overlap_policy_deals_with_a_slot_that_finds_a_run_active() {
    let slow = |policy| format!("every=2s | script=3s ok | overlap={policy}");
    check(&slow("skip"), "8s", "2:succeeded 4:skipped 6:running 8:skipped", &[2, 6]).await;
    check(&slow("queue"), "8s", "2:succeeded 4:succeeded 6:running 8:waiting", &[2, 5, 8]).await;
    check(&slow("replace"), "6s", "2:cancelled 4:cancelled 6:running", &[2, 4, 6]).await;
    check(&slow("allow"), "6s", "2:succeeded 4:running 6:running", &[2, 4, 6]).await;
}

#[tokio::test]
async fn a_run_is_active_between_its_attempts() {
    check("every=2s | tiers=3s | script=0s fail; 0s ok", "6s", "2:succeeded 4:skipped 6:waiting", &[2, 5, 6]).await;
    check("delay=1s | tiers=3s | script=0s fail; 0s ok", "5s", "1:succeeded 5:waiting", &[1, 4, 5]).await;
}

#[tokio::test]
async fn a_replaced_run_keeps_its_place_until_its_handler_returns() {
    check("every=4s | overlap=replace | script=5s ok stubborn", "9s", "4:cancelled 8:running", &[4, 9]).await;
}

#[tokio::test]
async fn a_task_that_names_its_slot_queues_by_default() {
    check("every=2s | script=3s ok {{slot}}", "4s", "2:running 4:waiting", &[2]).await;
}

#[tokio::test]
async fn a_queue_is_bounded() {
    let mut world = World::new().await;
    world.ask(create("t", "every=2s | overlap=queue | script=1h ok")).await.unwrap();
    let _triggers: Vec<_> = (0..1000).map(|_| world.send(trigger("t"))).collect();
    assert!(world.ask(trigger("t")).await.unwrap_err().contains("1000 active runs"));
    world.wait("2s").await;
    assert!(world.slots("t").await.ends_with("0:waiting 2:skipped"));
}

#[tokio::test]
async fn a_trigger_queues_and_says_behind_what() {
    let mut world = World::new().await;
    world.ask(create("t", "manual=yes | script=3s ok")).await.unwrap();
    let first = world.ask(trigger("t")).await.unwrap();
    let second = world.ask(trigger("t")).await.unwrap();
    assert_eq!(second.reason, format!("it is queued behind run {} of the same task", first.id));
    world.wait("10s").await;
    assert_eq!(world.entered_at(), [0, 3]);
}

#[tokio::test]
async fn allowing_overlap_releases_the_queue() {
    let mut world = World::new().await;
    world.ask(create("t", "every=2s | overlap=queue | script=1h ok")).await.unwrap();
    world.wait("6s").await;
    world.ask(edit("t", "overlap=allow")).await.unwrap();
    assert_eq!(world.entered_at(), [2, 6, 6]);
}

#[tokio::test]
async fn one_skip_counts_a_pause_through_edits_triggers_and_restarts() {
    let mut world = World::new().await;
    world.ask(create("t", "every=2s")).await.unwrap();
    world.wait("2s").await;
    world.ask(pause("t")).await.unwrap();
    world.wait("3s").await;
    world.ask(trigger("t")).await.unwrap();
    assert!(world.ask(edit("t", "timeout=1m")).await.unwrap().paused);
    world.away("1h").await;
    world.ask(resume("t")).await.unwrap();
    world.wait("1s").await;
    assert_eq!(world.slots("t").await, "2:succeeded 5:succeeded 4..3604:skipped 3606:succeeded");
}

#[tokio::test]
async fn tasks_without_a_rhythm_start_afresh_after_a_pause() {
    for (fields, slots) in
        [("delay=3s", "3:skipped 13:succeeded"), ("tiers=1s", "10:succeeded"), ("at=2027-01-04T00:00:05Z", "5:skipped")]
    {
        let mut world = World::new().await;
        world.ask(tierce_proto::CreateTaskRequest { paused: true, ..create("t", fields) }).await.unwrap();
        world.wait("10s").await;
        world.ask(resume("t")).await.unwrap();
        world.wait("4s").await;
        assert_eq!(world.slots("t").await, slots, "{fields}");
    }
}

#[tokio::test]
async fn deleting_a_task_cancels_its_queue_and_its_running_attempt_is_the_last() {
    let mut world = World::new().await;
    world.ask(create("t", "every=2s | overlap=queue | tiers=1s | script=3s fail")).await.unwrap();
    world.wait("4s").await;
    assert_eq!(world.ask(delete("t")).await.unwrap().cancelled_runs, 1);
    assert_eq!(world.ask(create("t", "manual=yes")).await.unwrap().revision, 2);
    world.ask(trigger("t")).await.unwrap();
    world.wait("1m").await;
    assert_eq!(
        (world.slots("t").await.as_str(), &*world.entered_at()),
        ("2:cancelled 4:cancelled 4:succeeded", &[2, 5][..])
    );
}

#[tokio::test]
async fn the_run_of_a_deleted_task_does_not_come_back_from_a_snooze() {
    let mut world = World::new().await;
    world.ask(create("t", "every=2s | script=1s snooze")).await.unwrap();
    world.wait("2s").await;
    world.ask(delete("t")).await.unwrap();
    world.away("1s").await;
    world.wait("1m").await;
    let run = &world.runs().await[0];
    assert_eq!((story(run).as_str(), &*run.reason), ("cancelled: snoozed", "its task was deleted by tester"));
}

#[tokio::test]
async fn a_parked_run_is_not_replaced_while_its_handler_lingers() {
    let fields = "every=5s | overlap=replace | tiers=0s | timeout=1s | script=0s fail; 1h ok stubborn";
    check(fields, "10s", "5:parked 10:waiting", &[5, 5]).await;
}
