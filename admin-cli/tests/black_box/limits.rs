//! Each input past a limit is refused by name, by a center that has little memory to spare and then still works.

use std::process::Command;

use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use serde_json::{Value, json};
use tonic::codegen::Service;
use tonic::transport::Channel;
use tonic::{Code, Status};

use crate::support::{Scene, Worker};

const KIB: usize = 1024;
/// Decoded, the flood of empty items would take 1.5 GiB, and the declared request 1 GiB.
const MEMORY_KIB: usize = 512 * KIB;

/// Each thread's stack counts against the cap, and mimalloc's first arena would: a GiB, mapped before the cap is set.
fn capped() -> (Scene, Worker) {
    let scene = Scene::with(&[("MIMALLOC_ARENA_RESERVE", "32MiB"), ("TOKIO_WORKER_THREADS", "2")]);
    let (pid, cap) = (format!("--pid={}", scene.center.process.id()), format!("--data={}", MEMORY_KIB * KIB));
    assert!(Command::new("prlimit").args([pid, cap]).status().unwrap().success());
    let worker = scene.worker(&[]);
    (scene, worker)
}

fn assert_still_works(scene: &Scene) {
    let id = scene.admin().text("Runs/Submit", submit(json!({})), "/runs/0/id");
    scene.until(&id, "succeeded: succeeded");
    assert_eq!(scene.runs().len(), 1);
}

fn text(bytes: usize) -> String {
    "x".repeat(bytes)
}

fn nested(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

fn submit(fields: Value) -> Value {
    json!({"app": "shop", "bare_strings": true, "runs": [with(json!({"call": "probe.echo", "args": ["hi"]}), fields)]})
}

fn task(fields: Value) -> Value {
    json!({"spec": with(json!({"name": "shop/t", "call": "probe.echo", "args": ["hi"], "tiers": "1s"}), fields)})
}

fn http_task(fields: Value) -> Value {
    task(with(json!({"call": "", "args": [], "http": "https://erp.invalid/"}), fields))
}

fn worker(fields: Value) -> Value {
    with(json!({"app": "shop", "worker_id": "w", "secret": "s", "capacity": 1, "pull": true}), fields)
}

fn offering(schema: impl ToString) -> Value {
    let parameter = json!({"type": "T", "schema": schema.to_string()});
    worker(json!({"handlers": [{"bean": "a", "method": "b", "parameters": [parameter]}]}))
}

fn check(cases: impl IntoIterator<Item = (&'static str, Value, &'static str)>) {
    let (scene, _worker) = capped();
    for (i, (rpc, request, limit)) in cases.into_iter().enumerate() {
        let Err(refusal) = scene.admin().call(rpc, request) else { panic!("case {i}: {rpc} took more than {limit}") };
        let (code, message) = (refusal.code(), refusal.message());
        assert!(code == Code::InvalidArgument && message.contains(limit), "case {i}: {rpc}, {limit}: {refusal}");
        assert!(message.len() < 600, "case {i}: {message}");
    }
    assert_still_works(&scene);
}

#[test]
fn runs_and_tasks_past_a_limit_are_refused() {
    let (huge, create) = (text(KIB * KIB), "Tasks/CreateTask");
    check([
        ("Runs/Submit", json!({"app": huge}), "1 to 64"),
        ("Runs/Submit", json!({"app": "shop", "runs": vec![json!({}); 10_001]}), "limit of 10000"),
        ("Runs/Submit", submit(json!({"call": huge})), "limit of 255"),
        ("Runs/Submit", submit(json!({"types": ["list<".repeat(100_000)]})), "limit of 255"),
        ("Runs/Submit", submit(json!({"key": huge})), "limit of 255"),
        ("Runs/Submit", submit(json!({"args": [huge]})), "limit of 262144"),
        ("Runs/Submit", submit(json!({"args": ["\u{1}".repeat(50_000)]})), "limit of 262144"),
        ("Runs/Submit", submit(json!({"args": [nested(100_000)]})), "limit of 64 levels"),
        ("Runs/Submit", submit(json!({"tiers": huge})), "limit of 4096"),
        ("Runs/Submit", submit(json!({"tiers": (["1s"; 65].join(","))})), "over 64 terms"),
        ("Runs/Submit", submit(json!({"delay": huge})), "limit of 200"),
        ("Runs/Submit", submit(json!({"timeout": huge})), "limit of 200"),
        ("Runs/Submit", submit(json!({"at": huge})), "limit of 200"),
        ("Runs/ListRuns", json!({"key": huge}), "limit of 255"),
        ("Runs/ListRuns", json!({"error": huge}), "limit of 8192"),
        ("Runs/ListRuns", json!({"limit": 1001}), "limit of 1000"),
        (create, task(json!({"name": format!("shop/{huge}")})), "1 to 128"),
        (create, task(json!({"description": huge})), "limit of 4096"),
        (create, task(json!({"cron": huge})), "limit of 1000"),
        (create, task(json!({"zone": huge})), "limit of 200"),
        (create, task(json!({"args": ["{{slot}}".repeat(12_000)]})), "limit of 262144"),
        (create, task(json!({"args": ["{{slot:%c%c%c%c%c}}"]})), "over 100 bytes"),
    ]);
}

#[test]
fn callbacks_and_ledger_calls_past_a_limit_are_refused() {
    let (huge, blank, create) = (text(KIB * KIB), " ".repeat(KIB * KIB), "Tasks/CreateTask");
    let callback = json!({"request": {"to": "https://erp.invalid/"}, "subject": huge});
    let accented = format!("https://erp.invalid/{}", "é".repeat(2000));
    check([
        (create, http_task(json!({"body": huge})), "limit of 262144"),
        (create, http_task(json!({"headers": [huge]})), "limit of 16384"),
        (create, http_task(json!({"http": format!("https://erp.invalid/{blank}")})), "limit of 8192"),
        (create, http_task(json!({"method": format!("PUT{blank}")})), "limit of 32"),
        (create, http_task(json!({"expect_text": huge})), "limit of 4096"),
        (create, http_task(json!({"expect_json": format!("a={}", nested(100))})), "limit of 64 levels"),
        (create, http_task(json!({"expect_json": "a.".repeat(100) + "a=1"})), "limit of 64 levels"),
        ("Callbacks/Send", json!({"app": "shop", "callbacks": [callback]}), "limit of 500"),
        ("Callbacks/CreateEndpoint", json!({"spec": {"name": "shop/e", "url": accented}}), "limit of 8192"),
        ("Ledger/Prepare", json!({"app": "shop", "uri": huge, "key": "k"}), "limit of 500"),
        ("Ledger/Prepare", json!({"app": "shop", "uri": "u", "key": huge}), "limit of 500"),
        ("Ledger/Complete", json!({"app": "shop", "ticket": format!("1.{}", "A".repeat(4000))}), "not a ticket"),
        ("Ledger/TakeSteps", json!({"steps": vec![json!({}); 1001]}), "limit of 1000"),
        ("Ledger/ListEntries", json!({"uri": huge}), "limit of 500"),
        ("Ledger/EditSkipPatterns", json!({"app": "shop", "add": vec!["a"; 101]}), "limit of 100"),
    ]);
}

#[test]
fn workers_past_a_limit_are_refused() {
    let links = (0..5000).map(|i| (i.to_string(), json!({"$ref": format!("#/$defs/{}", (i + 1) % 5000)})));
    let register = "Workers/Register";
    check([
        (register, worker(json!({"capacity": 50_001})), "1 to 50000"),
        (register, worker(json!({"host": text(256)})), "limit of 255"),
        (register, offering(text(4 * KIB * KIB)), "limit of 4194304"),
        (register, offering(json!({"title": text(256 * KIB)})), "limit of 262144"),
        (register, offering(nested(100_000)), "limit of 64 levels"),
        (register, offering(json!({"$ref": "#/$defs/0", "$defs": Value::from_iter(links)})), "limit of 12"),
        (register, offering(json!({"pattern": "((a{1000}){1000}){1000}b"})), "limit of 256 KiB"),
    ]);
}

#[test]
fn a_request_that_would_not_fit_in_memory_is_refused_before_it_is_decoded() {
    let (scene, _worker) = capped();
    let empty_submissions = [0x12, 0].repeat(8 * KIB * KIB);
    for (declared, message, limit) in
        [(1u32 << 30, &[][..], "limit of 16777216"), (16 << 20, &empty_submissions, "limit of 250000 items")]
    {
        let body = Full::new(Bytes::from([&[0], &declared.to_be_bytes()[..], message].concat()));
        let request = hyper::Request::post("/tierce.v1.Runs/Submit")
            .header("content-type", "application/grpc")
            .header("authorization", format!("Bearer {}", scene.center.token()))
            .body(tonic::body::Body::new(body.map_err(|never| -> Status { match never {} })));
        let answer = scene.runtime.block_on(async {
            let mut channel = Channel::from_shared(scene.center.url()).unwrap().connect().await.unwrap();
            std::future::poll_fn(|context| channel.poll_ready(context)).await.unwrap();
            channel.call(request.unwrap()).await.unwrap()
        });
        let refusal = Status::from_header_map(answer.headers()).unwrap();
        assert!(refusal.code() == Code::InvalidArgument && refusal.message().contains(limit), "{refusal}");
    }
    assert_still_works(&scene);
}

#[test]
fn an_edit_may_name_a_large_field_any_number_of_times_and_a_note_has_a_limit() {
    let (scene, _worker) = capped();
    let admin = scene.admin();
    admin.ok("Tasks/CreateTask", task(json!({"manual": true})));
    let edit = with(task(json!({"description": text(8 * KIB * KIB)})), json!({"fields": vec!["description"; 100_000]}));
    assert!(admin.call("Tasks/EditTask", edit).unwrap_err().message().contains("limit of 4096"));

    let id = admin.text("Runs/Submit", submit(json!({"delay": "1h"})), "/runs/0/id");
    for rpc in ["Runs/RetryRun", "Runs/CancelRun", "Runs/ResolveRun"] {
        admin.refused(rpc, json!({"id": id, "note": text(4097)}), Code::InvalidArgument, "limit of 4096");
    }
    admin.ok("Runs/RetryRun", json!({"id": id, "note": text(4096)}));
    scene.until(&id, "succeeded: succeeded");
}
