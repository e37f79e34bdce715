//! A revocation reaches what is under way, on every node.

use std::thread;

use serde_json::json;
use tierce_rig::{Database, until};
use tonic::Code;

use super::LONG_LEASE;
use super::things::registration;
use crate::support::{Scene, node, probe};

/// The workers are frozen and their lease is long, so only the center can have dropped them.
#[test]
fn a_revocation_ends_the_calls_polls_and_workers_of_a_token_on_every_node_on_postgres() {
    let database = Database::postgres();
    let mut scene = Scene::of([(); 2].map(|()| node(&database.url(), LONG_LEASE)));
    let owner = scene.avoid_the_owner();
    let ci = scene.caller("ci", "app", &["shop"]);
    let on_both = [0, 1].map(|node| ci.at(&scene.center[node].url()));
    let start =
        |pulls| scene.worker(&[("TIERCE_TOKEN", &ci.token), (probe::CAPACITY, "1"), ("TIERCE_WORKER_PULL", pulls)]);
    let mut workers = ["false", "true"].map(start);
    let waiting = scene.submit("probe.echo x --in 1h");
    let poll = json!({"id": waiting, "cursor": ci.text("Runs/GetRun", json!({"id": waiting}), "/cursor")});
    let polls = on_both.clone().map(|ci| {
        let poll = poll.clone();
        thread::spawn(move || ci.call("Runs/GetRun", poll))
    });
    let held = [(); 2].map(|()| scene.submit("probe.hold gate --tiers none"));
    scene.journal.until_entries(2);
    let bystander = scene.worker(&[]);
    workers.iter_mut().for_each(|worker| worker.process.freeze());
    assert!(polls.iter().all(|poll| !poll.is_finished()));

    scene.tierce("token revoke ci").ok();

    for poll in polls {
        assert_eq!(poll.join().unwrap().map_err(|status| status.code()), Err(Code::Unauthenticated));
    }
    for ci in &on_both {
        ci.refused("Workers/Register", registration("shop", "w", "secret"), Code::Unauthenticated, "revoked");
    }
    held.iter().for_each(|id| drop(scene.until(id, "failed: lost")));
    assert_eq!(Vec::from_iter(scene.workers().into_iter().map(|worker| worker.id)), [bystander.id]);
    scene.journal.open("gate");
    for worker in &mut workers {
        worker.process.thaw();
        assert_eq!(worker.process.wait().code(), Some(1));
        assert!(worker.process.log().contains("revoked"));
    }
    scene.ask(&[owner]);
    scene.until(&scene.submit("probe.echo x"), "succeeded: succeeded");
    held.iter().for_each(|id| drop(scene.until(id, "failed: lost")));
}

#[test]
fn a_worker_that_was_registered_before_a_restart_goes_with_its_token() {
    let mut scene = Scene::new(LONG_LEASE);
    for name in ["kept", "revoked"] {
        scene.caller(name, "app", &["shop"]).ok("Workers/Register", registration("shop", name, "secret"));
    }
    scene.center.restart();
    assert_eq!(scene.workers().len(), 2);

    scene.tierce("token revoke revoked").ok();

    until("one worker to be dropped", || scene.workers().len() == 1);
    assert_eq!(scene.workers()[0].id, "kept");
}
