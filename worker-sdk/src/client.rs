use std::time::Duration;

use prost::Message;
use tierce_proto::{SubmitRequest, runs_client::RunsClient};
use tokio::time::Instant;

use crate::{Connection, Error, MAX_MESSAGE_BYTES, Submission, Submitted, backoff::Backoff};

const MAX_BATCH: usize = 10_000;
const CALL_DEADLINE: Duration = Duration::from_secs(30);

/// Submits runs of one app, with or without a worker in this process. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Client {
    app: String,
    connection: Connection,
    retry_for: Duration,
}

impl Client {
    /// A client of the center that the environment names; see [`Connection::from_env`].
    pub fn new(app: impl Into<String>) -> Result<Self, Error> {
        Ok(Self::with_connection(app, Connection::from_env()?))
    }

    /// A client that uses this connection.
    pub fn with_connection(app: impl Into<String>, connection: Connection) -> Self {
        Self { app: app.into(), connection, retry_for: Duration::from_secs(5) }
    }

    /// Sets how long a submit goes on trying, where that cannot double it: 5 s by default. Zero means one try.
    #[must_use]
    pub fn retry_for(self, retry_for: Duration) -> Self {
        Self { retry_for, ..self }
    }

    /// Stores one run. Once this returns `Ok`, the run is on the center's disk.
    ///
    /// It tries again by itself if no connection could be made or the submission has a key. In the second case
    /// `duplicate` may refer to its own first try. Each try has a deadline of 30 s.
    pub async fn submit(&self, submission: Submission) -> Result<Submitted, Error> {
        Ok(self.submit_batch([submission]).await?.remove(0))
    }

    /// Stores up to 10,000 runs, all or none, and answers for each in order. After an unclear answer it tries again
    /// only if every submission has a key.
    pub async fn submit_batch(&self, batch: impl IntoIterator<Item = Submission>) -> Result<Vec<Submitted>, Error> {
        let runs = batch.into_iter().take(MAX_BATCH + 1).map(Submission::into_message).collect::<Result<_, _>>()?;
        let request = SubmitRequest { app: self.app.clone(), runs, ..Default::default() };
        let asked = request.runs.len();
        if asked == 0 {
            return Ok(Vec::new());
        }
        if asked > MAX_BATCH {
            return Err(Error::Invalid("a batch holds at most 10,000 submissions; split it".to_owned()));
        }
        if request.encoded_len() > MAX_MESSAGE_BYTES {
            let problem = "a submit holds at most 16 MiB; split the batch, or pass a reference to the data";
            return Err(Error::Invalid(problem.to_owned()));
        }
        let submitted = self.send(request).await?;
        if submitted.len() != asked {
            return Err(Error::OutcomeUnknown(format!("it named {} runs for {asked} submissions", submitted.len())));
        }
        Ok(submitted)
    }

    async fn send(&self, request: SubmitRequest) -> Result<Vec<Submitted>, Error> {
        let repeatable = request.runs.iter().all(|run| !run.key.is_empty());
        let mut runs = RunsClient::new(self.connection.clone());
        let (began, mut backoff, mut in_doubt) = (Instant::now(), Backoff::new(), false);
        loop {
            let error = match self.connection.within(CALL_DEADLINE, runs.submit(request.clone())).await {
                Ok(response) => return Ok(response.runs),
                Err(error) => error,
            };
            let unclear = matches!(error, Error::OutcomeUnknown(_));
            let safe = matches!(error, Error::Unreachable(_)) || (unclear && repeatable);
            if !safe || began.elapsed() >= self.retry_for {
                // A clear failure now says nothing of an earlier try that may have been stored.
                return Err(if in_doubt && !unclear { Error::OutcomeUnknown(format!("then: {error}")) } else { error });
            }
            in_doubt |= unclear;
            backoff.wait().await;
        }
    }
}
