//! Workers that cannot be dialled.

use tierce_proto::worker::State;
use tierce_rig::{Database, Port, Proxy, until};

use crate::support::{Scene, Tickers, story};

const PULL: (&str, &str) = ("TIERCE_WORKER_PULL", "true");

#[test]
fn a_worker_that_pulls_runs_cancels_and_drains_through_another_node_and_a_takeover_on_postgres() {
    let database = Database::postgres();
    let mut scene = Scene::cluster(&database, 2);
    let owner = scene.avoid_the_owner();
    let mut worker = scene.worker(&[PULL]);
    assert!(worker.address.is_empty() && scene.workers()[0].pulls);

    assert_eq!(scene.tierce("call shop/probe.flaky 0").ok(), "1");
    let [cancelled, long] = ["never", "gate"].map(|gate| scene.submit(&format!("probe.hold {gate} --tiers none")));
    scene.journal.until_entries(3);
    scene.tierce(&format!("run cancel {cancelled}")).ok();
    assert!(scene.journal.until_exit(&cancelled, 1).cancelled);
    scene.until(&cancelled, "cancelled: cancelled");

    let tickers = Tickers::create(&scene, &["shop"], 1);
    scene.center[owner].process.kill();
    tickers.until_fired(&scene);
    scene.settle(&scene.others(owner));
    scene.journal.open("gate");
    scene.until(&long, "succeeded: succeeded");
    tickers.audit(&scene);

    let last = scene.submit("probe.hold last --tiers none");
    until("the handler", || scene.journal.entries().iter().any(|line| line.run == last));
    worker.process.terminate();
    until("the worker to drain", || scene.workers()[0].state() == State::Draining);
    let late = scene.submit("probe.echo late");
    scene.journal.open("last");
    assert!(worker.process.wait().success());
    assert_eq!([last, late].map(|id| story(&scene.run(&id))), ["succeeded: succeeded", "waiting:"]);
    assert_eq!(scene.workers(), []);
}

#[test]
fn a_worker_that_its_owner_can_no_longer_dial_is_named_and_gets_its_runs_on_postgres() {
    let (database, inner) = (Database::postgres(), Port::reserve());
    let (mut scene, mapping) = (Scene::cluster(&database, 2), Proxy::to(inner.address()));
    let (listen, advertise) = (inner.address().to_string(), mapping.address().to_string());
    let worker = scene.worker(&[("TIERCE_WORKER_LISTEN", &listen), ("TIERCE_WORKER_ADVERTISE", &advertise)]);
    scene.settle_on_all();
    let tickers = Tickers::create(&scene, &["shop"], 1);
    let long = scene.submit("probe.hold gate --tiers none");
    scene.until(&long, "running: running");

    mapping.cut();

    scene.until(&scene.submit("probe.echo x"), "succeeded: succeeded");
    let status = scene.until_status(0, "the worker", |status| !status.apps[0].unreachable_workers.is_empty());
    let named = &status.apps[0].unreachable_workers[0];
    assert_eq!([&named.id, &named.address], [&worker.id, &advertise]);
    scene.tierce("status").shows(&[&advertise, "pull"]);

    // The next owner has never reached it.
    let owner = scene.owner("shop");
    scene.center[owner].process.terminate();
    scene.settle(&scene.others(owner));
    tickers.until_fired(&scene);

    mapping.mend();

    until("the worker to be dialled again", || !scene.workers()[0].pulls);
    assert_eq!(scene.app().unreachable_workers, []);
    scene.journal.open("gate");
    scene.until(&long, "succeeded: succeeded");
    tickers.audit(&scene);
}
