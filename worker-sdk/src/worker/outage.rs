use std::io::{self, Write};

use tonic::Code;
use tracing::subscriber::NoSubscriber;

use crate::Error;

/// Tells of trouble with the center once, not at every try.
#[derive(Default)]
pub(super) struct Outage {
    /// The kinds of trouble told so far. A refusal or a bad certificate is news even while the center is known to be away.
    told: Vec<Code>,
}

impl Outage {
    pub fn note(&mut self, error: &Error) {
        let kind = match error {
            Error::Refused { code, .. } => *code,
            Error::Untrusted(_) => Code::Unknown,
            _ => Code::Unavailable,
        };
        if !self.told.contains(&kind) {
            self.told.push(kind);
            // A worker's calls are safe to repeat, so whether the center acted on one is of no interest.
            let cause = if let Error::OutcomeUnknown(cause) = error { cause.clone() } else { error.to_string() };
            tracing::warn!("waiting for the center: {cause}");
            print_unless_traced(format_args!("waiting for the center: {cause}"));
        }
    }

    pub fn end(&mut self, url: &str) {
        if !self.told.is_empty() {
            self.told.clear();
            tracing::info!("reached the center at {url}");
            print_unless_traced(format_args!("reached the center at {url}"));
        }
    }
}

/// Without this, an app that has no subscriber would seem to hang.
fn print_unless_traced(message: std::fmt::Arguments<'_>) {
    if tracing::dispatcher::get_default(|subscriber| subscriber.is::<NoSubscriber>()) {
        let _ = writeln!(io::stderr(), "tierce: {message}");
    }
}
