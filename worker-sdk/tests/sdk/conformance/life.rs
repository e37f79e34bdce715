//! How a worker starts, outlasts its center, and stops.

use std::time::Duration;

use tierce_sdk::proto::{dispatch_response::Answer, *};
use tonic::{Code, Status};

use super::{
    probe::{CAPACITY, Language, Process},
    scene::{Scene, told},
};
use crate::{
    center::Center,
    harness::{NO_HEARTBEAT, invoke, registered},
};

pub async fn each_start_registers_a_new_id_and_secret_and_then_heartbeats(language: Language) {
    let mut center = Center::start();
    let _process = Process::start(language, &center.url, false);
    for code in [Code::Unavailable, Code::ResourceExhausted, Code::Unimplemented, Code::NotFound] {
        center.registers.next().await.fail(Status::new(code, "not yet"));
    }
    let call = center.registers.next().await;
    assert_eq!(call.authorization.as_deref(), Some("Bearer token"));
    let worker = call.answer(registered(Duration::from_millis(10)));
    assert_eq!((&*worker.app, worker.capacity as usize, worker.epoch, worker.sequence), ("shop", CAPACITY, 0, 0));

    let signature = |handler: &Handler| {
        assert!(handler.parameters.iter().all(|parameter| parameter.schema.contains("type")), "{handler:?}");
        let types: Vec<_> = handler.parameters.iter().map(|parameter| &*parameter.r#type).collect();
        format!("{}.{}({})", handler.bean, handler.method, types.join(","))
    };
    let mut overloads: Vec<_> = worker.handlers.iter().filter(|it| it.method == "echo").map(signature).collect();
    overloads.sort();
    assert_eq!(overloads, ["probe.echo(int64)", "probe.echo(string)", "probe.echo(string,int64)"]);

    // Too many to come in time at a pace of the worker's own.
    for _ in 0..25 {
        let report = center.reports.next().await;
        assert_eq!(report.authorization.as_deref(), Some("Bearer token"));
        assert_eq!(report.answer(ReportResponse::default()).worker_id, worker.worker_id);
    }
    let other = Scene::start(language).await.worker;
    assert!(other.worker_id != worker.worker_id && other.secret != worker.secret);
}

pub async fn work_goes_on_while_the_center_is_away(language: Language) {
    let mut scene = Scene::start(language).await;
    let (short, long) = (scene.start_waiting("b").await, scene.start_waiting("c").await);
    scene.dispatch([invoke("a", "count")]).await;
    let _never_answered = scene.report_with_outcomes().await;
    scene.cable.cut().await;
    drop(short);
    (scene.epoch, scene.sequence) = (2, 0);
    scene.until_running(1).await;
    assert_eq!(scene.held().await, "a finished, b finished, c running");

    scene.cable.mend();
    assert_eq!(told(&scene.outcomes(2).await), "a succeeded 1, b succeeded");

    // It had been given up meanwhile.
    scene.dispatch([invoke("d", "count")]).await;
    let report = scene.report_with_outcomes().await.answer(ReportResponse { register_again: true, pull: false });
    let (epoch, sequence) = (scene.epoch, scene.sequence);
    assert_eq!((report.epoch, report.sequence), (epoch, sequence));
    let again = scene.center.registers.next().await.answer(registered(NO_HEARTBEAT));
    assert_eq!(again, RegisterRequest { epoch, sequence, ..scene.worker.clone() });
    assert_eq!(scene.held().await, "c running");
    drop(long);
    assert_eq!(told(&scene.outcomes(1).await), "c succeeded");
    scene.end().await;
}

pub async fn a_drain_takes_no_more_and_delivers_everything(language: Language) {
    let mut scene = Scene::start(language).await;
    let (first, second) = (scene.start_waiting("a").await, scene.start_waiting("b").await);
    scene.process.terminate();
    assert_eq!(scene.report_that(|report| report.draining).await.answer(ReportResponse::default()).held, Some(2));
    assert_eq!(
        scene.dispatch([invoke("-", "count"), invoke("a", "count")]).await,
        [Answer::Draining, Answer::Accepted]
    );
    assert!(scene.sync().await.draining);

    let summary = |report: ReportRequest| (told(&report.outcomes), report.draining, report.held);
    drop(first);
    let report = scene.report_with_outcomes().await.answer(ReportResponse::default());
    assert_eq!(summary(report), ("a succeeded".into(), true, Some(2)));
    drop(second);
    let failed = scene.report_with_outcomes().await.fail(Status::unavailable("away"));
    let last = scene.report_with_outcomes().await.answer(ReportResponse::default());
    assert_eq!(failed, last);
    assert_eq!(summary(last), ("b succeeded".into(), true, Some(1)));
    assert_eq!(scene.process.exit_code().await, Some(0));
}

pub async fn a_refused_token_ends_the_worker(language: Language) {
    let mut scene = Scene::start(language).await;
    scene.dispatch([invoke("a", "count")]).await;
    scene.report_with_outcomes().await.fail(Status::unauthenticated("the token is revoked"));
    assert_eq!(scene.process.exit_code().await, Some(1));
}
