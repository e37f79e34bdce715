use tierce_proto::PrepareRequest;

use super::{Decision, Locked, Ticket, prepare::prepare, ticket::Finish};
use crate::{Client, Error};

/// One call under the ledger's rule, from [`Ledger::guard`](crate::Ledger::guard). `E` is the call's own error.
#[derive(Debug)]
#[must_use = "a guard does nothing until it is `run`"]
pub struct Guard<E> {
    client: Client,
    request: Result<PrepareRequest, Error>,
    repeat_if_uncertain: bool,
    proves_failure: fn(&E) -> bool,
}

/// What became of a guarded call. It was made only in the first two cases.
#[derive(Debug)]
#[must_use = "the call may not have been made"]
pub enum Guarded<T, E> {
    /// The call was made, and gave this.
    Completed(T),
    /// The call was made, and gave this error. It may have gone through, unless [`Guard::failed_if`] says otherwise.
    Failed(E),
    /// A call with this timestamp has completed.
    Duplicate,
    /// The entry has a later timestamp.
    Outdated,
    /// An operator has switched off calls to this URI.
    Skipped,
    /// Another ticket holds the entry. In a handler, `Err(locked)?` snoozes the run.
    Locked(Locked),
    /// An earlier try of this very call may have gone through. Check the other system, then finish the ticket.
    Uncertain(Ticket),
}

impl<E> Guard<E> {
    pub(super) fn new(client: Client, request: Result<PrepareRequest, Error>) -> Self {
        Self { client, request, repeat_if_uncertain: false, proves_failure: |_| false }
    }

    /// Says that the call is safe to make twice, so that the guard never answers [`Guarded::Uncertain`]. A repeat
    /// that fails in any way leaves the entry `unknown`, since the first try may still have gone through.
    pub fn repeat_if_uncertain(self) -> Self {
        Self { repeat_if_uncertain: true, ..self }
    }

    /// Names the errors which prove that the call did not go through, such as a refused connection. They make the
    /// entry `failed`, so the next try is granted. After any other error it is [`Guarded::Uncertain`].
    pub fn failed_if(self, proves_failure: fn(&E) -> bool) -> Self {
        Self { proves_failure, ..self }
    }

    /// Prepares, polls `call` only if that is allowed, and completes the entry on `Ok`. An `Err` that
    /// [`failed_if`](Self::failed_if) does not name, a panic, or a drop while the call runs leaves it `unknown`.
    ///
    /// An `Err` from here always means that the call was not made. Once it has been, its result is returned even if
    /// the center does not take the outcome: that is logged, and tried again as in [`Ticket::complete`].
    pub async fn run<T>(self, call: impl IntoFuture<Output = Result<T, E>>) -> Result<Guarded<T, E>, Error> {
        let request = self.request?;
        let uri = request.uri.clone();
        let (ticket, is_repeat) = match prepare(&self.client, request).await? {
            Decision::Granted(ticket) => (ticket, false),
            Decision::Uncertain(ticket) if self.repeat_if_uncertain => (ticket, true),
            Decision::Uncertain(ticket) => return Ok(Guarded::Uncertain(ticket)),
            Decision::Duplicate => return Ok(Guarded::Duplicate),
            Decision::Outdated => return Ok(Guarded::Outdated),
            Decision::Locked(locked) => return Ok(Guarded::Locked(locked)),
            Decision::Skipped => return Ok(Guarded::Skipped),
        };
        let result = call.await;
        let finish = match &result {
            Ok(_) => Finish::Complete,
            Err(error) if !is_repeat && (self.proves_failure)(error) => Finish::Fail,
            Err(_) => Finish::Abandon,
        };
        if let Err(error) = ticket.finish(finish).await {
            let app = &*self.client.app;
            tracing::warn!(app, uri, ?finish, %error, "a guarded call was made, but its outcome is not recorded");
        }
        Ok(result.map_or_else(Guarded::Failed, Guarded::Completed))
    }
}
