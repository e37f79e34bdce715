//! What a person does with endpoints, and with callbacks that are stuck.

use tierce_rig::{Receiver, Reply, Request};

use crate::support::{Scene, story};

/// The ids that `run list FILTERS` gives, oldest first.
fn listed(scene: &Scene, filters: &str) -> Vec<String> {
    let list = scene.tierce(&format!("run list {filters} --json")).json();
    list["runs"].as_array().unwrap().iter().rev().map(|run| run["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
pub fn a_paused_endpoint_holds_its_callbacks_through_a_restart_and_no_others() {
    let (mut scene, receiver) = (Scene::new(""), Receiver::willing());
    scene.endpoint("erp", &receiver.url("/erp"), "");
    scene.tierce("endpoint pause shop/erp").ok();
    let held = scene.send("erp", "--tiers none");

    scene.center.restart();

    scene.until(&scene.send(&receiver.url("/other"), ""), "succeeded: succeeded");
    assert!(scene.until(&held, "waiting:").reason.contains("paused"));
    scene.tierce("endpoint list").shows(&["shop/erp", "paused", &format!("shop/{}", receiver.url(""))]);
    scene.tierce("endpoint resume shop/erp").ok();
    scene.until(&held, "succeeded: succeeded");
    assert_eq!(receiver.requests().iter().map(|request| &request.target).collect::<Vec<_>>(), ["/other", "/erp"]);
}

#[test]
fn an_edit_applies_to_callbacks_that_already_wait_and_changes_only_what_it_names() {
    let (scene, old, new) = (Scene::new(""), Receiver::willing(), Receiver::willing());
    scene.endpoint("erp", &old.url("/"), "--paused --concurrency 2 --header 'X-Shop: north'");
    let ids = [(); 3].map(|()| scene.send("erp", ""));
    new.hold();

    scene.tierce(&format!("endpoint edit shop/erp --to {}", new.url("/v2"))).ok();
    scene.tierce("endpoint resume shop/erp").ok();

    new.until_requests(2);
    assert_eq!(story(&scene.run(&ids[2])), "waiting:");
    new.release();
    ids.iter().for_each(|id| drop(scene.until(id, "succeeded: succeeded")));
    assert!(new.requests().iter().all(|request| request.target == "/v2" && request.header("x-shop") == "north"));
    assert_eq!(old.connections(), 0);
}

#[test]
pub fn stuck_callbacks_are_listed_retried_and_resolved_by_endpoint_and_error() {
    let scene = Scene::new("");
    let receiver = Receiver::scripted(|request, _| match (request.target.as_str(), request.text()) {
        ("/v2", _) => Reply::status(200),
        (_, "moved") => Reply::status(404),
        _ => Reply::body(500, "Unknown Order"),
    });
    scene.endpoint("erp", &receiver.url("/v1"), "--header 'X-Shop: north'");
    scene.endpoint("crm", &receiver.url("/v1"), "");
    let parked =
        |to, body| scene.until(&scene.send(to, &format!("--body {body} --tiers 1ms")), "parked: failed failed").id;
    let waiting = |to, body| scene.until(&scene.send(to, &format!("--body {body} --tiers 1h")), "waiting: failed").id;
    let moved = [parked("erp", "moved"), waiting("erp", "moved")];
    let unknown = [parked("erp", "unknown"), waiting("erp", "unknown")];
    let others = [parked("crm", "moved"), parked("crm", "unknown")];

    assert_eq!(listed(&scene, "--endpoint shop/crm"), others);
    assert_eq!(listed(&scene, "--endpoint shop/erp --error 'HTTP 404'"), moved);
    assert_eq!(listed(&scene, "--app shop --state parked --error 'unknown order'"), [&*unknown[0], &*others[1]]);

    for state in ["parked", "waiting"] {
        let (filters, to) = (format!("--endpoint shop/erp --state {state} --yes"), receiver.url("/v2"));
        scene.tierce(&format!("run retry {filters} --error 404 --to {to} --note 'it moved'")).ok();
        scene.tierce(&format!("run resolve {filters} --error 'unknown order' --note 'typed in by hand'")).ok();
    }

    for (id, ending) in moved.iter().zip(["succeeded: failed failed succeeded", "succeeded: failed succeeded"]) {
        assert!(scene.until(id, ending).note.contains("it moved"));
    }
    for (id, ending) in unknown.iter().zip(["succeeded: failed failed", "succeeded: failed"]) {
        assert!(scene.until(id, ending).reason.contains("typed in by hand"));
    }
    assert_eq!(listed(&scene, "--state parked"), others);
    let corrected = receiver.requests().into_iter().filter(|request| request.target == "/v2");
    assert_eq!(corrected.map(|request| request.header("x-shop")).collect::<Vec<_>>(), ["north"; 2]);
}

#[test]
fn a_retry_to_another_origin_leaves_the_endpoints_headers_behind() {
    let (scene, gone, other) = (Scene::new(""), Receiver::answering([Reply::status(410)]), Receiver::willing());
    scene.endpoint("erp", &gone.url("/"), "--header 'Authorization: Bearer for-the-erp'");
    let id = scene.until(&scene.send("erp", "--body 7"), "parked: failed").id;

    scene.tierce(&format!("run retry {id} --to {}", other.url("/"))).ok();

    scene.until(&id, "succeeded: failed succeeded");
    let request = other.requests().remove(0);
    assert_eq!([request.text(), &request.header("webhook-id"), &request.header("authorization")], ["7", &id, ""]);
}

#[test]
pub fn a_subject_waits_behind_its_parked_callback_and_says_so() {
    let (scene, receiver) = (Scene::new(""), Receiver::answering([Reply::status(410), Reply::status(200)]));
    let [first, second] = [1, 2].map(|n| scene.send(&receiver.url("/"), &format!("--body {n} --subject order-7")));
    scene.until(&first, "parked: failed");
    scene.tierce(&format!("run show {second}")).shows(&[&first, "parked"]);

    scene.tierce(&format!("run retry {first}")).ok();

    scene.until(&second, "succeeded: succeeded");
    assert_eq!(receiver.requests().iter().map(Request::text).collect::<Vec<_>>(), ["1", "1", "2"]);
}
