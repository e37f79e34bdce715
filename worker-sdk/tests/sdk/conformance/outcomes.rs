//! How outcomes reach the center.

use prost::Message;
use serde_json::json;
use tierce_sdk::proto::{outcome::Kind, *};
use tonic::Status;

use super::{
    probe::{CAPACITY, Language},
    scene::{Scene, call, told},
};
use crate::harness::{first_attempt, invoke, is_last};

pub async fn an_outcome_is_kept_until_it_is_acknowledged(language: Language) {
    let mut scene = Scene::start(language).await;
    let waiting = scene.start_waiting("c").await;
    scene.dispatch([invoke("a", "count")]).await;
    for status in [Status::unavailable("away"), Status::resource_exhausted("full"), Status::internal("in doubt")] {
        assert_eq!(told(&scene.report_with_outcomes().await.fail(status).outcomes), "a succeeded 1");
    }

    let unanswered = scene.report_with_outcomes().await;
    scene.dispatch([invoke("b", "count")]).await;
    scene.until_running(1).await;
    for _ in 0..2 {
        assert_eq!(told(&scene.sync().await.outcomes), "a succeeded 1, b succeeded 2");
    }
    let forget = [first_attempt("b"), first_attempt("c"), first_attempt("-")].concat();
    scene.send(DispatchRequest { forget, ..Default::default() }).await;
    assert_eq!(scene.held().await, "a finished, c running");

    drop(waiting);
    scene.until_running(0).await;
    unanswered.answer(ReportResponse::default());
    assert_eq!(told(&scene.outcomes(1).await), "c succeeded", "it ended while that report was under way");
    scene.end().await;
}

/// Together they are over gRPC's usual limit of 4 MiB.
pub async fn long_outcomes_are_cut_and_go_in_batches(language: Language) {
    let mut scene = Scene::start(language).await;
    scene.dispatch([call("a", "fail", [json!("七".repeat(5000))])]).await;
    let failed = scene.outcomes(1).await.remove(0);
    assert_eq!(failed.kind(), Kind::Failed);
    assert!(failed.error.ends_with('七') && failed.error.len() <= 8 << 10 && failed.uncut_bytes >= 15_000);
    scene.until_it_holds_nothing().await;

    scene.dispatch((0..CAPACITY).map(|run| call(run, "echo", [json!("x".repeat(1000)), json!(300)]))).await;
    scene.until_running(0).await;
    let sync = scene.sync().await;
    assert_eq!(sync.held.len(), CAPACITY);
    assert!((1..=2 << 20).contains(&sync.outcomes.iter().map(Message::encoded_len).sum::<usize>()));

    scene.process.terminate();
    let mut left = CAPACITY;
    while left > 0 {
        let report = scene.report_with_outcomes().await;
        while !scene.sync().await.draining {}
        let report = report.answer(ReportResponse::default());
        left -= report.outcomes.len();
        assert_eq!(is_last(&report), left == 0);
        assert!(report.outcomes.iter().all(|it| (it.result.len(), it.uncut_bytes) == (256 << 10, 300_002)));
    }
}
