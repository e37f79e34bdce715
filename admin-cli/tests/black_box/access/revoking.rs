//! A revocation reaches what is under way, on every node.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::thread;

use serde_json::json;
use tierce_rig::{Database, PATIENCE, Proxy, until};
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

#[test]
fn a_request_whose_body_comes_after_the_revocation_is_refused() {
    let scene = Scene::new("");
    let token = scene.caller("slow", "viewer", &[]).token;
    let mut stream = TcpStream::connect(scene.center.address()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut answer = BufReader::new(stream.try_clone().unwrap()).lines().map(Result::unwrap);
    let head = "POST /tierce.v1.Access/GetOwnToken HTTP/1.1\r\ncontent-type: application/grpc\r\ncontent-length: 5";
    write!(stream, "{head}\r\nauthorization: Bearer {token}\r\nexpect: 100-continue\r\nconnection: close\r\n\r\n")
        .unwrap();
    // The center asks for the body once it has accepted the token.
    assert_eq!(answer.next().unwrap(), "HTTP/1.1 100 Continue");

    scene.tierce("token revoke slow").ok();
    stream.write_all(&[0; 5]).unwrap();

    assert!(answer.any(|line| line == format!("grpc-status: {}", Code::Unauthenticated as i32)));
}

#[test]
fn a_node_that_cannot_learn_of_a_revocation_lets_nobody_in_on_postgres() {
    let database = Database::postgres();
    let link = Proxy::to(database.address());
    let scene = Scene::of([node(&database.url(), ""), node(&database.url_through(link.address()), "")]);
    let ci = scene.caller("ci", "viewer", &[]).at(&scene.center[1].url());
    let code = || ci.call("Access/GetOwnToken", json!({})).err().map(|status| status.code());
    assert_eq!(code(), None);

    link.cut();
    scene.admin().ok("Access/RevokeToken", json!({"name": "ci"}));

    until("the token to be turned away", || code() == Some(Code::Unavailable));
    link.mend();
    until("the revocation to arrive", || code().expect("it was let in again") == Code::Unauthenticated);
}
