//! Every kind of call works through a node that does not own its app.

use std::time::UNIX_EPOCH;

use tierce_rig::{Database, Pooler, Receiver, Reply, until};
use tierce_sdk::Guarded;

use crate::support::{Front, Nodes, Scene, Tickers, URI, Worker, node, story};

/// Leaves a worker that knows only the node which is not the owner.
fn check_every_call(scene: &mut Scene<Nodes>) -> Worker {
    let owner = scene.avoid_the_owner();
    let owner_id = scene.status(owner).node;
    let worker = scene.worker(&[]);

    check_tasks(scene);
    check_runs(scene);
    check_callbacks(scene);
    check_ledger(scene);

    scene.tierce("worker list").shows(&[&worker.id]);
    scene.tierce("handler list").shows(&["probe.echo(string)"]);
    scene.tierce("app list").shows(&["shop"]);
    let status = scene.tierce("status --json").json();
    assert!(status["node"] != *owner_id && status["apps"][0]["owner"] == *owner_id, "{status:#}");
    assert_eq!(status["apps"][0]["workers"], 1);
    scene.audit();
    worker
}

fn check_tasks(scene: &Scene<Nodes>) {
    scene.create("t --call probe.echo --arg größe --every 1h");
    scene.tierce("task create shop/t --call probe.echo --arg x --manual").fails(2, &["shop/t"]);
    scene.tierce("task edit shop/t --call probe.ehco").fails(2, &["probe.echo(string)"]);
    scene.tierce("task edit shop/t --timeout 5m").ok();
    scene.tierce("task pause shop/t").ok();
    let task = scene.task("t");
    assert_eq!((task.paused, task.revision, &*task.revised_by), (true, 2, "admin"));
    scene.tierce("task list").shows(&["shop/t", "paused"]);
    scene.tierce("task resume shop/t").ok();
    assert!(!scene.task("t").paused);
    assert_eq!(scene.until(&scene.tierce("task trigger shop/t").ok(), "succeeded: succeeded").result, r#""größe""#);
    scene.tierce("task delete shop/t").ok();
    scene.tierce("task show shop/t").fails(2, &["shop/t"]);
}

fn check_runs(scene: &Scene<Nodes>) {
    assert_eq!(scene.tierce("call shop/probe.flaky 0").ok(), "1");
    let [retried, resolved] = ["a", "b"].map(|key| scene.submit(&format!("probe.flaky 2 --tiers 1ms --key {key}")));
    scene.until(&retried, "parked: failed failed");
    scene.until(&resolved, "parked: failed failed");
    assert_eq!(scene.submit("probe.flaky 2 --key a"), retried);
    scene.tierce("run list --state parked").shows(&[&retried, &resolved]);
    scene.tierce(&format!("run retry {retried}")).ok();
    scene.tierce(&format!("run resolve {resolved}")).ok();
    scene.until(&retried, "succeeded: failed failed succeeded");
    assert_eq!(story(&scene.run(&resolved)), "succeeded: failed failed");

    let held = scene.submit("probe.hold never");
    let mut watch = scene.center.cli().spawn(&format!("run watch {held}"));
    watch.until_it_prints("running");
    // Only the owner's memory has the progress of a run.
    until("the progress", || scene.run(&held).progress.is_some_and(|progress| progress.done == 3));
    scene.tierce(&format!("run cancel {held}")).ok();
    watch.until_it_prints("cancelled");
    scene.until(&held, "cancelled: cancelled");
    scene.tierce(&format!("run cancel {retried}")).fails(1, &["succeeded"]);
}

fn check_callbacks(scene: &Scene<Nodes>) {
    let receiver = Receiver::answering([Reply::status(500), Reply::status(200)]);
    let first = scene.endpoint("erp", &receiver.url("/v1"), "");
    let second = scene.tierce("endpoint rotate shop/erp").ok();
    assert_ne!(first, second);
    assert_eq!(scene.tierce("endpoint show shop/erp --secret").ok(), second);
    scene.tierce(&format!("endpoint edit shop/erp --to {}", receiver.url("/v2"))).ok();
    scene.tierce("endpoint pause shop/erp").ok();
    scene.tierce("endpoint list").shows(&["shop/erp", "paused"]);
    scene.tierce("endpoint show shop/erp").shows(&["/v2"]);

    let id = scene.send("erp", "--body 7 --tiers 1ms --subject order-7");
    assert!(scene.until(&id, "waiting:").reason.contains("paused"));
    scene.tierce("endpoint resume shop/erp").ok();
    scene.until(&id, "succeeded: failed succeeded");
    assert!(receiver.requests().iter().all(|request| request.target == "/v2" && request.text() == "7"));
}

fn check_ledger(scene: &Scene<Nodes>) {
    let prepare = || scene.tierce(&format!("ledger prepare shop {URI} order-7 --timestamp 2026-01-01")).stdout;
    scene.tierce(&format!("ledger fail shop {}", prepare().trim_start_matches("granted "))).ok();
    assert!(prepare().starts_with("granted "));
    assert_eq!(prepare(), "locked\n");
    scene.tierce(&format!("ledger release shop {URI} order-7")).ok();
    scene.tierce(&format!("ledger complete shop {}", prepare().trim_start_matches("uncertain "))).ok();
    assert_eq!(prepare(), "duplicate\n");
    scene.tierce(&format!("ledger show shop {URI} order-7")).shows(&["completed"]);

    scene.tierce("ledger skip add shop 'crm://*'").ok();
    let guard = |uri| scene.client().ledger().guard(uri, "order-8", UNIX_EPOCH).run(async { Ok::<_, ()>(()) });
    assert!(matches!(scene.runtime.block_on(guard(URI)).unwrap(), Guarded::Completed(())));
    assert!(matches!(scene.runtime.block_on(guard("crm://leads")).unwrap(), Guarded::Skipped));
    scene.tierce("ledger list").shows(&["order-7", "order-8"]);
}

#[test]
fn every_kind_of_call_works_through_a_node_that_is_not_the_owner_on_postgres() {
    let database = Database::postgres();
    check_every_call(&mut Scene::cluster(&database, 2));
}

#[test]
fn two_nodes_answer_and_take_over_through_pgbouncer_before_postgres() {
    let database = Database::postgres();
    let pooler = Pooler::with_prepared_statements(&database);
    let mut scene = Scene::of([(); 2].map(|()| node(&pooler.url(), "")));
    let _worker = check_every_call(&mut scene);

    scene.settle_on_all();
    let tickers = Tickers::create(&scene, &["shop"], 3);
    tickers.until_fired(&scene);
    let owner = scene.owner("shop");
    scene.center[owner].process.freeze();
    scene.settle(&scene.others(owner));
    scene.center[owner].process.thaw();
    tickers.audit(&scene);
}

#[test]
fn start_up_names_the_setting_that_pgbouncer_lacks_before_postgres() {
    let database = Database::postgres();
    let pooler = Pooler::before(&database);
    for _ in 0..2 {
        let log = node(&pooler.url(), "").ready().unwrap_err();
        assert!(log.contains("max_prepared_statements"), "{log}");
    }
}
