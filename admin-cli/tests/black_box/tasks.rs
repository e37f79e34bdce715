//! Changing tasks.

use futures_util::future::join_all;
use tierce_proto::run::State;
use tierce_proto::tasks_client::TasksClient;
use tierce_proto::{EditTaskRequest, PauseTaskRequest, TaskRequest, TaskSpec};
use tierce_rig::until;
use tokio::time::{Duration, sleep};

use crate::support::{Scene, now, second, sleep_until, slots, story};

#[test]
pub fn an_edit_changes_only_what_it_names() {
    let (scene, _worker) = Scene::staffed("");
    scene.create("t --call probe.echo --arg x --every 1h --zone Asia/Tokyo --tiers 10s --overlap queue --paused");
    let before = scene.task("t");

    scene.tierce("task edit shop/t --arg x --every 60m").ok();
    assert_eq!(scene.task("t").revision, 1);

    scene.tierce("task edit shop/t --timeout 5m").ok();
    let after = scene.task("t");
    let spec = TaskSpec { timeout: "5m".into(), ..before.spec.unwrap() };
    assert_eq!((after.spec, after.revision, after.next_slots), (Some(spec.clone()), 2, before.next_slots));

    scene.tierce("task edit shop/t --manual").ok();
    assert_eq!(scene.task("t").spec, Some(TaskSpec { every: String::new(), manual: true, ..spec }));
    assert!(scene.task("t").paused);
}

#[test]
fn a_pause_outlasts_triggers_and_restarts_and_one_skip_counts_its_slots() {
    let (mut scene, _worker) = Scene::staffed("");
    scene.create("t --call probe.echo --arg x --cron '* * * * * *' --overlap allow --paused");
    let created = second(scene.task("t").revised_at);
    let triggered = scene.tierce("task trigger shop/t").ok();
    scene.until(&triggered, "succeeded: succeeded");
    scene.center.restart();
    until("two slots to pass", || now() >= created + 2);
    assert_eq!(scene.runs_of("t").len(), 1);

    scene.tierce("task resume shop/t").ok();

    scene.until_runs("t", 2, State::Succeeded);
    let runs = scene.runs_of("t").split_off(1);
    assert_eq!(slots(&runs)[0], created + 1);
    assert!(runs[0].skipped_slots >= 2 && runs[0].reason.contains("pause"), "{:#?}", runs[0]);
    assert!(runs[1..].iter().all(|run| run.state() != State::Skipped), "{runs:#?}");
}

#[test]
pub fn deleting_a_task_cancels_what_waits_and_lets_what_runs_finish() {
    let (scene, _worker) = Scene::staffed("");
    scene.create("t --call probe.hold --arg gate --manual");
    let [running, queued] = [(); 2].map(|()| scene.tierce("task trigger shop/t").ok());
    scene.journal.until_entries(1);
    assert_eq!(story(&scene.run(&queued)), "waiting:");

    assert_eq!(scene.tierce("task delete shop/t --json").json()["cancelled_runs"], 1);

    assert_eq!(story(&scene.run(&queued)), "cancelled:");
    scene.journal.open("gate");
    scene.until(&running, "succeeded: succeeded");
    scene.tierce("task show shop/t").fails(2, &["shop/t"]);
}

/// Thirty changes, two milliseconds apart, straddle one slot.
#[test]
fn a_pause_edit_or_delete_at_the_moment_of_firing_holds_once_acknowledged() {
    let (scene, _worker) = Scene::staffed("");
    let changes: Vec<_> = (0..30).map(|index| (index, ["pause", "edit", "delete"][index as usize % 3])).collect();
    for (index, _) in &changes {
        scene.create(&format!("t{index} --call probe.echo --arg old --cron '* * * * * *' --overlap allow"));
    }
    let tasks = TasksClient::new(scene.connection());
    let change = async |&(index, change): &(u64, &str)| {
        sleep(Duration::from_millis(2 * index)).await;
        let (mut tasks, name) = (tasks.clone(), format!("shop/t{index}"));
        match change {
            "pause" => tasks.pause_task(PauseTaskRequest { name, ..Default::default() }).await.map(drop),
            "delete" => tasks.delete_task(TaskRequest { name }).await.map(drop),
            _ => {
                let spec = Some(TaskSpec { name, args: vec!["new".into()], ..TaskSpec::default() });
                tasks
                    .edit_task(EditTaskRequest { spec, fields: vec!["args".into()], ..Default::default() })
                    .await
                    .map(drop)
            }
        }
        .unwrap();
        now()
    };
    sleep_until(now() + 2, -30);
    let acknowledged = scene.runtime.block_on(join_all(changes.iter().map(change)));
    let made = scene.runs();

    let last = now() + 2;
    until("two more slots", || scene.journal.entries().iter().filter(|entry| entry.slot == last).count() >= 10);
    for ((index, change), acknowledged) in changes.into_iter().zip(acknowledged) {
        let runs = scene.runs_of(&format!("t{index}"));
        assert!(!slots(&runs).is_empty());
        for run in runs {
            let later = second(run.scheduled_at) > acknowledged || made.iter().all(|made| made.id != run.id);
            assert!(!later || (change == "edit" && run.args == [r#""new""#]), "after the {change}: {run:#?}");
        }
    }
}
