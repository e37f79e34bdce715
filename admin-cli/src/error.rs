//! Why a command did not finish, and its exit code.

use std::process::ExitCode;

use crate::output::{self, Line, Tone};

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Each text gives the cause and the next step.
#[derive(Debug)]
pub enum Error {
    /// The user asked for something that is malformed or does not exist.
    Input(String),
    /// The request was sound, and did not succeed.
    Failed(String),
    /// The center did not answer, or cannot serve now. Asking again may help.
    Away(String),
    /// The center is at a limit and changed nothing. Asking again a little later will help.
    Busy(String),
    /// The token does not allow it, and will not allow another of its kind.
    Denied(String),
    /// The outcome is already printed, and has an exit code of its own.
    Exit(u8),
    /// Ctrl-C ended a wait for work that goes on.
    Interrupted,
    /// Whoever read stdout has seen enough, which is no failure.
    ClosedPipe,
}

impl Error {
    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(match self {
            Self::ClosedPipe => 0,
            Self::Failed(_) | Self::Away(_) | Self::Busy(_) | Self::Denied(_) => 1,
            Self::Input(_) => 2,
            Self::Exit(code) => *code,
            Self::Interrupted => 130,
        })
    }

    pub fn report(&self) {
        self.report_as("error");
    }

    /// Says it on stderr, after a label.
    pub fn report_as(&self, label: &str) {
        if let Self::Input(text) | Self::Failed(text) | Self::Away(text) | Self::Busy(text) | Self::Denied(text) = self
        {
            let mut lines = text.lines();
            output::say(Line::toned(Tone::Bad, format!("{label}: ")).plain(lines.next().unwrap_or_default()));
            lines.for_each(output::say);
        }
    }
}

impl From<tierce_center::schedule::Invalid> for Error {
    fn from(invalid: tierce_center::schedule::Invalid) -> Self {
        Self::Input(invalid.to_string())
    }
}

impl From<tierce_center::serve::Error> for Error {
    fn from(error: tierce_center::serve::Error) -> Self {
        if error.is_wrong_input() { Self::Input(error.to_string()) } else { Self::Failed(error.to_string()) }
    }
}
