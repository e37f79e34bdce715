//! Fetches the center's calls for a worker that it cannot dial, and gives them to the dispatcher.

use std::{convert::Infallible, sync::Arc, time::Duration};

use tierce_proto::{
    Envelope, PullRequest, PulledAnswer, RegisterRequest, pull_response::Call, pulled_answer,
    workers_client::WorkersClient,
};
use tokio::{sync::Notify, time::sleep};

use super::{dispatcher::Dispatcher, outage::Outage};
use crate::{Connection, Error, MAX_MESSAGE_BYTES, backoff::Backoff};

/// The center holds a Pull for 10 s, and may first have to wait for the app to have an owner.
const PULL_DEADLINE: Duration = Duration::from_secs(20);
const UNWANTED_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Puller {
    /// A Pull with no answer.
    request: PullRequest,
    /// The worker has no address, so it never stops pulling.
    always: bool,
    connection: Connection,
    dispatcher: Arc<Dispatcher>,
}

impl Puller {
    pub fn new(worker: &RegisterRequest, connection: Connection, dispatcher: Arc<Dispatcher>) -> Self {
        let RegisterRequest { app, worker_id, secret, pull, .. } = worker.clone();
        Self { request: PullRequest { app, worker_id, secret, answer: None }, always: pull, connection, dispatcher }
    }

    /// Pulls from the moment that it is `wanted`. It goes on through a drain, since cancels and Syncs must arrive.
    /// It ends only if the token will never do.
    pub async fn run(self, wanted: Arc<Notify>) -> Result<Infallible, Error> {
        wanted.notified().await;
        loop {
            self.pull_until_unwanted().await?;
            if self.always { sleep(UNWANTED_PAUSE).await } else { wanted.notified().await }
        }
    }

    async fn pull_until_unwanted(&self) -> Result<(), Error> {
        let mut center = WorkersClient::new(self.connection.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let (mut request, mut backoff, mut outage) = (self.request.clone(), Backoff::new(), Outage::default());
        loop {
            match self.connection.within(PULL_DEADLINE, center.pull(request.clone())).await {
                Ok(response) => {
                    outage.end(self.connection.url());
                    if response.unwanted {
                        return Ok(());
                    }
                    request.answer = response.call.map(|call| self.answer(call));
                    backoff = Backoff::new();
                }
                Err(error) if self.connection.is_locked_out(&error) => return Err(error),
                Err(error) => {
                    // Of a center that is away, the reporter tells.
                    if matches!(error, Error::Refused { .. }) {
                        outage.note(&error);
                    }
                    backoff.wait().await;
                }
            }
        }
    }

    fn answer(&self, call: Call) -> PulledAnswer {
        let (envelope, result) = match call {
            Call::Dispatch(call) => {
                (call.envelope.clone(), self.dispatcher.answer_dispatch(call).map(pulled_answer::Result::Dispatch))
            }
            Call::Sync(call) => {
                (call.envelope.clone(), self.dispatcher.answer_sync(call).map(pulled_answer::Result::Sync))
            }
        };
        let Envelope { epoch, sequence, .. } = envelope.unwrap_or_default();
        let result = result.unwrap_or_else(|status| pulled_answer::Result::Error(status.message().to_owned()));
        PulledAnswer { epoch, sequence, result: Some(result) }
    }
}
