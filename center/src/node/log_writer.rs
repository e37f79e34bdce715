//! Group commit for the chunks of logs, which shares the database's writer with the turns.

use std::sync::Arc;

use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep},
};

use crate::{
    model::{LogChunk, limits},
    store::{Error, Store},
};

/// Further callers wait for a place, and the quotas bound those.
const QUEUE: usize = 64;

type Request = (Vec<LogChunk>, oneshot::Sender<Result<(), Error>>);

pub struct LogWriter(mpsc::Sender<Request>);

impl LogWriter {
    /// The future ends once the writer is dropped.
    pub(super) fn new(store: Arc<Store>) -> (Self, impl Future<Output = ()>) {
        let (sender, mut queue) = mpsc::channel::<Request>(QUEUE);
        let run = async move {
            while let Some((mut chunks, caller)) = queue.recv().await {
                let (began, mut weight, mut callers) = (Instant::now(), weigh(&chunks), vec![caller]);
                while weight < limits::LOG_REQUEST_BYTES
                    && let Ok((more, caller)) = queue.try_recv()
                {
                    weight += weigh(&more);
                    chunks.extend(more);
                    callers.push(caller);
                }
                let result = store.write_logs(chunks).await;
                callers.into_iter().for_each(|caller| drop(caller.send(result.clone())));
                // Leaves the writer to turns at least half of the time.
                sleep(began.elapsed()).await;
            }
        };
        (Self(sender), run)
    }

    pub async fn write(&self, chunks: Vec<LogChunk>) -> Result<(), Error> {
        if chunks.is_empty() {
            return Ok(());
        }
        let (caller, result) = oneshot::channel();
        let _ = self.0.send((chunks, caller)).await;
        result.await.unwrap_or_else(|_| Err(Error::Failed("the writer of logs has stopped".into())))
    }
}

/// A row costs about as much as a KiB in one.
fn weigh(chunks: &[LogChunk]) -> usize {
    chunks.iter().map(|chunk| 1024 + chunk.lines.len()).sum()
}
