//! Tiers, timeouts, workers that fail, and what people do to runs.

use std::time::Duration;

use tierce_proto as pb;

use crate::world::*;

async fn check(submission: pb::Submission, outcome: &str, entered_at: &[u64]) {
    let mut world = World::new().await;
    let id = world.submit_one(submission).await;
    world.wait("2m").await;
    assert_eq!((story(&world.run(&id).await).as_str(), &*world.entered_at()), (outcome, entered_at));
}

fn with_timeout(script: &str, tiers: &str) -> pb::Submission {
    pb::Submission { timeout: "2s".into(), ..submission(script, tiers) }
}

#[tokio::test]
async fn a_run_follows_its_tiers_then_parks() {
    check(submission("0s fail", "10s*2,1m"), "parked: failed failed failed failed", &[0, 10, 20, 80]).await;
    check(submission("0s fail; 0s ok", ""), "succeeded: failed succeeded", &[0, 10]).await;
    check(submission("0s fail", "none"), "failed: failed", &[0]).await;
}

#[tokio::test]
async fn a_permanent_failure_ends_the_run_and_a_snooze_spends_no_tier() {
    check(submission("0s permanent", "1s"), "parked: failed", &[0]).await;
    check(
        submission("0s snooze; 0s snooze; 0s fail; 0s ok", "9s"),
        "succeeded: snoozed snoozed failed succeeded",
        &[0, 2, 4, 13],
    )
    .await;
}

#[tokio::test]
async fn the_retry_of_a_timeout_waits_for_the_handler_to_return() {
    check(with_timeout("9s ok; 0s ok", "1s"), "succeeded: timed_out succeeded", &[0, 3]).await;
    check(with_timeout("9s ok stubborn; 0s ok", "1s"), "succeeded: timed_out succeeded", &[0, 9]).await;
    check(with_timeout("1h ok stubborn", "none"), "failed: timed_out", &[0]).await;
}

#[tokio::test]
async fn an_attempt_that_ended_in_time_while_the_center_was_away_has_not_timed_out() {
    let mut world = World::new().await;
    let id = world.submit_one(with_timeout("1s ok", "none")).await;
    world.crash();
    world.wait("1m").await;
    world.away("0s").await;
    assert_eq!(story(&world.run(&id).await), "succeeded: succeeded");
}

#[tokio::test]
async fn a_stall_of_the_center_is_not_held_against_a_worker() {
    let mut world = World::new().await;
    let id = world.submit_one(submission("2m ok", "none")).await;
    world.elapsed += Duration::from_secs(60);
    world.workers[0].frozen_until = world.elapsed + Duration::from_secs(1);
    world.wait("2m").await;
    assert_eq!(story(&world.run(&id).await), "succeeded: succeeded");
}

#[tokio::test]
async fn a_late_success_ends_a_run_that_has_had_no_later_attempt() {
    for tiers in ["none", "1h"] {
        let mut world = World::new().await;
        let id = world.submit_one(submission("1s ok", tiers)).await;
        world.workers[0].frozen_until = LEASE * 2;
        world.pass(LEASE + Duration::from_secs(1)).await;
        assert!(story(&world.run(&id).await).ends_with(": lost"));
        world.pass(LEASE).await;
        assert_eq!(story(&world.run(&id).await), "succeeded: succeeded");
    }
}

#[tokio::test]
async fn a_run_goes_to_the_least_busy_worker_and_says_when_all_are() {
    let mut world = World::new().await;
    world.add_worker("b:1", 50).await;
    let runs = world.ask(submit(vec![submission("1h ok", ""); 151])).await.unwrap().runs;
    assert_eq!(world.run(&runs[150].id).await.reason, "every worker that offers `job.run(string)` is at its capacity");
    let on_b = |run: &&pb::Run| run.attempts.first().is_some_and(|attempt| attempt.worker == "w1");
    assert_eq!(world.runs().await[..30].iter().filter(on_b).count(), 10);
}

#[tokio::test]
async fn a_worker_has_left_only_if_it_drains_and_says_that_it_holds_nothing_more() {
    for (draining, held, expected) in [
        (true, None, "running: running"),
        (true, Some(1), "running: running"),
        (false, Some(0), "running: running"),
        (true, Some(0), "waiting:"),
    ] {
        let mut world = World::new().await;
        let id = world.submit_one(submission("1h ok", "none")).await;
        world.ask(pb::ReportRequest { worker_id: "w0".into(), draining, held, ..Default::default() }).await.unwrap();
        assert_eq!(story(&world.run(&id).await), expected, "{draining} {held:?}");
    }
}

#[tokio::test]
async fn a_refusal_or_a_refused_connection_costs_no_attempt() {
    for fault in [
        |worker: &mut Worker| worker.capacity = 0,
        |worker: &mut Worker| worker.is_draining = true,
        |worker: &mut Worker| worker.is_alive = false,
    ] {
        let mut world = World::new().await;
        world.add_worker("b:1", 100).await;
        fault(&mut world.workers[0]);
        let id = world.submit_one(submission("0s ok", "none")).await;
        assert_eq!(
            (story(&world.run(&id).await).as_str(), world.workers[1].journal.len()),
            ("succeeded: succeeded", 1)
        );
    }
}

#[tokio::test]
async fn a_parked_run_waits_for_a_person() {
    let mut world = World::new().await;
    let (retried, resolved) =
        (world.submit_one(submission("0s fail", "1s")).await, world.submit_one(submission("0s fail", "1s")).await);
    world.wait("5s").await;
    assert_eq!(world.ask(pb::GetAppRequest::default()).await.unwrap().parked_runs, 2);

    let resolve = |id: &String| pb::ResolveRunRequest { note: "paid by hand".into(), ..resolve(id) };
    assert_eq!(world.ask(resolve(&resolved)).await.unwrap().reason, "resolved by tester: paid by hand");
    assert!(world.ask(resolve(&resolved)).await.unwrap_err().ends_with("only a parked or waiting run can be resolved"));
    world
        .ask(pb::RetryRunRequest {
            args: vec!["0s fail;;0s fail; 0s ok".into()],
            replace_args: true,
            ..retry(&retried)
        })
        .await
        .unwrap();
    world.wait("5s").await;
    assert_eq!(story(&world.run(&retried).await), "succeeded: failed failed failed succeeded");
    assert_eq!(world.ask(pb::GetAppRequest::default()).await.unwrap().parked_runs, 0);
}

#[tokio::test]
async fn a_cancelled_run_stays_cancelled_though_its_handler_succeeds() {
    let mut world = World::new().await;
    let id = world.submit_one(submission("5s ok stubborn", "")).await;
    assert!(world.ask(cancel(&id)).await.unwrap().attempts[0].lingering);
    world.wait("10s").await;
    let run = world.run(&id).await;
    assert_eq!(
        (story(&run).as_str(), run.attempts[0].lingering, &*run.attempts[0].late_outcome),
        ("cancelled: cancelled", false, "succeeded")
    );
}

#[tokio::test]
async fn a_run_keeps_its_latest_hundred_attempts() {
    let mut world = World::new().await;
    let id = world.submit_one(submission("0s fail", "1s*104")).await;
    world.wait("2m").await;
    let numbers: Vec<_> = world.run(&id).await.attempts.iter().map(|attempt| attempt.number).collect();
    assert_eq!(numbers, Vec::from_iter(6..=105));
}

#[tokio::test]
async fn a_worker_that_reports_but_cannot_be_called_does_not_keep_a_run_for_ever() {
    let mut world = World::new().await;
    world.workers[0].is_firewalled = true;
    let id = world.submit_one(submission("0s ok", "none")).await;
    world.pass(LEASE * 4).await;
    assert_eq!(story(&world.run(&id).await), "running: running");
    world.pass(LEASE).await;
    assert_eq!(story(&world.run(&id).await), "failed: lost");
}

#[tokio::test]
async fn runs_that_join_or_leave_a_long_lane_while_it_is_being_read_are_neither_lost_nor_run() {
    let mut world = World::new().await;
    let batch = |count| submit(vec![submission("1s ok", "none"); count]);
    let mut waiting = world.ask(batch(4500)).await.unwrap().runs;
    // In every turn that starts runs, and so in the one that reads the next page, one run joins and one leaves.
    for _ in 0..40 {
        world.elapsed += Duration::from_secs(1);
        let (joined, _left) = (world.send(batch(1)), world.send(cancel(&waiting.pop().unwrap().id)));
        world.pass(Duration::ZERO).await;
        waiting.insert(0, joined.await.unwrap().unwrap().runs.remove(0));
    }
    world.wait("1m").await;
    let mut expected: Vec<_> = waiting.iter().map(|run| &*run.id).collect();
    expected.sort_unstable();
    assert!(world.entries().map(|entry| &*entry.run).eq(expected));
}
