//! What a receiver gets.

use std::fs;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;
use standardwebhooks::Webhook;
use tierce_proto::run::State;
use tierce_rig::{Folder, Receiver, Reply, Request};
use tierce_sdk::Callback;

use crate::support::{Scene, assert_error, story};

fn verifies(secret: &str, request: &Request) -> bool {
    Webhook::new(secret).unwrap().verify(&request.body, &request.headers).is_ok()
}

/// Waits for the run to succeed at once, and returns its request.
#[track_caller]
fn delivered(scene: &Scene, receiver: &Receiver, id: &str) -> Request {
    scene.until(id, "succeeded: succeeded");
    receiver.requests().into_iter().find(|request| request.header("webhook-id") == id).unwrap()
}

#[test]
fn the_default_is_a_json_post() {
    let (scene, receiver) = (Scene::new(""), Receiver::willing());
    let url = receiver.url("/hook");
    for id in
        [scene.send(&url, r#"--body '{"order":7}'"#), scene.callback(Callback::to(&url).json(json!({ "order": 7 })))]
    {
        let request = delivered(&scene, &receiver, &id);
        assert_eq!([&request.method, &request.target, request.text()], ["POST", "/hook", r#"{"order":7}"#]);
        assert_eq!(request.header("content-type"), "application/json");
        assert_eq!(request.header("tierce-timestamp"), "");
    }
}

#[test]
fn method_headers_and_body_arrive_byte_for_byte() {
    let (scene, receiver, folder) = (Scene::new(""), Receiver::willing(), Folder::create());
    let (target, file) = ("/a%2Fb/c?x=1&x=%20+2", folder.join("body"));
    let body: Vec<u8> = (0..=255).cycle().take((256 << 10) - 2).chain(*b"\r\n").collect();
    fs::write(&file, &body).unwrap();
    let headers = [("X-Tag", "b: 1,  2"), ("Content-Type", "image/png"), ("X-Tag", "größe"), ("X-Tag", "a")];

    let flags: String = headers.map(|(name, value)| format!(" --header '{name}: {value}'")).concat();
    let by_cli = scene.send(&receiver.url(target), &format!("--method PATCH --body @{}{flags}", file.display()));
    let callback = Callback::to(receiver.url(target)).method("PATCH").body(body.clone());
    let by_sdk = scene.callback(headers.iter().fold(callback, |callback, &(name, value)| callback.header(name, value)));

    for id in [by_cli, by_sdk] {
        let request = delivered(&scene, &receiver, &id);
        assert_eq!([&request.method, &request.target], ["PATCH", target]);
        assert_eq!([request.header("x-tag"), request.header("content-type")], ["b: 1,  2 | größe | a", "image/png"]);
        assert!(request.body == body, "the body changed, and has {} bytes", request.body.len());
    }
}

#[test]
fn an_endpoints_headers_go_along_unless_the_callback_names_them() {
    let (scene, receiver) = (Scene::new(""), Receiver::willing());
    scene.endpoint("erp", &receiver.url("/in"), "--header 'X-Shop: north' --header 'X-Lane: slow'");

    let request = delivered(&scene, &receiver, &scene.send("erp", "--header 'x-lane: fast'"));

    assert_eq!([request.header("x-shop"), request.header("x-lane"), request.target], ["north", "fast", "/in"]);
}

#[test]
fn every_attempt_is_signed_with_its_endpoints_secret_and_has_the_runs_id() {
    let scene = Scene::new("");
    let receiver = Receiver::answering([Reply::status(500), Reply::status(503), Reply::status(200)]);
    let secret = scene.endpoint("erp", &receiver.url("/"), "");
    let id = scene.send("erp", r#"--body '{"size": "größe"}' --tiers '10ms*2'"#);
    scene.until(&id, "succeeded: failed failed succeeded");
    let attempts = receiver.requests();
    let bare = delivered(&scene, &receiver, &scene.send(&receiver.url("/"), "--body {}"));
    let origins = scene.tierce(&format!("endpoint show shop/{} --secret", receiver.url(""))).ok();

    assert_eq!(attempts.iter().map(|request| request.header("webhook-id")).collect::<Vec<_>>(), [id.as_str(); 3]);
    assert!(attempts.iter().all(|request| verifies(&secret, request) && !verifies(&origins, request)));
    assert!(verifies(&origins, &bare) && !verifies(&secret, &bare));
    assert!(!verifies(&origins, &Request { body: b"[]".into(), ..bare }));
}

#[test]
pub fn a_secret_is_rotated_with_no_gap() {
    let (mut scene, receiver) = (Scene::new(""), Receiver::willing());
    let signers = |scene: &Scene, secrets: &[&str]| {
        let request = delivered(scene, &receiver, &scene.send("erp", "--body {}"));
        secrets.iter().map(|secret| verifies(secret, &request)).collect::<Vec<_>>()
    };
    let first = scene.endpoint("erp", &receiver.url("/"), "");

    let second = scene.tierce("endpoint rotate shop/erp").ok();
    assert_ne!(first, second);
    assert_eq!(signers(&scene, &[&first, &second]), [true, true]);
    scene.center.restart();
    assert_eq!(signers(&scene, &[&first, &second]), [true, true]);

    let third = scene.tierce("endpoint rotate shop/erp --grace 0s").ok();
    assert_eq!(signers(&scene, &[&first, &second, &third]), [false, false, true]);
    assert_eq!(scene.tierce("endpoint show shop/erp --secret").ok(), third);
}

#[test]
fn a_subjects_timestamp_goes_in_a_header_and_stops_repeats() {
    let (scene, receiver) = (Scene::new(""), Receiver::willing());
    let (url, at) = (receiver.url("/"), UNIX_EPOCH + Duration::from_micros(1_700_000_000_000_042));

    let request = delivered(&scene, &receiver, &scene.callback(Callback::to(&url).subject("order-7").timestamp(at)));

    assert_eq!(request.header("tierce-timestamp"), "2023-11-14T22:13:20.000042Z");
    for (time, reason) in [("2023-11-14T22:13:20.000042Z", "duplicate"), ("2023-11-14T22:13:20.000041Z", "outdated")] {
        let run = scene.until(&scene.send(&url, &format!("--subject order-7 --timestamp {time}")), "skipped:");
        assert!(run.reason.contains(reason), "{}", run.reason);
    }
    assert_eq!(receiver.requests().len(), 1);
}

#[test]
pub fn the_latest_of_a_subject_supersedes_and_a_key_is_sent_once() {
    let (scene, receiver) = (Scene::new(""), Receiver::willing());
    scene.endpoint("erp", &receiver.url("/"), "--paused");
    let superseded = scene.send("erp", "--body 1 --subject order-7");
    let latest = scene.callback(Callback::to("erp").json(2).subject("order-7").latest().key("k"));
    assert_eq!(scene.send("erp", "--body 3 --key k"), latest);

    scene.tierce("endpoint resume shop/erp").ok();

    scene.until(&latest, "succeeded: succeeded");
    assert_eq!(story(&scene.run(&superseded)), "skipped:");
    assert_eq!(receiver.requests().iter().map(Request::text).collect::<Vec<_>>(), ["2"]);
}

#[test]
fn a_task_sends_its_request_on_a_schedule() {
    let (scene, receiver) = (Scene::new(""), Receiver::willing());
    scene.create(&format!("ping --http {} --body '{{\"ping\": 1}}' --every 1s", receiver.url("/ping")));

    for run in scene.until_runs("ping", 2, State::Succeeded) {
        let request = delivered(&scene, &receiver, &run.id);
        assert_eq!([&request.method, &request.target, request.text()], ["POST", "/ping", r#"{"ping": 1}"#]);
    }
}

#[test]
fn proxy_variables_are_ignored() {
    let (proxy, receiver) = (Receiver::willing(), Receiver::willing());
    let url = proxy.url("");
    let scene = Scene::with(&["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"].map(|name| (name, url.as_str())));

    delivered(&scene, &receiver, &scene.send(&receiver.url("/"), ""));

    assert_eq!(proxy.connections(), 0);
}

#[test]
fn https_needs_a_certificate_that_the_system_trusts() {
    let ((known, certificate), (stranger, _), folder) = (Receiver::https(), Receiver::https(), Folder::create());
    let file = folder.join("roots.pem");
    fs::write(&file, certificate).unwrap();
    let (trusting, plain) = (Scene::with(&[("SSL_CERT_FILE", file.to_str().unwrap())]), Scene::new(""));

    assert_eq!(delivered(&trusting, &known, &trusting.send(&known.url("/"), "--body 7")).text(), "7");

    for (scene, receiver) in [(&plain, &known), (&trusting, &stranger)] {
        assert_error(&scene.until(&scene.send(&receiver.url("/"), "--tiers none"), "failed: failed"), "certificate");
    }
    assert_eq!([known.requests().len(), stranger.requests().len()], [1, 0]);
}
