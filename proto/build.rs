use std::{env, error::Error, fs, path::PathBuf};

#[rustfmt::skip]
const FILES: [&str; 18] = [
    "access", "alerts", "apps", "calendars", "callbacks", "definitions", "dispatcher", "http", "insights", "ledger",
    "limits", "logs", "nodes", "records", "runs", "tasks", "troubles", "workers",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=tierce");
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_source_info(true).include_imports(true);
    compiler.open_files(FILES.map(|name| format!("tierce/v1/{name}.proto")))?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptor.bin"), compiler.encode_file_descriptor_set())?;
    tonic_prost_build::configure().compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
