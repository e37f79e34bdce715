//! Workers that are stopped and replaced.

use serde_json::json;
use tierce_proto::worker::State;
use tierce_rig::until;

use crate::support::{Scene, probe, story};

#[test]
fn on_sigterm_a_worker_takes_no_more_and_stores_every_outcome_before_it_exits() {
    let (scene, mut worker) = Scene::staffed("");
    let ids: Vec<_> = (0..10).map(|_| scene.submit("probe.hold gate")).collect();
    scene.journal.until_entries(10);

    worker.process.terminate();
    until("the worker to drain", || scene.workers()[0].state() == State::Draining);
    let late = scene.submit("probe.echo late");
    scene.journal.open("gate");

    assert!(worker.process.wait().success());
    ids.iter().for_each(|id| assert_eq!(story(&scene.run(id)), "succeeded: succeeded"));
    assert_eq!(story(&scene.run(&late)), "waiting:");
    assert_eq!(scene.workers(), []);
    scene.audit();
}

#[test]
fn a_run_that_outlasts_the_drain_is_cancelled_and_its_attempt_fails() {
    let scene = Scene::new("");
    let mut worker = scene.worker(&[(probe::DRAIN_SECONDS, "1")]);
    let id = scene.submit("probe.hold never --tiers 1h");
    scene.journal.until_entries(1);

    worker.process.terminate();

    assert!(worker.process.wait().success());
    assert_eq!(story(&scene.run(&id)), "waiting: failed");
}

#[test]
fn a_long_handler_hands_its_run_to_the_next_worker() {
    let (scene, mut old) = Scene::staffed("");
    let id = scene.submit("probe.hand_back --tiers none");
    scene.journal.until_entries(1);
    let new = scene.worker(&[]);

    old.process.terminate();

    assert_eq!(scene.until(&id, "succeeded: snoozed succeeded").attempts[1].worker, new.id);
    assert!(old.process.wait().success());
}

#[test]
fn status_names_what_a_changed_signature_strands_and_retry_frees_it() {
    let (scene, mut old) = Scene::staffed("");
    scene.create("report --call report.send --arg 2027-03-01 --manual");
    old.process.terminate();
    old.process.wait();
    let _new = scene.worker(&[(probe::NEXT_RELEASE, "1")]);
    let id = scene.tierce("task trigger shop/report").ok();

    scene.tierce("status").shows(&["report.send(date)", "report.send(date,string)", "shop/report", &id]);
    let stranded = &scene.tierce("status --json").json()["apps"][0]["stranded"][0];
    assert_eq!((&stranded["tasks"], &stranded["runs"]), (&json!(["shop/report"]), &json!([id])));

    scene.tierce(&format!("run retry {id} --arg 2027-03-01 --arg ops")).ok();
    let run = scene.until(&id, "succeeded: succeeded");
    assert_eq!((&*run.handler, &*run.result), ("report.send(date,string)", r#""2027-03-01 to ops""#));

    scene.tierce("task edit shop/report --call report.send --arg 2027-03-01 --arg ops").ok();
    assert_eq!(scene.app().stranded, []);
}

#[test]
fn force_defines_a_task_ahead_of_its_deployment() {
    let scene = Scene::new("");
    let create = "task create shop/early --call probe.echo --arg hello --manual";
    scene.tierce(create).fails(2, &["shop", "--force"]);
    scene.tierce(&format!("{create} --force")).ok();
    let id = scene.tierce("task trigger shop/early").ok();
    assert_eq!(story(&scene.run(&id)), "waiting:");

    let _worker = scene.worker(&[]);

    assert_eq!(scene.until(&id, "succeeded: succeeded").result, r#""hello""#);
}
