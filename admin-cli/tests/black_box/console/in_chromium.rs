//! What people do in the console. A browser is slow to start, so each test takes one through several errands.

use tierce_proto::{TaskSpec, run::State};
use tierce_rig::{Port, quote};

use super::HOSTILE;
use super::browser::{Browser, ZONE};
use crate::support::{Scene, story};

const ENTER: &str = "\u{e007}";
const IS_IN_VIEW: &str = "const it = document.querySelector(arguments[0]), box = it.getBoundingClientRect();
    return it.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))";

#[test]
fn in_chromium_an_alerts_link_leads_through_sign_in_to_the_failing_line_and_to_retries() {
    let ((scene, _worker), browser) = (Scene::staffed(""), Browser::start());
    an_alerts_link_leads_to_the_failing_line_and_a_retry(&scene, &browser);
    a_log_is_tailed(&scene, &browser);
    runs_are_acted_on_in_bulk(&scene, &browser);

    browser.press("Sign out");
    browser.until("h1", "Sign in");
    assert_eq!(browser.complaints(), [""; 0]);
}

fn an_alerts_link_leads_to_the_failing_line_and_a_retry(scene: &Scene, browser: &Browser) {
    let hostile = quote(HOSTILE);
    scene.create(&format!("nightly --call scribe.fail --arg {hostile} --description {hostile} --manual"));
    let run = scene.tierce("task trigger shop/nightly").ok();
    scene.until(&run, "failed: failed");

    browser.open(&format!("{}/tasks/shop/nightly", scene.center.url()));
    browser.fill("token", &format!("not-a-token{ENTER}"));
    browser.until("[role=alert]", "does not know that token");
    browser.fill("token", &format!("{}{ENTER}", scene.center.token()));
    browser.until(".heading", HOSTILE);
    browser.until(".zone", ZONE);

    browser.click("#troubles a");
    browser.until("#failing", HOSTILE);
    assert_eq!(browser.run(IS_IN_VIEW, "#failing"), true);
    assert_eq!(browser.run("return document.querySelectorAll('#planted, main script').length", ""), 0);

    browser.press("Retry");
    browser.until("#notice", "Retried the run.");
    browser.until("#log-2", "attempt=2");
    scene.until(&run, "failed: failed failed");
}

fn a_log_is_tailed(scene: &Scene, browser: &Browser) {
    let run = scene.submit("scribe.write 1200 10 gate");
    browser.open(&format!("{}/runs/{run}", scene.center.url()));
    browser.until(".log li:last-child", "waiting");
    browser.run("window.isTheSamePage = true", "");
    scene.journal.open("gate");

    browser.until(".log li:last-child", "done");
    browser.until("h1", "succeeded");
    assert_eq!(browser.run("return window.isTheSamePage && document.querySelectorAll('.log li').length", ""), 1202);
    assert_eq!(browser.run(IS_IN_VIEW, ".log li:last-child"), true);
}

fn runs_are_acted_on_in_bulk(scene: &Scene, browser: &Browser) {
    let runs = [(); 4].map(|()| scene.submit("probe.flaky 2 --tiers 1ms"));
    runs.iter().for_each(|run| drop(scene.until(run, "parked: failed failed")));
    browser.keys("body", "gr");
    browser.until("h1", "Runs");
    browser.press("Parked");
    browser.until(".tabs [aria-current]", "Parked");

    browser.keys("body", "jxjx");
    browser.until("#selected", "2 selected");
    browser.press("Retry");
    browser.until("#notice", "Retried 2 runs.");
    runs[2..].iter().for_each(|run| drop(scene.until(run, "succeeded: failed failed succeeded")));

    browser.press("Resolve all…");
    browser.keys(":popover-open [name=note]", &format!("done by hand{ENTER}"));
    browser.until("#notice", "Resolved 2 runs.");
    for run in runs[..2].iter().map(|run| scene.run(run)) {
        assert!(story(&run) == "succeeded: failed failed" && run.reason.contains("done by hand"), "{run:?}");
    }
}

#[test]
fn in_chromium_a_link_signs_in_under_a_prefix_and_a_task_is_created_and_edited() {
    let port = Port::reserve();
    let flags = format!("--public-url http://{}/ops/tierce", port.address());
    let scene = Scene::on(port, &flags);
    let (_worker, browser) = (scene.worker(&[]), Browser::start());
    browser.open(&scene.tierce("console").ok());
    browser.press("Tasks");
    browser.press("New task");

    browser.fill("name", "nightly");
    browser.click("[name=call] [value='pick.one(date,int64)']");
    browser.fill("arg.0.day", "{{slot-1d}}");
    browser.fill("arg.1.account", "9007199254740993");
    browser.fill("cron", "0 25 * * *");
    browser.until("#preview .bad", "25");
    browser.fill("cron", "30 2 * * *");
    browser.until("#preview li", "02:30:00");
    browser.press("Create the task");
    browser.until("#definition", "9007199254740993");
    let created = scene.task("nightly").spec.unwrap();
    assert_eq!(created.args, [r#""{{slot-1d:%Y-%m-%d}}""#, "9007199254740993"]);
    assert_eq!((&*created.cron, &*created.zone), ("30 2 * * *", ZONE));

    browser.press("Edit");
    browser.fill("timeout", "5m");
    browser.press("Save");
    browser.until("#revisions ins", "5m");
    assert_eq!(scene.task("nightly").spec.unwrap(), TaskSpec { timeout: "5m".into(), ..created });

    browser.press("Edit");
    browser.click("[name=call] [value='pick.one(Order)']");
    browser.fill("arg.0.order/item", "42");
    browser.fill("arg.0.order/count", "3");
    browser.press("Save");
    browser.until("#revisions ins", "pick.one(Order)");
    browser.press("Trigger…");
    browser.press("Trigger");
    browser.until("#notice", "Triggered");
    assert_eq!(scene.until_runs("nightly", 1, State::Succeeded)[0].result, r#""order 3 42""#);

    assert_eq!(browser.run("return location.pathname.startsWith(arguments[0])", "/ops/tierce/runs/"), true);
    assert_eq!(browser.complaints(), [""; 0]);
}
