//! Run logs, and the center's own.

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use serde_json::{Value, json};
use tierce_proto::{LogLine, LogLines};
use tierce_rig::quote;
use tonic::Code;

use crate::support::{Scene, short_lease, texts};

/// What `run logs ID --json` prints, each line as `ATTEMPT MESSAGE`, and a mark as `ATTEMPT -COUNT`.
fn read(scene: &Scene, rest: &str) -> Vec<String> {
    let show = |line: Value| match line["missing"].as_u64().unwrap() {
        0 => format!("{} {}", line["attempt"], line["message"].as_str().unwrap().trim_end()),
        missing => format!("{} -{missing}", line["attempt"]),
    };
    scene.tierce(&format!("run logs {rest} --json")).ok().lines().map(|line| show(line.parse().unwrap())).collect()
}

#[test]
fn each_attempt_has_its_lines_as_text_through_a_restart() {
    let (mut scene, _worker) = Scene::staffed("");
    let text = "größe \x1b[2J🔥";
    let failed = scene.submit(&format!("scribe.fail {} --tiers 1s", quote(text)));
    let spread = scene.submit("scribe.spread --tiers none");

    let all = ["1 starting".into(), format!("1 {text}"), "2 starting".into(), format!("2 {text}")];
    assert_eq!(read(&scene, &format!("{failed} --follow")), all);
    scene.until(&spread, "failed: failed");
    scene.center.restart();

    assert_eq!(read(&scene, &format!("{failed} --attempt 2")), all[2..]);
    assert_eq!(read(&scene, &spread), ["1 from a task", "1 from a thread", "1 the till is empty"]);
    let shown = scene.tierce(&format!("run logs {failed}"));
    shown.shows(&["attempt 2\n", " INFO black_box::support::scribe: starting attempt=2\n", r"größe \u001b[2J🔥"]);
    scene.tierce(&format!("run logs {failed} --attempt 3")).fails(2, &["no attempt 3; choose one from 1 to 2"]);
    assert!(!scene.tierce(&format!("run show {failed} --json")).ok().contains("\"logs\""));
}

#[test]
fn a_flood_keeps_its_start_and_end_and_is_followed_past_the_limit() {
    let (scene, _worker) = Scene::staffed("");
    let id = scene.submit("scribe.write 1000 3000 gate");
    let mut follower = scene.center.cli().spawn(&format!("run logs {id} --follow"));

    follower.until_it_prints("scribe: waiting");
    scene.journal.open("gate");

    assert!(follower.wait().success() && follower.log().ends_with("scribe: done\n"));
    let lines = read(&scene, &id);
    let mark = lines.iter().position(|line| line.starts_with("1 -")).unwrap();
    let missing: usize = lines[mark][3..].parse().unwrap();
    let numbered = |number| format!("1 line {number}");
    let expected =
        (1..=mark).map(numbered).chain([lines[mark].clone()]).chain((mark + missing + 1..=1000).map(numbered));
    assert_eq!(lines, Vec::from_iter(expected.chain(["1 waiting".into(), "1 done".into()])));
    assert!((170..190).contains(&mark) && (150..180).contains(&(1000 - mark - missing)), "{mark}, {missing}");
}

#[test]
fn a_log_outlives_its_killed_worker() {
    let (scene, mut worker) = Scene::staffed(&short_lease());
    let id = scene.submit("scribe.write 1 0 never --tiers none");
    let mut follower = scene.center.cli().spawn(&format!("run logs {id} --follow"));
    follower.until_it_prints("scribe: waiting");

    worker.process.kill();

    assert!(follower.wait().success());
    scene.until(&id, "failed: lost");
    assert_eq!(read(&scene, &id), ["1 line 1", "1 waiting"]);
}

#[test]
fn an_app_can_neither_write_nor_read_the_log_of_another() {
    let (scene, _worker) = Scene::staffed("");
    let id = scene.submit("probe.echo x");
    scene.until(&id, "succeeded: succeeded");
    let write = |app: &str, message: &str| {
        let lines = LogLines { lines: vec![LogLine { number: 1, message: message.into(), ..Default::default() }] };
        let lines = BASE64_STANDARD.encode(lines.encode_to_vec());
        json!({"app": app, "chunks": [{"run_id": id, "attempt": 1, "lines": lines}]})
    };
    let (shop, mail) = (scene.caller("shop", "app", &["shop"]), scene.caller("mail", "app", &["mail"]));

    shop.ok("Logs/WriteLogs", write("shop", "own"));
    mail.ok("Logs/WriteLogs", write("mail", "another's"));

    mail.refused("Logs/WriteLogs", write("shop", "another's"), Code::PermissionDenied, "");
    mail.refused("Logs/ListLogLines", json!({"id": id}), Code::NotFound, "there is no run");
    shop.refused("Logs/WriteLogs", write("shop", &"x".repeat(70_000)), Code::InvalidArgument, "split it");
    shop.refused("Logs/ListLogLines", json!({"id": id, "cursor": "x"}), Code::InvalidArgument, "leave it out");
    assert_eq!(texts(&shop.ok("Logs/ListLogLines", json!({"id": id}))["lines"], "/message"), ["own"]);
}

#[test]
fn the_center_logs_json_on_request() {
    let scene = Scene::with(&[("TIERCE_LOG_FORMAT", "json")]);

    let lines = Vec::from_iter(scene.center.process.log().lines().map(|line| line.parse::<Value>().unwrap()));

    let listening = lines.iter().find(|line| line["message"].as_str().unwrap().contains("is listening")).unwrap();
    assert_eq!(json!([listening["level"], listening["database"]]), json!(["INFO", "sqlite"]));
    listening["timestamp"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
}
