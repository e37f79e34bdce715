//! Stages an attempt's children in numbered chunks, and keeps the attempt from succeeding with only some of them.

use std::{iter, sync::Mutex};

use prost::Message;
use tierce_proto::StageRequest;

use super::Context;
use crate::{Error, Submission, lock, proto};

const CHUNK_CHILDREN: usize = 1000;
/// A chunk is full once it has this much. No child has more, so a request stays at about half of the 4 MiB allowed.
const CHUNK_BYTES: usize = 1 << 20;

/// All the calls of `fan_out` and `reduce` in one attempt.
#[derive(Default)]
pub(super) struct FanOut {
    /// Held through a whole call, so that chunks go one at a time and each call's children stay together.
    next_chunk: tokio::sync::Mutex<u32>,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    /// Calls that were made and have not succeeded, whether they failed, were dropped or are under way.
    unfinished: usize,
    first_error: Option<Error>,
    is_closed: bool,
}

impl Context {
    /// Gives the run children: up to a million runs of the app's handlers, each retried alone. They are made only if
    /// this attempt succeeds, and the run then ends when they have.
    ///
    /// The iterator is read a chunk at a time, as the center stores them: 1,000 children, or about 1 MiB of them. A
    /// child takes no [`key`](Submission::key). What it leaves unset of its tiers, timeout, route, labels, group,
    /// priority and `on_lost` is this run's.
    ///
    /// An attempt may call this again, also concurrently, for up to 10,000 chunks; each call takes at least one. It
    /// waits for a center that is away, until the attempt is told to stop.
    ///
    /// If a call fails, or has not finished when the handler returns, the attempt cannot succeed.
    pub fn fan_out<I>(&self, children: I) -> impl Future<Output = Result<(), Error>> + Send + use<I>
    where
        I: IntoIterator<Item = Submission, IntoIter: Send>,
    {
        let mut children = children.into_iter().fuse();
        self.clone().stage(iter::from_fn(move || next_chunk(&mut children).transpose()))
    }

    /// Names a run to make once all the children have succeeded. It can read their [`results`](Self::results), and its
    /// own becomes this run's. The last one named counts. It waits and fails as [`fan_out`](Self::fan_out) does.
    pub fn reduce(&self, run: Submission) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        let chunk = child_message(run).map(|run| StageRequest { reduce: Some(run), ..Default::default() });
        self.clone().stage(iter::once(chunk))
    }

    /// Counts the call before its future is polled, since a spawned one might begin after the handler has returned.
    fn stage<C>(self, chunks: C) -> impl Future<Output = Result<(), Error>> + Send
    where
        C: Iterator<Item = Result<StageRequest, Error>> + Send,
    {
        lock(&self.0.fan_out.tally).unfinished += 1;
        async move {
            let mut number = self.0.fan_out.next_chunk.lock().await;
            let sent = self.send_chunks(&mut number, chunks).await;
            let mut tally = lock(&self.0.fan_out.tally);
            match &sent {
                Ok(()) => tally.unfinished -= 1,
                Err(error) => tally.first_error = Some(error.clone()),
            }
            sent
        }
    }

    async fn send_chunks(
        &self,
        number: &mut u32,
        chunks: impl Iterator<Item = Result<StageRequest, Error>>,
    ) -> Result<(), Error> {
        lock(&self.0.fan_out.tally).first_error.clone().map_or(Ok(()), Err)?;
        for chunk in chunks {
            let (run_id, attempt) = (self.run_id().to_owned(), self.attempt());
            let chunk = StageRequest { run_id, attempt, chunk: *number, ..chunk? };
            self.persist(|| self.0.link.stage(chunk.clone())).await?;
            *number += 1;
        }
        Ok(())
    }

    /// Lets no further call to the center begin, now that the handler has returned. Says why the attempt must not
    /// succeed, if some of its children may be missing.
    pub(crate) fn close(&self) -> Result<(), String> {
        let mut tally = lock(&self.0.fan_out.tally);
        tally.is_closed = true;
        match (&tally.first_error, tally.unfinished) {
            (Some(error), _) => Err(format!("the handler's fan-out failed, so no child was made: {error}")),
            (None, 0) => Ok(()),
            (None, _) => Err("the handler returned before its fan-out had finished, so no child was made; \
                              await every `fan_out` and `reduce` to its end"
                .to_owned()),
        }
    }
}

impl FanOut {
    pub fn is_closed(&self) -> bool {
        lock(&self.tally).is_closed
    }
}

fn next_chunk(rest: impl Iterator<Item = Submission>) -> Result<Option<StageRequest>, Error> {
    let (mut children, mut bytes) = (Vec::new(), 0);
    for child in rest.take(CHUNK_CHILDREN) {
        let child = child_message(child)?;
        bytes += child.encoded_len();
        children.push(child);
        if bytes >= CHUNK_BYTES {
            break;
        }
    }
    Ok((!children.is_empty()).then(|| StageRequest { children, ..Default::default() }))
}

fn child_message(child: Submission) -> Result<proto::Submission, Error> {
    let child = child.into_message()?;
    let problem = if !child.key.is_empty() {
        "has a key; leave it out, since a child is made only once"
    } else if child.encoded_len() > CHUNK_BYTES {
        "is too large, as its arguments may take 256 KiB; pass a reference to the data"
    } else {
        return Ok(child);
    };
    Err(Error::Invalid(format!("the child `{}` {problem}", child.call)))
}
