//! What the process has from outside: signals, its log and its trace.

use std::{env, io};

use clap::ValueEnum;
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{EnvFilter, fmt, prelude::*};

use crate::{
    error::{Error, Result},
    output,
};

/// Resolves at Ctrl-C or SIGTERM. The handlers are in place once this returns, before the future is polled.
pub fn stop_signal() -> Result<impl Future<Output = ()> + Send> {
    let failed = |error| Error::Failed(format!("cannot listen for signals: {error}"));
    let mut interrupt = signal(SignalKind::interrupt()).map_err(failed)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(failed)?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Sends logs to stderr, from `level` up unless `RUST_LOG` says otherwise, and those of handlers to the center too.
pub fn log_from(level: LevelFilter) {
    log_as(LogFormat::Text, level);
}

pub fn log_as(format: LogFormat, level: LevelFilter) {
    // It would report a closed stderr with `eprintln!`, which panics.
    let stderr = fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let stderr = match format {
        LogFormat::Text => stderr.with_ansi(output::has_colour(&console::Term::stderr())).with_target(false).boxed(),
        LogFormat::Json => stderr.json().flatten_event(true).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry()
        .with(stderr.with_filter(filter(level, &env::var("RUST_LOG").unwrap_or_default())))
        .with(tierce_sdk::log_layer().with_filter(LevelFilter::INFO))
        .init();
}

/// The span that this command was started in, which OpenTelemetry passes in these variables.
pub fn trace() -> Option<tierce_proto::TraceContext> {
    let tracestate = env::var("TRACESTATE").unwrap_or_default();
    Some(tierce_proto::TraceContext { traceparent: env::var("TRACEPARENT").ok()?, tracestate })
}

/// sqlx warns of each connection that it loses, which would flood the log of an outage.
fn filter(level: LevelFilter, wishes: &str) -> EnvFilter {
    // Of two directives for one target, the later holds.
    EnvFilter::builder().parse_lossy(format!("{level},sqlx=error,{wishes}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_driver_logs_only_errors_unless_it_is_named() {
        for (wishes, directives) in
            [("", "sqlx=error,info"), ("warn", "sqlx=error,warn"), ("sqlx=debug", "sqlx=debug,info")]
        {
            assert_eq!(filter(LevelFilter::INFO, wishes).to_string(), directives);
        }
    }
}
