//! What handlers write, and how it leaves the worker.

use std::{future::pending, sync::Arc};

use prost::Message;
use tierce_sdk::{
    Context, Handler, Outcome,
    proto::{LogLine, LogLines, WriteLogsRequest, WriteLogsResponse, log_line},
    testing::{Ending, TestKit},
};
use tokio::sync::Notify;
use tonic::Status;
use tracing::{Instrument, Level};
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::{
    center::Call,
    harness::{Pair, is_last},
};

fn messages(lines: &[LogLine]) -> Vec<&str> {
    lines.iter().map(|line| line.message.as_str()).collect()
}

fn decode(lines: &[u8]) -> Vec<LogLine> {
    LogLines::decode(lines).unwrap().lines
}

fn lines_of(call: &Call<(&'static str, Vec<u8>), Vec<u8>>) -> Vec<LogLine> {
    let chunks = WriteLogsRequest::decode(&*call.request.1).unwrap().chunks;
    chunks.iter().flat_map(|chunk| decode(&chunk.lines)).collect()
}

fn stored() -> Vec<u8> {
    WriteLogsResponse {}.encode_to_vec()
}

#[tokio::test]
async fn the_kit_gives_each_line_with_its_parts_and_a_panics_message() {
    async fn pay() -> Outcome {
        let cause = std::io::Error::other("no funds");
        tracing::warn!(target: "till", order = 7, who = "Ké", cause = &cause as &dyn std::error::Error, "declined");
        tracing::info!(parent: None, "for the app's own log");
        tracing::info!("{}", "é".repeat(5000));
        panic!("the till is empty")
    }
    let logged = TestKit::new().handler(Handler::new("shop.pay", pay)).call("shop.pay").logged().await.unwrap();

    assert!(matches!(logged.ending, Ending::Failed(_)));
    let long = format!("{}… [cut: 10000 bytes in all]", "é".repeat(4096));
    assert_eq!(messages(&logged.lines), ["declined", &long, "the till is empty"]);
    let first = &logged.lines[0];
    let fields = Vec::from_iter(first.fields.iter().map(|field| format!("{}={}", field.name, field.value)));
    assert_eq!((first.level(), first.target.as_str()), (log_line::Level::Warn, "till"));
    assert_eq!(fields, ["order=7", "who=Ké", "cause=no funds"]);
}

#[tokio::test]
async fn a_filter_that_leaves_out_the_sdks_span_loses_no_line() {
    let filter = Targets::new().with_target(module_path!(), Level::INFO);
    let _subscriber = tracing_subscriber::registry().with(filter).with(tierce_sdk::log_layer()).set_default();
    let handler = Handler::new("shop.pay", || async {
        tracing::info!("own");
        tracing::debug!("filtered");
        tokio::spawn(async { tracing::info!("in its span") }.instrument(tracing::info_span!("part"))).await?;
        tokio::spawn(async { tracing::info!("astray") }).await?;
        Ok(())
    });

    let logged = TestKit::new().handler(handler).call("shop.pay").logged().await.unwrap();

    assert_eq!(messages(&logged.lines), ["own", "in its span"]);
}

#[tokio::test]
async fn the_lines_of_a_short_attempt_go_with_its_outcome() {
    let mut pair = Pair::running(|cx: Context| async move {
        ["one", "two"].into_iter().for_each(|text| cx.log(Level::INFO, "stdout", text));
        Ok(String::new())
    })
    .await;

    let outcome = pair.outcomes(1).await.remove(0);

    assert_eq!((outcome.log_lines, messages(&decode(&outcome.log_end))), (2, vec!["one", "two"]));
}

#[tokio::test]
async fn a_refused_chunk_is_repeated_and_holds_up_no_outcome() {
    let gate = Arc::new(Notify::new());
    let passed = gate.clone();
    let mut pair = Pair::running(move |cx: Context| {
        let gate = passed.clone();
        async move {
            cx.log(Level::INFO, "stdout", "early");
            gate.notified().await;
            cx.log(Level::INFO, "stdout", "late");
            Ok(String::new())
        }
    })
    .await;

    let first = pair.center.others.next().await.fail(Status::unavailable("the database is away"));
    let again = pair.center.others.next().await;
    assert_eq!((&again.request, messages(&lines_of(&again))), (&first, vec!["early"]));
    gate.notify_one();
    let outcome = pair.outcomes(1).await.remove(0);
    assert_eq!((outcome.log_lines, outcome.log_end.len()), (2, 0));

    again.answer(stored());
    assert_eq!(messages(&lines_of(&pair.center.others.next().await)), ["late"]);
}

#[tokio::test]
async fn a_worker_that_leaves_sends_its_last_lines_first() {
    let mut pair = Pair::running(|cx: Context| async move {
        cx.draining().await;
        (0..100).for_each(|_| cx.log(Level::INFO, "stdout", &"x".repeat(100)));
        Ok(String::new())
    })
    .await;

    pair.worker.shutdown.cancel();
    while !is_last(&pair.report().await) {}

    let last = pair.center.others.next().await;
    assert_eq!(lines_of(&last).len(), 100);
    last.answer(stored());
    pair.worker.ended().await.unwrap();
}

#[tokio::test]
async fn the_kit_shows_the_lines_of_an_attempt_that_goes_on() {
    let handler = Handler::with_context("shop.wait", |cx: Context| async move {
        tracing::info!("waiting");
        cx.progress(1, 2);
        pending::<Outcome>().await
    });
    let attempt = TestKit::new().handler(handler).call("shop.wait").start().unwrap();

    attempt.next_progress().await;

    assert_eq!(messages(&attempt.log()), ["waiting"]);
}
