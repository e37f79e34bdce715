//! An app manages its own tasks through the SDK's client.

use jiff::{SignedDuration, Timestamp};
use tierce_proto::run::State;
use tierce_proto::{
    BackfillTaskRequest, CalendarSpec, CreateTaskRequest, EditCalendarRequest, EditTaskRequest, LimitSpec,
    SetLimitRequest, TaskSpec, TriggerTaskRequest,
};
use tierce_sdk::{Client, Error};
use tonic::Code;

use crate::support::Scene;

const SETTLE: &str = "shop/settle";
const REPORT: &str = "shop/report";
const OPEN: &str = "shop/open";

#[test]
fn the_client_defines_runs_explains_and_deletes_tasks() {
    let (scene, _worker) = Scene::staffed("");
    let client = scene.client();
    scene.runtime.block_on(define(&client)).unwrap();

    let other = vec![r#""other""#.into()];
    let trigger = TriggerTaskRequest { name: SETTLE.into(), args: other, replace_args: true, ..Default::default() };
    let triggered = scene.runtime.block_on(client.trigger_task(trigger)).unwrap().id;
    scene.until(&triggered, "succeeded:");
    let (from, to) = ("2024-03-01".into(), "2024-03-03".into());
    let backfill = BackfillTaskRequest { name: SETTLE.into(), from, to, ..Default::default() };
    assert_eq!(scene.runtime.block_on(client.backfill_task(backfill)).unwrap().slots, 2);
    let reports = scene.until_runs(REPORT, 3, State::Succeeded);
    let results = Vec::from_iter(reports.iter().map(|run| run.result.as_str()));
    assert_eq!(results, [r#"["other","other"]"#, r#"["2024-03-01","2024-03-01"]"#, r#"["2024-03-02","2024-03-02"]"#]);

    scene.runtime.block_on(read(&client, &triggered)).unwrap();
    scene.runtime.block_on(pause_and_delete(&client)).unwrap();
    scene.audit();
}

async fn define(client: &Client) -> Result<(), Error> {
    let calendar = |day: &str| CalendarSpec { name: OPEN.into(), exclude: vec![day.into()], ..Default::default() };
    client.create_calendar(calendar("sat")).await?;
    client.edit_calendar(EditCalendarRequest { spec: Some(calendar("sun")), fields: vec!["exclude".into()] }).await?;

    let spec = |name: &str, call: &str| TaskSpec { name: name.into(), call: call.into(), ..Default::default() };
    let (args, cron, calendars) = (vec!["{{slot:%F}}".into()], "0 2 * * *".into(), vec!["open".into()]);
    let settle = TaskSpec { args, cron, calendars, ..spec(SETTLE, "probe.echo") };
    client.create_task(CreateTaskRequest { spec: Some(settle), paused: true, ..Default::default() }).await?;
    let report = TaskSpec { after: vec![SETTLE.into()], ..spec(REPORT, "flow.read") };
    client.create_task(CreateTaskRequest { spec: Some(report), ..Default::default() }).await?;
    let (sharded, fields) = (TaskSpec { shards: 2, ..spec(SETTLE, "") }, vec!["shards".into()]);
    assert_eq!(
        client.edit_task(EditTaskRequest { spec: Some(sharded), fields, ..Default::default() }).await?.revision,
        2
    );

    let limit = LimitSpec { task: "settle".into(), concurrency: 1, ..Default::default() };
    client.set_limit(SetLimitRequest { spec: Some(limit), ..Default::default() }).await.map(drop)
}

async fn read(client: &Client, triggered: &str) -> Result<(), Error> {
    assert_eq!(client.run(triggered).await?.children.unwrap().succeeded, 2);
    assert_eq!(client.children(triggered).all().await?.len(), 2);
    assert_eq!(client.results(triggered).all().await?[1].result, r#""other""#);
    assert_eq!(client.tasks().all().await?.len(), 2);
    assert_eq!(client.task_tree(SETTLE).await?.tasks.len(), 2);
    assert_eq!(client.calendar(OPEN).await?.tasks, [SETTLE]);
    assert_eq!(client.limits().await?.len(), 1);
    let why = client.explain_slot(SETTLE, "2024-03-01T09:00:00Z".parse::<Timestamp>().unwrap()).await?;
    assert!(why.sentence.contains("succeeded") && why.slot.unwrap().to_string() == "2024-03-01T02:00:00Z", "{why:?}");
    Ok(())
}

async fn pause_and_delete(client: &Client) -> Result<(), Error> {
    let until = Timestamp::now() + SignedDuration::from_hours(1);
    client.pause_task_until(REPORT, until).await?;
    assert_eq!(client.task(REPORT).await?.paused_until.unwrap().seconds, until.as_second());
    assert!(!client.resume_task(REPORT).await?.paused);
    assert_eq!(client.pause_app_until(until).await?.pause.unwrap().until.unwrap().seconds, until.as_second());
    assert_eq!(client.resume_app().await?.pause, None);

    for refusal in [client.delete_task(SETTLE).await.map(drop), client.delete_calendar(OPEN).await.map(drop)] {
        assert!(matches!(refusal, Err(Error::Refused { code: Code::FailedPrecondition, .. })), "{refusal:?}");
    }
    client.delete_task(REPORT).await?;
    client.delete_task(SETTLE).await?;
    client.delete_calendar(OPEN).await?;
    assert!(client.limits().await?.is_empty() && client.calendars().await?.is_empty());
    Ok(())
}
