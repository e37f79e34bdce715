//! What an app may hold, and what it still does when it is full.

use tierce_center::model::{Decision, State, instant, limits};
use tierce_proto as pb;

use crate::world::*;

/// With these limits, which hold across a load as well.
async fn world(change: impl FnOnce(&mut limits::PerApp)) -> World {
    let mut world = World::new().await;
    change(&mut world.per_app);
    world.away("0s").await;
    world
}

fn later(key: &str) -> pb::Submission {
    pb::Submission { key: key.into(), delay: "1h".into(), ..submission("0s ok", "none") }
}

/// A worker of `bean.method(type)` for each pair.
fn worker(id: &str, handlers: impl IntoIterator<Item = (String, String)>) -> pb::RegisterRequest {
    let handler = |(method, r#type)| {
        let parameters = vec![pb::Parameter { r#type, ..Default::default() }];
        pb::Handler { bean: "bean".into(), method, parameters, doc: String::new() }
    };
    pb::RegisterRequest {
        handlers: handlers.into_iter().map(handler).collect(),
        ..Worker::new(id.into(), &format!("{id}:1"), 1).registration()
    }
}

fn overloads(types: std::ops::Range<usize>) -> impl Iterator<Item = (String, String)> {
    types.map(|i| ("m".into(), format!("T{i}")))
}

#[track_caller]
fn assert_over<T: std::fmt::Debug>(reply: Result<T, String>, limit: &str) {
    assert!(reply.as_ref().is_err_and(|refusal| refusal.contains(&format!("limit of {limit}"))), "{reply:?}");
}

#[tokio::test]
async fn an_app_full_of_tasks_takes_edits_and_has_room_after_a_delete() {
    let mut world = world(|most| most.tasks = 2).await;
    for name in ["a", "b"] {
        world.ask(create(name, "manual=yes")).await.unwrap();
    }
    world.away("0s").await;
    assert_over(world.ask(create("c", "manual=yes")).await, "2 tasks");
    assert!(world.ask(create("a", "manual=yes")).await.unwrap_err().contains("exists"));
    world.ask(edit("a", "every=1h")).await.unwrap();
    world.ask(delete("b")).await.unwrap();
    world.ask(create("c", "manual=yes")).await.unwrap();
}

#[tokio::test]
async fn the_bytes_of_tasks_are_counted_through_edits_deletes_and_loads() {
    let mut world = world(|most| most.task_bytes = 3000).await;
    let described = |bytes| format!("manual=yes | description={}", "x".repeat(bytes));
    world.ask(create("a", &described(2000))).await.unwrap();
    world.away("0s").await;
    assert_over(world.ask(create("b", &described(2000))).await, "3000 bytes");
    world.ask(edit("a", &described(500))).await.unwrap();
    world.ask(create("b", &described(2000))).await.unwrap();
    assert_over(world.ask(edit("a", &described(2000))).await, "3000 bytes");
    world.ask(delete("b")).await.unwrap();
    world.ask(edit("a", &described(2000))).await.unwrap();
}

#[tokio::test]
async fn an_app_full_of_tickets_answers_a_repeat_and_has_room_when_a_lease_ends() {
    let mut world = world(|most| most.tickets = 1).await;
    let first = pb::PrepareRequest { request_id: "r".into(), ..prepare("a", 1) };
    let granted = world.ask(first.clone()).await.unwrap();
    assert_over(world.ask(prepare("b", 1)).await, "1 tickets");
    assert_eq!(world.ask(first).await, Ok(granted));
    world.wait("11s").await;
    assert_eq!(world.ask(prepare("b", 1)).await.unwrap().decision(), Decision::Granted);
}

#[tokio::test]
async fn an_app_full_of_waiting_runs_refuses_new_work_alone() {
    let mut world = world(|most| most.waiting_runs = 2).await;
    world.ask(create("manual", "manual=yes")).await.unwrap();
    let failed = world.submit_one(submission("0s fail", "none")).await;
    let running = world.submit_one(submission("5s fail; 0s ok", "1s")).await;
    let first = world.submit_one(later("first")).await;
    assert_over(world.ask(submit([later(""), later("")])).await, "2 waiting runs");
    let second = world.submit_one(later("")).await;
    world.away("0s").await;
    world.wait("1s").await;

    assert_over(world.ask(submit([later("")])).await, "2 waiting runs");
    assert_over(world.ask(send([callback(HOOK, "")])).await, "2 waiting runs");
    assert_over(world.ask(trigger("manual")).await, "2 waiting runs");
    assert_over(world.ask(retry(&failed)).await, "2 waiting runs");
    assert_eq!(world.count(State::Waiting).await, 2);

    assert_eq!(world.submit_one(later("first")).await, first);
    world.wait("10s").await;
    assert_eq!(story(&world.run(&running).await), "succeeded: failed succeeded");
    world.ask(cancel(&second)).await.unwrap();
    world.submit_one(later("")).await;
    world.ask(retry(&first)).await.unwrap();
}

#[tokio::test]
async fn shards_count_as_waiting_runs() {
    let mut world = world(|most| most.waiting_runs = 4).await;
    assert_over(world.ask(submit([work("shards=5")])).await, "4 waiting runs");
    world.give("shards=3").await;
}

#[tokio::test]
async fn a_full_app_fires_idle_tasks_and_records_the_slots_that_it_cannot_queue() {
    let mut world = world(|most| most.waiting_runs = 1).await;
    world.submit_one(later("")).await;
    world.wait("2s").await;
    world.ask(create("quick", "every=1s")).await.unwrap();
    world.ask(create("slow", "every=1s | overlap=queue | script=1h ok")).await.unwrap();
    world.wait("3s").await;
    assert_eq!(world.slots("quick").await, "3:succeeded 4:succeeded 5:succeeded");
    assert_eq!(world.slots("slow").await, "3:running 4:skipped 5:skipped");
    let skips = world.runs().await.into_iter().filter(|run| run.state() == State::Skipped);
    assert_eq!(skips.filter(|skip| skip.reason.contains("limit of 1 waiting runs")).count(), 2);
}

#[tokio::test]
async fn an_app_full_of_workers_takes_a_known_one_and_a_successor() {
    let mut world = world(|most| most.workers = 2).await;
    world.ask(worker("b", [])).await.unwrap();
    assert_over(world.ask(worker("c", [])).await, "2 workers");
    world.ask(worker("b", [])).await.unwrap();
    world.ask(pb::RegisterRequest { address: "b:1".into(), ..worker("c", []) }).await.unwrap();
}

#[tokio::test]
async fn retired_handlers_make_room_oldest_first_and_live_ones_never() {
    let (mut world, most) = (World::new().await, limits::OVERLOADS);
    assert_over(world.ask(worker("b", overloads(0..most + 1))).await, "32 overloads");
    world.ask(worker("b", overloads(1..2))).await.unwrap();
    world.wait("1s").await;
    world.ask(worker("b", overloads(0..1).chain(overloads(2..most)))).await.unwrap();
    assert_over(world.ask(worker("c", overloads(most..most + 2))).await, "32 overloads");

    world.ask(worker("b", overloads(most..most + 1))).await.unwrap();
    for _ in ["in memory", "as stored"] {
        let listed = pb::ListHandlersRequest { call: "bean.m".into(), ..Default::default() };
        let handlers = world.ask(listed).await.unwrap().handlers;
        assert_eq!(handlers.len(), most);
        assert!(handlers.iter().all(|handler| handler.signature != "bean.m(T1)"));
        world.away("0s").await;
    }
}

#[tokio::test]
async fn the_handlers_of_all_live_workers_count_together() {
    let mut world = World::new().await;
    let methods = (0..limits::HANDLERS_PER_APP).map(|i| (format!("m{i}"), "T".into()));
    assert_over(world.ask(worker("b", methods)).await, "10000 handlers");

    let documented = |id: &str| {
        let mut worker = worker(id, [(id.into(), "T".into())]);
        worker.handlers[0].doc = "x".repeat(limits::HANDLER_BYTES_PER_APP / 2);
        worker
    };
    world.ask(documented("b")).await.unwrap();
    assert_over(world.ask(documented("c")).await, "16777216 bytes");
}

#[tokio::test]
async fn a_snooze_past_the_limit_is_cut_and_its_attempt_says_so() {
    let mut world = World::new().await;
    let id = world.submit_one(submission("1h ok", "none")).await;
    let (kind, snooze) = (pb::outcome::Kind::Snoozed.into(), instant::duration_to_proto(2 * limits::SNOOZE));
    let outcomes = vec![pb::Outcome { run_id: id.clone(), attempt: 1, kind, snooze, ..Default::default() }];
    world.ask(pb::ReportRequest { worker_id: "w0".into(), outcomes, ..Default::default() }).await.unwrap();
    let run = world.run(&id).await;
    assert_eq!(instant::from_proto(run.due_at), Some(instant::after(START, limits::SNOOZE)));
    assert_eq!(run.attempts[0].error, "the snooze was cut to the limit of 365d.");
}

#[tokio::test]
async fn the_checks_of_a_batch_count_together() {
    let mut world = World::new().await;
    let fields = serde_json::Value::from_iter((0..5000).map(|i| (i.to_string(), true)));
    let mut wide = worker("b", overloads(0..1));
    wide.handlers[0].parameters[0].schema = serde_json::json!({"properties": fields}).to_string();
    world.ask(wide).await.unwrap();
    let run = pb::Submission { call: "bean.m".into(), args: vec![format!("{:?}", [0; 60_000])], ..later("") };
    world.ask(submit([run.clone()])).await.unwrap();
    assert_over(world.ask(submit([run.clone(), run])).await, "500000000 steps");
}
