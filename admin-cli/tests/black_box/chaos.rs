//! A short trial by the chaos program, which `cargo test --workspace` builds.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::TIERCE;

#[test]
fn the_promises_hold_through_overlapping_faults_on_postgres() {
    let mut chaos = Command::new(Path::new(TIERCE).with_file_name("chaos"));
    // This seed stops, kills and freezes nodes, also around a COMMIT, restarts the database and kills a worker.
    chaos.args(["--database=postgres", "--minutes=0.35", "--seed=81", "--at-once=6", "--tierce", TIERCE]);
    let output = chaos.output().expect("build it first: cargo build --workspace --bin chaos");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let figures: Value = serde_json::from_slice(&output.stdout).unwrap();
    for done in ["/faults", "/slots/due", "/submits/acknowledged", "/callbacks/acknowledged", "/ledger/keys"] {
        assert!(figures.pointer(done).and_then(Value::as_u64) > Some(0), "no {done} in {figures}");
    }
}
