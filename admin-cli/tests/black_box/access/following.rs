//! What a token for the app `mail` learns of the apps above and below its tasks.

use serde_json::{Value, json};
use tierce_proto::run::State;
use tierce_rig::Cli;
use tonic::Code::{FailedPrecondition, InvalidArgument, NotFound};

use super::things::MARK;
use super::walk::outcome;
use crate::support::{Caller, Scene, probe, texts};

/// Each follows the one before, but for the last. All that `mail` may not see has [`MARK`] in it.
const TASKS: [&str; 6] = [
    "mail/head --call probe.echo --arg x --manual",
    "shop/payroll --call probe.echo --arg payroll --after mail/head",
    "shop/settle --call flow.shard --shards 2 --group payroll --after shop/payroll",
    "mail/report --call flow.read_of --arg shop/settle --after shop/settle",
    "bank/payroll --call a.b --force --after mail/report",
    "shop/payroll-too --call probe.echo --arg payroll --after shop/settle",
];

#[track_caller]
fn assert_hidden(text: impl ToString) {
    let text = text.to_string();
    assert!(!text.contains(MARK) && !text.contains("bank"), "{text}");
}

#[test]
fn a_follower_reads_its_parents_results_and_nothing_else_of_their_app() {
    let scene = Scene::new("");
    let [shop, mail] = ["shop", "mail"].map(|app| scene.caller(app, "app", &[app]));
    let _workers = [("shop", &shop), ("mail", &mail)]
        .map(|(app, caller)| scene.worker(&[(probe::APP, app), ("TIERCE_TOKEN", &caller.token)]));
    let operator = scene.caller("ada", "operator", &["mail"]);
    let cli = |caller: &Caller| scene.center.cli().with("TIERCE_TOKEN", &caller.token);
    let of_all = cli(&scene.caller("bob", "operator", &["mail", "shop", "bank"]));
    TASKS.iter().for_each(|task| drop(of_all.run(&format!("task create {task}")).ok()));
    cli(&operator).run("task create mail/other --call flow.read --after shop/settle").fails(1, &["shop"]);
    let why = mail.text("Tasks/ExplainSlot", json!({"name": "mail/report"}), "/sentence");
    assert!(why.contains("shop/settle"), "{why}");
    assert_hidden(why);

    mail.ok("Tasks/TriggerTask", json!({"name": "mail/head"}));

    let report = scene.until_runs("mail/report", 1, State::Succeeded).remove(0);
    assert_eq!(report.result, r#"["0/2","1/2"]"#);
    check_runs(&scene, &mail, &report.id);
    check_tasks(&operator, &cli(&operator), &of_all);

    // The reason for a skip is written where the skip began, two tasks up.
    scene.tierce("task edit shop/payroll --call probe.flaky --arg 1").ok();
    mail.ok("Tasks/TriggerTask", json!({"name": "mail/head"}));
    let skip = scene.until_runs("mail/report", 1, State::Skipped).remove(0);
    let why = mail.ok("Tasks/ExplainSlot", json!({"name": "mail/report"}));
    assert!(why["run"]["id"] == *skip.id && why["sentence"].as_str().unwrap().contains("shop/settle"), "{why}");
    assert_hidden(why);
    assert_hidden(outcome(&mail, "Runs/ListResults", &json!({"id": skip.id})).1);
    assert_hidden(operator.ok("Access/ListAudit", json!({})));

    // A fan-out takes no more than the app's own token.
    ["staged", "later"].into_iter().for_each(|gate| scene.journal.open(gate));
    assert_eq!(cli(&mail).run("call mail/flow.spread 2 1 --json").json()["result"], "[2,2]");
}

fn check_runs(scene: &Scene, mail: &Caller, report: &str) {
    let results = mail.ok("Runs/ListResults", json!({"id": report}));
    assert_eq!(texts(&results["results"], "/task"), ["shop/settle"; 2]);
    let parent = scene.runs_of("settle").remove(0).id;
    for id in texts(&results["results"], "/run_id").iter().chain([&parent]) {
        for rpc in ["Runs/GetRun", "Runs/ListResults", "Runs/CancelRun"] {
            mail.refused(rpc, json!({"id": id}), NotFound, "");
        }
    }
    let unreal = format!("00{}", &parent[2..]);
    for app in ["", "mail"] {
        let list = |id: &str| {
            let answer = mail.call("Runs/ListRuns", json!({"app": app, "parent": id}));
            answer.map(|mut page| page["runs"].take()).map_err(|status| status.code())
        };
        assert_eq!(list(&parent), list(&unreal));
    }
    let of_grandparent = mail.call("Runs/ListResults", json!({"id": report, "task": "shop/payroll"}));
    assert_eq!(of_grandparent.map_or(json!([]), |mut page| page["results"].take()), json!([]));
    for rpc in ["Runs/ListRuns", "Tasks/ListTasks", "Apps/GetStatus"] {
        assert_hidden(mail.ok(rpc, json!({})));
    }
}

fn check_tasks(operator: &Caller, of_mail: &Cli, of_all: &Cli) {
    let tree = |name: &str| operator.ok("Tasks/GetTaskTree", json!({"name": name}))["tasks"].take();
    let own = |tree: Value| Vec::from_iter(tree.as_array().unwrap().iter().map(|it| json!([it["name"], it["after"]])));
    assert_eq!(own(tree("mail/report")), [json!(["mail/report", ["shop/settle"]])]);
    assert_eq!(own(tree("mail/head")), [json!(["mail/head", []])]);
    of_all.run("task show mail/report").shows(&["mail/head", "shop/payroll", "shop/settle", "bank/payroll"]);
    for line in ["task show mail/report", "task show mail/head", "task why mail/report"] {
        assert_hidden(of_mail.run(line).ok());
    }

    of_all.run("task edit mail/head --after mail/report").fails(2, &["cycle", "shop/payroll", "shop/settle"]);
    of_all.run("task delete mail/report").fails(1, &["bank/payroll"]);
    let cycle = json!({"spec": {"name": "mail/head", "after": ["mail/report"]}, "fields": ["after"]});
    for (rpc, request, code, word) in [
        ("Tasks/EditTask", cycle, InvalidArgument, "cycle"),
        ("Tasks/DeleteTask", json!({"name": "mail/report"}), FailedPrecondition, "follow"),
    ] {
        operator.refused(rpc, request.clone(), code, word);
        assert_hidden(outcome(operator, rpc, &request).1);
    }

    // What the task follows stays as it is, so this needs no right to that.
    assert_hidden(of_mail.run("task edit mail/report --timeout 5m --json").ok());
}
