//! Credentials reach their receiver, and show nowhere else.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use tierce_rig::{Port, Receiver, Reply};

use crate::support::Scene;

const PASSWORD: &str = "hunter-two";
const QUERY: &str = "open-sesame";
const BEARER: &str = "bearer-of-news";

fn basic() -> String {
    BASE64_STANDARD.encode(format!("bob:{PASSWORD}"))
}

fn url(address: impl std::fmt::Display) -> String {
    format!("http://bob:{PASSWORD}@{address}/hook?token={QUERY}")
}

#[track_caller]
fn assert_clean(text: &str, signing_secret: &str) {
    for secret in [PASSWORD, QUERY, BEARER, &basic(), signing_secret.trim_start_matches("whsec_")] {
        let line = text.lines().find(|line| line.contains(secret));
        assert!(line.is_none(), "`{secret}` shows in {line:?}, of:\n{text:.1000}");
    }
}

/// Every reply in a JSON answer, decoded.
fn replies(json: &Value) -> String {
    let own = json["reply"].as_str().map(|reply| String::from_utf8(BASE64_STANDARD.decode(reply).unwrap()).unwrap());
    let fields = json.as_object().into_iter().flat_map(|object| object.values());
    own.into_iter().chain(fields.chain(json.as_array().into_iter().flatten()).map(replies)).collect()
}

#[test]
fn no_output_or_log_shows_a_credential_even_if_the_receiver_echoes_it() {
    let (scene, down) = (Scene::with(&[("RUST_LOG", "debug")]), Port::reserve());
    let receiver = Receiver::scripted(|request, _| {
        Reply::body(401, format!("denied {} to {}", request.target, request.header("authorization")))
    });
    let (to, header) = (url(receiver.address()), format!("--header 'Authorization: Bearer {BEARER}'"));
    let secret = scene.endpoint("erp", &to, &header);
    let mut commands = Vec::from([
        format!("task create shop/ping --http {to} {header} --manual"),
        format!("endpoint edit shop/erp --to {to} {header}"),
    ]);
    let mut shown: String = commands.drain(..).map(|line| scene.tierce(&line)).map(|it| it.ok() + &it.stderr).collect();
    let ids = [
        scene.send(&to, "--tiers none"),
        scene.send(&to, &format!("{header} --tiers none")),
        scene.send("erp", "--tiers none"),
        scene.tierce("task trigger shop/ping").ok(),
        scene.send(&url(down.address()), "--tiers none"),
    ];
    ids.iter().for_each(|id| drop(scene.until(id, "failed: failed")));

    commands.extend(ids.iter().map(|id| format!("run show {id}")));
    commands.extend(
        ["run list", "task list", "task show shop/ping", "endpoint list", "endpoint show shop/erp"].map(String::from),
    );
    commands.extend(
        ["status", "app show shop", "run retry --state failed --dry-run", "endpoint pause shop/erp"].map(String::from),
    );
    for command in commands {
        let (plain, json) = (scene.tierce(&command), scene.tierce(&format!("{command} --json")));
        shown += &[plain.ok(), json.ok(), replies(&json.json()), plain.stderr, json.stderr].join("\n");
    }

    let sent: Vec<_> =
        receiver.requests().iter().map(|it| format!("{} {}", it.target, it.header("authorization"))).collect();
    for authorization in [format!("Basic {}", basic()), format!("Bearer {BEARER}")] {
        assert!(sent.contains(&format!("/hook?token={QUERY} {authorization}")), "{sent:?}");
    }
    assert!(replies(&scene.tierce("run list --json").json()).contains("denied /hook?token=***"));
    assert_clean(&shown, &secret);
    let log = scene.center.process.log();
    assert!(log.contains("DEBUG"), "{log}");
    assert_clean(&log, &secret);
}

#[test]
fn no_refusal_quotes_a_credential() {
    let (scene, down) = (Scene::new(""), Port::reserve());
    let to = url(down.address());
    let secret = scene.endpoint("erp", &to, "--paused");
    let id = scene.send("erp", "");
    let wrong_urls = [url("127.0.0.1:99999"), to.replace("http", "ftp"), to.replace("http://", "")];
    let takers = ["callback send shop", "endpoint create shop/new", "endpoint edit shop/erp --to"].map(String::from);
    let takers =
        takers.into_iter().chain(["task create shop/new --manual --http".into(), format!("run retry {id} --to")]);
    let mut lines: Vec<_> = takers.flat_map(|taker| wrong_urls.clone().map(|url| format!("{taker} {url}"))).collect();
    lines.extend([
        format!("callback send shop erp --header 'Authorization Bearer {BEARER}'"),
        format!("callback send shop erp --header 'Authorization: Bearer {BEARER}\nX: 1'"),
        format!("callback send shop {to} --tiers soon"),
        format!("callback send {to}"),
        format!("callback send {to} shop"),
        format!("endpoint create shop/erp {to}"),
        format!("endpoint create {to} shop/new"),
        format!("endpoint show shop/{to}"),
        format!("run list --endpoint {to}"),
    ]);

    let outputs = lines.iter().map(|line| scene.tierce(line));
    let told: String = outputs
        .inspect(|output| assert!(matches!(output.code, Some(1 | 2)), "{output}"))
        .map(|it| it.stdout + &it.stderr)
        .collect();

    assert_clean(&told, &secret);
    assert_clean(&scene.center.process.log(), &secret);
}
