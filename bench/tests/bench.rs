//! The quick workloads, at a small size. They need `tierce` built, as `cargo test --workspace` does.

use std::process::Command;

use serde_json::{Map, Value, json};

/// Asserts that each of `figures` is above zero, and returns the rest of the line.
fn check(arguments: &str, figures: &[&str]) -> Value {
    let mut bench = Command::new(env!("CARGO_BIN_EXE_tierce-bench"));
    let output = bench.args(arguments.split(' ')).env_remove("CARGO").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let mut line: Map<String, Value> = serde_json::from_slice(&output.stdout).unwrap();
    for key in figures.iter().chain(&["rss_mb"]) {
        assert!(line.remove(*key).and_then(|figure| figure.as_f64()) > Some(0.0), "`{arguments}` has no {key}");
    }
    line.into()
}

#[test]
fn a_workload_ends_with_one_line_of_figures() {
    for (workload, figures) in [
        ("burst", &["runs_per_s"][..]),
        ("fan-out", &["children_per_s", "reduced_per_s"]),
        ("submit", &["submits_per_s", "handled_per_s"]),
        ("batch", &["submits_per_s", "handled_per_s"]),
        ("apply", &["create_ms", "unchanged_ms", "max_late_ms"]),
        ("callbacks", &["callbacks_per_s"]),
        ("callbacks-single", &["callbacks_per_s"]),
        ("ledger", &["pairs_per_s"]),
        ("backlog", &["restart_ms"]),
    ] {
        let scrape = if workload == "burst" { " --scrape" } else { "" };
        let rest = check(&format!("{workload} --n 200{scrape}"), figures);
        assert_eq!(rest, json!({ "peer": "tierce", "workload": workload, "n": 200 }));
    }
}

#[test]
fn a_burst_can_write_logs() {
    let rest = check("burst --n 200 --log-lines 3", &["runs_per_s"]);
    assert_eq!(rest, json!({ "peer": "tierce", "workload": "burst", "n": 200, "log_lines": 3 }));
}

#[test]
fn submits_spread_over_nodes_and_apps_on_postgres() {
    let rest = check("submit --n 200 --database postgres --nodes 2 --apps 3", &["submits_per_s", "handled_per_s"]);
    assert_eq!(rest, json!({ "peer": "tierce", "workload": "submit", "n": 200, "nodes": 2, "apps": 3 }));
}

#[test]
fn a_takeover_is_timed_on_postgres() {
    let figures = ["takeover_ms", "max_takeover_ms", "max_gap_ms"];
    let rest = check("takeover --n 20 --database postgres --fault term --repeats 1", &figures);
    assert_eq!(rest, json!({ "peer": "tierce", "workload": "takeover", "n": 20, "fault": "term" }));
}

#[test]
fn pages_are_timed_while_the_center_prunes_and_fires() {
    let figures = ["fill_s", "max_call_ms", "max_command_ms", "max_page_ms", "p50_ms", "p99_ms"];
    let rest = check("pages --n 400 --tasks 10 --apps 2", &figures);
    assert_eq!(rest, json!({ "peer": "tierce", "workload": "pages", "n": 400, "apps": 2, "tasks": 10 }));
}
