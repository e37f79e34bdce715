//! The quick workloads, at a small size. They need `tierce` built, as `cargo test --workspace` does.

use std::process::Command;

use serde_json::{Map, Value};

#[test]
fn a_workload_ends_with_one_line_of_figures() {
    for (workload, figures) in [
        ("burst", &["runs_per_s"][..]),
        ("submit", &["submits_per_s", "handled_per_s"]),
        ("batch", &["submits_per_s", "handled_per_s"]),
        ("callbacks", &["callbacks_per_s"]),
        ("callbacks-single", &["callbacks_per_s"]),
        ("ledger", &["pairs_per_s"]),
        ("backlog", &["restart_ms"]),
    ] {
        let mut bench = Command::new(env!("CARGO_BIN_EXE_tierce-bench"));
        let output = bench.args([workload, "--n", "200"]).env_remove("CARGO").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

        let mut line: Map<String, Value> = serde_json::from_slice(&output.stdout).unwrap();
        for key in figures.iter().chain(&["rss_mb"]) {
            assert!(line.remove(*key).and_then(|figure| figure.as_u64()) > Some(0), "{workload} has no {key}");
        }
        assert_eq!(Value::from(line), serde_json::json!({ "peer": "tierce", "workload": workload, "n": 200 }));
    }
}
