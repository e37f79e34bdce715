//! How a handler's own calls reach the center.

use tierce_proto::{ListResultsRequest, ListResultsResponse, StageRequest};

use super::Context;
use crate::{Error, backoff::Backoff};

/// A worker's center, or the test kit's stand-in for one. Each call is one try, and is safe to repeat.
#[tonic::async_trait]
pub(crate) trait Link: Send + Sync {
    /// The chunk lacks the worker's names.
    async fn stage(&self, chunk: StageRequest) -> Result<(), Error>;

    async fn list_results(&self, request: ListResultsRequest) -> Result<ListResultsResponse, Error>;

    /// Whether a call that failed so may succeed later.
    fn may_heal(&self, error: &Error) -> bool;
}

impl Context {
    /// Repeats a call through an outage, for as long as the attempt lasts.
    pub(super) async fn persist<T, F>(&self, try_once: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let tries = async {
            let (mut backoff, mut has_warned) = (Backoff::new(), false);
            // A task that the handler spawned may outlive it.
            while !self.0.fan_out.is_closed() {
                match try_once().await {
                    Err(error) if self.0.link.may_heal(&error) => {
                        if !std::mem::replace(&mut has_warned, true) {
                            tracing::warn!(run_id = self.run_id(), "a handler is waiting for the center: {error}");
                        }
                        backoff.wait().await;
                    }
                    answer => return answer,
                }
            }
            Err(Error::AttemptOver)
        };
        tokio::select! {
            biased;
            () = self.stopped() => Err(Error::AttemptOver),
            answer = tries => answer,
        }
    }
}
