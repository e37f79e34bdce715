//! The client's calls on tasks, runs, the app, limits and calendars.

use std::{fmt::Debug, time::SystemTime};

use prost::Message;
use tierce_sdk::{Client, Error, proto::*};
use tonic::Status;

use self::AfterDoubt::{GivesUp, Repeats};
use crate::{
    center::{Center, soon},
    client::client,
    results::{failed, page, succeeded},
};

const NAME: &str = "shop/settle";
const TIME: SystemTime = SystemTime::UNIX_EPOCH;
const TIME_TEXT: &str = "1970-01-01T00:00:00Z";

/// What a call does after an unclear answer.
enum AfterDoubt {
    Repeats,
    GivesUp,
}

/// Leaves the call's first try in doubt, checks what it does then, and gives its result once it has `answer`.
async fn check<T: Debug, Req: Message + Default + PartialEq + Debug>(
    call: impl AsyncFn(&Client) -> Result<T, Error>,
    (after_doubt, rpc, request): (AfterDoubt, &str, Req),
    answer: &impl Message,
) -> T {
    let mut center = Center::start();
    let client = client(&center.url);
    let calls = async {
        if matches!(after_doubt, GivesUp) {
            let first = call(&client).await;
            assert!(matches!(first, Err(Error::OutcomeUnknown(_))), "{rpc}: {first:?}");
        }
        call(&client).await.unwrap()
    };
    let answers = async {
        let first = center.others.next().await.fail(Status::unavailable("the commit failed"));
        assert_eq!((first.0, Req::decode(&*first.1).unwrap()), (rpc, request));
        assert_eq!(center.others.next().await.answer(answer.encode_to_vec()), first);
    };
    soon(async { tokio::join!(calls, answers).0 }).await
}

/// As `check`, for a call that returns the center's answer as it is.
async fn relays<T: Message + PartialEq + Debug, Req: Message + Default + PartialEq + Debug>(
    call: impl AsyncFn(&Client) -> Result<T, Error>,
    expected: (AfterDoubt, &str, Req),
    answer: &T,
) {
    assert_eq!(&check(call, expected, answer).await, answer);
}

#[tokio::test]
async fn a_task_is_defined_paused_and_deleted() {
    let (spec, name) =
        (Some(TaskSpec { name: NAME.into(), ..Default::default() }), || TaskRequest { name: NAME.into() });
    let task = &Task { spec: spec.clone(), ..Default::default() };
    let create = || CreateTaskRequest { spec: spec.clone(), paused: true, ..Default::default() };
    let edit = || EditTaskRequest { spec: spec.clone(), fields: vec!["shards".into()], ..Default::default() };
    let pause = |until: &str| PauseTaskRequest { name: NAME.into(), until: until.into() };
    let deleted = &DeleteTaskResponse { cancelled_runs: 2 };

    relays(async |c| c.create_task(create()).await, (GivesUp, "create_task", create()), task).await;
    relays(async |c| c.edit_task(edit()).await, (Repeats, "edit_task", edit()), task).await;
    relays(async |c| c.task(NAME).await, (Repeats, "get_task", name()), task).await;
    relays(async |c| c.pause_task(NAME).await, (Repeats, "pause_task", pause("")), task).await;
    relays(async |c| c.pause_task_until(NAME, TIME).await, (Repeats, "pause_task", pause(TIME_TEXT)), task).await;
    relays(async |c| c.resume_task(NAME).await, (Repeats, "resume_task", name()), task).await;
    relays(async |c| c.delete_task(NAME).await, (GivesUp, "delete_task", name()), deleted).await;
}

#[tokio::test]
async fn a_trigger_is_sent_once_and_uses_the_arguments_that_it_is_given() {
    let run = &Run { id: "r".into(), ..Default::default() };
    for (args, asked, sent) in [(vec![], false, false), (vec![], true, true), (vec!["7".to_owned()], false, true)] {
        let trigger = |replace_args| TriggerTaskRequest { args: args.clone(), replace_args, ..Default::default() };
        relays(async |c| c.trigger_task(trigger(asked)).await, (GivesUp, "trigger_task", trigger(sent)), run).await;
    }
}

#[tokio::test]
async fn a_backfill_is_repeated_only_if_it_just_counts() {
    let left = &Backfill { slots: 30, ..Default::default() };
    for (dry_run, stop, then) in [(true, false, Repeats), (false, false, GivesUp), (true, true, GivesUp)] {
        let request = || BackfillTaskRequest { name: NAME.into(), dry_run, stop, ..Default::default() };
        relays(async |c| c.backfill_task(request()).await, (then, "backfill_task", request()), left).await;
    }
}

#[tokio::test]
async fn a_slot_a_tree_and_a_run_are_read() {
    let why = &SlotExplanation { sentence: "It was paused.".into(), ..Default::default() };
    let slot = ExplainSlotRequest { name: NAME.into(), at: TIME_TEXT.into() };
    relays(async |c| c.explain_slot(NAME, TIME).await, (Repeats, "explain_slot", slot), why).await;

    let (tree, name) = (&TaskTree { is_cut: true, ..Default::default() }, TaskRequest { name: NAME.into() });
    relays(async |c| c.task_tree(NAME).await, (Repeats, "get_task_tree", name), tree).await;

    let answer = &GetRunResponse { run: Some(Run { id: "r".into(), ..Default::default() }), ..Default::default() };
    let request = GetRunRequest { id: "r".into(), ..Default::default() };
    assert_eq!(check(async |c| c.run("r").await, (Repeats, "get_run", request), answer).await.id, "r");
}

#[tokio::test]
async fn pauses_and_limits_are_those_of_the_clients_app() {
    let (app, resume) = (&App { name: "shop".into(), ..Default::default() }, ResumeAppRequest { name: "shop".into() });
    let pause = |until: &str| PauseAppRequest { name: "shop".into(), until: until.into(), ..Default::default() };
    relays(async |c| c.pause_app().await, (Repeats, "pause_app", pause("")), app).await;
    relays(async |c| c.pause_app_until(TIME).await, (Repeats, "pause_app", pause(TIME_TEXT)), app).await;
    relays(async |c| c.resume_app().await, (Repeats, "resume_app", resume), app).await;

    let spec = |app: &str| LimitSpec { app: app.into(), group: "*".into(), concurrency: 2, ..Default::default() };
    let set = |app| SetLimitRequest { spec: Some(spec(app)), ..Default::default() };
    let (limit, delete) =
        (&Limit { running: 1, ..Default::default() }, DeleteLimitRequest { spec: Some(spec("shop")) });
    relays(async |c| c.set_limit(set("")).await, (Repeats, "set_limit", set("shop")), limit).await;
    relays(async |c| c.set_limit(set("bank")).await, (Repeats, "set_limit", set("bank")), limit).await;
    relays(async |c| c.delete_limit(spec("")).await, (GivesUp, "delete_limit", delete), limit).await;

    let (list, all) = (ListLimitsRequest { app: "shop".into() }, ListLimitsResponse { limits: vec![limit.clone()] });
    assert_eq!(check(async |c| c.limits().await, (Repeats, "list_limits", list), &all).await, all.limits);
}

#[tokio::test]
async fn a_calendar_is_defined_read_and_deleted() {
    let spec = || CalendarSpec { name: NAME.into(), exclude: vec!["sat".into()], ..Default::default() };
    let (create, name) = (CreateCalendarRequest { spec: Some(spec()) }, || CalendarRequest { name: NAME.into() });
    let edit = || EditCalendarRequest { spec: Some(spec()), fields: vec!["exclude".into()] };
    let stored = &Calendar { task_count: 3, ..Default::default() };
    relays(async |c| c.create_calendar(spec()).await, (GivesUp, "create_calendar", create), stored).await;
    relays(async |c| c.edit_calendar(edit()).await, (Repeats, "edit_calendar", edit()), stored).await;
    relays(async |c| c.calendar(NAME).await, (Repeats, "get_calendar", name()), stored).await;
    relays(async |c| c.delete_calendar(NAME).await, (GivesUp, "delete_calendar", name()), stored).await;

    let (list, all) =
        (ListCalendarsRequest { app: "shop".into() }, ListCalendarsResponse { calendars: vec![stored.clone()] });
    assert_eq!(check(async |c| c.calendars().await, (Repeats, "list_calendars", list), &all).await, all.calendars);
}

#[tokio::test]
async fn tasks_and_children_are_listed_to_their_last_page() {
    let mut center = Center::start();
    let client = client(&center.url);
    let answers = async {
        for (page, next_page) in [("", "2"), ("2", "")] {
            let answer =
                ListTasksResponse { tasks: vec![Task::default()], next_page: next_page.into(), ..Default::default() };
            let request = ListTasksRequest { app: "shop".into(), page: page.into(), ..Default::default() };
            let asked = center.others.next().await.answer(answer.encode_to_vec());
            assert_eq!(asked, ("list_tasks", request.encode_to_vec()));
        }
        for (page, next_page) in [("", "2"), ("2", "")] {
            let answer =
                ListRunsResponse { runs: vec![Run::default(); 2], next_page: next_page.into(), cursor: "c".into() };
            let request = ListRunsRequest { parent: "r".into(), page: page.into(), limit: 1000, ..Default::default() };
            let asked = center.others.next().await.answer(answer.encode_to_vec());
            assert_eq!(asked, ("list_runs", request.encode_to_vec()));
        }
    };
    let lists = async { (client.tasks().all().await.unwrap().len(), client.children("r").all().await.unwrap().len()) };
    assert_eq!(tokio::join!(soon(lists), answers).0, (2, 4));
    assert!(matches!(soon(client.children("").all()).await, Err(Error::Invalid(text)) if text.contains("id is empty")));
}

#[tokio::test]
async fn a_listing_goes_on_from_the_page_that_failed() {
    let mut center = Center::start();
    let mut results = client(&center.url).results("r");
    let answers = async {
        assert_eq!(center.results.next().await.answer(page([succeeded("1")], "2")).id, "r");
        center.results.next().await.fail(Status::permission_denied("not now"));
        assert_eq!(center.results.next().await.answer(page([failed("no")], "")).page, "2");
    };
    let reads = async {
        assert_eq!(results.next().await.unwrap(), Some(succeeded("1")));
        assert_eq!(results.next().await.unwrap_err().to_string(), "not now");
        assert_eq!(results.all().await.unwrap(), [failed("no")]);
    };
    tokio::join!(soon(reads), answers);
}
