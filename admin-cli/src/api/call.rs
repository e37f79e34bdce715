//! How long a call may take, and when it is made again.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use tonic::{Response, Status};

use super::{
    Api,
    failure::{UNCLEAR, explain},
};
use crate::{
    error::{Error, Result},
    output::{self, Line, Tone},
};

const DEADLINE: Duration = Duration::from_secs(15);
/// For a call that may carry tens of thousands of definitions.
const LONG_DEADLINE: Duration = Duration::from_secs(120);
/// How long the center may hold a call that carries a cursor.
const LONG_POLL: Duration = Duration::from_secs(20);
/// How long a live view waits for a center that has gone away, and long work for one that is at a limit.
const PATIENCE: Duration = Duration::from_secs(300);
/// How long a call that is safe to repeat is repeated.
const INSISTENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(250);

pub type Answer<T> = Result<Response<T>, Status>;

impl Api {
    /// Makes one call, once.
    pub async fn ask<T>(&self, call: impl Future<Output = Answer<T>>) -> Result<T> {
        self.within(DEADLINE, call).await
    }

    /// Makes one call of many, and repeats it while the center turns it away for a limit, which changes nothing.
    pub async fn in_bulk<T>(&self, call: impl AsyncFnMut() -> Answer<T>) -> Result<T> {
        self.when_there_is_room(DEADLINE, call).await
    }

    /// As [`Self::in_bulk`], for one call that is much work.
    pub async fn at_length<T>(&self, call: impl AsyncFnMut() -> Answer<T>) -> Result<T> {
        self.when_there_is_room(LONG_DEADLINE, call).await
    }

    async fn when_there_is_room<T>(&self, deadline: Duration, mut call: impl AsyncFnMut() -> Answer<T>) -> Result<T> {
        let began = Instant::now();
        loop {
            match self.within(deadline, call()).await {
                Err(Error::Busy(_)) if began.elapsed() < PATIENCE => sleep(PAUSE).await,
                outcome => return outcome,
            }
        }
    }

    /// Makes a call that is safe to repeat, and repeats it for a short while if no answer comes.
    pub async fn insist<T>(&self, mut call: impl AsyncFnMut() -> Answer<T>) -> Result<T> {
        self.repeat(INSISTENCE, async || self.ask(call()).await).await
    }

    /// Makes a long poll, and repeats it through the loss of a node or a restart of the center.
    pub async fn poll<T>(&self, mut call: impl AsyncFnMut() -> Answer<T>) -> Result<T> {
        self.patiently(async || self.within(LONG_POLL + DEADLINE, call()).await).await
    }

    /// Repeats a live view's `look` through a restart of the center.
    pub async fn patiently<T>(&self, look: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        self.repeat(PATIENCE, look).await
    }

    async fn repeat<T>(&self, patience: Duration, mut work: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        let (mut failing_since, mut failures) = (None, 0);
        loop {
            let outcome = work().await;
            let is_away = matches!(outcome, Err(Error::Away(_)));
            let may_pass = is_away || matches!(outcome, Err(Error::Busy(_)));
            if !may_pass || failing_since.get_or_insert_with(Instant::now).elapsed() >= patience {
                return outcome;
            }
            failures += u32::from(is_away);
            // The first failure may be one node's alone, and the next try goes to another.
            if is_away && failures == 2 {
                let news = format!("The center at {} is away; waiting for it to return.", self.connection.url());
                output::say(Line::toned(Tone::Warning, news));
            }
            sleep(PAUSE).await;
        }
    }

    async fn within<T>(&self, deadline: Duration, call: impl Future<Output = Answer<T>>) -> Result<T> {
        match timeout(deadline, call).await {
            Ok(answer) => answer.map(Response::into_inner).map_err(|status| explain(&status, &self.connection)),
            Err(_) => Err(Error::Away(format!(
                "the center at {} did not answer within {}s\nLook at its log. {UNCLEAR}",
                self.url(),
                deadline.as_secs()
            ))),
        }
    }
}
