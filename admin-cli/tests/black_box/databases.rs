//! What has to hold on every database.

use serde_json::json;
use tierce_proto::run::State;
use tierce_rig::{Database, quote};

use crate::support::{Scene, on, probe, slots};

fn check_main_path(flags: &str, kind: &str) {
    let (mut scene, _worker) = Scene::staffed(flags);
    assert_eq!(scene.tierce("status --json").json()["database"], kind);
    let text = "größe '🔥' \"1\"";
    let result = json!(text).to_string();
    scene.create(&format!("tick --call probe.echo --arg {} --cron '* * * * * *'", quote(text)));
    let parked = scene.submit("probe.flaky 2 --tiers 1s --key Ké");
    scene.until_runs("tick", 2, State::Succeeded);
    scene.until(&parked, "parked: failed failed");

    scene.center.restart();

    assert_eq!(scene.submit("probe.flaky 2 --key Ké"), parked);
    for other_key in ["ké", "Ke", "'Ké '"] {
        assert_ne!(scene.submit(&format!("probe.flaky 0 --key {other_key}")), parked);
    }
    scene.tierce(&format!("run retry {parked}")).ok();
    scene.until(&parked, "succeeded: failed failed succeeded");

    let runs = scene.until_runs("tick", scene.runs_of("tick").len() + 1, State::Succeeded);
    assert!(runs.iter().all(|run| run.result == result), "{runs:#?}");
    scene.tierce("task pause shop/tick").ok();
    scene.until_idle();
    assert!(slots(&scene.runs_of("tick")).len() >= 3);
    scene.audit();
}

/// The neighbours end at the same moment, so that they share a report and a commit with the flood.
fn check_huge_outcomes(flags: &str) {
    const HUGE: usize = 10 << 20;
    let (scene, _worker) = Scene::staffed(flags);
    let flood = scene.submit(&format!("probe.flood gate {HUGE} --tiers none"));
    let neighbours: Vec<_> = (0..5).map(|_| scene.submit("probe.hold gate --tiers none")).collect();
    scene.journal.until_entries(6);
    scene.journal.open("gate");

    let error = scene.until(&flood, "failed: failed").attempts.remove(0).error;
    let mark = error.trim_start_matches(probe::FLOOD);
    assert!((8000..8300).contains(&error.len()) && mark.len() < 200, "{} bytes, ending {mark:.300}", error.len());
    assert!(mark.contains("cut") && !mark.contains(char::REPLACEMENT_CHARACTER), "{mark}");
    neighbours.iter().for_each(|id| assert_eq!(scene.until(id, "succeeded: succeeded").result, "1"));

    let run = scene.until(&scene.submit(&format!("probe.gush {}", 1 << 20)), "succeeded: succeeded");
    assert!(run.result_cut && (255 << 10..257 << 10).contains(&run.result.len()), "{} bytes", run.result.len());
    scene.audit();
}

#[test]
fn tasks_and_submits_run_through_a_restart_on_sqlite() {
    check_main_path("", "sqlite");
}

#[test]
fn tasks_and_submits_run_through_a_restart_on_postgres() {
    on(Database::postgres(), |flags| check_main_path(flags, "postgres"));
}

#[test]
fn tasks_and_submits_run_through_a_restart_on_mariadb() {
    on(Database::mariadb(), |flags| check_main_path(flags, "mysql"));
}

#[test]
fn a_huge_outcome_is_cut_and_spares_its_batch_on_sqlite() {
    check_huge_outcomes("");
}

#[test]
fn a_huge_outcome_is_cut_and_spares_its_batch_on_postgres() {
    on(Database::postgres(), check_huge_outcomes);
}

#[test]
fn a_huge_outcome_is_cut_and_spares_its_batch_on_mariadb() {
    on(Database::mariadb(), check_huge_outcomes);
}
