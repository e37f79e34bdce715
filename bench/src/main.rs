//! Measures a real `tierce serve` on its default settings, through the real SDK. Handlers, receivers and guarded
//! calls do nothing.

mod app;
mod audit;
mod callbacks;
mod center;
mod figures;
mod ledger;
mod pace;
mod program;
mod receiver;
mod runs;
mod workloads;

use std::process::ExitCode;

use clap::{Parser, ValueEnum, value_parser};
use serde_json::json;
use tierce_rig::{Center, Database, Port};

use crate::callbacks::Endpoints;
use crate::workloads::Workload;

type Result<T = (), E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

/// Measures Tierce on one workload. The last line of stdout is the result, as JSON.
///
/// Run one thing at a time, with $TMPDIR on a real disk. `rss_mb` is the center's peak.
#[derive(Parser)]
struct Arguments {
    workload: Workload,
    /// How many runs; for `cron`, how many tasks; for `ledger`, how many pairs
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    n: u32,
    /// The URL of an empty database; or `postgres` or `mariadb` for a throwaway one [default: SQLite]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    #[command(flatten)]
    endpoints: Endpoints,
}

#[tokio::main]
async fn main() -> ExitCode {
    match measure(Arguments::parse()).await {
        Ok(line) => {
            println!("{line}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn measure(Arguments { workload, n, database, endpoints }: Arguments) -> Result<String> {
    let program = program::tierce()?;
    let throwaway = match database.as_deref() {
        Some("postgres") => Some(Database::postgres()),
        Some("mariadb") => Some(Database::mariadb()),
        _ => None,
    };
    let url = throwaway.as_ref().map(Database::url).or(database);
    let flags = url.map(|url| format!("--database {}", tierce_rig::quote(&url))).unwrap_or_default();
    let mut center = Center::start(program, Port::reserve(), &flags)?;

    let figures = workload.run(&mut center, n as usize, endpoints).await;
    let figures = figures.inspect_err(|_| eprint!("{}", center.process.log()))?;

    let workload = workload.to_possible_value().expect("no workload is hidden");
    let mut fields = vec![("peer", json!("tierce")), ("workload", json!(workload.get_name())), ("n", json!(n))];
    fields.extend(figures);
    // A `serde_json` object would sort the keys.
    let fields: Vec<_> = fields.iter().map(|(key, value)| format!("\"{key}\":{value}")).collect();
    Ok(format!("{{{}}}", fields.join(",")))
}
