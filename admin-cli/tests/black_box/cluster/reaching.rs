//! Callers that cannot use a node, and nodes that cannot reach each other.

use tierce_rig::{Center, Database, Port, Proxy, until};
use tierce_sdk::{Client, Submission};

use crate::support::{Nodes, Scene, TIERCE, node};

#[track_caller]
fn submit(scene: &Scene<Nodes>, client: &Client) -> String {
    scene.runtime.block_on(client.submit(Submission::new("probe.echo").arg("x"))).unwrap().id
}

/// Each time the first URL is that of the node at fault, and the client has been using it.
#[test]
fn commands_clients_and_workers_fail_over_on_postgres() {
    let database = Database::postgres();
    let link = Proxy::to(database.address());
    let mut scene = Scene::of([node(&database.url_through(link.address()), ""), node(&database.url(), "")]);
    let _worker = scene.worker(&[]);
    let lose_the_database = |node: &mut Center| {
        link.cut();
        until("readiness to fail", || node.get("/readyz") == Some(503));
    };
    let faults: [&dyn Fn(&mut Center); 2] = [&lose_the_database, &|node| node.process.kill()];

    for fault in faults {
        link.mend();
        scene.settle_on_all();
        let client = scene.client();
        let before = submit(&scene, &client);

        fault(&mut scene.center[0]);

        for id in [before, scene.submit("probe.echo x"), submit(&scene, &client)] {
            scene.until(&id, "succeeded: succeeded");
        }
    }
    assert_eq!(scene.runs().len(), 6);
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
    scene.tierce("status").shows(&["cannot reach", &advertised]);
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
