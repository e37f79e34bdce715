use std::{error::Error as StdError, fmt, iter};

use tierce_proto::TRY_ANOTHER_NODE;
use tonic::{Code, ConnectError, Status};

/// The metadata key on a status made on this side, when TLS could be set up with no node.
pub(crate) const UNTRUSTED: &str = "tierce-untrusted";

/// Why a [`Worker`](crate::Worker) stopped, or a call to the center did not succeed.
///
/// Its `Debug` form is its message, so that a `main` that returns it prints a readable line.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting, a handler or an argument is wrong. Nothing was sent.
    #[error("{0}")]
    Invalid(String),
    /// The center said no, and stored nothing.
    #[error("{message}")]
    Refused {
        /// The kind of refusal.
        code: Code,
        /// The center's reason.
        message: String,
    },
    /// No node could be reached or could take the call, so nothing was changed.
    #[error("{0}")]
    Unreachable(String),
    /// No node's certificate could be verified, or the CA file is of no use. Nothing was sent.
    #[error("{0}")]
    Untrusted(String),
    /// The request was sent, and no clear answer came. The center may have acted on it.
    #[error("no clear answer came from the center, which may or may not have acted: {0}")]
    OutcomeUnknown(String),
    /// A run's result is missing, was cut, or is not of the type that was asked for.
    #[error("{0}")]
    Unreadable(String),
    /// A handler's call to the center was given up, because its attempt was told to stop or has ended.
    #[error("the attempt is over, so its call to the center was given up")]
    AttemptOver,
    /// The drain ended with this many attempts whose handler still blocked, or whose outcome the center had not taken.
    #[error("the worker stopped with {0} attempt(s) still running or unreported, which the center will count as lost")]
    Unreported(usize),
    /// The operating system denied the worker a port, a thread or a signal handler.
    #[error("{0}")]
    System(String),
}

impl Error {
    /// Whether the call was refused for nothing in it, so that it may succeed later: the center is overloaded, or a
    /// proxy has no route to it, whose 404 gRPC takes for `UNIMPLEMENTED`.
    pub(crate) fn is_passing_refusal(&self) -> bool {
        matches!(self, Self::Refused { code: Code::ResourceExhausted | Code::Unimplemented, .. })
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Sorts the failure of a call made through a [`Connection`](crate::Connection).
impl From<Status> for Error {
    fn from(status: Status) -> Self {
        let message = status.message().to_owned();
        // Only a status made on this side, from a transport error, has a source.
        match (status.source(), status.code()) {
            _ if changed_nothing(&status) => Self::Unreachable(message),
            _ if status.metadata().contains_key(UNTRUSTED) => Self::Untrusted(message),
            (Some(source), _) => Self::OutcomeUnknown(describe(source)),
            (
                None,
                code @ (Code::InvalidArgument
                | Code::NotFound
                | Code::AlreadyExists
                | Code::PermissionDenied
                | Code::ResourceExhausted
                | Code::FailedPrecondition
                | Code::OutOfRange
                | Code::Unimplemented
                | Code::Unauthenticated),
            ) => {
                let message = if message.is_empty() { code.description().to_owned() } else { message };
                Self::Refused { code, message }
            }
            (None, _) => Self::OutcomeUnknown(message),
        }
    }
}

/// Whether the call failed in a way that lets another node be given it.
pub(crate) fn changed_nothing(status: &Status) -> bool {
    status.code() == Code::Unavailable && status.metadata().contains_key(TRY_ANOTHER_NODE)
}

/// An error, then each of its sources.
pub(crate) fn chain<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}

pub(crate) fn never_connected(error: &(dyn StdError + 'static)) -> bool {
    chain(error).any(|error| error.is::<ConnectError>())
}

pub(crate) fn root_cause(error: &(dyn StdError + 'static)) -> String {
    chain(error).last().unwrap_or(error).to_string()
}

/// An error and all its sources on one line. A source that its parent already quotes is not repeated.
pub(crate) fn describe(error: &dyn StdError) -> String {
    let mut text = error.to_string();
    for source in error.source().into_iter().flat_map(chain).map(ToString::to_string) {
        if !text.ends_with(&source) {
            text.push_str(": ");
            text.push_str(&source);
        }
    }
    text
}
