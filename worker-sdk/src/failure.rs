use std::{error::Error as StdError, fmt, time::Duration};

use crate::error::describe;

/// What a handler returns. `T` is stored as the run's result, in JSON.
pub type Outcome<T = ()> = Result<T, Failure>;

/// Why an attempt did not succeed, and what should follow.
///
/// `?` makes one from whatever converts into `Box<dyn Error + Send + Sync>`: an error type, such a box, an
/// `anyhow::Error` or a string. That fails the attempt, and the run's tiers decide what follows. The message holds
/// the error and each of its sources.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure(pub(crate) Verdict);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Failed(String),
    Permanent(String),
    Snoozed(Duration),
}

impl Failure {
    /// Fails the attempt, as `?` does.
    pub fn new(error: impl Into<Self>) -> Self {
        error.into()
    }

    /// Fails the attempt with an error that is not `Send + Sync`, such as a plain `Box<dyn Error>`, which `?` cannot
    /// take: `.map_err(Failure::local)?`.
    pub fn local<'a>(error: impl Into<Box<dyn StdError + 'a>>) -> Self {
        Self(Verdict::Failed(describe(&*error.into())))
    }

    /// Ends the run, whatever tiers it has left, because trying again cannot help.
    pub fn permanent(error: impl Into<Self>) -> Self {
        Self(Verdict::Permanent(error.into().to_string()))
    }

    /// Puts the run off without spending a tier. Zero hands it back at once.
    pub fn snooze(wait: Duration) -> Self {
        Self(Verdict::Snoozed(wait))
    }
}

impl<'a, E: Into<Box<dyn StdError + Send + Sync + 'a>>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(Verdict::Failed(describe(&*error.into())))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Verdict::Failed(message) | Verdict::Permanent(message) => f.write_str(message),
            Verdict::Snoozed(wait) => write!(f, "snoozed for {wait:?}"),
        }
    }
}

/// Lets `#[bean]` word the compiler's error for a wrong return type.
#[diagnostic::on_unimplemented(
    message = "a handler must return `Outcome<T>`, not `{Self}`",
    label = "write `Outcome` or `Outcome<T>` here",
    note = "inside a handler, `?` turns other errors into a `Failure`"
)]
pub trait Returned<T> {
    /// Itself.
    fn outcome(self) -> Outcome<T>;
}

#[diagnostic::do_not_recommend]
impl<T> Returned<T> for Outcome<T> {
    fn outcome(self) -> Self {
        self
    }
}
