//! The `tierce` command: the center (`serve`), a `demo`, and the commands that manage a center through its API.

#![warn(missing_docs)]
// An optimised build lays out the future of `serve`, which nests deeper than the default allows.
#![recursion_limit = "256"]

mod alert;
mod api;
mod app;
mod attention;
mod audit;
mod calendar;
mod callback;
mod cli;
mod crontab;
mod definitions;
mod demo;
mod endpoint;
mod error;
mod exec;
mod files;
mod flag;
mod handler;
mod help;
mod http;
mod input;
mod ledger;
mod limit;
mod node;
mod otlp;
mod output;
mod process;
mod ready;
mod run;
mod schedule;
mod serve;
mod sign_in;
mod status;
mod submit;
mod task;
mod terms;
mod tls;
mod token;
mod types;
mod usage;
mod worker;

use std::process::ExitCode;

/// Carries out the process's command line.
pub fn main() -> ExitCode {
    match help::parse().execute() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            error.report();
            error.exit_code()
        }
    }
}
