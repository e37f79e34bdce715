//! A worker that pulls, with a fixed id and secret. So a later version's test can be the worker that a dump names.
//!
//! A run's first argument lists the outcomes of its attempts, such as `failed succeeded`. An attempt that has `held`
//! there is never ended. A run with no argument succeeds.

use std::collections::BTreeSet;
use std::time::Duration;

use prost::Message;
use serde_json::json;
use tierce_proto::workers_client::WorkersClient;
use tierce_proto::{self as pb, dispatch_response::Answer, outcome::Kind, pull_response::Call, pulled_answer};
use tierce_sdk::Connection;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::support::Scene;

const ID: &str = "worker-1";
const SECRET: &str = "the-secret-of-the-stored-worker";
const BETWEEN_PULLS: Duration = Duration::from_millis(20);
const SECOND: prost_types::Duration = prost_types::Duration { seconds: 1, nanos: 0 };

/// It stops when it is dropped.
pub struct Worker {
    _pulling: JoinSet<()>,
}

impl Worker {
    pub fn register(scene: &Scene, app: &'static str) -> Self {
        let outcomes = json!({"name": "outcomes", "type": "string", "schema": r#"{"type":"string"}"#});
        let day = json!({"name": "day", "type": "date", "schema": r#"{"type":"string","format":"date"}"#});
        let handlers = json!([
            {"bean": "job", "method": "end", "parameters": [outcomes], "doc": "Ends as it is told."},
            {"bean": "job", "method": "end", "parameters": [outcomes, day]},
            {"bean": "job", "method": "sum"},
        ]);
        let registration = json!({
            "app": app, "worker_id": ID, "secret": SECRET, "pull": true, "capacity": 50, "handlers": handlers,
            "host": "worker.invalid", "sdk": "none", "labels": ["region=eu"],
        });
        scene.admin().ok("Workers/Register", registration);
        Self::carry_on(scene, app)
    }

    /// As one that the center already knows, and that holds no attempt.
    pub fn carry_on(scene: &Scene, app: &'static str) -> Self {
        let mut pulling = JoinSet::new();
        pulling.spawn_on(pull(WorkersClient::new(scene.connection()), app), scene.runtime.handle());
        Self { _pulling: pulling }
    }
}

/// Ends a run's first attempt.
pub fn report(scene: &Scene, app: &str, run: &str, kind: Kind) {
    scene.answer(WorkersClient::new(scene.connection()).report(report_of(app, run, 1, kind)));
}

/// Has a run's first attempt fan out two children and their reduction, and write a chunk of log.
pub fn stage_and_log(scene: &Scene, run: &str) {
    let (child, sum) = (json!({"call": "job.end", "args": [r#""succeeded""#]}), json!({"call": "job.sum"}));
    let chunk =
        json!({"app": "shop", "worker_id": ID, "run_id": run, "attempt": 1, "children": [child, child], "reduce": sum});
    scene.admin().ok("Workers/Stage", chunk);
    let chunks = vec![pb::LogChunk { run_id: run.into(), attempt: 1, offset: 0, lines: log("spreading") }];
    let mut logs = pb::logs_client::LogsClient::new(scene.connection());
    scene.answer(logs.write_logs(pb::WriteLogsRequest { app: "shop".into(), chunks }));
}

async fn pull(mut center: WorkersClient<Connection>, app: &str) {
    let mut request = pb::PullRequest { app: app.into(), worker_id: ID.into(), secret: SECRET.into(), answer: None };
    let mut held = BTreeSet::new();
    loop {
        let (envelope, result) = match center.pull(request.clone()).await.map(|pulled| pulled.into_inner().call) {
            Ok(Some(Call::Dispatch(call))) => {
                for pb::Invocation { run_id, attempt, args, .. } in &call.invocations {
                    match planned_outcome(args, *attempt) {
                        // If the center does not hear of it, the next `Sync` has the attempt started again.
                        Some(kind) => drop(center.report(report_of(app, run_id, *attempt, kind)).await),
                        None => drop(held.insert((run_id.clone(), *attempt))),
                    }
                }
                let answers = vec![Answer::Accepted.into(); call.invocations.len()];
                (call.envelope, pulled_answer::Result::Dispatch(pb::DispatchResponse { answers }))
            }
            Ok(Some(Call::Sync(call))) => {
                let running = |(run_id, attempt)| pb::HeldAttempt { run_id, attempt, running_for: Some(SECOND) };
                let held = held.iter().cloned().map(running).collect();
                (call.envelope, pulled_answer::Result::Sync(pb::SyncResponse { held, ..Default::default() }))
            }
            Ok(None) | Err(_) => {
                sleep(BETWEEN_PULLS).await;
                continue;
            }
        };
        let pb::Envelope { epoch, sequence, .. } = envelope.unwrap();
        request.answer = Some(pb::PulledAnswer { epoch, sequence, result: Some(result) });
    }
}

fn planned_outcome(args: &[String], attempt: u32) -> Option<Kind> {
    let Some(outcomes) = args.first() else { return Some(Kind::Succeeded) };
    Kind::from_str_name(outcomes.trim_matches('"').split(' ').nth(attempt as usize - 1)?)
}

fn report_of(app: &str, run: &str, attempt: u32, kind: Kind) -> pb::ReportRequest {
    let plain =
        pb::Outcome { run_id: run.into(), attempt, kind: kind.into(), duration: Some(SECOND), ..Default::default() };
    let outcome = match kind {
        // A result that was too long to send whole.
        Kind::Succeeded if attempt > 1 => pb::Outcome { result: "[1,".into(), uncut_bytes: 300_000, ..plain },
        Kind::Succeeded => pb::Outcome { result: r#"{"größe":"🔥"}"#.into(), ..plain },
        Kind::Failed => pb::Outcome { error: "the bank is closed".into(), log_lines: 1, log_end: log("no"), ..plain },
        _ => plain,
    };
    pb::ReportRequest { app: app.into(), worker_id: ID.into(), outcomes: vec![outcome], ..Default::default() }
}

/// One line.
fn log(message: &str) -> Vec<u8> {
    let line = pb::LogLine {
        number: 1,
        time: "2026-03-05T09:00:00Z".parse().ok(),
        level: pb::log_line::Level::Warn.into(),
        target: "job".into(),
        message: message.into(),
        fields: vec![pb::LogField { name: "account".into(), value: "42".into() }],
        ..Default::default()
    };
    pb::LogLines { lines: vec![line] }.encode_to_vec()
}
