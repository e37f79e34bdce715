use crate::{
    model::{AppName, Refusal},
    store,
};

/// Why a caller got no reply.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("{0}; nothing was changed, so try again")]
    Store(#[from] store::Error),
    /// The app is between owners, so it is worth waiting.
    #[error("{0}; nothing was changed, so try again")]
    Moving(String),
    #[error("{0}; nothing was changed")]
    NoWay(String),
    #[error("{0}; {advice}", advice = after_failed_turn(.0))]
    InDoubt(store::Error),
    #[error("the center did not decide in time; the request may still take effect, so check before repeating it")]
    Overdue,
    #[error("the center is stopping or has failed; the request may have taken effect, so check before repeating it")]
    Stopping,
    #[error("{0}; the request may have taken effect, so check before repeating it")]
    Unanswered(String),
    /// One of the above, from the app's owner.
    #[error("{}", .0.message())]
    Answered(tonic::Status),
}

impl Error {
    pub(super) fn moving(app: &AppName) -> Self {
        Self::Moving(format!("app `{app}` is moving from one node to another"))
    }
}

fn after_failed_turn(error: &store::Error) -> &'static str {
    match error {
        store::Error::Rejected(_) => "nothing was changed",
        _ => "the request may have taken effect, so check before repeating it",
    }
}
