//! Workers that die, freeze, block or are missing.

use std::thread::sleep;
use std::time::Duration;

use tierce_rig::{Port, until};

use crate::support::{SHORT_LEASE, Scene, probe, short_lease, story};

#[test]
fn a_worker_that_is_back_on_its_address_loses_its_attempt_at_once() {
    // The lease outlasts the test's patience, so it cannot be what ends the attempt.
    let (scene, port) = (Scene::new("--worker-lease 10m"), Port::reserve());
    let listen = [("TIERCE_WORKER_LISTEN", &*port.address().to_string())];
    let mut old = scene.worker(&listen);
    let with_tiers = scene.submit("probe.hold gate --tiers 1s");
    let without = scene.submit("probe.hold gate --tiers none");
    scene.journal.until_entries(2);

    old.process.kill();
    scene.journal.open("gate");
    let new = scene.worker(&listen);

    let run = scene.until(&with_tiers, "succeeded: lost succeeded");
    assert_eq!([&run.attempts[0].worker, &run.attempts[1].worker], [&old.id, &new.id]);
    scene.until(&without, "failed: lost");
    scene.audit();
}

#[test]
fn a_worker_that_thaws_is_told_to_cancel_and_changes_nothing() {
    let (scene, mut frozen) = Scene::staffed(&short_lease());
    let id = scene.submit("probe.hold gate --tiers 1s");
    scene.journal.until_entries(1);
    frozen.process.freeze();
    let other = scene.worker(&[]);
    scene.journal.open("gate.2");
    let before = scene.until(&id, "succeeded: lost succeeded");
    assert_eq!((&*before.result, &before.attempts[1].worker), ("2", &other.id));

    frozen.process.thaw();

    assert!(scene.journal.until_exit(&id, 1).cancelled);
    // A worker that drains to its end has had every outcome acknowledged.
    frozen.process.terminate();
    assert!(frozen.process.wait().success());
    let mut after = scene.run(&id);
    after.attempts[0].late_outcome.clear();
    assert_eq!(after, before);
    scene.audit();
}

#[test]
fn a_run_that_lasts_twenty_leases_is_entered_once() {
    let (scene, _worker) = Scene::staffed("--worker-lease 1s");
    let id = scene.submit("probe.hold gate --tiers 1s");
    scene.journal.until_entries(1);
    sleep(Duration::from_secs(20));
    scene.journal.open("gate");
    scene.until(&id, "succeeded: succeeded");
    scene.audit();
}

#[test]
fn a_handler_that_blocks_its_thread_times_out_and_harms_no_other_run() {
    let (scene, _worker) = Scene::staffed(&short_lease());
    let bystander = scene.submit("probe.hold gate --tiers none");
    let blocked = scene.submit("probe.block gate --timeout 1s --tiers none");
    scene.until(&blocked, "failed: timed_out…");

    sleep(2 * SHORT_LEASE);
    scene.until(&scene.submit("probe.echo x"), "succeeded: succeeded");

    scene.journal.open("gate");
    scene.until(&bystander, "succeeded: succeeded");
    scene.until(&blocked, "failed: timed_out");
    scene.audit();
}

#[test]
fn a_run_with_no_worker_waits_and_says_why() {
    let (scene, mut worker) = Scene::staffed(&short_lease());
    worker.process.kill();
    until("the worker to be dropped", || scene.workers().is_empty());

    let id = scene.submit("probe.echo x --tiers none");
    let run = scene.run(&id);
    assert_eq!(story(&run), "waiting:");
    assert!(run.reason.contains("worker"), "{}", run.reason);

    let _worker = scene.worker(&[]);
    scene.until(&id, "succeeded: succeeded");
}

#[test]
fn a_run_goes_to_the_least_busy_worker() {
    let (scene, _busy) = Scene::staffed("");
    for _ in 0..3 {
        scene.submit("probe.hold gate");
    }
    scene.journal.until_entries(3);
    let idle = scene.worker(&[]);
    for _ in 0..3 {
        scene.submit("probe.hold gate");
    }
    let entries = scene.journal.until_entries(6);
    assert!(entries[3..].iter().all(|entry| entry.process == idle.process.id()), "{entries:#?}");
}

#[test]
fn a_worker_is_given_no_more_than_its_capacity() {
    let scene = Scene::new("");
    let _worker = scene.worker(&[(probe::CAPACITY, "2")]);
    let ids: Vec<_> = (0..5).map(|_| scene.submit("probe.hold gate --tiers none")).collect();
    scene.journal.until_entries(2);
    let last = scene.run(&ids[4]);
    assert_eq!(story(&last), "waiting:");
    assert!(!last.reason.is_empty());

    scene.journal.open("gate");
    ids.iter().for_each(|id| drop(scene.until(id, "succeeded: succeeded")));
    assert_eq!(scene.journal.most_active(), 2);
}

#[test]
fn a_worker_that_starts_before_the_center_finds_it() {
    let mut scene = Scene::new("");
    scene.center.process.kill();
    let mut worker = scene.spawn_worker(&[]);
    worker.until_it_prints(&scene.center.address().to_string());

    scene.center.restart();

    worker.until("it registered", |_| scene.workers().len() == 1);
    scene.until(&scene.submit("probe.echo x"), "succeeded: succeeded");
}
