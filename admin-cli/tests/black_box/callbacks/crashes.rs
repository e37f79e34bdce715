//! Callbacks through a center's crash or stop.

use tierce_rig::{Receiver, Reply, until};

use crate::support::Scene;

#[test]
fn a_request_that_a_crash_cuts_off_goes_again_with_the_same_id_and_costs_no_attempt() {
    let (mut scene, receiver) = (Scene::new(""), Receiver::answering([Reply::Hang, Reply::status(200)]));
    let id = scene.send(&receiver.url("/"), "--body 7 --tiers none");
    receiver.until_requests(1);

    scene.center.restart();

    scene.until(&id, "succeeded: succeeded");
    let seen: Vec<_> = receiver.requests().into_iter().map(|it| (it.header("webhook-id"), it.body)).collect();
    assert_eq!(seen, vec![(id, b"7".to_vec()); 2]);
}

#[test]
fn a_callback_keeps_its_place_on_the_tiers_through_a_crash() {
    let (mut scene, receiver) = (Scene::new(""), Receiver::answering([Reply::status(503)]));
    let id = scene.send(&receiver.url("/"), "--tiers 10ms,1h,10ms");
    let waiting = scene.until(&id, "waiting: failed failed");

    scene.center.restart();

    assert_eq!(scene.run(&id), waiting);
    scene.tierce(&format!("run retry {id}")).ok();
    scene.until(&id, "parked: failed failed failed failed");
    assert_eq!(receiver.requests().len(), 4);
}

#[test]
fn sigterm_lets_a_request_under_way_finish() {
    let (mut scene, receiver) = (Scene::new(""), Receiver::willing());
    scene.endpoint("erp", &receiver.url("/"), "--concurrency 1");
    receiver.hold();
    let ids = [(); 2].map(|()| scene.send("erp", ""));
    receiver.until_requests(1);

    scene.center.process.terminate();
    until("the center to be leaving", || scene.center.get("/readyz") == Some(503));
    receiver.release();

    assert_eq!(scene.center.process.wait().code(), Some(0));
    scene.center.restart();
    ids.iter().for_each(|id| drop(scene.until(id, "succeeded: succeeded")));
    assert_eq!(receiver.requests().iter().map(|request| request.header("webhook-id")).collect::<Vec<_>>(), ids);
}
