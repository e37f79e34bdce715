//! Choosing overloads, fitting arguments, and editing.

use tierce_proto as pb;

use crate::world::*;

const DATE: (&str, &str) = ("date", r#"{"type":"string","format":"date"}"#);
const STRING: (&str, &str) = ("string", r#"{"type":"string"}"#);
const INT32: (&str, &str) = ("int32", r#"{"type":"integer","format":"int32"}"#);
const INT64: (&str, &str) = ("int64", r#"{"type":"integer","format":"int64"}"#);
const REPORT: (&str, &str) =
    ("Report", r#"{"type":"object","properties":{"day":{"type":"string","format":"date"}},"required":["day"]}"#);

/// Has the worker offer these overloads of `b.m`, in the place of what it did.
async fn deploy(world: &mut World, overloads: &[&[(&str, &str)]]) {
    let parameter =
        |&(kind, schema): &(&str, &str)| pb::Parameter { name: "p".into(), r#type: kind.into(), schema: schema.into() };
    let handler = |types: &&[(&str, &str)]| pb::Handler {
        bean: "b".into(),
        method: "m".into(),
        parameters: types.iter().map(parameter).collect(),
        doc: String::new(),
    };
    let registration =
        pb::RegisterRequest { handlers: overloads.iter().map(handler).collect(), ..world.workers[0].registration() };
    world.ask(registration).await.unwrap();
}

fn manual(name: &str, call: &str, args: &[&str]) -> pb::CreateTaskRequest {
    let spec = pb::TaskSpec {
        call: call.into(),
        args: args.iter().map(|&arg| arg.into()).collect(),
        ..spec(name, "manual=yes")
    };
    pb::CreateTaskRequest { spec: Some(spec), ..Default::default() }
}

fn target(task: pb::Task) -> String {
    let spec = task.spec.unwrap();
    format!("{} {}", spec.call, spec.args.join(" "))
}

/// Each case is a call, its arguments, and what is stored or else a part of the refusal.
async fn check(overloads: &[&[(&str, &str)]], cases: &[(&str, &[&str], Result<&str, &str>)]) {
    let mut world = World::new().await;
    deploy(&mut world, overloads).await;
    for (i, &(call, args, expected)) in cases.iter().enumerate() {
        match (world.ask(manual(&format!("t{i}"), call, args)).await.map(target), expected) {
            (Err(refusal), Err(part)) => assert!(refusal.contains(part), "{call} {args:?}: {refusal}"),
            (stored, expected) => assert_eq!(stored.as_deref().map_err(String::as_str), expected, "{call} {args:?}"),
        }
    }
}

#[tokio::test]
async fn count_and_schema_choose_an_overload_and_types_break_a_tie() {
    let cases: &[(_, &[_], _)] = &[
        ("b.m", &["abc"], Ok(r#"b.m(string) "abc""#)),
        ("b.m", &["007"], Ok(r#"b.m(string) "007""#)),
        ("b.m", &["9007199254740993"], Ok("b.m(int64) 9007199254740993")),
        ("b.m", &["2027-02-28", "-5"], Ok(r#"b.m(date,int64) "2027-02-28" -5"#)),
        ("b.m", &["5"], Err("ambiguous: `b.m(int32)`, `b.m(int64)` fit")),
        ("b.m(long)", &["5"], Ok("b.m(int64) 5")),
        ("b.m(java.lang.String)", &["5"], Ok(r#"b.m(string) "5""#)),
        ("b.m(int32)", &["3000000000"], Err("argument 1 (`p`) does not fit `b.m(int32)`")),
        ("b.m(int32)", &["1.0"], Err("does not fit")),
        ("b.m", &["2027-02-30", "1"], Err(r#""2027-02-30" is not a "date""#)),
        ("b.m(bool)", &["true"], Err("it has `b.m(date,int64)`, ")),
        ("b.n", &[], Err("did you mean `b.m(date,int64)`")),
    ];
    check(&[&[STRING], &[INT32], &[INT64], &[DATE, INT64]], cases).await;
}

#[tokio::test]
async fn a_placeholder_takes_the_form_that_its_parameter_needs() {
    let cases: &[(_, &[_], _)] = &[
        ("b.m(date)", &["{{slot-1d}}"], Ok(r#"b.m(date) "{{slot-1d:%Y-%m-%d}}""#)),
        ("b.m(int64)", &["{{slot:%Y%m%d}}"], Ok("b.m(int64) {{slot:%Y%m%d}}")),
        ("b.m(string)", &[r#"say "{{slot:%Y}}""#], Ok(r#"b.m(string) "say \"{{slot:%Y}}\"""#)),
        ("b.m(Report)", &[r#"{"day":"{{slot}}"}"#], Ok(r#"b.m(Report) {"day":"{{slot:%Y-%m-%d}}"}"#)),
        ("b.m(Report)", &["{day: 1}"], Err("is not JSON")),
        ("b.m(int64)", &["{{slot:%m}}"], Err("does not fit")),
        ("b.m(int64)", &["{{slot-9d:%d}}"], Err("does not fit")),
    ];
    check(&[&[DATE], &[INT64], &[STRING], &[REPORT]], cases).await;
}

#[tokio::test]
async fn a_retired_overload_does_not_tie_with_its_successor() {
    let mut world = World::new().await;
    deploy(&mut world, &[&[INT32]]).await;
    world.ask(manual("old", "b.m", &["5"])).await.unwrap();
    world.wait("1s").await;
    deploy(&mut world, &[&[INT64]]).await;
    assert_eq!(target(world.ask(manual("new", "b.m", &["5"])).await.unwrap()), "b.m(int64) 5");

    let stranded = world.ask(pb::GetAppRequest::default()).await.unwrap().stranded.remove(0);
    assert_eq!(
        (&*stranded.handler, &*stranded.tasks[0], &*stranded.offered[0]),
        ("b.m(int32)", "shop/old", "b.m(int64)")
    );
}

#[tokio::test]
async fn a_triggers_other_arguments_must_fit_the_tasks_own_overload() {
    let mut world = World::new().await;
    deploy(&mut world, &[&[INT32], &[STRING]]).await;
    world.ask(manual("t", "b.m", &["5"])).await.unwrap();
    let other = pb::TriggerTaskRequest { args: vec!["abc".into()], replace_args: true, ..trigger("t") };
    assert_says(&world.ask(other).await.unwrap_err(), "does not fit `b.m(int32)`");
}

#[tokio::test]
async fn a_forced_task_and_its_runs_get_their_overload_when_it_is_deployed() {
    let mut world = World::new().await;
    world.ask(pb::CreateTaskRequest { force: true, ..manual("t", "b.m", &["{{slot-1d}}"]) }).await.unwrap();
    let run = world.ask(trigger("t")).await.unwrap();
    assert_eq!(run.reason, "no live worker offers `b.m`");
    world.workers[0].is_alive = false;
    deploy(&mut world, &[&[DATE], &[INT64]]).await;
    let run = world.run(&run.id).await;
    assert_eq!((&*run.handler, &*run.args[0], run.revision), ("b.m(date)", r#""2027-01-03""#, 2));
}

#[tokio::test]
async fn an_edit_changes_only_what_it_names() {
    let mut world = World::new().await;
    let before = world
        .ask(create("t", "cron=0 2 * * * | zone=Asia/Tokyo | tiers=1m | overlap=allow"))
        .await
        .unwrap()
        .spec
        .unwrap();
    let after = world.ask(edit("t", "every=1h")).await.unwrap().spec.unwrap();
    assert_eq!(after, pb::TaskSpec { cron: String::new(), dialect: String::new(), every: "1h".into(), ..before });
}

#[tokio::test]
async fn a_new_expression_does_not_inherit_a_dialect() {
    let mut world = World::new().await;
    world.ask(create("t", "cron=0 0 2 * * *")).await.unwrap();
    assert!(world.ask(edit("t", "cron=0 0 2 ? * 1")).await.unwrap_err().contains("--dialect"));
}

#[tokio::test]
async fn a_bad_definition_is_refused_with_its_cause_and_stores_nothing() {
    let mut world = World::new().await;
    for (fields, cause) in [
        ("", "has no schedule"),
        ("every=1m | cron=* * * * *", "not --cron and --every"),
        ("every=10ms", "use 1s or more"),
        ("at=2026-01-01", "in the past"),
        ("cron=0 0 0 * * ? 2020", "never fire"),
        ("every=1m | dialect=unix", "give --cron too"),
        ("every=1m | overlap=wait", "skip, queue, replace, allow"),
        ("every=1m | timeout=0s", "write `none`"),
        ("every=1m | call=settle", "write BEAN.METHOD"),
    ] {
        let refusal = world.ask(create("t", fields)).await.unwrap_err();
        assert!(refusal.contains(cause), "{fields}: {refusal}");
    }
    assert!(world.store.task(&task("t")).await.unwrap().is_none());
}
