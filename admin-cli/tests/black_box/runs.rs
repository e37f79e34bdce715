//! Submitting runs, and acting on them.

use serde_json::Value;

use crate::support::{Scene, now, second, story};

#[test]
fn a_parked_run_is_retried_afresh_on_its_tiers() {
    let (scene, _worker) = Scene::staffed("");
    let id = scene.submit("probe.flaky 3 --tiers 50ms");
    scene.until(&id, "parked: failed failed");
    assert_eq!(scene.app().parked_runs, 1);

    scene.tierce(&format!("run retry {id}")).ok();

    scene.until(&id, "succeeded: failed failed failed succeeded");
    assert_eq!(scene.app().parked_runs, 0);
    scene.audit();
}

#[test]
fn retry_ends_a_wait_and_can_change_the_handler() {
    let (scene, _worker) = Scene::staffed("");
    let id = scene.submit("probe.flaky 9 --tiers 1h");
    assert!(!scene.until(&id, "waiting: failed").reason.is_empty());

    scene.tierce(&format!("run retry {id} --call probe.ehco")).fails(2, &["probe.echo(string)"]);
    scene.tierce(&format!("run retry {id} --call probe.echo --arg mended")).ok();

    assert_eq!(scene.until(&id, "succeeded: failed succeeded").result, r#""mended""#);
}

#[test]
fn a_person_resolves_a_parked_run_either_way() {
    let (scene, _worker) = Scene::staffed("");
    for (flag, ending) in [("", "succeeded: failed"), ("--failed", "failed: failed")] {
        let id = scene.submit("probe.give_up");
        scene.until(&id, "parked: failed");

        scene.tierce(&format!("run resolve {id} --note 'paid by hand' {flag}")).ok();

        let run = scene.run(&id);
        assert_eq!(story(&run), ending);
        assert!(run.reason.contains("paid by hand"), "{}", run.reason);
    }
}

#[test]
fn a_person_resolves_a_waiting_run_but_not_a_running_one() {
    let (scene, _worker) = Scene::staffed("");
    let (waiting, running) = (scene.submit("probe.echo x --in 1h"), scene.submit("probe.hold never"));
    scene.journal.until_entries(1);

    scene.tierce(&format!("run resolve {waiting}")).ok();
    scene.tierce(&format!("run resolve {running}")).fails(1, &["running"]);

    assert_eq!([waiting, running].map(|id| story(&scene.run(&id))), ["succeeded:", "running: running"]);
}

#[test]
fn cancel_ends_a_run_and_tells_its_handler() {
    let (scene, _worker) = Scene::staffed("");
    let waiting = scene.submit("probe.echo x --in 1h");
    let running = scene.submit("probe.hold never");
    scene.journal.until_entries(1);

    scene.tierce(&format!("run cancel {waiting}")).ok();
    scene.tierce(&format!("run cancel {running}")).ok();

    assert_eq!(story(&scene.run(&waiting)), "cancelled:");
    assert!(scene.journal.until_exit(&running, 1).cancelled);
    scene.until(&running, "cancelled: cancelled");
    scene.audit();
}

#[test]
fn a_run_that_succeeded_cannot_be_acted_on() {
    let (scene, _worker) = Scene::staffed("");
    let id = scene.submit("probe.echo x");
    let run = scene.until(&id, "succeeded: succeeded");
    for action in ["retry", "cancel", "resolve"] {
        scene.tierce(&format!("run {action} {id}")).fails(1, &["succeeded"]);
    }
    assert_eq!(scene.run(&id), run);
}

#[test]
fn a_bulk_action_takes_the_list_filters_and_has_a_dry_run() {
    let (scene, _worker) = Scene::staffed("");
    let parked = [(); 3].map(|()| scene.submit("probe.flaky 2 --tiers 1ms"));
    let failed = scene.submit("probe.flaky 1 --tiers none");
    scene.until_idle();

    scene.tierce("run retry --app shop --state parked --dry-run").shows(&[&parked[0], &parked[1], &parked[2]]);
    assert_eq!(scene.app().parked_runs, 3);
    scene.tierce("run retry --app shop --state parked --yes").ok();

    parked.iter().for_each(|id| drop(scene.until(id, "succeeded: failed failed succeeded")));
    assert_eq!(story(&scene.run(&failed)), "failed: failed");
}

#[test]
fn a_key_belongs_to_one_run_before_and_after_it_ends() {
    let (scene, _worker) = Scene::staffed("");
    let id = scene.submit("probe.hold gate --key order-1");
    assert_eq!(scene.submit("probe.hold gate --key order-1"), id);
    scene.journal.open("gate");
    scene.until(&id, "succeeded: succeeded");
    assert_eq!(scene.submit("probe.hold gate --key order-1"), id);
    assert_eq!(scene.runs().len(), 1);
}

#[test]
fn a_submit_waits_for_its_time() {
    let (scene, _worker) = Scene::staffed("");
    let in_shanghai = scene.center.cli().with("TZ", "Asia/Shanghai");
    let local = in_shanghai.run("submit shop/probe.echo x --at '2040-03-01 08:00'").ok();
    assert_eq!(scene.run(&local).due_at.unwrap().to_string(), "2040-03-01T00:00:00Z");

    let began = now();
    let run = scene.until(&scene.submit("probe.echo x --in 2s"), "succeeded: succeeded");
    assert!(second(run.attempts[0].started_at) >= began + 2);
    assert_eq!(story(&scene.run(&local)), "waiting:");
}

#[test]
pub fn lists_are_newest_first_and_their_filters_combine() {
    let (scene, _worker) = Scene::staffed("");
    scene.create("manual --call probe.echo --arg x --manual");
    let triggered = scene.tierce("task trigger shop/manual").ok();
    let failed = scene.submit("probe.flaky 1 --tiers none");
    let keyed = scene.submit("probe.echo x --key k");
    scene.until_idle();
    let waiting = scene.submit("probe.echo x --in 1h");

    for (filters, expected) in [
        ("", vec![&waiting, &keyed, &failed, &triggered]),
        ("--app shop --limit 2", vec![&waiting, &keyed]),
        ("--state succeeded", vec![&keyed, &triggered]),
        ("--state waiting --since 1h", vec![&waiting]),
        ("--task shop/manual", vec![&triggered]),
        ("--task shop/manual --state failed", vec![]),
        ("--key k", vec![&keyed]),
        ("--until 1h", vec![]),
        ("--since 2099-01-01", vec![]),
    ] {
        let list = scene.tierce(&format!("run list {filters} --json")).json();
        let ids: Vec<&Value> = list["runs"].as_array().unwrap().iter().map(|run| &run["id"]).collect();
        assert_eq!(ids, expected, "{filters}");
    }
}

#[test]
pub fn history_is_pruned_by_age_but_parked_runs_and_keys_stay() {
    let (scene, _worker) = Scene::staffed("--retention 1s");
    let parked = scene.submit("probe.give_up");
    scene.until(&parked, "parked: failed");
    let keyed = scene.submit("probe.echo x --key k");
    let plain = scene.submit("probe.echo x");

    tierce_rig::until("the pruning", || scene.runs().iter().all(|run| run.id != plain));

    assert_eq!(story(&scene.run(&parked)), "parked: failed");
    assert_eq!(scene.submit("probe.echo x --key k"), keyed);
}
