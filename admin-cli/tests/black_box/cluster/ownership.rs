//! Apps move between nodes, and their runs do not notice.

use tierce_proto::node::State;
use tierce_rig::{Database, Proxy, until};

use crate::support::{APPS, Nodes, Scene, Tickers, node};

fn check_moves(database: &Database) {
    let mut scene = Scene::cluster(database, 3);
    let _workers = scene.staff();
    let tickers = Tickers::create(&scene, &APPS, 1);
    let long = scene.submit("probe.hold gate --tiers none");
    scene.until(&long, "running: running");

    let (stopped, before) = (scene.owner("shop"), scene.app().epoch);
    scene.center[stopped].process.terminate();
    assert_eq!(scene.center[stopped].process.wait().code(), Some(0));
    scene.settle(&scene.others(stopped));
    assert!(scene.app().epoch > before);
    tickers.until_fired(&scene);

    let killed = scene.owner("shop");
    let (id, last) = (scene.status(killed).node, scene.others(killed)[0]);
    scene.center[killed].process.kill();
    tickers.until_fired(&scene);
    scene.settle(&[last]);
    let lost = scene.status(last).nodes.into_iter().filter(|node| node.state() == State::Lost);
    assert_eq!(lost.map(|node| node.id).collect::<Vec<_>>(), [id.as_str()]);
    scene.tierce("status").shows(&[&scene.center[killed].address().to_string(), "lost"]);

    [stopped, killed].into_iter().for_each(|node| scene.center[node].restart());
    scene.settle_on_all();

    scene.journal.open("gate");
    scene.until(&long, "succeeded: succeeded");
    assert!(!scene.journal.until_exit(&long, 1).cancelled);
    tickers.audit(&scene);
}

#[test]
fn apps_move_at_sigterm_kill_and_join_and_no_attempt_is_spent_on_postgres() {
    check_moves(&Database::postgres());
}

#[test]
fn apps_move_at_sigterm_kill_and_join_and_no_attempt_is_spent_on_mariadb() {
    check_moves(&Database::mariadb());
}

/// Leaves the node frozen with an app's row locked, and its COMMIT on the way.
fn freeze_in_transaction(scene: &mut Scene<Nodes>, node: usize, link: &Proxy, database: &Database) {
    let status = scene.status(node);
    let app = &status.apps.iter().find(|app| app.owner == status.node).unwrap().name;
    let unlocked = format!("SELECT name FROM tierce_apps WHERE name = '{app}' FOR UPDATE SKIP LOCKED");
    until("a transaction that writes an app", || {
        link.mend();
        link.stall_before_commit();
        link.until_commit();
        database.sql(&unlocked).is_empty()
    });
    scene.center[node].process.freeze();
}

/// The first node is frozen at any moment, and the other two inside a transaction.
fn check_freezes(database: &Database) {
    let links = [(); 3].map(|()| Proxy::to(database.address()));
    let mut scene = Scene::of(links.iter().map(|link| node(&database.url_through(link.address()), "")));
    let _workers = scene.staff();
    let tickers = Tickers::create(&scene, &APPS, 1);
    let long = scene.submit("probe.hold gate --tiers none");
    scene.until(&long, "running: running");

    for (frozen, link) in links.iter().enumerate() {
        match frozen {
            0 => scene.center[frozen].process.freeze(),
            _ => freeze_in_transaction(&mut scene, frozen, link, database),
        }
        tickers.until_fired(&scene);
        scene.settle(&scene.others(frozen));

        link.mend();
        scene.center[frozen].process.thaw();
        scene.settle_on_all();
    }

    scene.journal.open("gate");
    scene.until(&long, "succeeded: succeeded");
    tickers.audit(&scene);
}

#[test]
fn a_frozen_node_loses_its_apps_and_changes_nothing_when_it_thaws_on_postgres() {
    check_freezes(&Database::postgres());
}

#[test]
fn a_frozen_node_loses_its_apps_and_changes_nothing_when_it_thaws_on_mysql() {
    check_freezes(&Database::mysql());
}
