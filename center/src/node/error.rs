use crate::{model::Refusal, store};

/// Why a caller got no reply.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("{0}; nothing was changed, so try again")]
    Store(#[from] store::Error),
    #[error("{0}; {advice}", advice = after_failed_turn(.0))]
    InDoubt(store::Error),
    #[error("the center did not decide in time; the request may still take effect, so check before repeating it")]
    Overdue,
    #[error("the center is stopping or has failed; the request may have taken effect, so check before repeating it")]
    Stopping,
}

fn after_failed_turn(error: &store::Error) -> &'static str {
    match error {
        store::Error::Rejected(_) | store::Error::EpochLost => "nothing was changed",
        _ => "the request may have taken effect, so check before repeating it",
    }
}
