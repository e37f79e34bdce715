//! Each kind of schedule, firing on the real clock.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use tierce_proto::run::State;
use tierce_proto::tasks_client::TasksClient;
use tierce_proto::{CreateTaskRequest, TaskSpec};
use tierce_rig::until;

use crate::support::{Scene, now, second, slots, story};

fn between(earlier: Option<prost_types::Timestamp>, later: Option<prost_types::Timestamp>) -> Duration {
    let [earlier, later] = [earlier, later].map(|time| SystemTime::try_from(time.unwrap()).unwrap());
    later.duration_since(earlier).expect("the times are in the wrong order")
}

#[test]
fn cron_fires_on_its_slots_and_never_early() {
    let (scene, _worker) = Scene::staffed("");
    scene.create("even --call probe.echo --arg x --cron '*/2 * * * * *' --overlap allow");
    let runs = scene.until_runs("even", 2, State::Succeeded);

    assert_eq!(between(runs[0].scheduled_at, runs[1].scheduled_at), Duration::from_secs(2));
    for run in runs {
        let slot = second(run.scheduled_at);
        assert!(slot % 2 == 0 && second(run.attempts[0].started_at) >= slot, "{run:#?}");
        assert_eq!(scene.journal.until_exit(&run.id, 1).slot, slot);
    }
}

#[test]
fn a_fixed_rate_keeps_its_period_however_long_runs_take() {
    let (scene, _worker) = Scene::staffed("");
    scene.create("rate --call probe.hold --arg never --every 1s --overlap allow");
    for pair in scene.until_runs("rate", 3, State::Running).windows(2) {
        assert_eq!(between(pair[0].scheduled_at, pair[1].scheduled_at), Duration::from_secs(1));
    }
}

#[test]
fn a_fixed_delay_counts_from_the_end_of_the_last_run() {
    let (scene, _worker) = Scene::staffed("");
    scene.create("delay --call probe.flaky --arg 1 --delay 1s --tiers 1200ms");
    let runs = scene.until_runs("delay", 2, State::Succeeded);
    assert_eq!(between(runs[0].ended_at, runs[1].scheduled_at), Duration::from_secs(1));
    assert!(scene.runs_of("delay").iter().all(|run| run.state() != State::Skipped));
}

#[test]
fn once_and_tiers_alone_make_one_run_and_manual_none_even_after_a_restart() {
    let (mut scene, _worker) = Scene::staffed("");
    let at = Timestamp::from_second(now() + 3).unwrap();
    scene.create(&format!("once --call probe.echo --arg x --at {at}"));
    scene.create("climb --call probe.flaky --arg 2 --tiers '50ms*5'");
    scene.create("manual --call probe.echo --arg x --manual");
    assert_eq!(second(scene.until_runs("once", 1, State::Succeeded)[0].scheduled_at), at.as_second());

    scene.center.restart();
    scene.create("witness --call probe.echo --arg x --every 1s");
    scene.until_runs("witness", 1, State::Succeeded);

    let stories = |task| scene.runs_of(task).iter().map(story).collect::<Vec<_>>();
    assert_eq!(stories("once"), ["succeeded: succeeded"]);
    assert_eq!(stories("climb"), ["succeeded: failed failed succeeded"]);
    assert_eq!(stories("manual"), [""; 0]);
}

#[test]
fn a_task_gets_the_centers_zone_by_default() {
    let (scene, _worker) = Scene::staffed("--zone Asia/Shanghai");
    scene.create("t --call probe.echo --arg x --at '2040-03-01 08:00'");
    let task = scene.task("t");
    assert_eq!(task.spec.unwrap().zone, "Asia/Shanghai");
    assert_eq!(task.next_slots[0].to_string(), "2040-03-01T00:00:00Z");
}

#[test]
fn arguments_name_the_slot_in_the_tasks_zone() {
    let (scene, _worker) = Scene::staffed("");
    scene.create("day --call report.send --arg '{{slot-1d}}' --manual --zone Asia/Shanghai");
    let id = scene.tierce("task trigger shop/day --slot 2027-02-28T17:00:00Z").ok();
    assert_eq!(scene.until(&id, "succeeded: succeeded").result, r#""2027-02-28""#);

    scene.create("tick --call probe.echo --arg 'at {{slot:%s}}' --cron '* * * * * *'");
    for entry in scene.journal.until_entries(2) {
        assert_eq!(entry.note, format!("at {}", entry.slot));
    }
}

#[test]
fn slots_missed_in_a_short_gap_all_run() {
    let (mut scene, _worker) = Scene::staffed("");
    scene.create("tick --call probe.echo --arg x --cron '* * * * * *'");
    scene.journal.until_entries(1);
    scene.center.process.kill();
    let gap = now() + 1..=now() + 3;
    until("three slots to pass", || now() >= *gap.end());

    scene.center.restart();

    let ran = || scene.journal.entries().iter().filter(|entry| gap.contains(&entry.slot)).count();
    until("the missed slots to run", || ran() == 3);
    assert!(slots(&scene.runs_of("tick")).contains(gap.end()));
    assert_eq!(scene.journal.most_active(), 1);
}

#[test]
fn five_thousand_tasks_due_in_one_second_each_run_once_while_the_api_answers() {
    const TASKS: usize = 5000;
    let (scene, _worker) = Scene::staffed("");
    let tasks = TasksClient::new(scene.connection());
    let create = async |index: usize| {
        let spec = TaskSpec {
            name: format!("shop/t{index}"),
            call: "probe.echo".into(),
            args: vec![index.to_string()],
            cron: "*/10 * * * * *".into(),
            overlap: "allow".into(),
            ..TaskSpec::default()
        };
        tasks.clone().create_task(CreateTaskRequest { spec: Some(spec), ..Default::default() }).await.unwrap();
    };
    scene.runtime.block_on(stream::iter(0..TASKS).for_each_concurrent(256, create));

    let slot = (now() / 10 + 1) * 10;
    let entries = || scene.journal.entries().into_iter().filter(|entry| entry.slot == slot);
    until("every task to run", || {
        assert_eq!(scene.app().tasks, TASKS as u64);
        entries().count() >= TASKS
    });
    scene.until_idle();

    assert_eq!(entries().count(), TASKS);
    assert_eq!(entries().map(|entry| entry.note).collect::<BTreeSet<_>>().len(), TASKS);
    let recorded = scene.runs().into_iter().filter(|run| second(run.scheduled_at) == slot);
    assert_eq!(recorded.map(|run| story(&run)).collect::<Vec<_>>(), ["succeeded: succeeded"; TASKS]);
}
