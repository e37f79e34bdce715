//! Every RPC, with no token, a wrong one, each role, and tokens for other apps.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tierce_rig::{Database, Receiver};
use tonic::Code;

use super::LONG_LEASE;
use super::table::{Row, rows};
use super::things::{MARK, Things};
use super::tricks::check_tricks;
use crate::support::{Caller, Front, Scene, node, rpcs_of_the_center, texts};

/// The code, and the answer or the refusal as text.
pub fn outcome(caller: &Caller, rpc: &str, request: &Value) -> (Code, String) {
    match caller.call(rpc, request.clone()) {
        Ok(answer) => (Code::Ok, answer.to_string()),
        Err(status) => (status.code(), format!("{} {:?}", status.message(), status.details())),
    }
}

#[track_caller]
fn expect(caller: &Caller, who: &str, row: &Row, expected: Code) -> String {
    let (code, answer) = outcome(caller, row.rpc, &row.request);
    assert_eq!(code, expected, "{} {} by {who}: {answer}", row.rpc, row.request);
    answer
}

/// The same text about an app and runs that do not exist.
fn imagined(text: &str, shop: &Things) -> String {
    let text = text.replace(shop.app, "shoe");
    shop.runs.iter().fold(text, |text, id| text.replace(id, &format!("00{}", &id[2..])))
}

fn check_those_kept_out<C: Front>(scene: &Scene<C>, receiver: &Receiver) {
    let admin = scene.admin();
    let shop = Things::make(&admin, "shop", MARK, &receiver.url("/wages"));
    let mail = Things::make(&admin, "mail", "letters", &receiver.url("/letters"));
    let table = rows(&shop);
    let listed = BTreeSet::from_iter(table.iter().map(|row| row.rpc.to_owned()));
    assert_eq!(listed, BTreeSet::from_iter(rpcs_of_the_center()), "each RPC needs a row in the table");
    let outsiders = [("app", &["mail"][..]), ("viewer", &["mail", "bank"]), ("operator", &["mail"])]
        .map(|(role, apps)| (role, scene.caller(&format!("other-{role}"), role, apps)));
    let insiders =
        ["app", "viewer", "operator"].map(|role| (role, scene.caller(&format!("weak-{role}"), role, &["shop"])));
    let before = shop.state(&admin);

    for row in &table {
        for token in ["", "wrong", &shop.secret] {
            let answer = expect(&admin.with(token), &format!("`{token}`"), row, Code::Unauthenticated);
            shop.assert_hidden(&json!({}), &answer);
        }
        for (role, caller) in insiders.iter().filter(|(role, _)| !row.roles.contains(role)) {
            expect(caller, role, row, row.expected(role, true));
        }
        for (role, caller) in &outsiders {
            let expected = row.expected(role, false);
            let answer = expect(caller, &format!("another app's {role}"), row, expected);
            shop.assert_hidden(&row.request, &answer);
            if expected == Code::Ok && row.rpc.contains("/List") {
                assert!(answer.contains(mail.app), "{} leaves out the caller's own: {answer}", row.rpc);
            } else if expected != Code::Ok || row.rpc == "Ledger/TakeSteps" {
                let request = imagined(&row.request.to_string(), &shop).parse().unwrap();
                let (real, unreal) = ((expected, imagined(&answer, &shop)), outcome(caller, row.rpc, &request));
                assert_eq!(real, unreal, "{} tells what exists", row.rpc);
            }
        }
    }

    shop.assert_unchanged(&admin, &before);
    assert_eq!(receiver.connections(), 0);
    check_tricks(scene, &shop, &mail, receiver);
}

fn check_those_let_in<C: Front>(scene: &Scene<C>, receiver: &Receiver) {
    let callers = [
        ("admin", &[][..]),
        ("operator", &[]),
        ("operator", &["shop"]),
        ("viewer", &[]),
        ("viewer", &["mail", "shop"]),
        ("app", &["shop"]),
    ];
    for (index, (role, apps)) in callers.into_iter().enumerate() {
        let name = format!("{role}{index}");
        let caller = scene.caller(&name, role, apps);
        for row in rows(&Things::make(&scene.admin(), "shop", &name, &receiver.url("/"))) {
            // A channel may hear of any app.
            let reaches = apps.is_empty() || !row.rpc.starts_with("Alerts/");
            expect(&caller, &name, &row, row.expected(role, reaches));
        }
    }
}

#[test]
fn every_rpc_follows_the_table_of_roles_and_apps() {
    let (scene, receiver) = (Scene::new(LONG_LEASE), Receiver::willing());
    check_those_kept_out(&scene, &receiver);
    check_those_let_in(&scene, &receiver);
}

#[test]
fn every_rpc_follows_the_table_through_a_node_that_is_not_the_owner_on_postgres() {
    let (database, receiver) = (Database::postgres(), Receiver::willing());
    let mut scene = Scene::of([(); 2].map(|()| node(&database.url(), LONG_LEASE)));
    scene
        .admin()
        .ok("Tasks/CreateTask", json!({"spec": {"name": "mail/a", "call": "a.b", "manual": true}, "force": true}));
    let owner = scene.avoid_the_owner();

    check_those_kept_out(&scene, &receiver);
    check_those_let_in(&scene, &receiver);

    scene.ask(&[0, 1]);
    assert_eq!(scene.owner("shop"), owner);
}

#[test]
pub fn a_token_for_two_apps_of_three_lists_those_two_on_every_page() {
    let (scene, receiver) = (Scene::new(LONG_LEASE), Receiver::willing());
    let admin = scene.admin();
    // The app that is left out sorts between the others, and its things are made between theirs.
    for name in ["first", "second"] {
        for app in ["bank", "mail", "shop"] {
            Things::make(&admin, app, name, &receiver.url("/"));
        }
    }
    let viewer = scene.caller("two", "viewer", &["shop", "bank"]);
    let is_own = |name: &String| name.starts_with("bank") || name.starts_with("shop");

    for (rpc, list, pointer) in [
        ("Tasks/ListTasks", "tasks", "/spec/name"),
        ("Callbacks/ListEndpoints", "endpoints", "/spec/name"),
        ("Runs/ListRuns", "runs", "/app"),
        ("Ledger/ListEntries", "entries", "/app"),
        ("Access/ListAudit", "entries", "/app"),
    ] {
        let all = texts(&admin.pages(rpc, json!({}), list), pointer);
        let own = Vec::from_iter(all.iter().filter(|name| is_own(name)).cloned());
        assert!(own.len() >= 4 && own.len() < all.len(), "{rpc}: {all:?}");
        for limit in [1, 3, 100] {
            assert_eq!(texts(&viewer.pages(rpc, json!({"limit": limit}), list), pointer), own, "{rpc} by {limit}");
        }
    }
    for (rpc, list, pointer) in [
        ("Apps/GetStatus", "apps", "/name"),
        ("Apps/ListApps", "apps", "/name"),
        ("Apps/ListWorkers", "workers", "/app"),
        ("Apps/ListHandlers", "handlers", "/app"),
        ("Limits/ListLimits", "limits", "/spec/app"),
        ("Calendars/ListCalendars", "calendars", "/spec/name"),
    ] {
        let names = texts(&viewer.ok(rpc, json!({}))[list], pointer);
        let mut apps = Vec::from_iter(names.iter().filter_map(|name| name.split('/').next()));
        apps.dedup();
        assert_eq!(apps, ["bank", "shop"], "{rpc}");
    }
    assert_eq!(viewer.ok("Apps/GetStatus", json!({}))["nodes"], json!([]));
}
