//! The center dies, freezes or loses its database.

use std::thread::sleep;
use std::time::Duration;

use tierce_proto::run::State;
use tierce_rig::{Database, Proxy, until};

use crate::support::{SHORT_LEASE, Scene, now, on, second, short_lease, sleep_until, slots, story};

/// Twenty runs finish, half of them badly, during an outage of several leases.
fn check_outage(flags: &str, begin: impl Fn(&mut Scene), end: impl Fn(&mut Scene)) {
    let (mut scene, _worker) = Scene::staffed(&format!("{flags} {}", short_lease()));
    let good: Vec<_> = (0..10).map(|_| scene.submit("probe.hold gate --tiers 1s")).collect();
    let bad: Vec<_> = (0..10).map(|_| scene.submit("probe.flood gate 1 --tiers none")).collect();
    scene.journal.until_entries(20);

    begin(&mut scene);
    scene.journal.open("gate");
    until("the handlers to return", || scene.journal.lines().len() == 40);
    sleep(3 * SHORT_LEASE);
    end(&mut scene);

    scene.until_idle();
    for (ids, outcome) in [(good, "succeeded: succeeded"), (bad, "failed: failed")] {
        ids.iter().for_each(|id| assert_eq!(story(&scene.run(id)), outcome));
    }
    scene.audit();
}

fn check_database_outage(database: &Database) {
    let proxy = Proxy::to(database.address());
    let cut = |scene: &mut Scene| {
        proxy.cut();
        scene.tierce("submit shop/probe.echo lost").fails(1, &["database"]);
        until("readiness to fail", || scene.center.get("/readyz") == Some(503));
        assert_eq!(scene.center.get("/healthz"), Some(200));
    };
    let mend = |scene: &mut Scene| {
        proxy.mend();
        scene.center.until_ready();
    };
    check_outage(&format!("--database {}", database.url_through(proxy.address())), cut, mend);
}

#[test]
fn runs_that_finish_while_the_center_is_down_keep_their_true_outcomes() {
    check_outage("", |scene| scene.center.process.kill(), |scene| scene.center.restart());
}

#[test]
fn runs_that_finish_while_the_center_is_frozen_keep_their_true_outcomes() {
    check_outage("", |scene| scene.center.process.freeze(), |scene| scene.center.process.thaw());
}

#[test]
fn runs_that_finish_while_postgres_is_cut_off_keep_their_true_outcomes() {
    check_database_outage(&Database::postgres());
}

#[test]
fn runs_that_finish_while_mariadb_is_cut_off_keep_their_true_outcomes() {
    check_database_outage(&Database::mariadb());
}

#[test]
fn runs_that_finish_while_mysql_is_cut_off_keep_their_true_outcomes() {
    check_database_outage(&Database::mysql());
}

fn check_kills(flags: &str, kills: usize, seed: u64) {
    let (mut scene, _worker) = Scene::staffed(flags);
    let tasks = ["allow", "queue", "skip"].map(|overlap| {
        scene.create(&format!("{overlap} --call probe.echo --arg x --cron '* * * * * *' --overlap {overlap}"));
        (overlap, second(scene.task(overlap).revised_at) + 1)
    });

    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..kills {
        // Moments drawn evenly would nearly all find the center idle. It is busy as it starts, as it catches up, and
        // just after a slot.
        let moment = random.u8(0..3);
        if moment > 0 {
            scene.center.until_ready();
        }
        match moment {
            2 => sleep_until(now() + 1, random.i64(0..20)),
            _ => sleep(Duration::from_millis(random.u64(0..100))),
        }
        assert_eq!(scene.center.process.exit_status(), None, "the center ended by itself");
        scene.center.respawn();
    }
    scene.center.until_ready();

    let last = now();
    for (task, _) in tasks {
        until("the task to catch up", || slots(&scene.runs_of(task)).last() > Some(&last));
        scene.tierce(&format!("task pause shop/{task}")).ok();
    }
    scene.until_idle();
    for (task, first) in tasks {
        let runs = scene.runs_of(task);
        assert_eq!(slots(&runs)[0], first, "the first slot of {task}");
        for run in runs.iter().filter(|run| task != "skip" || run.state() != State::Skipped) {
            assert_eq!(story(run), "succeeded: succeeded", "{run:#?}");
        }
    }
    scene.audit();
}

#[test]
fn each_slot_has_one_run_or_one_skip_through_fifty_kills() {
    check_kills("", 50, 7);
}

#[test]
fn each_slot_has_one_run_or_one_skip_through_kills_on_postgres() {
    on(Database::postgres(), |flags| check_kills(flags, 10, 8));
}

#[test]
fn each_slot_has_one_run_or_one_skip_through_kills_on_mariadb() {
    on(Database::mariadb(), |flags| check_kills(flags, 10, 9));
}

#[test]
fn each_slot_has_one_run_or_one_skip_through_kills_on_mysql() {
    on(Database::mysql(), |flags| check_kills(flags, 10, 10));
}

#[test]
fn what_was_acknowledged_survives_a_kill() {
    let (mut scene, _worker) = Scene::staffed("");
    scene.create("hourly --call probe.echo --arg x --every 1h");
    let id = scene.submit("probe.echo later --in 1h --key order-1");
    let before = (scene.task("hourly"), scene.run(&id));

    scene.center.restart();

    let task = scene.task("hourly");
    assert_eq!((task.spec, task.next_slots), (before.0.spec, before.0.next_slots));
    assert_eq!(scene.run(&id), before.1);
    assert_eq!(scene.submit("probe.echo later --key order-1"), id);
}

#[test]
fn overlap_skip_holds_while_the_center_restarts_and_a_worker_joins() {
    let (mut scene, _first) = Scene::staffed("");
    scene.create("long --call probe.hold --arg gate --cron '* * * * * *' --overlap skip");
    let long = scene.journal.until_entries(1).remove(0).run;

    scene.center.restart();
    let _second = scene.worker(&[]);
    let joined = now();
    until("two more slots", || slots(&scene.runs_of("long")).last() >= Some(&(joined + 2)));
    assert_eq!(scene.journal.entries().len(), 1);

    scene.journal.open("gate");
    scene.until(&long, "succeeded: succeeded");
    scene.journal.until_entries(2);
    assert_eq!(scene.journal.most_active(), 1);
}
