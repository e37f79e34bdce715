use std::collections::BTreeSet;

use prost::Message;
use tierce_sdk::proto::{outcome::Kind, *};
use tonic::Status;

use crate::{center::soon, harness::*};

#[tokio::test]
async fn long_texts_are_cut_at_a_character() {
    let mut pair = Pair::start().await;
    let ten_mib = (10 << 20) / 5;
    pair.dispatch([repeat("a", "😀\"", ten_mib, true), repeat("b", "😀", 100_000, false), repeat("c", "😀", 1, true)])
        .await;
    let outcomes = pair.outcomes(3).await;
    let summary: Vec<_> = outcomes.iter().map(|o| (o.kind(), o.result.len(), o.error.len(), o.uncut_bytes)).collect();
    let (failed, succeeded) = (Kind::Failed, Kind::Succeeded);
    assert_eq!(summary, [(failed, 0, 8190, 10 << 20), (succeeded, 262_141, 0, 400_002), (failed, 0, 4, 0)]);
}

#[tokio::test]
async fn reports_and_syncs_carry_at_most_2_mib_of_outcomes() {
    let mut pair = Pair::start().await;
    pair.dispatch([invoke("first", "quick")]).await;
    let unanswered = pair.center.reports.next().await;
    pair.dispatch((0..20).map(|n| repeat(n, "x", 250_000, false))).await;
    let all_finished = async {
        loop {
            let sync = pair.sync().await;
            if sync.held.iter().all(|held| held.running_for.is_none()) {
                return sync;
            }
        }
    };
    let sync = soon(all_finished).await;
    assert_eq!((sync.held.len(), sync.outcomes.len()), (21, 9));

    unanswered.answer(ReportResponse::default());
    for count in [8, 8, 4] {
        let report = pair.report().await;
        assert_eq!((report.outcomes.len(), report.encoded_len() <= 2 << 20), (count, true));
    }
}

#[tokio::test]
async fn the_latest_progress_is_reported_without_waiting_for_a_heartbeat() {
    let mut pair = Pair::start().await;
    pair.dispatch([invoke("a", "advance")]).await;
    let latest =
        AttemptProgress { run_id: "a".into(), attempt: 1, progress: Some(Progress { done: 1000, total: 2000 }) };
    soon(async { while !pair.report().await.progress.contains(&latest) {} }).await;
}

#[tokio::test]
async fn a_crowd_of_outcomes_goes_beside_the_report_under_way_and_again_if_that_fails() {
    let mut pair = Pair::with(NO_HEARTBEAT, |worker| worker.capacity(1000)).await;
    pair.dispatch([invoke("first", "quick")]).await;
    let unanswered = pair.center.reports.next().await;
    pair.dispatch((0..600).map(|n| invoke(n, "quick"))).await;
    let crowd = pair.center.reports.next().await.answer(ReportResponse::default()).outcomes;
    assert!(crowd.len() >= 512 && crowd.iter().all(|outcome| outcome.run_id != "first"), "{}", crowd.len());

    unanswered.fail(Status::unavailable("away"));
    let mut told = BTreeSet::from_iter(crowd.into_iter().map(|outcome| outcome.run_id));
    while told.len() < 601 {
        told.extend(pair.report().await.outcomes.into_iter().map(|outcome| outcome.run_id));
    }
    assert!(told.contains("first"));
}
