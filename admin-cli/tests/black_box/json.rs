//! The API as JSON over HTTP, through curl.

use serde_json::{Value, json};
use tierce_rig::{Cli, quote};

use crate::support::{Scene, rpcs_of_the_center};

const PAGE: &str = include_str!("../../../docs/json.md");

fn shell(scene: &Scene) -> Cli {
    scene.center.cli().with("TIERCE_TOKEN", scene.center.token()).with("TIERCE_URL", scene.center.url())
}

/// The HTTP status and the body. `input` is a command that prints the request.
fn post(shell: &Cli, path: &str, input: &str) -> (u16, Value) {
    let flags = r#"-sS -H "Authorization: Bearer $TIERCE_TOKEN" -w '%{http_code}' --data-binary @-"#;
    let output = shell.script(&format!("{{ {input}; }} | curl {flags} \"$TIERCE_URL\"{path}")).ok();
    let (body, status) = output.rsplit_once('\n').unwrap_or_else(|| panic!("{path} answered {output}"));
    (status.parse().unwrap(), serde_json::from_str(body).unwrap())
}

fn call(shell: &Cli, rpc: &str, request: &Value) -> (u16, Value) {
    post(shell, &format!("/tierce.v1.{rpc}"), &format!("printf %s {}", quote(&request.to_string())))
}

#[test]
fn the_curl_examples_work_and_answer_as_the_command_line_does() {
    let scene = Scene::new("");
    let (shell, mut worker) = (shell(&scene), scene.center.cli().spawn("sample-worker"));
    worker.until("it registered", |worker| worker.log().contains("registered with"));
    let commands = PAGE.split("```console\n").nth(1).unwrap().split("```").next().unwrap();
    let answers = shell.script(&format!("\n{commands}").replace("\n$ ", "\n")).ok();
    let answers = Vec::from_iter(answers.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let [status, task, submitted, listed] = &answers[..] else { panic!("{answers:?}") };
    assert_eq!((&status["apps"][0]["name"], &task["spec"]["call"]), (&json!("shop"), &json!("billing.settle(date)")));
    assert_eq!(submitted["runs"][0]["id"], listed["runs"][0]["id"]);

    let shown = scene.tierce("task show shop/nightly --json").json();
    assert_eq!(call(&shell, "Tasks/GetTask", &json!({ "name": "shop/nightly" })), (200, shown));
}

#[test]
fn curl_reaches_every_rpc_under_its_role() {
    let scene = Scene::new("");
    let viewer = scene.tierce("token create looks --role viewer").ok();
    let (admin, viewer) = (shell(&scene), shell(&scene).with("TIERCE_TOKEN", viewer));
    for path in rpcs_of_the_center().into_iter().filter(|path| !path.contains("Nodes")) {
        let (status, body) = post(&admin, &format!("/tierce.v1.{path}"), "true");
        assert!(status == 200 || status == 400 && body["code"] == "invalid_argument", "{path}: {status} {body}");
    }
    let (status, body) = call(&viewer, "Access/CreateToken", &json!({ "name": "more", "role": "admin" }));
    assert_eq!((status, &body["code"]), (403, &json!("permission_denied")));
    assert_eq!(call(&admin.with("TIERCE_TOKEN", "wrong"), "Apps/GetStatus", &json!({})).0, 401);
    assert_eq!(call(&admin, "Nodes/Forward", &json!({})).0, 401);
}

#[test]
fn a_body_from_curl_is_read_as_saved_or_refused_with_the_cause() {
    let scene = Scene::new("");
    let shell = shell(&scene);
    let request = r#"{"spec": {"name": "shop/%s", "call": "a.b(int64)", "args": ["9007199254740993"], "manual": true},\r\n"force": true}"#;
    for (name, saved) in [("plain", ""), ("marked", r"| sed '1s/^/\xef\xbb\xbf/'"), ("wide", "| iconv -t UTF-16")] {
        let (status, task) = post(&shell, "/tierce.v1.Tasks/CreateTask", &format!("printf '{request}' {name} {saved}"));
        assert_eq!((status, &task["spec"]["args"]), (200, &json!(["9007199254740993"])), "{name}: {task}");
    }
    for (rpc, input, status, cause) in [
        ("Tasks/GetTask", r#"echo '{"name": "shop/plane"}'"#, 404, "did you mean `shop/plain`"),
        ("Tasks/GetTask", r#"echo '{"nmae": "shop/plain"}'"#, 400, "nmae"),
        ("Tasks/GetTask", r#"echo '{"name": "shop/plain"} {}'"#, 400, "trailing"),
        ("Tasks/GetTask", "echo name=shop/plain", 400, "line 1"),
        ("Tasks/GetTask", r#"printf '{"name": "\xe9"}'"#, 400, "not UTF-8"),
        ("Tasks/GetTasks", "true", 404, "no such call"),
        (
            "Runs/Submit",
            r#"printf '{"runs": ['; head -c 1100000 /dev/zero | tr '\0' ,"#,
            400,
            "limit of 1000000 values",
        ),
    ] {
        let (answered, body) = post(&shell, &format!("/tierce.v1.{rpc}"), input);
        assert!(answered == status && body["message"].as_str().unwrap().contains(cause), "{input}: {answered} {body}");
    }
}
