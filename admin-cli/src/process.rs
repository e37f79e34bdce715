//! Signals and logs, for the commands that stay up.

use std::{env, io};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

use crate::{
    error::{Error, Result},
    output,
};

/// Resolves at Ctrl-C or SIGTERM. The handlers are in place once this returns, before the future is polled.
pub fn stop_signal() -> Result<impl Future<Output = ()> + Send> {
    let failed = |error| Error::Failed(format!("cannot listen for signals: {error}"));
    #[cfg(unix)]
    let (interrupt, terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt()), signal(SignalKind::terminate()))
    };
    #[cfg(windows)]
    let (interrupt, terminate) = (tokio::signal::windows::ctrl_c(), tokio::signal::windows::ctrl_shutdown());
    let (mut interrupt, mut terminate) = (interrupt.map_err(failed)?, terminate.map_err(failed)?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Sends logs to stderr, from `level` up unless `RUST_LOG` says otherwise.
pub fn log_from(level: LevelFilter) {
    tracing_subscriber::fmt()
        .with_env_filter(filter(level, &env::var("RUST_LOG").unwrap_or_default()))
        .with_writer(io::stderr)
        .with_ansi(output::has_colour(&console::Term::stderr()))
        .with_target(false)
        // It would report a closed stderr with `eprintln!`, which panics.
        .log_internal_errors(false)
        .init();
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
