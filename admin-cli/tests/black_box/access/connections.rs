//! Slow, idle and greedy callers leave room for the others.

use serde_json::json;
use tierce_rig::{Process, Stranger, until, wait_for};
use tonic::Code;

use crate::support::Scene;

/// Where a client may stall.
const OPENINGS: [&[u8]; 6] = [
    b"",
    b"GET /healthz HTTP/1.1\r\nhost: cen",
    b"GET /healthz HTTP/1.1\r\nhost: center\r\n\r\n",
    b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    // The start of a ClientHello of 512 bytes.
    b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03",
    b"POST /grpc.health.v1.Health/Check HTTP/1.1\r\ncontent-type: application/grpc\r\ncontent-length: 9\r\n\r\n\0",
];

fn connected(strangers: &[Stranger]) -> usize {
    strangers.iter().filter(|stranger| stranger.is_connected()).count()
}

/// Lets a crowd in while a run is under way. Asserts that work goes on, with at most `room` of the crowd connected.
fn check_crowd(scene: &Scene, count: usize, room: usize) -> Vec<Stranger> {
    let worker = scene.worker(&[]);
    let long = scene.submit("probe.hold gate --tiers none");
    scene.until(&long, "running: running");

    let crowd = Stranger::crowd(scene.center.address(), &OPENINGS, count);

    assert_eq!(scene.tierce("call shop/probe.flaky 0").ok(), "1");
    assert!(connected(&crowd) <= room);
    scene.journal.open("gate");
    scene.until(&long, "succeeded: succeeded");
    let newcomer = scene.worker(&[]);
    assert!(scene.workers().iter().all(|it| [&worker.id, &newcomer.id].contains(&&it.id) && it.error.is_empty()));
    crowd
}

#[test]
fn strangers_who_stall_leave_room_for_others_and_are_all_dropped_in_the_end() {
    let scene = Scene::new("");

    let crowd = check_crowd(&scene, 1200, 1024);

    until("every stranger to be dropped", || connected(&crowd) == 0);
    scene.tierce("status").ok();
}

#[test]
fn strangers_cannot_use_up_a_low_limit_on_open_files() {
    let mut scene = Scene::new("");
    scene.center.process.kill();
    let mut limited = scene.center.cli().command("bash");
    scene.center.process = Process::spawn("the center", limited.args(["-c", "ulimit -n 128 && exec tierce serve"]));
    scene.center.until_ready();

    check_crowd(&scene, 600, 64);

    let log = scene.center.process.log();
    assert!(!log.contains("open files"), "{log}");
}

#[test]
fn a_token_whose_bodies_stall_uses_up_only_its_own_room() {
    let (scene, _worker) = Scene::staffed("");
    let slow = scene.caller("slow", "viewer", &[]);
    // Each has room set aside for its list, announces a message, and sends none of it.
    let opening = format!(
        "POST /tierce.v1.Runs/ListRuns HTTP/1.1\r\nauthorization: Bearer {}\r\ncontent-type: application/grpc\r\n\
         content-length: 99999999\r\n\r\n\0\x01\0\0\0",
        slow.token
    );
    let mut crowd = Vec::new();

    let refusal = wait_for("the token's room to be used up", || {
        crowd.extend(Stranger::crowd(scene.center.address(), &[opening.as_bytes()], 8));
        slow.call("Runs/ListRuns", json!({})).err()
    });

    assert!(refusal.code() == Code::ResourceExhausted && refusal.message().contains("128 MiB"), "{refusal}");
    assert_eq!(scene.tierce("call shop/probe.flaky 0").ok(), "1");
    drop(crowd);
    until("the room to be given back", || slow.call("Runs/ListRuns", json!({})).is_ok());
}

#[test]
fn the_rate_limit_refuses_one_token_for_a_while_and_no_other() {
    let scene = Scene::new("--rate-limit 2");
    let [greedy, modest] = ["greedy", "modest"].map(|name| scene.caller(name, "operator", &[]));
    let mut made = 0;
    let mut create = || {
        let task = json!({"spec": {"name": format!("shop/t{made}"), "call": "a.b", "manual": true}, "force": true});
        greedy.call("Tasks/CreateTask", task).map(|_| made += 1)
    };

    let refusal = wait_for("a refusal", || create().err());

    assert_eq!(refusal.code(), Code::ResourceExhausted);
    assert!(refusal.message().contains("`greedy` is over the limit of 2 requests a second"), "{refusal}");
    modest.ok("Apps/GetStatus", json!({}));
    until("the token to be served again", || create().is_ok());
    assert_eq!(modest.ok("Tasks/ListTasks", json!({}))["tasks"].as_array().unwrap().len(), made);
}
