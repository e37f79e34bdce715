//! A center on a database that was restored from a dump.

use std::collections::HashSet;

use tierce_proto::run::State;
use tierce_rig::{Database, Output, Receiver, until};

use crate::support::{Nodes, Scene, Tickers, URI, now, slots, story};

fn prepare(scene: &Scene<Nodes>) -> Output {
    scene.tierce(&format!("ledger prepare shop {URI} order-7 --timestamp 2026-01-01"))
}

/// Asserts that the app is held, and that two slots pass with no handler entered.
#[track_caller]
fn assert_held(scene: &Scene<Nodes>) {
    scene.until_status(0, "a hold", |status| status.apps[0].hold.is_some());
    let (since, entered) = (now(), scene.journal.entries().len());
    scene.tierce("status").shows(&["held", "tierce app resume"]);
    prepare(scene).fails(1, &["resume"]);
    until("the worker to register afresh", || scene.workers().len() == 1);
    until("two slots to pass", || now() >= since + 2);
    assert_eq!(scene.journal.entries().len(), entered);
}

/// Resumes the app. Asserts that one skip covers the slots since the dump, so that no worker sees one again.
#[track_caller]
fn assert_resumes(scene: &Scene<Nodes>, tickers: &Tickers) {
    scene.tierce("app resume shop").ok();

    tickers.until_fired(scene);
    assert_eq!(scene.app().hold, None);
    assert!(prepare(scene).ok().starts_with("granted "));
    scene.tierce("task pause shop/tick-0").ok();
    scene.until_idle();
    let runs = scene.runs_of("tick-0");
    slots(&runs);
    let skips: Vec<_> = runs.iter().filter(|run| run.state() == State::Skipped).collect();
    assert!(skips.len() == 1 && skips[0].skipped_slots >= 2, "{skips:#?}");
    let mut seen = HashSet::new();
    for line in scene.journal.entries().iter().filter(|line| line.note == "shop/tick-0") {
        assert!(seen.insert(line.slot), "a slot ran twice: {line:?}");
    }
}

fn check_restored(database: &Database) {
    let (mut scene, receiver) = (Scene::cluster(database, 1), Receiver::willing());
    let _worker = scene.worker(&[]);
    let tickers = Tickers::create(&scene, &["shop"], 1);
    let running = scene.submit("probe.hold gate --tiers 1ms");
    scene.until(&running, "running: running");
    receiver.hold();
    let sent = scene.send(&receiver.url("/"), "--body sent");
    receiver.until_requests(1);
    let dump = database.dump();
    receiver.release();
    scene.until(&sent, "succeeded: succeeded");
    tickers.until_fired(&scene);

    scene.center[0].process.kill();
    database.restore(&dump);
    scene.center[0].set_flags(&format!("--database {} --restored", database.url()));
    scene.center[0].restart();

    let (submitted, new) = (scene.submit("probe.echo new"), scene.send(&receiver.url("/"), "--body new"));
    assert!(scene.journal.until_exit(&running, 1).cancelled);
    // The hold is in the database, and outlasts the flag.
    scene.center[0].set_flags(&format!("--database {}", database.url()));
    scene.center[0].restart();
    assert_held(&scene);
    assert_eq!([&running, &submitted, &new].map(|id| story(&scene.run(id))), ["waiting: lost", "waiting:", "waiting:"]);
    assert_eq!(receiver.requests().len(), 1);

    scene.tierce(&format!("run resolve {sent} --note 'it arrived last night'")).ok();
    scene.journal.open("gate");
    assert_resumes(&scene, &tickers);
    assert_eq!(
        [running, submitted].map(|id| story(&scene.run(&id))),
        ["succeeded: lost succeeded", "succeeded: succeeded"]
    );
    assert_eq!(receiver.requests().iter().map(|request| request.text()).collect::<Vec<_>>(), ["sent", "new"]);
}

#[test]
fn a_restored_dump_sends_and_starts_nothing_until_it_is_resumed_on_postgres() {
    check_restored(&Database::postgres());
}

#[test]
fn a_restored_dump_sends_and_starts_nothing_until_it_is_resumed_on_mysql() {
    check_restored(&Database::mysql());
}

/// After one restart the worker has seen the very epoch that the restored database issues next.
#[test]
fn a_worker_that_has_seen_a_later_epoch_holds_its_app_on_postgres() {
    let database = Database::postgres();
    for restarts in [1, 3] {
        database.restore("");
        let mut scene = Scene::cluster(&database, 1);
        let _worker = scene.worker(&[]);
        let tickers = Tickers::create(&scene, &["shop"], 1);
        let dump = database.dump();
        for _ in 0..restarts {
            scene.center[0].restart();
            scene.until(&scene.submit("probe.echo x"), "succeeded: succeeded");
        }
        tickers.until_fired(&scene);

        scene.center[0].process.kill();
        database.restore(&dump);
        // As with a snapshot, nothing in the database shows that it has gone back.
        scene.center[0].set_flags(&format!("--database {} --moved", database.url()));
        scene.center[0].restart();

        assert_held(&scene);
        assert_resumes(&scene, &tickers);
    }
}
