use tierce_sdk::{
    RunResult,
    proto::{ListResultsRequest, ListResultsResponse, outcome::Kind, run::State},
};
use tonic::Status;

use crate::harness::Pair;

pub fn succeeded(result: &str) -> RunResult {
    RunResult { run_id: "r".into(), state: State::Succeeded.into(), result: result.into(), ..Default::default() }
}

pub fn failed(error: &str) -> RunResult {
    RunResult { state: State::Failed.into(), error: error.into(), ..Default::default() }
}

pub fn page(results: impl Into<Vec<RunResult>>, next_page: &str) -> ListResultsResponse {
    ListResultsResponse { results: results.into(), next_page: next_page.into() }
}

fn request(task: &str, page: &str) -> ListResultsRequest {
    ListResultsRequest { id: "a".into(), task: task.into(), page: page.into() }
}

#[tokio::test]
async fn partial_results_are_read_page_by_page_through_an_outage_from_the_runs_that_have_one() {
    let mut pair = Pair::running(|cx| async move { Ok(format!("{:?}", cx.partial_results::<u64>().await?)) }).await;
    let (results, resolved) = (&mut pair.center.results, succeeded(""));
    assert_eq!(results.next().await.answer(page([succeeded("1"), failed("no"), resolved], "2")), request("", ""));
    assert_eq!(results.next().await.fail(Status::unavailable("restarting")), request("", "2"));
    assert_eq!(results.next().await.answer(page([], "3")), request("", "2"));
    assert_eq!(results.next().await.answer(page([succeeded("4")], "")), request("", "3"));
    assert_eq!(pair.ending().await, (Kind::Succeeded, r#""[1, 4]""#.into()));
}

#[tokio::test]
async fn no_total_is_made_of_only_some_results() {
    for (missing, cause) in [(succeeded(""), "it was resolved"), (failed("no"), "its state is `failed`")] {
        let mut pair = Pair::running(|cx| async move { Ok(format!("{:?}", cx.results::<Option<u64>>().await?)) }).await;
        pair.center.results.next().await.answer(page([succeeded("1"), missing], ""));
        let (kind, error) = pair.ending().await;
        assert!(kind == Kind::Failed && error.contains(&format!("is missing, as {cause}")), "{kind:?}: {error}");
    }
}

#[tokio::test]
async fn a_result_that_cannot_be_read_names_its_run_and_the_cause() {
    let of_task = |run| Ok(RunResult { task: "shop/settle".into(), ..run });
    for (answer, cause) in [
        // What is left of a cut result may well decode.
        (of_task(RunResult { result_cut: true, ..succeeded("12") }), "the result of run r of shop/settle was cut at"),
        (of_task(succeeded(r#""ten""#)), r#"run r of shop/settle is not a valid `u64`: invalid type: string "ten""#),
        (of_task(succeeded("")), "the result of run r of shop/settle is missing"),
        (Err(Status::failed_precondition("it has been pruned")), "it has been pruned"),
    ] {
        let mut pair =
            Pair::running(|cx| async move { Ok(format!("{:?}", cx.results_of::<u64>("shop/settle").await?)) }).await;
        let call = pair.center.results.next().await;
        assert_eq!(call.request, request("shop/settle", ""));
        match answer {
            Ok(run) => call.answer(page([run], "")),
            Err(status) => call.fail(status),
        };
        let (kind, error) = pair.ending().await;
        assert!(kind == Kind::Failed && error.contains(cause), "{kind:?}: {error}");
    }
}

#[tokio::test]
async fn raw_results_show_failures_and_fetch_no_page_ahead() {
    let mut pair = Pair::running(|cx| async move {
        let first = cx.run_results().next().await?.ok_or("there is none")?;
        Ok(format!("{:?}: {}", first.state(), first.error))
    })
    .await;
    // A page may pass the 4 MiB that tonic takes by default.
    pair.center.results.next().await.answer(page([failed("out of disk"), succeeded(&"1".repeat(5 << 20))], "2"));
    assert_eq!(pair.ending().await, (Kind::Succeeded, r#""Failed: out of disk""#.into()));
    assert!(pair.center.results.is_empty());
}
