//! Many runs and many workers, under what a database finds hard.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use tierce_proto::worker::State;
use tierce_rig::{Database, until};
use tierce_sdk::{Handler, Submission, Worker};
use tokio::sync::{oneshot, watch};

use crate::support::{Scene, Tickers, node, story};

#[test]
fn nothing_is_lost_while_another_client_holds_a_snapshot_of_postgres() {
    let database = Database::postgres();
    let mut scene = Scene::cluster(&database, 2);
    let _worker = scene.worker(&[]);
    let tickers = Tickers::create(&scene, &["shop"], 3);
    let client = scene.client();
    let submit = || client.submit_batch((0..500).map(|_| Submission::new("probe.echo").arg("x")));
    let mut reader = database.session();
    reader.sql("BEGIN ISOLATION LEVEL REPEATABLE READ");
    let mut read = |table| reader.sql(&format!("SELECT count(*) FROM tierce_{table}"));
    let tables = ["apps", "nodes", "migrations", "live_runs", "history"];
    let snapshot = tables.map(&mut read);

    let mut submitted = scene.runtime.block_on(submit()).unwrap();
    let owner = scene.owner("shop");
    scene.center[owner].restart();
    scene.settle_on_all();
    submitted.extend(scene.runtime.block_on(submit()).unwrap());
    until("every run to start", || scene.journal.entries().iter().filter(|line| line.note == "x").count() >= 1000);
    tickers.until_fired(&scene);

    assert_eq!(tables.map(&mut read), snapshot, "the snapshot was not held throughout");
    reader.sql("COMMIT");
    submitted.extend(scene.runtime.block_on(submit()).unwrap());
    tickers.audit(&scene);
    let succeeded = scene.runs().into_iter().filter(|run| run.task.is_empty() && story(run) == "succeeded: succeeded");
    assert!(succeeded.map(|run| run.id).collect::<BTreeSet<_>>() == submitted.into_iter().map(|it| it.id).collect());
}

/// Each worker that stays holds one run with no tiers, which would fail if the worker were dropped even once.
#[test]
fn two_hundred_workers_stay_while_fifty_come_and_go_on_mysql() {
    const LEASE: Duration = Duration::from_secs(5);
    let database = Database::mysql();
    let scene = Scene::of([(); 2].map(|()| node(&database.url(), &format!("--worker-lease {}s", LEASE.as_secs()))));
    let connections = [0, 1].map(|node| scene.connection_to(scene.center[node].url()));
    let start = |index: usize, handler: Handler, capacity| {
        let (stop, stopped) = oneshot::channel::<()>();
        let worker = Worker::new("shop").handler(handler).capacity(capacity).connection(connections[index % 2].clone());
        (stop, scene.runtime.spawn(worker.run_until(async { drop(stopped.await) })))
    };
    let until_ready = |count| {
        until("the workers", || {
            scene.workers().iter().filter(|worker| worker.state() == State::Ready).count() == count
        });
    };
    let (open, gate) = watch::channel(false);
    let hold = || {
        let gate = gate.clone();
        Handler::new("crowd.hold", move || {
            let mut gate = gate.clone();
            async move { Ok(gate.wait_for(|open| *open).await.is_ok()) }
        })
    };
    let _staying: Vec<_> = (0..200).map(|index| start(index, hold(), 1)).collect();
    until_ready(200);
    // With no retries, the caller sees every error that the center gives.
    let client = scene.client().retry_for(Duration::ZERO);
    let submit = |call, count| {
        scene.runtime.block_on(client.submit_batch((0..count).map(|_| Submission::new(call).tiers("none")))).unwrap();
    };
    submit("crowd.hold", 200);
    until("each worker to hold a run", || scene.app().running_runs == 200);

    let (began, mut rounds) = (Instant::now(), 0);
    while began.elapsed() < LEASE + Duration::from_secs(1) {
        let passing: Vec<_> =
            (0..50).map(|index| start(index, Handler::new("crowd.pass", || async { Ok(()) }), 4)).collect();
        until_ready(250);
        (0..20).for_each(|_| submit("crowd.pass", 1));
        until("the short runs to start", || scene.app().waiting_runs == 0);
        let (stops, ends): (Vec<_>, Vec<_>) = passing.into_iter().unzip();
        drop(stops);
        ends.into_iter().for_each(|end| scene.runtime.block_on(end).unwrap().unwrap());
        until_ready(200);
        rounds += 1;
    }

    open.send(true).unwrap();
    scene.until_idle();
    assert_eq!(scene.runs().iter().map(story).collect::<Vec<_>>(), vec!["succeeded: succeeded"; 200 + 20 * rounds]);
}
