//! Takes a center through a few days that leave every kind of record, and kills it.
//!
//! Whatever is left to send is paused or weeks away, and names a host that cannot exist.

use std::collections::BTreeMap;

use jiff::Timestamp;
use prost::Message;
use serde_json::{Value, json};
use tierce_proto::{outcome::Kind, run::State};
use tierce_rig::{Clock, Receiver, Reply, fetch, until};

use super::fixture::{Fixture, Read};
use super::store::{Store, offset_of, until_loaded};
use super::worker::{self, Worker};
use crate::support::{Scene, URI};

const MONDAY: &str = "2026-03-02T09:00:00Z";
const THURSDAY: &str = "2026-03-05T09:00:00Z";

pub fn write(store: &Store) -> Fixture {
    let clock = Clock::ahead_by(offset_of(MONDAY));
    let mut scene = store.start_center(&clock, "");
    let _worker = restore(&mut scene);
    define(&scene);

    stop(&mut scene);
    clock.set(offset_of(THURSDAY));
    scene.center.restart();
    catch_up(&scene);
    let spreading = submit(&scene);
    let handouts = BTreeMap::from_iter(guard(&scene).into_iter().chain(give_access(&scene)));
    let reads = record(&scene, &spreading);

    interrupt(&mut scene, store);
    Fixture { dump: without_host(&store.dump()), handouts, reads }
}

/// Loses an attempt of `shop`, replaces an admin token, and leaves `bank` held.
fn restore(scene: &mut Scene) -> Worker {
    let worker = Worker::register(scene, "shop");
    let lost = scene.submit("job.end held --tiers none");
    scene.until(&lost, "running: running");
    script(
        scene,
        "tierce task create till/close --call job.sum --manual --force
         tierce task create bank/collect --call job.sum --after till/close --force",
    );
    drop(worker);
    stop(scene);
    let token = scene.center.token();
    for (flags, token) in [("--restored", "a-token-that-was-replaced"), ("", &token)] {
        scene.center.set_flags(flags);
        scene.center.set_variable("TIERCE_ADMIN_TOKEN", token);
        scene.center.restart();
    }
    scene.tierce("app resume shop till").ok();
    scene.until(&lost, "failed: lost");
    let worker = Worker::register(scene, "shop");
    worker::report(scene, "shop", &lost, Kind::Failed);
    worker
}

fn define(scene: &Scene) {
    let receiver = Receiver::answering([Reply::body(200, r#"{"code":0}"#), Reply::body(503, "try later")]);
    scene.endpoint("erp", &receiver.url("/hook"), "");
    scene.until(&scene.send("erp", "--body paid"), "succeeded: succeeded");
    scene.until(&scene.send("erp", "--body refunded --tiers 1ms"), "parked: failed failed");

    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/black_box/stored_data/shop.yaml");
    scene
        .center
        .cli()
        .with("FILE", file)
        .with("ERP_TOKEN", "sample")
        .script(r#"tierce apply -f "$FILE" --env ERP_TOKEN"#)
        .ok();
    scene.until_runs("first-sync", 1, State::Succeeded);
    scene.create("deleted --call job.end --arg held --manual");
    scene.until(&scene.tierce("task trigger shop/deleted").ok(), "running: running");
    script(
        scene,
        "tierce endpoint rotate shop/erp --grace 30d
         tierce task edit shop/launch --description 'Opens the shop'
         tierce task delete shop/deleted
         echo https://alerts.invalid/hook > url
         tierce alert channel create ops --kind webhook --url-file url --task shop/stock --calm 5m
         tierce app pause tierce --until 30d",
    );
}

/// Waits for what the slots since Monday bring about.
fn catch_up(scene: &Scene) {
    for task in ["report", "refresh", "sweep"] {
        scene.until_runs(task, 1, State::Succeeded);
    }
    until("an alert", || !scene.admin().ok("Runs/ListRuns", json!({"app": "tierce"}))["runs"][0].is_null());
}

/// Leaves runs in each state. Returns the one that has staged children.
fn submit(scene: &Scene) -> String {
    let traced = scene.center.cli().with("TRACEPARENT", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01");
    scene.until(&traced.run("submit shop/job.end succeeded --key done").ok(), "succeeded: succeeded");
    scene.until(&scene.submit("job.end 'permanent succeeded' --key parked"), "parked: failed");
    scene.until(&scene.submit("job.end 'failed succeeded' --key retrying --tiers 2h"), "waiting: failed");
    scene.until(&scene.tierce("task trigger shop/books").ok(), "parked: failed");
    scene.until_runs("archive", 1, State::Waiting);
    scene.tierce("task backfill shop/refresh --from 2026-03-01 --to 2026-03-02 --yes").ok();
    scene.until_runs("refresh", 2, State::Succeeded);

    let [cancelled, spreading] =
        ["cancelled", "spreading"].map(|key| scene.submit(&format!("job.end held --key {key}")));
    scene.until(&cancelled, "running: running");
    scene.until(&spreading, "running: running");
    worker::stage_and_log(scene, &spreading);
    script(
        scene,
        &format!(
            "tierce run cancel {cancelled} --note 'wrong account'
             tierce submit shop/job.end succeeded --key later --in 2h
             tierce submit shop/job.end succeeded --key unplaced --label gpu
             tierce callback send shop erp --body first --subject order-9 --timestamp 2026-03-05T08:00:00Z
             tierce callback send shop erp --body second --subject order-9 --timestamp 2026-03-05T08:30:00Z
             tierce callback send shop https://crm.invalid/hook --in 30d --method PUT --header 'X-Order: 9' \
                 --expect-text code --expect-json code=0"
        ),
    );
    spreading
}

/// Leaves a ledger entry in each state, under that state's name. Returns the ticket that is still out.
fn guard(scene: &Scene) -> [(String, String); 1] {
    let prepare = |key| {
        let request = json!({"app": "shop", "uri": URI, "key": key, "timestamp": MONDAY, "lease": "12h"});
        scene.admin().text("Ledger/Prepare", request, "/ticket")
    };
    for (key, rpc) in [("completed", "Ledger/Complete"), ("failed", "Ledger/Fail"), ("unknown", "Ledger/Abandon")] {
        scene.admin().ok(rpc, json!({"app": "shop", "ticket": prepare(key)}));
    }
    scene.tierce("ledger skip add shop 'bank://*'").ok();
    [("ticket".into(), prepare("processing"))]
}

fn give_access(scene: &Scene) -> [(String, String); 4] {
    let operator = scene.tierce("token create ana --role operator --app shop --expires 90d").ok();
    script(scene, "tierce token create shop --role app --app shop; tierce token create eve --role viewer");
    let revoked = scene.tierce("token create bob --role viewer").ok();
    scene.tierce("token revoke bob").ok();
    let link = || scene.admin().with(&operator).text("Access/CreateSignInLink", json!({}), "/path");
    let signed_in = fetch(scene.center.address(), &format!("GET /{}", link()), &[], "").unwrap();
    let cookie = signed_in.header("set-cookie").unwrap().split(';').next().unwrap().to_owned();
    [("link", link()), ("cookie", cookie), ("token", operator), ("revoked token", revoked)]
        .map(|(name, secret)| (name.into(), secret))
}

/// Leaves out what [`interrupt`] goes on to change: the app `till`, the runs of `bank`, and the end of the audit log.
fn record(scene: &Scene, spreading: &str) -> Vec<Read> {
    let admin = scene.admin();
    let audited_at: Timestamp = admin.text("Access/ListAudit", json!({}), "/entries/0/at").parse().unwrap();
    let of_shop = || json!({"app": "shop"});
    let reads: [(&str, Value); _] = [
        ("Apps/GetApp", json!({"name": "shop"})),
        ("Apps/GetApp", json!({"name": "bank"})),
        ("Apps/GetApp", json!({"name": "tierce"})),
        ("Apps/ListWorkers", of_shop()),
        ("Apps/ListHandlers", of_shop()),
        ("Tasks/ListTasks", of_shop()),
        ("Tasks/ListRevisions", json!({"name": "shop/launch"})),
        ("Tasks/ListRevisions", json!({"name": "shop/deleted"})),
        ("Tasks/GetTaskTree", json!({"name": "till/close"})),
        ("Definitions/Export", of_shop()),
        ("Calendars/ListCalendars", of_shop()),
        ("Limits/ListLimits", of_shop()),
        ("Runs/ListRuns", json!({"app": "shop", "limit": 1000})),
        ("Runs/ListRuns", json!({"app": "tierce"})),
        ("Logs/ListLogLines", json!({"id": spreading})),
        ("Logs/ListLogLines", json!({"id": scene.runs_of("first-sync")[0].id})),
        ("Callbacks/ListEndpoints", of_shop()),
        ("Callbacks/GetSecret", json!({"name": "shop/erp"})),
        ("Ledger/ListEntries", of_shop()),
        ("Ledger/ListSkipPatterns", of_shop()),
        ("Troubles/ListTroubles", json!({"app": "shop", "kinds": ["failed", "parked"]})),
        ("Alerts/ListChannels", json!({})),
        ("Alerts/ListIncidents", json!({})),
        ("Insights/GetActivity", json!({"app": "shop", "period": "day"})),
        ("Access/ListTokens", json!({})),
        ("Access/ListAudit", json!({"until": audited_at, "limit": 1000})),
    ];
    reads.map(|(rpc, request)| Read::record(&admin, rpc, request)).into()
}

/// Kills the center while a run of `till` is on a sheet, and a letter to `bank` is unread.
fn interrupt(scene: &mut Scene, store: &Store) {
    let _worker = Worker::register(scene, "till");
    stop(scene);
    // An app with a damaged sheet cannot be loaded, so its letters wait, and the center is never ready.
    store.sql("INSERT INTO tierce_sheets (id, last_id, app, body) VALUES ('damaged', 'damaged', 'bank', 'damaged')");
    until("a kill to leave a sheet", || {
        scene.center.respawn();
        scene.center.process.until_it_prints("is listening");
        scene.until(&scene.tierce("task trigger till/close").ok(), "succeeded: succeeded");
        let run = json!({"call": "job.end", "args": [r#""held""#]});
        scene.admin().ok("Runs/Submit", json!({"app": "till", "runs": [run]}));
        scene.center.process.kill();
        store.sql("SELECT count(*) FROM tierce_sheets WHERE app = 'till'") != "0"
    });
    store.sql("DELETE FROM tierce_sheets WHERE app = 'bank'");
}

/// In good order, which stores the charts.
fn stop(scene: &mut Scene) {
    until_loaded(scene);
    scene.center.process.terminate();
    assert!(scene.center.process.wait().success());
}

#[track_caller]
fn script(scene: &Scene, lines: &str) {
    scene.center.cli().script(lines).ok();
}

/// Overwrites this machine's name in the node's row. The length stays, as the messages around it count it.
fn without_host(dump: &str) -> String {
    let hex = |host: String| {
        let node = tierce_proto::Node { host, version: env!("CARGO_PKG_VERSION").into(), ..Default::default() };
        String::from_iter(node.encode_to_vec().iter().map(|byte| format!("{byte:02x}")))
    };
    let host = hostname::get().unwrap().into_string().unwrap();
    let (blank, named) = (hex("x".repeat(host.len())), hex(host));
    let at = dump.to_ascii_lowercase().find(&named).expect("the dump has no node");
    [&dump[..at], &blank, &dump[at + named.len()..]].concat()
}
