//! What the console refuses: other sites' forms, redirects to other sites, and what a role or a token's apps forbid.

use reqwest::Method;

use super::reader::Reader;
use crate::support::Scene;

const PAUSE: [(&str, &str); 2] = [("do", "Tasks/PauseTask"), ("name", "shop/nightly")];

fn scene() -> Scene {
    let scene = Scene::new("");
    scene.create("nightly --call a.b --manual --force");
    scene
}

#[test]
fn a_change_needs_its_own_sessions_key_and_its_own_site() {
    let scene = scene();
    let [mut reader, mut other] = [(); 2].map(|()| Reader::signed_in(&scene, &scene.center.token()));
    for (link, key) in
        [("change", ""), ("change", &other.form_key()), ("tasks/shop/nightly/edit", ""), ("sign-out", "")]
    {
        reader.post(link, &[&PAUSE[..], &[("csrf", key)]].concat()).shows(403, &["nothing was changed"]);
    }
    let key = reader.form_key();
    reader.get(&format!("change?do=Tasks/PauseTask&name=shop/nightly&csrf={key}")).shows(404, &[]);
    for header in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "null"),
        ("origin", "http://other.example"),
    ] {
        reader.headers = vec![(header.0, header.1.into())];
        reader.submit("change", &PAUSE).shows(403, &["another site"]);
        reader.post("sign-in", &[("token", &scene.center.token())]).shows(403, &["another site"]);
    }
    assert!(!scene.task("nightly").paused);

    reader.headers = vec![("origin", scene.center.url())];
    reader.submit("change", &PAUSE).shows(200, &["Paused the task."]);
    assert!(scene.task("nightly").paused && !reader.get("").body.contains("Paused the task."));
    scene.tierce("audit --action task.pause").shows(&["admin", "shop/nightly"]);
}

#[test]
fn signing_in_leads_on_only_to_the_consoles_own_pages() {
    let scene = scene();
    let mut reader = Reader::of(&scene.center.url());
    let next = reader.get("runs?state=parked&app=shop").attributes(r#"name="next" value=""#).remove(0);
    for (next, location) in
        [(&*next, "./runs?state=parked&app=shop"), ("//other.example", "./"), ("https://other.example", "./")]
    {
        let answer = reader.exchange(Method::POST, "sign-in", &[("token", &scene.center.token()), ("next", next)]);
        assert_eq!(answer.header("location"), location);
    }
}

#[test]
fn a_viewer_is_shown_no_button_and_is_refused_what_it_would_do() {
    let scene = scene();
    let run = scene.tierce("task trigger shop/nightly").ok();
    let mut viewer = Reader::signed_in(&scene, &scene.tierce("token create ana --role viewer").ok());
    let mut admin = Reader::signed_in(&scene, &scene.center.token());
    for link in ["", "tasks/shop/nightly", "runs", &format!("runs/{run}"), "alerts"] {
        assert!(admin.get(link).body.contains(r#"name="do""#), "{link}");
        let page = viewer.get(link);
        assert!(!page.shows(200, &[]).body.contains(r#"name="do""#) && !page.body.contains("/edit"), "{link}");
    }
    viewer.submit("change", &PAUSE).shows(403, &["has the role viewer"]);
    viewer
        .submit("change", &[("do", "Runs/CancelRun"), ("id", &run), ("id", &run)])
        .shows(403, &["has the role viewer"]);
    viewer.get("tasks/new").shows(403, &["needs the role operator"]);
    assert!(!scene.task("nightly").paused);
    scene.until(&run, "waiting:");
}

#[test]
fn a_token_for_one_app_sees_and_changes_nothing_of_another() {
    let scene = scene();
    let run = scene.tierce("task trigger shop/nightly").ok();
    scene.tierce("task create mail/digest --call c.d --every 1h --force").ok();
    let mut reader = Reader::signed_in(&scene, &scene.tierce("token create ana --role operator --app mail").ok());
    for link in ["", "tasks", "timeline", "runs", "workers", "nodes", "audit"] {
        let page = reader.get(link);
        // Empty lists give examples about a shop.
        let leaks = [">shop<", "tasks/shop/", "app=shop", &run];
        assert!(leaks.iter().all(|leak| !page.shows(200, &[]).body.contains(leak)), "{link}: {}", page.body);
    }
    reader.get("tasks").shows(200, &["tasks/mail/digest"]);
    for (link, status) in [
        ("tasks/shop/nightly", 403),
        ("runs?app=shop", 403),
        ("alerts", 403),
        (&format!("runs/{run}"), 404),
        (&format!("runs/{run}/log"), 404),
    ] {
        reader.get(link).shows(status, &[]);
    }
    reader.submit("change", &PAUSE).shows(403, &["needs another"]);
}

#[test]
fn pages_count_against_the_tokens_rate() {
    let scene = Scene::new("--rate-limit 3");
    let mut reader = Reader::signed_in(&scene, &scene.center.token());
    tierce_rig::wait_for("a page to be refused", || Some(reader.get("runs")).filter(|page| page.status != 200))
        .shows(429, &["3 requests a second"]);
}
