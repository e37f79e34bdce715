//! Choosing a handler, and the ways in which one can end.

use crate::support::Scene;

#[test]
fn count_schema_and_types_choose_the_overload() {
    let (scene, _worker) = Scene::staffed("");
    for (call, chosen) in [
        ("shop/pick.one 5000000000", "int64 5000000000"),
        (r#"shop/pick.one '["a","b"]'"#, "list a+b"),
        (r#"shop/pick.one '{"item":"tea","count":2}'"#, "order 2 tea"),
        ("shop/pick.one 2027-03-01 -7", "date 2027-03-01 -7"),
        ("shop/pick.one 2027-03-01 true", "string 2027-03-01 true"),
        ("shop/pick.one 5 --types int32", "int32 5"),
        ("'shop/pick.one(int64)' 5", "int64 5"),
        ("shop/pick.one 5 --types long", "int64 5"),
        ("shop/pick.one 5 --types java.lang.Integer", "int32 5"),
        ("shop/pick.one 5 false --types java.lang.String,boolean", "string 5 false"),
        ("shop/pick.one 2027-03-01 7 --types java.time.LocalDate,long", "date 2027-03-01 7"),
        (r#"shop/pick.one '["a"]' --types 'java.util.List<java.lang.String>'"#, "list a"),
    ] {
        scene.tierce(&format!("call {call}")).shows(&[chosen]);
    }
}

#[test]
fn a_task_stores_the_signature_that_was_chosen() {
    let (scene, _worker) = Scene::staffed("");
    scene.create("pick --call pick.one --arg 5 --types long --manual");
    assert_eq!(scene.task("pick").spec.unwrap().call, "pick.one(int64)");
    let id = scene.tierce("task trigger shop/pick").ok();
    assert_eq!(scene.until(&id, "succeeded: succeeded").result, r#""int64 5""#);
}

#[test]
fn a_string_needs_no_quotes_and_nothing_in_a_submit_is_interpreted() {
    let (scene, _worker) = Scene::staffed("");
    for (typed, result) in [
        ("hello", r#""hello""#),
        (r#"'"hello"'"#, r#""hello""#),
        ("007", r#""007""#),
        ("null", r#""null""#),
        ("''", r#""""#),
        ("'{{slot}}'", r#""{{slot}}""#),
    ] {
        let id = scene.submit(&format!("probe.echo {typed}"));
        assert_eq!(scene.until(&id, "succeeded: succeeded").result, result);
    }
}

#[test]
fn tiers_decide_what_follows_each_way_of_failing() {
    let (scene, _worker) = Scene::staffed("");
    for (submit, story, error) in [
        ("probe.flaky 2 --tiers '50ms*2'", "succeeded: failed failed succeeded", "invalid digit"),
        ("probe.flaky 9 --tiers '50ms*2,80ms'", "parked: failed failed failed failed", "invalid digit"),
        ("probe.flaky 1 --tiers none", "failed: failed", "invalid digit"),
        ("probe.flaky 1", "waiting: failed", "invalid digit"),
        ("probe.panic --tiers 50ms", "parked: failed failed", "the till is empty"),
        ("probe.give_up --tiers 50ms", "parked: failed", "no such account"),
        ("probe.give_up --tiers none", "failed: failed", "no such account"),
        ("probe.snooze 3 --tiers none", "succeeded: snoozed snoozed snoozed succeeded", ""),
        ("probe.hold never --timeout 300ms --tiers 50ms", "parked: timed_out timed_out", ""),
    ] {
        let run = scene.until(&scene.submit(submit), story);
        assert!(run.attempts[0].error.contains(error), "{submit}: {run:#?}");
    }
}

#[test]
fn an_attempt_waits_for_its_tier() {
    let (scene, _worker) = Scene::staffed("");
    let run = scene.until(&scene.submit("probe.flaky 2 --tiers 1s,2s"), "succeeded: failed failed succeeded");
    let starts: Vec<_> = run.attempts.iter().map(|attempt| attempt.started_at.unwrap().seconds).collect();
    assert!(starts[1] - starts[0] >= 1 && starts[2] - starts[1] >= 2, "{starts:?}");
}

#[test]
fn a_retry_waits_until_the_handler_that_timed_out_has_returned() {
    let (scene, _worker) = Scene::staffed("");
    let id = scene.submit("probe.block gate --timeout 1s --tiers 1ms");
    scene.until(&id, "waiting: timed_out…");
    // By the time that this later run is done, a retry that did not wait would have started.
    scene.until(&scene.submit("pick.one '[]' --in 500ms"), "succeeded: succeeded");
    scene.until(&id, "waiting: timed_out…");

    scene.journal.open("gate");

    scene.until(&id, "succeeded: timed_out succeeded");
    assert_eq!(scene.journal.most_active(), 1);
}
