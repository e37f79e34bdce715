//! The channels that go over HTTP.

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use standardwebhooks::Webhook;
use tierce_rig::{Receiver, Reply, Request, wait_for};

use super::{assert_inert, create, fail};
use crate::support::{Scene, now};

const SECRET: &str = "SEC0f9e8d7c6b5a";
const KEY: &str = "k3y-0f-the-b0t";

fn body(request: &Request) -> Value {
    serde_json::from_slice(&request.body).unwrap()
}

fn signature(key: &str, message: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).unwrap().chain_update(message);
    BASE64_STANDARD.encode(mac.finalize().into_bytes())
}

/// Each service at its own path. It checks what the real one does, and refuses with a 200 as that does.
fn services() -> Receiver {
    Receiver::scripted(|request, _| {
        let (body, is_recent) = (body(request), |second: Option<i64>| second.is_some_and(|it| (now() - it).abs() < 60));
        let reply = match request.target.split(['/', '?']).nth(1).unwrap() {
            "dingtalk" => {
                let time = request.target.split("&timestamp=").nth(1).unwrap_or_default().split('&').next().unwrap();
                let sign = signature(SECRET, &format!("{time}\n{SECRET}"));
                let sign = sign.replace('+', "%2B").replace('/', "%2F").replace('=', "%3D");
                match is_recent(time.parse::<i64>().ok().map(|it| it / 1000)) && request.target.ends_with(&sign) {
                    true => json!({"errcode": 0, "errmsg": "ok"}),
                    false => json!({"errcode": 310000, "errmsg": format!("sign not match for {KEY}")}),
                }
            }
            "feishu" => {
                let time = body["timestamp"].as_str().unwrap_or_default();
                match is_recent(time.parse().ok()) && body["sign"] == signature(&format!("{time}\n{SECRET}"), "") {
                    true => json!({"code": 0, "msg": "success"}),
                    false => json!({"code": 19021, "msg": "sign match fail"}),
                }
            }
            "wecom" if request.target.ends_with(KEY) => json!({"errcode": 0, "errmsg": "ok"}),
            "wecom" => json!({"errcode": 93000, "errmsg": "invalid webhook url"}),
            "slack" if request.target.ends_with(KEY) => return Reply::body(200, "ok"),
            "slack" if request.target.ends_with("page") => return Reply::body(200, "Accept our cookies"),
            "slack" => return Reply::body(404, "no_service"),
            _ => return Reply::status(204),
        };
        Reply::body(200, reply.to_string())
    })
}

#[test]
fn a_failure_reaches_each_service_in_its_own_form_and_its_recovery_survives_a_crash() {
    let ((mut scene, _worker), services) = (Scene::staffed("--public-url https://ops.example/cron/"), services());
    let mut printed = String::new();
    let signed = "--secret-file secret";
    for (kind, flags) in [("slack", ""), ("dingtalk", signed), ("feishu", signed), ("wecom", ""), ("webhook", "")] {
        let flags = format!("--kind {kind} --calm 0s --url-file url {flags}");
        printed = create(&scene, kind, &flags, &services.url(&format!("/{kind}?key={KEY}")), SECRET);
    }
    let link = format!("https://ops.example/cron/runs/{}", fail(&scene));
    let alerts = services.until_requests(5);
    let of = |kind: &str| alerts.iter().find(|request| request.target[1..].starts_with(kind)).unwrap();

    for (kind, form, text) in [
        ("dingtalk", "msgtype", "/text/content"),
        ("wecom", "msgtype", "/text/content"),
        ("feishu", "msg_type", "/content/text"),
    ] {
        let body = body(of(kind));
        let text = body.pointer(text).unwrap().as_str().unwrap();
        assert!(text.starts_with("[Tierce] shop/settle has failed\n") && text.ends_with(&link), "{text}");
        assert_eq!(body[form], "text");
        assert_inert(text);
    }
    let blocks = &body(of("slack"))["blocks"];
    assert_eq!(blocks[1]["text"]["type"], "plain_text");
    assert_eq!(blocks[2]["elements"][0]["text"], format!("<{link}|Open in Tierce>"));
    assert_inert(blocks[1]["text"]["text"].as_str().unwrap());
    let (hook, told) = (of("webhook"), body(of("webhook")));
    Webhook::new(&printed).unwrap().verify(&hook.body, &hook.headers).unwrap();
    assert_eq!(json!([told["type"], told["incidents"][0]["url"]]), json!(["alert", link]));
    assert!(told["incidents"][0]["detail"].as_str().unwrap().contains("<!channel>"), "{told}");

    let delivered = |scene: &Scene, count: usize| {
        let runs = || scene.tierce("run list --app tierce --state succeeded --json").json()["runs"].clone();
        wait_for("the messages", || (runs().as_array().unwrap().len() == count).then_some(()));
    };
    delivered(&scene, 5);
    scene.tierce("alert list").shows(&["wecom", "alerted", "shop/settle has failed"]);
    scene.tierce("alert troubles --kind failed").shows(&["shop/settle has failed"]);
    let outsider = scene.caller("mail", "viewer", &["mail"]);
    assert_eq!(outsider.ok("Troubles/ListTroubles", json!({})), json!({"troubles": [], "counts": [], "next_page": ""}));
    assert_eq!(outsider.ok("Runs/ListRuns", json!({}))["runs"], json!([]));

    scene.center.restart();
    scene.tierce("task delete shop/settle").ok();
    delivered(&scene, 10);
    let recoveries = &services.requests()[5..];
    assert!(recoveries.len() == 5 && recoveries.iter().all(|it| it.text().contains("Cleared: shop/settle")));
    let shown = ["alert channel list --json", "run list --json", "audit --json", "endpoint list --json", "export"];
    let shown = shown.map(|command| scene.tierce(command).ok()).concat() + &scene.center.process.log();
    assert!([SECRET, KEY, &printed].iter().all(|secret| !shown.contains(secret)), "{shown}");
}

#[test]
fn a_test_says_why_a_service_refused_it_until_the_channel_is_mended() {
    let (scene, services) = (Scene::new(""), services());
    for (kind, flags, key, cause) in [
        ("dingtalk", "--secret-file secret", KEY, &["HTTP 200", "errcode", "sign not match for ***"][..]),
        ("feishu", "--secret-file secret", KEY, &["HTTP 200", "19021"]),
        ("wecom", "", "old", &["HTTP 200", "invalid webhook url"]),
        ("slack", "", "old", &["HTTP 404", "no_service"]),
    ] {
        let url = |key| services.url(&format!("/{kind}?key={key}"));
        create(&scene, kind, &format!("--kind {kind} --url-file url {flags}"), &url(key), "wrong");
        scene.tierce(&format!("alert test {kind}")).fails(1, cause);

        let files = format!("echo '{}' > url; echo {SECRET} > secret", url(KEY));
        scene.center.cli().script(&format!("{files}; tierce alert channel edit {kind} --url-file url {flags}")).ok();
        scene.tierce(&format!("alert test {kind}")).ok();
    }
    create(&scene, "page", "--kind slack --url-file url", &services.url("/slack?page"), "");
    scene.tierce("alert test page").fails(1, &["HTTP 200", "is not `ok`"]);
    assert_eq!((services.requests().len(), scene.tierce("alert troubles").ok()), (9, String::new()));
}
