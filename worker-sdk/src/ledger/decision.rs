use std::{fmt, time::Duration};

use tierce_proto::{PrepareResponse, prepare_response::Decision as Answer};

use super::{Ticket, lease_of};
use crate::{Client, Error, Failure};

/// Whether a call may be made.
#[derive(Debug)]
#[must_use = "only `Granted` allows the call"]
pub enum Decision {
    /// Make the call. Then complete the ticket, fail it if the call surely did not go through, or else abandon it.
    Granted(Ticket),
    /// As `Granted`, but an earlier try of this very call may have gone through. Check the other system first.
    Uncertain(Ticket),
    /// A call with this timestamp has completed.
    Duplicate,
    /// The entry has a later timestamp.
    Outdated,
    /// Another ticket holds the entry. Ask again later.
    Locked(Locked),
    /// An operator has switched off calls to this URI.
    Skipped,
}

impl Decision {
    pub(super) fn read(client: Client, response: PrepareResponse) -> Result<Self, Error> {
        let lease = lease_of(response.lease);
        Ok(match response.decision() {
            Answer::Granted => Self::Granted(Ticket::new(client, response.ticket, lease)),
            Answer::Uncertain => Self::Uncertain(Ticket::new(client, response.ticket, lease)),
            Answer::Duplicate => Self::Duplicate,
            Answer::Outdated => Self::Outdated,
            Answer::Locked => Self::Locked(Locked { lease_left: lease }),
            Answer::Skipped => Self::Skipped,
            Answer::Unspecified => {
                let problem = format!("this SDK does not know its decision {}; upgrade tierce-sdk", response.decision);
                return Err(Error::OutcomeUnknown(problem));
            }
        })
    }
}

/// Another ticket holds the entry. In a handler, `Err(locked)?` snoozes the run for [`wait`](Self::wait).
///
/// It is no `std::error::Error`, so that it cannot be wrapped in another error on its way, and spend a tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Locked {
    lease_left: Duration,
}

impl Locked {
    /// What was left of the holder's lease, which the holder may renew.
    pub fn lease_left(self) -> Duration {
        self.lease_left
    }

    /// How long to wait before asking again. Most holders finish long before their lease ends, so it is a twentieth
    /// of what is left, from 1 s to 1 minute, and up to half as much again at random.
    pub fn wait(self) -> Duration {
        (self.lease_left / 20)
            .clamp(Duration::from_secs(1), Duration::from_secs(60))
            .mul_f64(1.0 + fastrand::f64() / 2.0)
    }
}

impl From<Locked> for Failure {
    fn from(locked: Locked) -> Self {
        Self::snooze(locked.wait())
    }
}

impl fmt::Display for Locked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("another ticket holds the ledger's entry; ask again later")
    }
}
