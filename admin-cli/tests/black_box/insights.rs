//! Searching tasks, their latest runs, and schedules in words.

use serde_json::{Value, json};
use tonic::Code;

use crate::support::{Scene, texts};

#[test]
fn tasks_are_found_by_their_words_and_their_state() {
    let (scene, _worker) = Scene::staffed("");
    scene.create("nightly --call probe.echo --arg x --cron '0 2 * * 1-5' --description 'Settles CAFÉ accounts'");
    scene.create("flaky --call probe.flaky --arg 1 --manual --paused");
    scene.tierce("task create shop-eu/ping --http https://erp.example/ping?key=hunter2 --manual").ok();
    scene.tierce("task create bank/nightly --call ledger.close --manual --force").ok();
    let failed = scene.tierce("task trigger shop/flaky").ok();
    scene.until(&failed, "failed: failed");

    for (filters, expected) in [
        ("nightly", &["bank/nightly", "shop/nightly"][..]),
        ("nightly --app bank", &["bank/nightly"]),
        ("café SETTLES", &["shop/nightly"]),
        ("ledger.close", &["bank/nightly"]),
        ("erp.example", &["shop-eu/ping"]),
        ("hunter2", &[]),
        ("%", &[]),
        ("--paused", &["shop/flaky"]),
        ("--failing", &["shop/flaky"]),
        ("--broken", &[]),
    ] {
        let found = scene.tierce(&format!("task list {filters} --json")).json();
        assert_eq!(texts(found.get("tasks").unwrap_or(&json!([])), "/spec/name"), expected, "{filters}");
    }
    scene.tierce("task list").shows(&["At 02:00 on weekdays", "Only when triggered"]);
    scene.tierce("task show shop/nightly").shows(&["cron 0 2 * * 1-5", "At 02:00 on weekdays"]);
    scene.tierce("task list x --app shoe").fails(2, &["did you mean `shop`"]);

    let (admin, request) = (scene.admin(), json!({"with_total": true, "limit": 1}));
    let paged = admin.pages("Tasks/ListTasks", request.clone(), "tasks");
    assert_eq!(texts(&paged, "/spec/name"), ["bank/nightly", "shop/flaky", "shop/nightly", "shop-eu/ping"]);
    assert_eq!(admin.text("Tasks/ListTasks", request, "/total"), "4");

    let outcomes = admin.ok("Insights/ListLatestRuns", json!({"tasks": ["shop/flaky", "bank/nightly"]}));
    assert_eq!(
        (texts(&outcomes["tasks"][0]["runs"], "/state"), &outcomes["tasks"][1]["runs"]),
        (vec!["failed".into()], &json!([]))
    );
    let timed = admin.ok("Insights/GetDurations", json!({"name": "shop/flaky"}));
    let attempt = &admin.ok("Runs/GetRun", json!({"id": failed}))["run"]["attempts"][0];
    assert_eq!((&timed["runs"][0]["run_id"], &timed["runs"][0]["duration"]), (&json!(failed), &attempt["duration"]));
}

#[test]
fn a_schedule_is_previewed_without_a_task() {
    let scene = Scene::new("");
    let (admin, rpc) = (scene.admin(), "Insights/PreviewSchedule");
    let preview = |spec: Value| admin.ok(rpc, json!({"spec": spec, "limit": 2}));
    let read =
        preview(json!({"cron": "0 0 9 ? * MON", "zone": "asia/tokyo", "start": "2090-01-01", "timeout": "half typ"}));
    let expected = json!({
        "schedule_words": "At 09:00 on Mondays, starting 2090-01-01 00:00",
        "next_slots": ["2090-01-02T00:00:00Z", "2090-01-09T00:00:00Z"],
        "zone": "Asia/Tokyo",
        "dialect": "quartz",
    });
    assert_eq!(read, expected);
    assert_eq!(preview(json!({"manual": true}))["next_slots"], json!([]));
    admin.refused(rpc, json!({"spec": {"cron": "0 25 * * *"}}), Code::InvalidArgument, "the hour field has `25`");
    admin.refused(rpc, json!({"spec": {"every": "1h"}, "limit": 101}), Code::InvalidArgument, "limit of 100");
    admin.refused("Insights/GetActivity", json!({"period": "week"}), Code::InvalidArgument, "use hour or day");
    assert!(scene.tierce("schedule preview '*/5 * * * *'").stderr.starts_with("Every 5 minutes. "));
}

#[test]
fn the_preview_of_an_edit_counts_from_where_the_task_does() {
    let scene = Scene::new("");
    scene.create("daily --http http://127.0.0.1:9/ --every 1d");
    let stored = scene.tierce("task show shop/daily --json").json()["next_slots"].take();
    let created = crate::support::now();
    tierce_rig::until("a later second", || crate::support::now() > created);

    let preview = |every| {
        let spec = json!({"name": "shop/daily", "every": every});
        scene.admin().ok("Insights/PreviewSchedule", json!({"spec": spec, "limit": 3}))["next_slots"].take()
    };
    assert_eq!(preview("1d"), stored);
    assert_ne!(preview("12h")[1], stored[0]);
}

#[test]
fn apps_are_listed_by_name_alone_on_request() {
    let (scene, _worker) = Scene::staffed("");
    let shop = |only| scene.admin().ok("Apps/ListApps", json!({"names_only": only}))["apps"][0].take();
    assert_eq!([shop(true)["name"].take(), shop(true)["owner"].take()], ["shop", ""]);
    assert_ne!(shop(false)["owner"], "");
}
