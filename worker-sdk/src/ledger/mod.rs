mod decision;
mod guard;
mod prepare;
mod step;
mod ticket;

use std::time::Duration;

use tierce_proto::PrepareRequest;
use uuid::Uuid;

pub use self::{
    decision::{Decision, Locked},
    guard::{Guard, Guarded},
    ticket::Ticket,
};
use crate::{
    Client, Error, Time,
    text::{duration_text, time_text},
};

/// One app's ledger, from [`Client::ledger`]. Cheap to make and to clone.
///
/// An operation's URI and a key name one call to an outside system, and a timestamp says when the change that it
/// tells of happened. The URI and the key may take 500 bytes each, and timestamps are compared to the microsecond.
#[derive(Clone, Debug)]
pub struct Ledger {
    client: Client,
    lease: Option<Duration>,
}

impl Ledger {
    pub(crate) fn new(client: Client) -> Self {
        Self { client, lease: None }
    }

    /// Sets how long a ticket whose holder has died goes on locking its entry: from 1 s to 24 h, and 1 minute by
    /// default. A call may take longer, since a [`Ticket`] renews its lease.
    #[must_use]
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease: Some(lease), ..self }
    }

    /// Asks whether a call may be made. While the center is away, it goes on trying for [`Client::retry_for`],
    /// and all its tries get the same ticket.
    ///
    /// If this future is dropped while a request is under way, the ticket that answers it is failed, since no call
    /// was made, or abandoned if it is uncertain. After [`Error::OutcomeUnknown`] a ticket may have been given out, and
    /// locks the entry until its lease ends.
    pub async fn prepare(
        &self,
        uri: impl Into<String>,
        key: impl Into<String>,
        timestamp: impl Time,
    ) -> Result<Decision, Error> {
        let request = self.request(uri.into(), key.into(), timestamp)?;
        prepare::prepare(&self.client, request).await
    }

    /// A guard for one call, which prepares it, makes it if that is allowed, and records its outcome.
    pub fn guard<E>(&self, uri: impl Into<String>, key: impl Into<String>, timestamp: impl Time) -> Guard<E> {
        Guard::new(self.client.clone(), self.request(uri.into(), key.into(), timestamp))
    }

    /// Takes over a ticket from its text, which [`Ticket::into_text`] or `tierce ledger prepare` gave. The center
    /// checks the text when the ticket is finished.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime, which the ticket needs to renew its lease.
    pub fn resume(&self, text: impl Into<String>) -> Ticket {
        // The first renewal goes at once, since nobody here knows what is left of the lease.
        Ticket::new(self.client.clone(), text.into(), Duration::ZERO)
    }

    fn request(&self, uri: String, key: String, timestamp: impl Time) -> Result<PrepareRequest, Error> {
        Ok(PrepareRequest {
            app: self.client.app.to_string(),
            uri,
            key,
            timestamp: time_text("the timestamp", timestamp).map_err(Error::Invalid)?,
            lease: self.lease.map(duration_text).unwrap_or_default(),
            request_id: Uuid::new_v4().simple().to_string(),
            ..Default::default()
        })
    }
}

fn lease_of(lease: Option<prost_types::Duration>) -> Duration {
    lease.and_then(|lease| lease.try_into().ok()).unwrap_or_default()
}
