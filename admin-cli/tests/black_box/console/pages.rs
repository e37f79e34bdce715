//! Every page, reached by its links, and the forms as they work without a script.

use std::collections::BTreeSet;

use serde_json::json;
use tierce_rig::{Port, Receiver, quote};

use super::HOSTILE;
use super::reader::Reader;
use crate::support::Scene;

const SECTIONS: [&str; 10] =
    ["", "tasks", "timeline", "runs", "endpoints", "ledger", "workers", "nodes", "alerts", "audit"];

/// Follows one link of each form from the overview on, and returns the paths that it came to.
fn crawl(reader: &mut Reader) -> BTreeSet<String> {
    let (mut pending, mut seen, mut paths) = (vec![reader.url.clone()], BTreeSet::new(), BTreeSet::new());
    while let Some(url) = pending.pop() {
        let path = url.path().strip_prefix(reader.url.path()).unwrap_or_else(|| panic!("{url} is outside the console"));
        if !seen.insert((path.to_owned(), url.query_pairs().last().map(|(name, _)| name.into_owned()))) {
            continue;
        }
        paths.insert(path.to_owned());
        let page = reader.get(url.as_str());
        assert!(
            page.shows(200, &[])
                .header("content-security-policy")
                .starts_with("default-src 'none'; script-src 'self';")
        );
        if page.header("content-type").starts_with("text/html") {
            for markup in ["<img id", "<script>", "<style", " style=\""] {
                assert!(!page.body.contains(markup), "`{markup}` in {url}: {}", page.body);
            }
            let base = url.join(&page.attributes("<base href=\"")[0]).unwrap();
            assert_eq!(base, reader.url);
            let links = page.attributes(" href=\"").into_iter().skip(1).chain(page.attributes(" src=\""));
            pending.extend(links.map(|link| base.join(&link).unwrap()));
        }
    }
    paths
}

#[test]
fn a_new_center_has_every_section_and_says_what_to_type() {
    let scene = Scene::new("");
    let mut reader = Reader::signed_in(&scene, &scene.center.token());
    assert!(crawl(&mut reader).is_superset(&SECTIONS.map(String::from).into()));
    for section in SECTIONS.iter().filter(|section| !["nodes", "audit"].contains(section)) {
        let page = reader.get(section);
        let (_, command) = page.body.split_once("<pre class=\"command\">").unwrap_or_else(|| panic!("{}", page.body));
        scene.center.cli().script(&format!("{} --help", command.split('<').next().unwrap())).ok();
    }
    reader.get("runs?since=soon").shows(400, &["name=\"since\" value=\"soon\"", "role=\"alert\""]);
    reader.get("tasks/shop/none").shows(404, &["There is no app <code>shop</code>"]);
}

#[test]
fn every_link_stays_under_a_proxys_prefix_whether_or_not_it_is_stripped_and_text_stays_text() {
    let (port, receiver, hostile) = (Port::reserve(), Receiver::willing(), quote(HOSTILE));
    let url = format!("http://{}/ops/tierce", port.address());
    let scene = Scene::on(port, &format!("--public-url {url}"));
    let _worker = scene.worker(&[]);
    scene.create(&format!(
        "nightly --call scribe.fail --arg {hostile} --description {hostile} --cron '0 2 1 1 *' --shards 2"
    ));
    scene.create(&format!("report --http {} --body {hostile} --every 1h", receiver.url("/")));
    scene.tierce(&format!("task edit shop/report --group {hostile}")).ok();
    scene.tierce(&format!("ledger prepare shop {hostile} {hostile} --timestamp 2027-03-01T00:00Z")).ok();
    let runs = [
        scene.tierce("task trigger shop/nightly").ok(),
        scene.send(&receiver.url("/"), &format!("--body {hostile} --key {hostile}")),
    ];
    scene.until(&runs[0], "failed:");

    for stripped in ["", "/ops/tierce"] {
        let mut reader = Reader { stripped, ..Reader::of(&url) };
        reader.get(&scene.tierce("console").ok()).shows(200, &["Overview"]);
        assert_eq!(reader.cookies["tierce_session"].1, "/ops/tierce");
        let paths = crawl(&mut reader);
        for path in runs.iter().map(|run| format!("runs/{run}")).chain(["tasks/shop/report/edit".into()]) {
            assert!(paths.contains(&path), "no {path} in {paths:?}");
        }
        let form = [("do", "Tasks/PauseTask"), ("name", "shop/report"), ("back", "tasks/shop/report")];
        assert_eq!(
            reader.submit("change", &form).shows(200, &["Paused the task."]).url.path(),
            "/ops/tierce/tasks/shop/report"
        );
    }
}

#[test]
fn an_edit_changes_only_what_was_changed_keeps_credentials_and_yields_to_a_newer_revision() {
    let (scene, receiver) = (Scene::new(""), Receiver::willing());
    scene.create(&format!(
        "sync --http {} --header 'X-Key: s3cret' --body 'a\r\nb' --manual",
        receiver.url("/?key=s3cret")
    ));
    let (mut reader, masked) = (Reader::signed_in(&scene, &scene.center.token()), receiver.url("/?key=***"));
    assert!(!reader.get("tasks/shop/sync/edit").shows(200, &[&masked, "X-Key: ***"]).body.contains("s3cret"));
    let zone = scene.task("sync").spec.unwrap().zone;
    let shown = [
        ("do", "save"),
        ("revision", "1"),
        ("target", "http"),
        ("http", &masked),
        ("headers", "X-Key: ***"),
        ("body", "a\r\nb"),
        ("schedule", "manual"),
        ("zone", &zone),
    ];
    let mut save = |change: (&str, &str)| reader.submit("tasks/shop/sync/edit", &[&[change], &shown[..]].concat());

    save(("headers", "X-Key: ***\r\nX-More: 1")).shows(400, &["type them in full", "X-More: 1"]);
    save(("http", &format!("{masked}&more=1"))).shows(400, &["type them in full"]);
    save(("description", "Syncs.")).shows(200, &["revision 2"]);
    save(("timeout", "9s")).shows(400, &["revision 2", "value=\"9s\""]);

    let revisions = scene.admin().ok("Tasks/ListRevisions", json!({ "name": "shop/sync" }));
    assert_eq!(revisions["revisions"][0]["fields"], json!(["description"]));
    scene.until(&scene.tierce("task trigger shop/sync").ok(), "succeeded: succeeded");
    let request = &receiver.requests()[0];
    assert_eq!(
        (&*request.target, request.headers["x-key"].as_bytes(), &*request.body),
        ("/?key=s3cret", &b"s3cret"[..], &b"a\r\nb"[..])
    );
}

#[test]
fn each_button_does_what_it_says() {
    let (scene, receiver) = (Scene::new(""), Receiver::willing());
    scene.create("nightly --call a.b --cron '0 2 1 1 *' --force");
    scene.tierce("task edit shop/nightly --timeout 5m --force").ok();
    scene.endpoint("erp", &receiver.url("/"), "");
    scene.tierce("ledger prepare shop erp://orders ' a&b' --timestamp 2027-03-01T00:00Z").ok();
    let (run, hook) = (scene.tierce("task trigger shop/nightly").ok(), receiver.url("/alerts"));
    let mut reader = Reader::signed_in(&scene, &scene.center.token());
    let entry = reader.get("ledger").attributes(r#"name="entry" value=""#).remove(0);
    for (rpc, name, more, notice, action) in [
        ("Runs/CancelRun", "", &[("id", &*run)][..], "Cancelled the run.", "run.cancel"),
        ("Tasks/RollBackTask", "shop/nightly", &[("to", "1"), ("revision", "2")], "Rolled back", "task"),
        (
            "Tasks/BackfillTask",
            "shop/nightly",
            &[("from", "2020-01-01"), ("to", "2021-06-01")],
            "Backfilling 2 slots.",
            "task.backfill",
        ),
        ("Tasks/PauseTask", "shop/nightly", &[("until", "2h")], "Paused", "task.pause"),
        ("Tasks/ResumeTask", "shop/nightly", &[], "Resumed", "task.resume"),
        ("Tasks/DeleteTask", "shop/nightly", &[], "Deleted", "task.delete"),
        ("Callbacks/PauseEndpoint", "shop/erp", &[], "Paused", "endpoint.pause"),
        ("Callbacks/ResumeEndpoint", "shop/erp", &[], "Resumed", "endpoint.resume"),
        ("Ledger/Release", "a&b", &[("entry", &entry)], "Released", "ledger.release"),
        ("Apps/PauseApp", "shop", &[], "Paused", "app.pause"),
        ("Apps/ResumeApp", "shop", &[], "Resumed", "app.resume"),
        ("Alerts/CreateChannel", "ops", &[("kind", "webhook"), ("url", &hook)], "whsec_", ""),
        ("Alerts/SetRules", "ops", &[("kind", "slow"), ("after", "7m"), ("back", "alerts")], ">7m<", ""),
        ("Alerts/DeleteRules", "ops", &[("kind", "slow")], "Deleted the rule.", ""),
        ("Alerts/TestChannel", "ops", &[], "This run sends the test.", ""),
        ("Alerts/DeleteChannel", "ops", &[("back", "alerts")], "No channels yet", ""),
    ] {
        reader.submit("change", &[&[("do", rpc), ("name", name)], more].concat()).shows(200, &[notice]);
        let latest = scene.admin().text("Access/ListAudit", json!({}), "/entries/0/action");
        assert!(latest.starts_with(action), "{rpc} left {latest}");
    }
}

#[test]
fn the_workers_page_names_the_work_that_none_can_take() {
    let scene = Scene::new("");
    scene.create("nightly --call billing.settle --every 1h --force");
    let mut reader = Reader::signed_in(&scene, &scene.center.token());
    reader.get("workers").shows(200, &["No live worker of shop offers", "1 task"]);
}
