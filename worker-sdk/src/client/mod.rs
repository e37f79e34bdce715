/// Makes one call of a generated client, with the tries that [`Client::retrying`] allows.
macro_rules! ask {
    ($client:expr, $repeatable:expr, $service:ident::$rpc:ident, $request:expr) => {{
        let (connection, request) = (&$client.connection, $request);
        let try_once = || async {
            let mut service = $service::new(connection.clone()).max_decoding_message_size(crate::MAX_ANSWER_BYTES);
            connection.within(crate::client::CALL_DEADLINE, service.$rpc(request.clone())).await
        };
        $client.retrying($repeatable, try_once).await
    }};
}

mod app;
mod batch;
mod calendars;
pub(crate) mod combiner;
mod runs;
mod tasks;

use std::{sync::Arc, time::Duration};

use tierce_proto::{SendRequest, Step, SubmitRequest};
use tokio::time::Instant;

use self::{batch::Batch, combiner::Combiner};
use crate::{Callback, Connection, Error, Ledger, MAX_MESSAGE_BYTES, Submission, Submitted, backoff::Backoff};

const MAX_BATCH: usize = 10_000;
pub(crate) const CALL_DEADLINE: Duration = Duration::from_secs(30);

/// For a call that, made twice, has the effect and the answer of one.
const REPEATABLE: bool = true;
/// For a call whose second try would do its work again, or be refused because of the first.
const ONCE: bool = false;

/// Submits runs, manages tasks, sends callbacks and guards calls for one app, with or without a worker in this process.
/// Cheap to clone.
///
/// Single submits, callbacks and ledger calls that a client and its clones make at the same time share a request, and
/// each gets its own result.
///
/// After an unclear answer it repeats a read, a dry run, an edit, a pause or a resume, and the setting of a limit. A call
/// that creates, triggers, backfills or deletes fails with [`Error::OutcomeUnknown`] instead.
///
/// The calls that manage tasks take the protocol's messages, whose fields hold the text that you would give the CLI:
///
/// ```no_run
/// use tierce_sdk::{Client, proto::{CreateTaskRequest, TaskSpec, TriggerTaskRequest}};
///
/// #[tokio::main]
/// async fn main() -> Result<(), tierce_sdk::Error> {
///     let client = Client::new("shop")?;
///     let spec = TaskSpec {
///         name: "shop/settle".into(),
///         call: "billing.settle".into(),
///         args: vec!["{{slot-1d}}".into()],
///         cron: "0 2 * * *".into(),
///         shards: 8,
///         ..Default::default()
///     };
///     client.create_task(CreateTaskRequest { spec: Some(spec), ..Default::default() }).await?;
///
///     let run = client.trigger_task(TriggerTaskRequest { name: "shop/settle".into(), ..Default::default() }).await?;
///     let mut shards = client.children(&run.id);
///     while let Some(shard) = shards.next().await? {
///         println!("{} is {:?}", shard.id, shard.state());
///     }
///     println!("{}", client.explain_slot("shop/settle", jiff::Timestamp::now()).await?.sentence);
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Client {
    pub(crate) app: Arc<str>,
    pub(crate) connection: Connection,
    pub(crate) combiners: Arc<Combiners>,
    retry_for: Duration,
}

#[derive(Debug, Default)]
pub(crate) struct Combiners {
    pub submits: Combiner<SubmitRequest>,
    pub callbacks: Combiner<SendRequest>,
    pub steps: Combiner<Step>,
}

impl Client {
    /// A client of the center that the environment names; see [`Connection::from_env`].
    pub fn new(app: impl Into<String>) -> Result<Self, Error> {
        Ok(Self::with_connection(app, Connection::from_env()?))
    }

    /// A client that uses this connection.
    pub fn with_connection(app: impl Into<String>, connection: Connection) -> Self {
        Self { app: app.into().into(), connection, combiners: Arc::default(), retry_for: Duration::from_secs(5) }
    }

    /// Sets how long a call to the center goes on trying, where that can double nothing: 5 s by default. Zero means
    /// one try.
    #[must_use]
    pub fn retry_for(self, retry_for: Duration) -> Self {
        Self { retry_for, ..self }
    }

    /// Stores one run. Once this returns `Ok`, the run is on the center's disk.
    ///
    /// It tries again by itself if no node took the call or the submission has a key. In the second case
    /// `duplicate` may refer to its own first try. Each try has a deadline of 30 s.
    pub async fn submit(&self, submission: Submission) -> Result<Submitted, Error> {
        Ok(self.submit_batch([submission]).await?.remove(0))
    }

    /// Stores up to 10,000 runs, all or none, and answers for each in order. After an unclear answer it tries again
    /// only if every submission has a key.
    pub async fn submit_batch(&self, batch: impl IntoIterator<Item = Submission>) -> Result<Vec<Submitted>, Error> {
        let runs = batch.into_iter().take(MAX_BATCH + 1).map(Submission::into_message).collect::<Result<_, _>>()?;
        self.store(SubmitRequest { app: self.app.to_string(), runs, ..Default::default() }).await
    }

    /// Stores one callback, and returns without waiting for its receiver. It tries again as [`submit`](Self::submit)
    /// does: a subject and a timestamp do not stand in for a key.
    pub async fn callback(&self, callback: Callback) -> Result<Submitted, Error> {
        Ok(self.callback_batch([callback]).await?.remove(0))
    }

    /// Stores up to 10,000 callbacks, as [`submit_batch`](Self::submit_batch) stores runs.
    pub async fn callback_batch(&self, batch: impl IntoIterator<Item = Callback>) -> Result<Vec<Submitted>, Error> {
        let callbacks = batch.into_iter().take(MAX_BATCH + 1).map(Callback::into_message).collect::<Result<_, _>>()?;
        self.store(SendRequest { app: self.app.to_string(), callbacks, ..Default::default() }).await
    }

    /// The app's ledger, which stops duplicate and outdated calls to outside systems.
    pub fn ledger(&self) -> Ledger {
        Ledger::new(self.clone())
    }

    async fn store<B: Batch>(&self, batch: B) -> Result<Vec<Submitted>, Error> {
        let asked = batch.keys().len();
        if asked == 0 {
            return Ok(Vec::new());
        }
        if asked > MAX_BATCH {
            return Err(Error::Invalid(format!("a batch holds at most 10,000 {}; split it", B::ITEMS)));
        }
        if batch.encoded_len() > MAX_MESSAGE_BYTES {
            let problem = "a batch holds at most 16 MiB; split it, or pass a reference to the data";
            return Err(Error::Invalid(problem.to_owned()));
        }
        let repeatable = batch.keys().all(|key| !key.is_empty());
        match asked {
            1 => self.retrying(repeatable, || combiner::call(self, batch.clone())).await,
            _ => self.retrying(repeatable, || batch::store(self, batch.clone())).await,
        }
    }

    /// Tries a call again if no node took it or had room for it, or if it got no clear answer and is `repeatable`.
    pub(crate) async fn retrying<T, F>(&self, repeatable: bool, try_once: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let (began, mut backoff, mut in_doubt) = (Instant::now(), Backoff::new(), false);
        loop {
            let error = match try_once().await {
                Ok(response) => return Ok(response),
                Err(error) => error,
            };
            let unclear = matches!(error, Error::OutcomeUnknown(_));
            let safe = matches!(error, Error::Unreachable(_)) || error.is_passing_refusal() || (unclear && repeatable);
            if !safe || began.elapsed() >= self.retry_for {
                // A clear failure now says nothing of an earlier try that may have been stored.
                return Err(if in_doubt && !unclear { Error::OutcomeUnknown(format!("then: {error}")) } else { error });
            }
            in_doubt |= unclear;
            backoff.wait().await;
        }
    }
}
