//! Finds the binary to measure.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;

/// The `tierce` beside this program. Under `cargo run` it is first brought up to date, in the same profile.
pub fn tierce() -> Result<PathBuf> {
    let program = env::current_exe()?.with_file_name("tierce");
    if let Some(cargo) = env::var_os("CARGO") {
        build(&cargo, &program).ok_or("cargo could not build `tierce`")?;
    }
    if !program.exists() {
        return Err(format!("there is no {}; start the benchmark with `cargo run`", program.display()).into());
    }
    Ok(program)
}

fn build(cargo: &OsStr, program: &Path) -> Option<()> {
    let folder = program.parent()?;
    let profile = folder.file_name().filter(|name| *name != "debug").unwrap_or("dev".as_ref());
    let mut command = Command::new(cargo);
    // With both packages named, the features are those of this program's own build, so nothing is compiled twice.
    command.args(["build", "-p", "tierce", "-p", "tierce-bench", "--bin", "tierce", "--profile"]).arg(profile);
    command.arg("--target-dir").arg(folder.parent()?);
    command.args(["--manifest-path", concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")]);
    command.status().ok()?.success().then_some(())
}
