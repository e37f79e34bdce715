//! What a proper reply means for its run.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use tierce_rig::{Receiver, Reply};
use tierce_sdk::Callback;

use crate::support::{Scene, assert_error, now, second};

/// Answers 200 with the request's own body.
fn mirror() -> Receiver {
    Receiver::scripted(|request, _| Reply::body(200, request.body.clone()))
}

#[test]
fn any_2xx_succeeds_410_parks_at_once_and_the_rest_follow_the_tiers() {
    let scene = Scene::new("");
    let receiver = Receiver::scripted(|request, _| Reply::status(request.text().parse().unwrap()));
    for (status, ending) in [
        (200, "succeeded: succeeded"),
        (204, "succeeded: succeeded"),
        (299, "succeeded: succeeded"),
        (400, "parked: failed failed"),
        (404, "parked: failed failed"),
        (410, "parked: failed"),
        (500, "parked: failed failed"),
    ] {
        let run = scene.until(&scene.callback(Callback::to(receiver.url("/")).json(status).tiers("10ms")), ending);
        assert!(run.attempts.iter().all(|attempt| attempt.http_status == status), "{run:#?}");
    }
}

#[test]
fn an_attempt_keeps_the_start_of_the_reply_whatever_bytes_it_holds() {
    let body: Vec<u8> = (0..=255).cycle().take(5000).collect();
    let (scene, receiver) = (Scene::new(""), Receiver::answering([Reply::body(502, body.clone())]));

    let run = scene.until(&scene.send(&receiver.url("/"), "--tiers none"), "failed: failed");

    assert_error(&run, "502");
    assert_eq!(run.attempts[0].reply, body[..2048]);
    assert!(run.attempts[0].duration.is_some());
    let shown = scene.tierce(&format!("run show {}", run.id)).ok();
    assert!(shown.contains("502") && !shown.contains(['\0', '\x07', '\x1b', '\r']), "{shown:?}");
}

#[test]
fn an_endpoint_or_a_callback_can_expect_more_than_a_200() {
    let (scene, receiver) = (Scene::new(""), mirror());
    let url = receiver.url("/");
    scene.endpoint("json", &url, "--expect-json code=0");
    scene.endpoint("text", &url, "--expect-text SUCCESS");
    for (to, expectation, reply, error) in [
        ("json", "", r#"{"code":0}"#, None),
        ("json", "", r#"{"code":40001}"#, Some("code")),
        ("json", "", "<html>", Some("not JSON")),
        ("json", "--expect-text fine", "all fine", None),
        ("text", "", "<r>SUCCESS</r>", None),
        ("text", "", "<r>FAIL</r>", Some("SUCCESS")),
        (&url, "", "<r>FAIL</r>", None),
        (&url, "--expect-text ok", "no", Some("ok")),
        (&url, "--expect-json data.status=ok", r#"{"data":{"status":"ok"}}"#, None),
        (&url, "--expect-json data.status=ok", r#"{"status":"ok"}"#, Some("data.status")),
    ] {
        let id = scene.send(to, &format!("{expectation} --body '{reply}' --tiers none"));
        match error {
            None => drop(scene.until(&id, "succeeded: succeeded")),
            Some(error) => assert_error(&scene.until(&id, "failed: failed"), error),
        }
    }
}

#[test]
fn the_sdk_expects_a_text_or_a_value_of_one_type() {
    let (scene, receiver) = (Scene::new(""), mirror());
    let reply = |body: &str| Callback::to(receiver.url("/")).body(body).tiers("none");
    for (callback, ending) in [
        (reply("done").expect_text("done"), "succeeded: succeeded"),
        (reply("busy").expect_text("done"), "failed: failed"),
        (reply(r#"{"code":0}"#).expect_json("code", 0), "succeeded: succeeded"),
        (reply(r#"{"code":1}"#).expect_json("code", 0), "failed: failed"),
        (reply(r#"{"code":"0"}"#).expect_json("code", "0"), "succeeded: succeeded"),
        (reply(r#"{"code":0}"#).expect_json("code", "0"), "failed: failed"),
    ] {
        scene.until(&scene.callback(callback), ending);
    }
}

#[test]
fn retry_after_lengthens_the_next_wait_up_to_an_hour() {
    let scene = Scene::new("");
    let receiver = Receiver::scripted(|request, _| Reply::header(429, format!("Retry-After: {}", request.text())));
    let date = |second| DateTimePrinter::new().timestamp_to_rfc9110_string(&Timestamp::from_second(second).unwrap());
    let began = now();
    for (retry_after, wait) in [
        ("1200", 1200),
        (&date(began + 1800).unwrap(), 1800),
        ("99999999999999999999999", 3600),
        ("1", 600),
        (&date(began - 1800).unwrap(), 600),
        ("soon", 600),
    ] {
        let id = scene.callback(Callback::to(receiver.url("/")).body(retry_after).tiers("10m"));
        let due = second(scene.until(&id, "waiting: failed").due_at);
        assert!((began + wait..=now() + wait + wait / 10).contains(&due), "`{retry_after}` gave {} s", due - began);
    }
}

#[test]
fn a_redirect_is_a_failure_and_is_not_followed() {
    let (scene, target) = (Scene::new(""), Receiver::willing());
    let location = format!("Location: {}", target.url("/"));
    let receiver = Receiver::scripted(move |request, _| Reply::header(request.text().parse().unwrap(), &location));
    for status in [301, 302, 303, 307, 308] {
        let id = scene.callback(Callback::to(receiver.url("/")).json(status).tiers("none"));
        assert_error(&scene.until(&id, "failed: failed"), "redirects are not followed");
    }
    assert_eq!(target.connections(), 0);
}

#[test]
fn no_request_comes_before_its_delay_or_its_tier() {
    const WAIT: Duration = Duration::from_millis(300);
    let (scene, receiver) = (Scene::new(""), Receiver::answering([Reply::status(503), Reply::status(200)]));
    let began = SystemTime::now();

    let id = scene.callback(Callback::to(receiver.url("/")).delay(WAIT).tiers("300ms"));

    scene.until(&id, "succeeded: failed succeeded");
    let requests = receiver.requests();
    assert!(requests[0].at >= began + WAIT && requests[1].at >= requests[0].at + WAIT);
}
