//! Callers that cannot use a node, and nodes that cannot reach each other.

use tierce_rig::{Center, Database, Port, Proxy, until};
use tierce_sdk::Submission;
use uuid::Uuid;

use crate::support::{Nodes, Scene, TIERCE, node};

/// The node at fault has the first URL, and the client has been using it.
#[track_caller]
fn check_failover(scene: &mut Scene<Nodes>, fault: impl Fn(&mut Scene<Nodes>)) {
    scene.settle_on_all();
    let client = scene.client();
    let submit = || client.submit(Submission::new("probe.echo").arg("x").key(Uuid::new_v4().to_string()));
    let before = scene.runtime.block_on(submit()).unwrap().id;

    fault(scene);

    scene.ask(&[0, 1]);
    for id in [before, scene.submit("probe.echo x"), scene.runtime.block_on(submit()).unwrap().id] {
        scene.until(&id, "succeeded: succeeded");
    }
}

#[test]
fn commands_clients_and_workers_leave_a_node_that_is_cut_off_frozen_or_dead_on_postgres() {
    let database = Database::postgres();
    let link = Proxy::to(database.address());
    let mut scene = Scene::of([node(&database.url_through(link.address()), ""), node(&database.url(), "")]);
    let _worker = scene.worker(&[]);

    check_failover(&mut scene, |scene| {
        link.cut();
        until("readiness to fail", || scene.center[0].get("/readyz") == Some(503));
    });
    link.mend();
    check_failover(&mut scene, |scene| {
        scene.center[0].process.freeze();
        // A command that is forwarded to a frozen owner has no known outcome.
        scene.settle(&[1]);
    });
    scene.center[0].process.thaw();
    check_failover(&mut scene, |scene| scene.center[0].process.kill());

    assert_eq!(scene.runs().len(), 9);
    scene.audit();
}

#[test]
fn a_node_that_cannot_reach_another_is_named_and_callers_go_around_it_on_postgres() {
    let (database, port) = (Database::postgres(), Port::reserve());
    let mapping = Proxy::to(port.address());
    let advertised = mapping.address().to_string();
    let flags = format!("--database {} --advertise {advertised}", database.url());
    let mut scene = Scene::of([Center::node_on(TIERCE, port, &flags, &[]), node(&database.url(), "")]);
    let _workers = scene.staff();
    let status = scene.status(0);
    let (hidden, blind) = (&status.node, scene.status(1).node);
    let app = &status.apps.iter().find(|app| app.owner == *hidden).unwrap().name;

    mapping.cut();

    let status = scene.until_status(0, "what cannot reach what", |status| {
        status.nodes.iter().any(|node| !node.unreachable.is_empty())
    });
    let pairs = status.nodes.iter().flat_map(|node| node.unreachable.iter().map(|it| [&node.id, &it.id, &it.address]));
    assert_eq!(pairs.collect::<Vec<_>>(), [[&blind, hidden, &advertised]]);
    scene.tierce("status").shows(&[
        &format!("node {advertised}"),
        "cannot be reached",
        &format!("from {}", scene.center[1].address()),
    ]);
    let submit = format!("submit {app}/probe.echo x");
    scene.ask(&[1, 0]);
    let id = scene.tierce(&submit).ok();
    scene.ask(&[0]);
    scene.until(&id, "succeeded: succeeded");

    mapping.mend();

    scene.until_status(1, "every node to be reached", |status| status.nodes.iter().all(|it| it.unreachable.is_empty()));
    scene.ask(&[1]);
    scene.until(&scene.tierce(&submit).ok(), "succeeded: succeeded");
    scene.audit();
}
