use std::{fmt, sync::Arc, time::Duration};

use tierce_proto::{LedgerEntry, Step, TicketRequest, ledger_client::LedgerClient, step::Call};
use tokio::{
    runtime::Handle,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::lease_of;
use crate::{
    Client, Error,
    backoff::Backoff,
    client::{CALL_DEADLINE, combiner},
};

/// How long a ticket that is gone goes on trying to tell the center what it knew.
const PARTING: Duration = Duration::from_secs(10 * 60);
/// The shortest lease that the center gives.
const SHORTEST_LEASE: Duration = Duration::from_secs(1);
/// Asking a center that is merely slow again any sooner would only add to its load.
const SHORTEST_DEADLINE: Duration = Duration::from_secs(5);

/// The right to make one call, and the duty to say how it went.
///
/// It renews its lease for as long as it lives. Dropped unfinished, it leaves the entry `unknown`: at once if the
/// center can be told, and otherwise when the lease runs out.
#[must_use = "dropping a ticket leaves its entry `unknown`"]
pub struct Ticket {
    holder: Arc<Holder>,
    /// What the center has yet to hear, which a drop sends.
    owed: Option<Finish>,
    /// Kept, because a drop may happen on a thread that is outside it.
    runtime: Handle,
    _renewal: AbortOnDropHandle<()>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Finish {
    Complete,
    Fail,
    Abandon,
}

impl Ticket {
    pub(super) fn new(client: Client, text: String, lease: Duration) -> Self {
        let (holder, runtime) = (Arc::new(Holder { client, text }), Handle::current());
        let renewal = AbortOnDropHandle::new(runtime.spawn(holder.clone().keep_renewing(lease)));
        Self { holder, owed: Some(Finish::Abandon), runtime, _renewal: renewal }
    }

    /// Records that the call went through. It is refused if another ticket has been given out since.
    ///
    /// While the center is away, it goes on trying for [`Client::retry_for`]. If that is not enough, or this future
    /// is dropped midway, the trying goes on in the background for 10 minutes.
    pub async fn complete(self) -> Result<(), Error> {
        self.finish(Finish::Complete).await
    }

    /// Records that the call surely did not go through, so that it may be made again. After a timeout,
    /// [`abandon`](Self::abandon) instead. It tries as `complete` does.
    pub async fn fail(self) -> Result<(), Error> {
        self.finish(Finish::Fail).await
    }

    /// Records that nobody knows whether the call went through, as a drop does, and waits for the center's answer.
    pub async fn abandon(self) -> Result<(), Error> {
        self.finish(Finish::Abandon).await
    }

    /// Stops renewing and leaves the entry locked, for [`Ledger::resume`](crate::Ledger::resume) in any process.
    #[must_use]
    pub fn into_text(mut self) -> String {
        self.owed = None;
        self.holder.text.clone()
    }

    pub(super) async fn finish(mut self, finish: Finish) -> Result<(), Error> {
        self.owed = Some(finish);
        let told = self.holder.client.retrying(true, || self.holder.finish(finish)).await;
        if is_final(&told) {
            self.owed = None;
        }
        told
    }

    /// Finishes it in the background.
    pub(super) fn leave(mut self, finish: Finish) {
        self.owed = Some(finish);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let Some(finish) = self.owed else { return };
        let holder = self.holder.clone();
        self.runtime.spawn(async move {
            if !matches!(timeout(PARTING, insist(|| holder.finish(finish))).await, Ok(Ok(_))) {
                tracing::warn!(app = &*holder.client.app, ?finish, "the ledger did not take a ticket's last word");
            }
        });
    }
}

/// Without its text, with which a reader of the log could finish it.
impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ticket").field("app", &self.holder.client.app).finish_non_exhaustive()
    }
}

/// The calls that take a ticket.
struct Holder {
    client: Client,
    text: String,
}

impl Holder {
    fn request(&self) -> TicketRequest {
        TicketRequest { app: self.client.app.to_string(), ticket: self.text.clone() }
    }

    async fn finish(&self, finish: Finish) -> Result<(), Error> {
        let call = match finish {
            Finish::Complete => Call::Complete(self.request()),
            Finish::Fail => Call::Fail(self.request()),
            Finish::Abandon => Call::Abandon(self.request()),
        };
        combiner::call(&self.client, Step { call: Some(call) }).await.map(drop)
    }

    /// In a request of its own, so that it never waits behind other calls.
    async fn renew(&self, deadline: Duration) -> Result<LedgerEntry, Error> {
        let (mut ledger, request) = (LedgerClient::new(self.client.connection.clone()), self.request());
        self.client.connection.within(deadline, ledger.renew(request)).await
    }

    /// Renews after each third of the lease, until it is refused.
    async fn keep_renewing(self: Arc<Self>, mut lease: Duration) {
        loop {
            sleep(lease / 3).await;
            let deadline = (lease / 3).clamp(SHORTEST_DEADLINE, CALL_DEADLINE);
            // Boxed, since most tickets end before their first renewal, and need no room for one.
            match Box::pin(insist(|| self.renew(deadline))).await {
                Ok(entry) => lease = lease_of(entry.lease).max(SHORTEST_LEASE),
                Err(error) => return tracing::debug!(app = &*self.client.app, %error, "a ticket is no longer renewed"),
            }
        }
    }
}

/// Tries until the center says yes or no.
async fn insist<T, F: Future<Output = Result<T, Error>>>(try_once: impl Fn() -> F) -> F::Output {
    let mut backoff = Backoff::new();
    loop {
        let answer = try_once().await;
        if is_final(&answer) {
            return answer;
        }
        backoff.wait().await;
    }
}

fn is_final<T>(answer: &Result<T, Error>) -> bool {
    answer.as_ref().err().is_none_or(|error| matches!(error, Error::Refused { .. }) && !error.is_passing_refusal())
}
