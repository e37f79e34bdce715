//! A task follows one of an app that another node owns.

use std::thread;

use serde_json::{Value, json};
use tierce_proto::run::State;
use tierce_rig::{Center, Database, Port, Proxy, until};
use tonic::Code::{FailedPrecondition, InvalidArgument};

use crate::support::{Caller, Nodes, Scene, TIERCE, Worker, probe, story};

const ROUNDS: usize = 3;

/// Two nodes that own `shop` and `mail`, one each, and the link by which each is reached from the other.
fn apart(database: &Database) -> (Scene<Nodes>, [Proxy; 2], [Worker; 2]) {
    let ports = [(); 2].map(|()| Port::reserve());
    let links = ports.each_ref().map(|port| Proxy::to(port.address()));
    let flags = |link: &Proxy| format!("--database {} --advertise {}", database.url(), link.address());
    let mut scene =
        Scene::of(ports.into_iter().zip(&links).map(|(port, link)| Center::node_on(TIERCE, port, &flags(link), &[])));
    let workers = ["shop", "mail"].map(|app| scene.worker(&[(probe::APP, app)]));
    scene.settle_on_all();
    (scene, links, workers)
}

fn at_owners(scene: &Scene<Nodes>) -> [Caller; 2] {
    ["shop", "mail"].map(|app| scene.admin().at(&scene.center[scene.owner(app)].url()))
}

fn task(name: &str, after: &[&str]) -> Value {
    json!({"spec": {"name": name, "call": "probe.echo", "args": [name], "after": after, "manual": after.is_empty()}})
}

fn follow(name: &str, parent: &str) -> Value {
    json!({"spec": {"name": name, "after": [parent]}, "fields": ["after"]})
}

/// Makes two calls at one moment, and says which succeeded.
fn race(calls: [(&Caller, &str, Value); 2]) -> [bool; 2] {
    thread::scope(|scope| {
        calls
            .map(|(caller, rpc, request)| scope.spawn(move || caller.call(rpc, request).is_ok()))
            .map(|call| call.join().unwrap())
    })
}

/// Each call follows the answer to the last at once, and goes to the other app's node.
fn check_both_owners_know(scene: &Scene<Nodes>) {
    let [at_shop, at_mail] = at_owners(scene);
    for round in 0..ROUNDS {
        let (parent, follower) = (format!("shop/p{round}"), format!("mail/f{round}"));
        at_shop.ok("Tasks/CreateTask", task(&parent, &[]));
        at_mail.ok("Tasks/CreateTask", task(&follower, &[&parent]));
        at_shop.ok("Tasks/TriggerTask", json!({"name": parent}));
        scene.until_runs(&follower, 1, State::Succeeded);

        at_shop.refused("Tasks/DeleteTask", json!({"name": parent}), FailedPrecondition, &follower);
        for name in [&parent, &follower] {
            at_shop.refused("Tasks/EditTask", follow(&parent, &follower), InvalidArgument, name);
        }
        at_mail.ok("Tasks/DeleteTask", json!({"name": follower}));
        at_shop.ok("Tasks/DeleteTask", json!({"name": parent}));
    }
}

fn check_races(scene: &Scene<Nodes>) {
    let [at_shop, at_mail] = at_owners(scene);
    let mut faults = Vec::new();
    for round in 0..ROUNDS {
        let [a, b, gone] = ["shop/a", "mail/b", "shop/gone"].map(|name| format!("{name}{round}"));
        [&a, &b, &gone].into_iter().for_each(|name| drop(at_shop.ok("Tasks/CreateTask", task(name, &[]))));
        if race([(&at_shop, "Tasks/EditTask", follow(&a, &b)), (&at_mail, "Tasks/EditTask", follow(&b, &a))])
            == [true; 2]
        {
            faults.push(format!("{a} and {b} follow each other"));
        }
        let orphan = task(&format!("mail/orphan{round}"), &[&gone]);
        if race([(&at_shop, "Tasks/DeleteTask", json!({"name": gone})), (&at_mail, "Tasks/CreateTask", orphan)])
            == [true; 2]
        {
            faults.push(format!("{gone} is deleted and followed"));
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn definitions_in_quick_turn_or_at_one_moment_leave_no_cycle_and_no_follower_without_its_parent_on_postgres() {
    let database = Database::postgres();
    let (scene, _links, _workers) = apart(&database);
    check_both_owners_know(&scene);
    check_races(&scene);
    scene.audit();
}

/// The link to the follower's node is cut, so the parent's end is stored and its news is not.
#[test]
fn a_follower_runs_once_when_either_node_dies_between_its_parents_end_and_its_start_on_postgres() {
    let database = Database::postgres();
    let (mut scene, links, _workers) = apart(&database);
    scene.create("settle --call probe.hold --arg '{{slot:%F}}' --shards 2 --manual");
    scene.tierce("task create mail/report --call flow.read --after shop/settle").ok();

    for (done, (victim, day)) in [("shop", "2024-03-01"), ("mail", "2024-03-02")].into_iter().enumerate() {
        let [shop, mail, victim] = ["shop", "mail", victim].map(|app| scene.owner(app));
        let parent = scene.tierce(&format!("task trigger shop/settle --slot {day}")).ok();
        let follower = scene.until_runs("mail/report", 1, State::Waiting).remove(0);
        until("the shards to start", || scene.journal.noted(day).len() == 2);

        links[mail].cut();
        scene.journal.open(day);
        scene.ask(&[shop]);
        let parent = scene.until(&parent, "succeeded:");
        scene.ask(&[mail]);
        assert_eq!(story(&scene.run(&follower.id)), "waiting:");
        scene.center[victim].process.kill();
        links[mail].mend();

        scene.settle(&[1 - victim]);
        let follower = scene.until(&follower.id, "succeeded: succeeded");
        assert_eq!((&*follower.result, follower.scheduled_at), ("[1,1]", parent.scheduled_at));
        scene.center[victim].restart();
        scene.settle_on_all();
        assert_eq!(scene.runs_of("mail/report").len(), done + 1);
    }
    scene.audit();
}
