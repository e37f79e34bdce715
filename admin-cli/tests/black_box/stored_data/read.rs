//! Starts this version on a dump, as an upgrade would. It has to show what was recorded, and go on with the work.
//!
//! This runs on the files of every release, so it may rely only on what the first of them holds.

use serde_json::json;
use tierce_proto::{outcome::Kind, run::State};
use tierce_rig::{Clock, Receiver, Reply, fetch, until};

use super::fixture::Fixture;
use super::store::{Store, offset_of, until_loaded};
use super::worker::{self, Worker};
use crate::support::{Scene, URI, story, texts};

/// Just after the writing, when nothing has expired or fallen due.
const THURSDAY: &str = "2026-03-05T09:05:00Z";
const FRIDAY: &str = "2026-03-06T08:00:00Z";

pub fn read(store: &Store, fixture: &Fixture) {
    store.load(&fixture.dump);
    let clock = Clock::ahead_by(offset_of(THURSDAY));
    let mut scene = store.start_center(&clock, "--moved");
    until_loaded(&scene);

    let losses = Vec::from_iter(fixture.reads.iter().flat_map(|read| read.losses(&scene.admin())));
    assert!(losses.is_empty(), "{}", losses.join("\n"));
    let nodes = scene.admin().ok("Apps/GetStatus", json!({}))["nodes"].take();
    assert_eq!(texts(&nodes, "/state").contains(&"lost".into()), matches!(store, Store::Server(_)), "{nodes}");

    access_holds(&scene, fixture);
    duplicates_are_refused(&scene, fixture);
    let _worker = runs_go_on(&scene);
    messages_are_sent(&scene);
    let log = scene.center.process.log();
    assert!(!log.contains("ERROR"), "{log}");

    clock.set(offset_of(FRIDAY));
    scene.center.restart();
    schedules_go_on(&scene);
}

fn access_holds(scene: &Scene, Fixture { handouts, .. }: &Fixture) {
    assert_eq!(scene.admin().with(&handouts["token"]).text("Access/GetOwnToken", json!({}), "/name"), "ana");
    assert!(!scene.admin().with(&handouts["revoked token"]).gets_in());
    let get =
        |path: &str, headers: &[&str]| fetch(scene.center.address(), &format!("GET /{path}"), headers, "").unwrap();
    assert_eq!(get("runs", &[&format!("cookie: {}", handouts["cookie"])]).status, 200);
    assert!(get(&handouts["link"], &[]).header("set-cookie").is_some());
}

fn duplicates_are_refused(scene: &Scene, Fixture { handouts, .. }: &Fixture) {
    let admin = scene.admin();
    let runs = ["done", "later"].map(|key| json!({"call": "job.sum", "key": key}));
    let submitted = admin.ok("Runs/Submit", json!({"app": "shop", "runs": runs}));
    assert_eq!(texts(&submitted["runs"], "/id"), ["done", "later"].map(|key| keyed(scene, key)));
    assert!(submitted["runs"].as_array().unwrap().iter().all(|run| run["duplicate"] == true));

    let prepare = |key| {
        let request = json!({"app": "shop", "uri": URI, "key": key, "timestamp": "2026-03-02T09:00:00Z"});
        admin.text("Ledger/Prepare", request, "/decision")
    };
    let decisions = ["completed", "processing", "failed", "unknown"].map(prepare);
    assert_eq!(decisions, ["duplicate", "locked", "granted", "uncertain"]);
    admin.ok("Ledger/Complete", json!({"app": "shop", "ticket": handouts["ticket"]}));
    assert_eq!(prepare("processing"), "duplicate");
}

fn runs_go_on(scene: &Scene) -> Worker {
    let admin = scene.admin();
    let on_sheet = admin.text("Runs/ListRuns", json!({"app": "till", "state": "running"}), "/runs/0/id");
    worker::report(scene, "till", &on_sheet, Kind::Succeeded);
    scene.until(&on_sheet, "succeeded: succeeded");
    until("the letter to be read", || !scene.runs_of("bank/collect").is_empty());

    let spreading = keyed(scene, "spreading");
    worker::report(scene, "shop", &spreading, Kind::Succeeded);
    let worker = Worker::carry_on(scene, "shop");
    scene.until(&spreading, "succeeded: succeeded");
    assert_eq!(Vec::from_iter(scene.children(&spreading).iter().map(story)), ["succeeded: succeeded"; 3]);

    let parked = keyed(scene, "parked");
    admin.ok("Runs/RetryRun", json!({"id": parked}));
    scene.until(&parked, "succeeded: failed succeeded");
    admin.ok("Runs/ResolveRun", json!({"id": scene.runs_of("books")[0].id}));
    scene.until_runs("archive", 1, State::Succeeded);
    worker
}

fn messages_are_sent(scene: &Scene) {
    let (admin, erp, ops) =
        (scene.admin(), Receiver::answering([Reply::body(200, r#"{"code":0}"#)]), Receiver::willing());
    admin.ok("Callbacks/EditEndpoint", json!({"spec": {"name": "shop/erp", "url": erp.url("/")}, "fields": ["url"]}));
    admin.ok("Callbacks/ResumeEndpoint", json!({"name": "shop/erp"}));
    let requests = erp.until_requests(2);
    assert_eq!([requests[0].text(), requests[1].text()], ["first", "second"]);
    // The secret from before its rotation signs too.
    assert_eq!(requests[0].header("webhook-signature").split(' ').count(), 2);

    admin.ok("Alerts/EditChannel", json!({"spec": {"name": "ops", "url": ops.url("/")}, "fields": ["url"]}));
    admin.ok("Apps/ResumeApp", json!({"name": "tierce"}));
    assert!(ops.until_requests(1)[0].text().contains("shop/stock"));
}

fn schedules_go_on(scene: &Scene) {
    scene.until(&keyed(scene, "later"), "succeeded: succeeded");
    scene.until(&keyed(scene, "retrying"), "succeeded: failed succeeded");
    scene.until_runs("launch", 1, State::Succeeded);
    scene.until_runs("digest", 1, State::Succeeded);
    scene.until_runs("report", 2, State::Succeeded);
    let slots = scene.runs_of("stock").into_iter().map(|run| run.scheduled_at.unwrap().to_string());
    assert_eq!(Vec::from_iter(slots), ["2026-03-03T19:00:00Z", "2026-03-04T19:00:00Z", "2026-03-05T19:00:00Z"]);
}

/// The id of the run that has this idempotency key.
fn keyed(scene: &Scene, key: &str) -> String {
    scene.admin().text("Runs/ListRuns", json!({"app": "shop", "key": key}), "/runs/0/id")
}
