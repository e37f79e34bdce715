use std::{
    hash::{DefaultHasher, Hasher},
    time::Duration,
};

use futures_util::future::OptionFuture;
use prost::Message;
use tokio::time::{Instant, sleep, timeout};
use tonic::Status;

use super::Api;
use crate::model::Token;

const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// Progress, and why a run waits, change with no commit.
const LONGEST_BETWEEN_READS: Duration = Duration::from_millis(500);

impl Api {
    /// Reads until the answer is not the one that `cursor` stands for, or time is up. Returns it with its own cursor.
    pub(super) async fn long_poll<T: Message, F: Future<Output = Result<T, Status>>>(
        &self,
        token: &Token,
        cursor: &str,
        read: impl Fn() -> F,
    ) -> Result<(T, String), Status> {
        let read = || async {
            let answer = read().await?;
            let mut hasher = DefaultHasher::new();
            hasher.write(&answer.encode_to_vec());
            Ok((answer, format!("{:016x}", hasher.finish())))
        };
        self.poll_until(token, read, |(_, latest)| latest != cursor).await
    }

    /// Reads until the answer is news, or time is up.
    pub(super) async fn poll_until<T, F: Future<Output = Result<T, Status>>>(
        &self,
        token: &Token,
        read: impl Fn() -> F,
        is_news: impl Fn(&T) -> bool,
    ) -> Result<T, Status> {
        let (began, mut commits) = (Instant::now(), self.node.commits());
        loop {
            self.check_alive(token)?;
            let reading = Instant::now();
            let answer = read().await?;
            if is_news(&answer) || began.elapsed() >= LONGEST_WAIT || self.closing.is_cancelled() {
                return Ok(answer);
            }
            drop(answer);
            // A busy node commits all the time, so the longer that nothing changes, the less often it is asked.
            let rest = reading.elapsed().max(began.elapsed() / 8).min(LONGEST_BETWEEN_READS);
            let committed = OptionFuture::from(commits.as_mut().map(|commits| commits.changed()));
            let next = async { tokio::join!(sleep(rest), timeout(LONGEST_BETWEEN_READS, committed)) };
            self.closing.run_until_cancelled(next).await;
        }
    }
}
