//! Who changed what.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};
use tierce_rig::{Database, Receiver, installed, until};
use tonic::Code;

use super::LONG_LEASE;
use super::table::rows;
use super::things::{Things, registration};
use crate::support::{Caller, Front, Scene, node, texts};

/// What the table's requests leave, oldest first: the action, the app and the target. `RUN` is a run of the things.
const RECORDED: [&str; 30] = [
    "app.pause shop shop",
    "app.resume shop shop",
    "run.cancel shop RUN1",
    "run.resolve shop RUN2",
    "run.retry shop RUN0",
    "task.create shop shop/a-new",
    "task.create shop shop/a-newer",
    "task.edit shop shop/a",
    "task.edit shop shop/a",
    "task.pause shop shop/a",
    "task.resume shop shop/a",
    "task.trigger shop shop/a",
    "task.trigger shop shop/a-call",
    "task.backfill shop shop/a",
    "task.delete shop shop/a",
    "limit.set shop shop",
    "limit.delete shop shop",
    "calendar.create shop shop/a-new",
    "calendar.edit shop shop/a",
    "calendar.delete shop shop/a",
    "endpoint.create shop shop/a-new",
    "endpoint.edit shop shop/a",
    "endpoint.pause shop shop/a",
    "endpoint.resume shop shop/a",
    "endpoint.reveal shop shop/a",
    "endpoint.rotate shop shop/a",
    "endpoint.delete shop shop/a-new",
    "calendar.create shop shop/a-newest",
    "ledger.release shop a",
    "ledger.skip shop shop",
];

/// The same, of the app `tierce`.
const OF_ALERTS: [&str; 6] =
    ["channel.create", "channel.edit", "rule.set", "rule.delete", "channel.test", "channel.delete"];

fn entries(caller: &Caller, filter: Value) -> Value {
    caller.pages("Access/ListAudit", filter, "entries")
}

fn new_task(name: &str) -> Value {
    json!({"spec": {"name": name, "call": "a.b", "manual": true}, "force": true})
}

fn check_every_action<C: Front>(scene: &Scene<C>) {
    let (admin, ada, receiver) = (scene.admin(), scene.caller("ada", "admin", &[]), Receiver::willing());
    let things = Things::make(&admin, "shop", "a", &receiver.url("/"));

    for row in rows(&things).into_iter().filter(|row| !row.roles.is_empty() && row.insider() == Code::Ok) {
        ada.ok(row.rpc, row.request);
    }

    let line = |entry: &Value| {
        let line = ["action", "app", "target"].map(|field| entry[field].as_str().unwrap()).join(" ");
        (0..).zip(&things.runs).fold(line, |line, (index, id)| line.replace(id, &format!("RUN{index}")))
    };
    let lines = |filter| Vec::from_iter(entries(&admin, filter).as_array().unwrap().iter().rev().map(line));
    assert_eq!(lines(json!({"caller": "ada", "app": "shop"})), RECORDED);
    assert_eq!(lines(json!({"caller": "ada", "app": "tierce"})), OF_ALERTS.map(|action| format!("{action} tierce a")));
    assert_eq!(lines(json!({"caller": "ada", "action": "token"})), ["token.create  a-new", "token.revoke  a-new"]);
    let edits = ["revision 3: rolled back to revision 1", "revision 2: timeout"];
    for (action, details) in [("task.edit", &edits[..]), ("run.resolve", &["as succeeded: done by hand"])] {
        assert_eq!(texts(&entries(&admin, json!({"action": action})), "/detail"), details);
    }

    let before = entries(&admin, json!({}));
    for (rpc, request) in [
        ("Tasks/CreateTask", new_task("shop/a-new")),
        ("Tasks/EditTask", json!({"spec": {"name": "shop/a-new", "timeout": "soon"}, "fields": ["timeout"]})),
        ("Tasks/TriggerTask", json!({"name": "shop/a"})),
        ("Tasks/BackfillTask", json!({"name": "shop/a-new", "from": "2024-01-01"})),
        ("Limits/SetLimit", json!({"spec": {"app": "shop", "rate": "fast"}})),
        ("Calendars/DeleteCalendar", json!({"name": "shop/a"})),
        ("Apps/PauseApp", json!({"name": "shop", "until": "soon"})),
        ("Runs/ResolveRun", json!({"id": things.runs[1], "note": "too late"})),
        ("Callbacks/GetSecret", json!({"name": "shop/none"})),
        ("Access/CreateToken", json!({"name": "ada", "role": "viewer"})),
        ("Access/RevokeToken", json!({"name": "a-new"})),
    ] {
        assert!(ada.call(rpc, request).is_err(), "{rpc}");
    }
    assert_eq!(entries(&admin, json!({})), before);
}

#[test]
fn every_change_is_recorded_with_its_caller_and_no_refusal_is() {
    check_every_action(&Scene::new(LONG_LEASE));
}

#[test]
fn a_forwarded_change_is_recorded_with_its_caller_on_postgres() {
    let database = Database::postgres();
    let mut scene = Scene::of([(); 2].map(|()| node(&database.url(), LONG_LEASE)));
    scene.avoid_the_owner();
    check_every_action(&scene);
}

#[test]
fn a_hold_is_recorded_with_the_token_of_the_worker_that_caused_it() {
    let scene = Scene::new("");
    let mut from_the_future = registration("shop", "w", "secret");
    from_the_future["epoch"] = 99.into();

    scene.caller("ci", "app", &["shop"]).ok("Workers/Register", from_the_future);

    assert_eq!(texts(&entries(&scene.admin(), json!({"action": "app.hold", "app": "shop"})), "/caller"), ["ci"]);
}

#[test]
fn every_action_that_the_center_names_is_tried() {
    let source = include_str!("../../../../center/src/engine/audit.rs");
    let listed = source.split_once("const ACTIONS").unwrap().1.split('"').nth(1).unwrap();
    let tried = RECORDED.map(|line| line.split(' ').next().unwrap());
    let tried = tried.into_iter().chain(OF_ALERTS).chain(["app.hold", "token.create", "token.revoke", "token.reset"]);
    assert_eq!(BTreeSet::from_iter(listed.split_whitespace().filter(|word| *word != "\\")), BTreeSet::from_iter(tried));
}

/// `refuse` makes the database turn down the entries of the caller `ada`, or take them again.
pub fn check_unrecorded_changes_are_not_made(scene: &Scene, refuse: impl Fn(bool)) {
    let (admin, ada) = (scene.admin(), scene.caller("ada", "admin", &[]));
    let bob = scene.caller("bob", "viewer", &[]);
    admin.ok("Tasks/CreateTask", new_task("shop/old"));
    let changes = [
        ("Tasks/CreateTask", new_task("shop/new")),
        ("Tasks/TriggerTask", json!({"name": "shop/old"})),
        ("Access/CreateToken", json!({"name": "eve", "role": "viewer"})),
        ("Access/RevokeToken", json!({"name": "bob"})),
    ];
    let state = || {
        let count = |rpc, list: &str| admin.ok(rpc, json!({}))[list].as_array().unwrap().len();
        let tokens = texts(&admin.ok("Access/ListTokens", json!({}))["tokens"], "/name").join(" ");
        (count("Tasks/ListTasks", "tasks"), count("Runs/ListRuns", "runs"), tokens, bob.gets_in())
    };

    refuse(true);
    for (rpc, request) in changes.clone() {
        assert!(ada.call(rpc, request).is_err(), "{rpc}");
    }

    until("the app to take others' changes", || admin.call("Tasks/PauseTask", json!({"name": "shop/old"})).is_ok());
    assert_eq!(state(), (1, 0, "ada admin bob".into(), true));
    refuse(false);
    changes.into_iter().for_each(|(rpc, request)| drop(ada.ok(rpc, request)));
    assert_eq!(state(), (2, 1, "ada admin eve".into(), false));
    assert_eq!(texts(&entries(&admin, json!({"caller": "ada"})), "/action").len(), 4);
}

#[test]
fn a_change_that_cannot_be_recorded_is_not_made_under_a_sqlite3_trigger() {
    let scene = Scene::new("");
    check_unrecorded_changes_are_not_made(&scene, |is_refused| {
        let sql = match is_refused {
            true => {
                "CREATE TRIGGER not_ada BEFORE INSERT ON tierce_audit WHEN new.caller = 'ada' \
                 BEGIN SELECT raise(ABORT, 'not ada'); END"
            }
            false => "DROP TRIGGER not_ada",
        };
        let mut sqlite = Command::new(installed("sqlite3"));
        assert!(
            sqlite
                .arg(scene.center.data_dir().join("tierce.db"))
                .args([".timeout 60000", sql])
                .status()
                .unwrap()
                .success()
        );
    });
}

#[test]
pub fn the_log_is_filtered_and_paged() {
    let scene = Scene::new("");
    let [ada, bob] = ["ada", "bob"].map(|name| scene.caller(name, "operator", &[]));
    ada.ok("Tasks/CreateTask", new_task("shop/a"));
    bob.ok("Tasks/CreateTask", new_task("mail/b"));
    scene.tierce("task pause mail/b").ok();
    ada.ok("Tasks/CreateTask", new_task("shop/ab"));
    let list = |flags: &str| scene.tierce(&format!("audit {flags} --json")).json();
    let pause = texts(&list("--action task.pause")["entries"], "/at").concat();

    for (flags, targets) in [
        ("", "shop/ab mail/b mail/b shop/a bob ada admin"),
        ("--app shop", "shop/ab shop/a"),
        ("--caller bob", "mail/b"),
        ("--caller Bob", ""),
        ("--action token", "bob ada admin"),
        ("--action task.create", "shop/ab mail/b shop/a"),
        ("--target shop/a", "shop/a"),
        ("--app mail --caller admin --action task --since 1h", "mail/b"),
        ("--until 1h", ""),
        (&format!("--since {pause}"), "shop/ab mail/b"),
        (&format!("--until {pause} --action task"), "mail/b shop/a"),
    ] {
        assert_eq!(texts(&list(flags)["entries"], "/target").join(" "), targets, "{flags}");
    }
    let next = list("--limit 5")["next_page"].as_str().unwrap().to_owned();
    assert_eq!(texts(&list(&format!("--page {next}"))["entries"], "/target"), ["ada", "admin"]);
    assert_eq!(entries(&ada, json!({"limit": 1})), entries(&ada, json!({})));
    scene.tierce("audit --app mail").shows(&["task.pause", "bob", "mail/b"]);
    scene.tierce("audit --action task.edti").fails(2, &["task.edit"]);
}

#[test]
pub fn old_entries_are_pruned_when_a_retention_is_set() {
    let scene = Scene::new("--audit-retention 1s");
    let ada = scene.caller("ada", "operator", &[]);
    ada.ok("Tasks/CreateTask", new_task("shop/a"));

    until("the log to be empty", || entries(&ada, json!({})) == json!([]));

    assert_eq!(scene.task("a").revised_by, "ada");
}

#[test]
fn entries_outlast_the_runs_that_they_name() {
    let scene = Scene::new("--retention 1s");
    scene.admin().ok("Tasks/CreateTask", new_task("shop/a"));
    let id = scene.tierce("task trigger shop/a").ok();
    scene.tierce(&format!("run cancel {id}")).ok();

    until("the run to be pruned", || scene.runs().is_empty());

    let actions = texts(&entries(&scene.admin(), json!({})), "/action");
    assert_eq!(actions, ["run.cancel", "task.trigger", "task.create", "token.create"]);
}
