//! What has to hold on every database.

use std::time::Duration;

use serde_json::json;
use tierce_proto::run::State;
use tierce_rig::{Database, Receiver, quote};
use tierce_sdk::{Callback, Submission};

use crate::support::{Scene, URI, again_on, on, probe, slots};
use crate::{callbacks, flows, ledger, runs, sdk, tasks};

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
fn tasks_and_submits_run_through_a_restart_on_mysql() {
    on(Database::mysql(), |flags| check_main_path(flags, "mysql"));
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

#[test]
fn a_huge_outcome_is_cut_and_spares_its_batch_on_mysql() {
    on(Database::mysql(), check_huge_outcomes);
}

/// Each value is past what MySQL's `text` or `blob` holds, or is the same as another under its usual collation.
#[test]
fn big_and_look_alike_values_survive_a_restart() {
    let ((mut scene, _worker), receiver) = (Scene::staffed(""), Receiver::willing());
    let (text, body) = (probe::FLOOD.repeat(5000), Vec::from_iter((0..=255).cycle().take(256 << 10)));
    let (description, key) = ("größe 🔥".repeat(50), "🔥".repeat(60));
    for name in ["tick", "Tick"] {
        scene.create(&format!("{name} --call probe.echo --arg {name} --manual --description '{description}'"));
    }
    let big = Submission::new("probe.echo").arg(&text).key(&key).delay(Duration::from_secs(3600));
    let big = scene.runtime.block_on(scene.client().submit(big)).unwrap().id;
    scene.endpoint("erp", &receiver.url("/"), "--paused --header 'X-Tag: größe'");
    let sent = ["Ké", "ké", "Ke"]
        .map(|subject| scene.callback(Callback::to("erp").body(body.clone()).subject(subject).latest()));
    scene.tierce(&format!("ledger prepare shop {URI} {key} --timestamp 2026-01-01 --lease 1h")).ok();

    scene.center.restart();

    for name in ["tick", "Tick"] {
        let spec = scene.task(name).spec.unwrap();
        assert_eq!((spec.args, &spec.description), (vec![json!(name).to_string()], &description));
    }
    assert_eq!(scene.submit(&format!("probe.echo x --key {key}")), big);
    scene.tierce(&format!("run retry {big}")).ok();
    let echoed: String = serde_json::from_str(&scene.until(&big, "succeeded: succeeded").result).unwrap();
    assert!(echoed == text, "the argument changed");
    scene.tierce("endpoint resume shop/erp").ok();
    sent.iter().for_each(|id| drop(scene.until(id, "succeeded: succeeded")));
    assert!(receiver.requests().iter().all(|request| request.body == body && request.header("x-tag") == "größe"));
    assert_eq!(scene.entry(&key), "processing");
}

/// Between them these write, change, list and delete every kind of row.
const RECORDS: &[fn()] = &[
    big_and_look_alike_values_survive_a_restart,
    flows::a_flow_under_every_kind_of_rule_goes_on_through_a_kill_at_each_stage,
    runs::lists_are_newest_first_and_their_filters_combine,
    runs::history_is_pruned_by_age_but_parked_runs_and_keys_stay,
    tasks::an_edit_changes_only_what_it_names,
    tasks::deleting_a_task_cancels_what_waits_and_lets_what_runs_finish,
    sdk::a_batch_is_answered_in_order_and_each_key_runs_once,
    ledger::commands::prepare_answers_with_a_word_and_an_exit_code,
    ledger::commands::a_pattern_switches_off_the_calls_to_one_system_through_a_restart,
    callbacks::operating::a_paused_endpoint_holds_its_callbacks_through_a_restart_and_no_others,
    callbacks::operating::stuck_callbacks_are_listed_retried_and_resolved_by_endpoint_and_error,
    callbacks::operating::a_subject_waits_behind_its_parked_callback_and_says_so,
    callbacks::requests::a_secret_is_rotated_with_no_gap,
    callbacks::requests::the_latest_of_a_subject_supersedes_and_a_key_is_sent_once,
];

#[test]
fn every_kind_of_record_is_kept_on_postgres() {
    again_on(&Database::postgres(), RECORDS);
}

#[test]
fn every_kind_of_record_is_kept_on_mariadb() {
    again_on(&Database::mariadb(), RECORDS);
}

#[test]
fn every_kind_of_record_is_kept_on_mysql() {
    again_on(&Database::mysql(), RECORDS);
}
