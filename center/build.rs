//! Sets `cfg(cron_cases)` if the table of cron cases lies beside the workspace. Its test is ignored otherwise.

use std::path::Path;

const CASES: &str = "../../shared/cron/cases.tsv";

fn main() {
    println!("cargo::rustc-check-cfg=cfg(cron_cases)");
    println!("cargo::rerun-if-changed=build.rs");
    // Watching a missing file would rebuild the crate every time. If it appears later, `--ignored` runs its test.
    if Path::new(CASES).exists() {
        println!("cargo::rerun-if-changed={CASES}");
        println!("cargo::rustc-cfg=cron_cases");
    }
}
