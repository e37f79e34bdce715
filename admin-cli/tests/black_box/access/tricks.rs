//! A token that stays within its own app, `mail`, and names the things of `shop` there.

use serde_json::{Value, json};
use tierce_rig::{Receiver, until};
use tonic::Code::{self, FailedPrecondition, InvalidArgument, NotFound, PermissionDenied};

use super::things::{MARK, Things, prepare, registration};
use super::walk::outcome;
use crate::support::{Caller, Front, Scene};

const OK: Code = Code::Ok;

/// Returns the answers.
#[track_caller]
fn try_all<const N: usize>(caller: &Caller, shop: &Things, tricks: [(&str, Code, Value); N]) -> [String; N] {
    tricks.map(|(rpc, expected, request)| {
        let (code, answer) = outcome(caller, rpc, &request);
        assert_eq!(code, expected, "{rpc} {request}: {answer}");
        shop.assert_hidden(&request, &answer);
        answer
    })
}

pub fn check_tricks<C: Front>(scene: &Scene<C>, shop: &Things, mail: &Things, receiver: &Receiver) {
    let admin = scene.admin();
    // `shap` does not exist, and is one letter from `shop`.
    let [operator, app] = ["operator", "app"].map(|role| scene.caller(&format!("sly-{role}"), role, &["mail", "shap"]));
    let worker = scene.worker(&[]);
    let running = scene.submit("probe.hold gate --tiers none");
    scene.until(&running, "running: running");
    let outcomes = json!([{"run_id": running, "attempt": 1, "kind": "permanent", "error": "forged"}]);
    let progress = json!([{"run_id": running, "attempt": 1, "progress": {"done": 6, "total": 6}}]);
    until("the handler's own progress", || scene.run(&running).progress.is_some());
    let before = shop.state(&admin);

    check_near_misses(&admin, &operator, shop);
    check_cursors(&admin, &operator, shop);
    check_tickets(&app, shop);
    check_targets(&operator, shop, mail);
    check_rules(&operator, shop, mail);

    let report = |id: &str| json!({"app": "mail", "worker_id": id, "outcomes": outcomes, "progress": progress});
    let dialled = json!({"app": "mail", "worker_id": "twin", "secret": "s", "capacity": 1, "address": worker.address});
    let children = [json!({"call": format!("{}.run", mail.name)})];
    let stage =
        |id: &str| json!({"app": "mail", "worker_id": id, "run_id": running, "attempt": 1, "children": children});
    let tricks = [
        ("Runs/CancelRun", NotFound, json!({"id": running})),
        ("Workers/Stage", FailedPrecondition, stage(&mail.name)),
        ("Workers/Stage", FailedPrecondition, stage(&worker.id)),
        ("Workers/Report", OK, report(&mail.name)),
        ("Workers/Report", OK, report(&worker.id)),
        ("Workers/Register", FailedPrecondition, dialled),
        ("Workers/Register", OK, registration("mail", &worker.id, &shop.secret)),
        ("Workers/Report", OK, report(&worker.id)),
        ("Workers/Register", OK, registration("mail", &shop.name, &shop.secret)),
        ("Workers/Pull", OK, json!({"app": "mail", "worker_id": shop.name, "secret": shop.secret})),
        ("Workers/Report", OK, json!({"app": "mail", "worker_id": shop.name, "draining": true, "held": 0})),
    ];
    try_all(&app, shop, tricks);

    shop.assert_unchanged(&admin, &before);
    assert_eq!(receiver.connections(), 0);
    scene.journal.open("gate");
    scene.until(&running, "succeeded: succeeded");
}

fn check_near_misses(admin: &Caller, sly: &Caller, shop: &Things) {
    let near = &MARK[..MARK.len() - 1];
    let misses = |app: &str| {
        [
            ("Apps/GetApp", NotFound, json!({"name": "shap"})),
            ("Tasks/GetTask", NotFound, json!({"name": format!("{app}/{near}")})),
            ("Tasks/PauseTask", NotFound, json!({"name": format!("{app}/{near}")})),
            ("Callbacks/GetEndpoint", NotFound, json!({"name": format!("{app}/{near}")})),
            ("Tasks/GetTaskTree", NotFound, json!({"name": format!("{app}/{near}")})),
            ("Tasks/ExplainSlot", NotFound, json!({"name": format!("{app}/{near}")})),
            ("Calendars/GetCalendar", NotFound, json!({"name": format!("{app}/{near}")})),
            ("Runs/Submit", NotFound, json!({"app": app, "runs": [{"call": format!("{near}.run")}]})),
        ]
    };
    for (rpc, code, request) in misses("shop") {
        admin.refused(rpc, request, code, "did you mean");
    }
    try_all(sly, shop, misses("mail"));
}

fn check_cursors(admin: &Caller, sly: &Caller, shop: &Things) {
    let page = |rpc| json!({"page": admin.text(rpc, json!({"app": "shop", "limit": 1}), "/next_page")});
    let cursor = admin.text("Runs/GetRun", json!({"id": shop.runs[0]}), "/cursor");
    let lists = [
        ("Runs/ListRuns", OK, page("Runs/ListRuns")),
        ("Ledger/ListEntries", OK, page("Ledger/ListEntries")),
        ("Access/ListAudit", OK, page("Access/ListAudit")),
        ("Tasks/ListTasks", OK, json!({"page": "shop/a"})),
        ("Callbacks/ListEndpoints", OK, json!({"page": "shop/a"})),
        ("Runs/ListRuns", OK, json!({"key": shop.name})),
        ("Runs/ListRuns", OK, json!({"app": "mail", "key": shop.name})),
        ("Ledger/ListEntries", OK, json!({"uri": shop.name})),
        ("Access/ListAudit", OK, json!({"target": shop.full_name})),
        ("Access/ListAudit", OK, json!({"action": "token"})),
        ("Access/ListAudit", OK, json!({"caller": "admin"})),
    ];
    // These answers have no cause to repeat anything of their requests.
    try_all(sly, shop, lists).iter().for_each(|answer| shop.assert_hidden(&json!({}), answer));
    let tricks = [
        ("Runs/GetRun", NotFound, json!({"id": shop.runs[0], "cursor": cursor})),
        ("Runs/ListRuns", PermissionDenied, json!({"app": "mail", "task": shop.full_name})),
        ("Runs/ListRuns", PermissionDenied, json!({"app": "mail", "endpoint": shop.full_name})),
    ];
    try_all(sly, shop, tricks);
}

fn check_tickets(sly: &Caller, shop: &Things) {
    let ticket = |app| json!({"app": app, "ticket": shop.tickets[0]});
    for rpc in ["Ledger/Complete", "Ledger/Fail", "Ledger/Abandon", "Ledger/Renew"] {
        try_all(sly, shop, [(rpc, FailedPrecondition, ticket("mail"))]);
    }
    let steps = json!({"steps": [
        {"complete": ticket("mail")},
        {"complete": ticket("shop")},
        {"prepare": prepare("mail", &shop.name, "1")},
        {"prepare": prepare("shop", &shop.name, "1")},
    ]});
    let answer = sly.ok("Ledger/TakeSteps", steps.clone());
    shop.assert_hidden(&steps, &answer.to_string());
    let codes = [0, 1, 2, 3].map(|step| Code::from(answer["results"][step]["code"].as_i64().unwrap() as i32));
    assert_eq!(codes, [FailedPrecondition, PermissionDenied, OK, PermissionDenied]);
    assert_eq!(answer["results"][2]["prepared"]["decision"], "granted");
}

fn check_targets(sly: &Caller, shop: &Things, mail: &Things) {
    let send =
        |to: &str, key: &str| json!({"app": "mail", "callbacks": [{"request": {"to": to}, "key": key, "delay": "1h"}]});
    let tricks = [
        ("Callbacks/Send", OK, send(&mail.name, &shop.name)),
        ("Callbacks/Send", InvalidArgument, send(&shop.full_name, "")),
        ("Callbacks/Send", NotFound, send(&shop.name, "")),
        ("Runs/RetryRun", InvalidArgument, json!({"id": mail.runs[0], "to": shop.full_name})),
        ("Runs/RetryRun", NotFound, json!({"id": mail.runs[0], "to": shop.name})),
        (
            "Runs/Submit",
            InvalidArgument,
            json!({"app": "mail", "runs": [{"call": "shop/probe.echo", "args": ["\"x\""]}]}),
        ),
        (
            "Tasks/CreateTask",
            InvalidArgument,
            json!({"spec": {"name": "mail/t", "http": shop.full_name, "manual": true}}),
        ),
    ];
    let [with_the_same_key, ..] = try_all(sly, shop, tricks);
    assert!(with_the_same_key.contains(r#""duplicate":false"#), "{with_the_same_key}");
}

fn check_rules(sly: &Caller, shop: &Things, mail: &Things) {
    let after = |name: &str| json!({"spec": {"name": "mail/t", "http": mail.name, "after": [name]}});
    let on_calendar =
        |name: &str| json!({"spec": {"name": "mail/t", "http": mail.name, "every": "1h", "calendars": [name]}});
    let edit = json!({"spec": {"name": mail.full_name, "after": [shop.full_name]}, "fields": ["after"]});
    let mut vouched = after(&shop.full_name);
    vouched["ancestors"] = json!([{"spec": {"name": shop.full_name, "call": "a.b", "manual": true}}]);
    let both_apps = json!({"definitions": {"apps": [{"name": "mail"}, {"name": "shop"}]}, "prune": true});
    let limit = |scope: &str, name: &str| json!({"spec": {"app": "mail", scope: name, "concurrency": 1}});
    let tricks = [
        ("Tasks/CreateTask", PermissionDenied, after(&shop.full_name)),
        ("Tasks/CreateTask", PermissionDenied, after(&format!("{} ", shop.full_name))),
        ("Tasks/CreateTask", PermissionDenied, after("shop/none")),
        ("Tasks/CreateTask", PermissionDenied, after("shoe/none")),
        ("Tasks/CreateTask", PermissionDenied, vouched),
        ("Tasks/EditTask", PermissionDenied, edit),
        ("Definitions/Diff", PermissionDenied, json!({"definitions": {"tasks": [after(&shop.full_name)]}})),
        ("Definitions/Apply", PermissionDenied, json!({"definitions": {"tasks": [after(&shop.full_name)]}})),
        ("Definitions/Apply", PermissionDenied, both_apps),
        ("Tasks/CreateTask", InvalidArgument, on_calendar(&shop.full_name)),
        ("Tasks/CreateTask", NotFound, on_calendar(&shop.name)),
        ("Limits/SetLimit", InvalidArgument, limit("task", &shop.full_name)),
        ("Limits/SetLimit", NotFound, limit("task", &shop.name)),
        ("Limits/SetLimit", InvalidArgument, limit("endpoint", &shop.full_name)),
    ];
    try_all(sly, shop, tricks);
}
