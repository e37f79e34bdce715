//! Harms a real cluster at random, and holds what its workers, receivers and callers saw against the promises.

mod callers;
mod check;
mod fault;
mod harm;
mod journal;
mod plan;
mod receiver;
mod stage;
mod tasks;
mod trial;
mod worker;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use clap::{Parser, value_parser};
use serde::Serialize;
use tempfile::TempDir;
use tierce_rig::Kind;

use crate::check::Figures;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// How many breaches are printed. The file has them all.
const SHOWN_BREACHES: usize = 20;

/// Runs three nodes, eight workers and a database under load, harms them, and checks what was seen.
///
/// Prints one line of figures, as JSON. On any breach it exits 1, and keeps the journals and logs under $TMPDIR.
#[derive(Parser, Serialize)]
struct Arguments {
    #[arg(long)]
    database: Kind,
    /// For how long there are faults
    #[arg(long, default_value = "30", value_parser = minutes)]
    minutes: f64,
    /// Chooses the faults and the load
    #[arg(long, default_value = "1")]
    seed: u64,
    /// The most faults that overlap
    #[arg(long, value_name = "N", default_value = "3", value_parser = value_parser!(u8).range(1..))]
    at_once: u8,
    /// The binary to try [default: the `tierce` beside this program]
    #[arg(long, value_name = "PATH")]
    #[serde(skip)]
    tierce: Option<PathBuf>,
    /// Keep the journals and logs even if there is no breach
    #[arg(long)]
    #[serde(skip)]
    keep: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    arguments: &'a Arguments,
    #[serde(flatten)]
    figures: Figures,
    breaches: usize,
}

fn main() -> ExitCode {
    let outcome = match env::var(worker::NAME) {
        Ok(name) => worker::work(&name),
        Err(_) => try_cluster(&Arguments::parse()),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn try_cluster(arguments: &Arguments) -> Result {
    let tierce = arguments.tierce.clone().unwrap_or(env::current_exe()?.with_file_name("tierce"));
    if !tierce.is_file() {
        let advice = "build it with `cargo build --workspace` in this program's profile, or name it with --tierce";
        return Err(format!("there is no {}; {advice}", tierce.display()).into());
    }
    let folder = TempDir::with_prefix("tierce-chaos-")?.keep();
    eprintln!("the journals and logs are in {}", folder.display());

    trial::run(arguments, &tierce, &folder)?;

    let (figures, breaches) = check::check(&journal::read(&folder)?);
    println!("{}", serde_json::to_string(&Line { arguments, figures, breaches: breaches.len() })?);
    report(&breaches, &folder)?;
    if !arguments.keep {
        fs::remove_dir_all(folder)?;
    }
    Ok(())
}

fn report(breaches: &[String], folder: &Path) -> Result {
    if breaches.is_empty() {
        return Ok(());
    }
    breaches.iter().take(SHOWN_BREACHES).for_each(|breach| eprintln!("breach: {breach}"));
    let file = folder.join("breaches.txt");
    fs::write(&file, breaches.join("\n") + "\n")?;
    Err(format!("the promises were breached; see {}, and the journals and logs beside it", file.display()).into())
}

fn minutes(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|minutes| (0.1..=10_000.0).contains(minutes)).ok_or("give a number from 0.1 to 10000")
}
