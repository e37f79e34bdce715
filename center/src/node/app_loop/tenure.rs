//! One engine's turns, from its load until it fails or the app is handed over.

use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::time::{Instant, sleep_until};

use super::{AppLoop, queue::Jobs};
use crate::{
    engine::Engine,
    node::{
        Source, Turn,
        committer::Committing,
        outbound::{Outbound, own_job},
    },
    store,
};

/// How long a hand-over waits for the HTTP requests under way. Slots go on firing meanwhile.
const REQUESTS_GRACE: Duration = Duration::from_secs(2);

pub struct Tenure<'a> {
    of: &'a mut AppLoop,
    engine: Engine,
    outbound: Outbound,
    previous: Option<Decided>,
    end_by: Option<Instant>,
}

/// A turn whose commit may still be under way.
struct Decided {
    turn: Turn,
    jobs: Jobs,
    committing: Option<Committing>,
}

impl<'a> Tenure<'a> {
    pub fn new(of: &'a mut AppLoop, engine: Engine) -> Self {
        let outbound = Outbound::new(of.shared.dialler, of.mailboxes.clone());
        Self { of, engine, outbound, previous: None, end_by: None }
    }

    /// Returns `Ok` when the app can be handed over.
    pub async fn take_turns(&mut self) -> Result<(), store::Error> {
        loop {
            // With more work due at once, the next turn is decided on one core while this one is written on another.
            if self.of.queue.has_suspects() || self.of.ending.is_cancelled() || !self.idle_for().is_zero() {
                self.act_on_previous().await?;
            }
            if self.previous.is_none() && self.can_end() {
                return Ok(());
            }
            let jobs = self.wait_for_work().await;
            self.take_turn(jobs).await?;
        }
    }

    pub fn into_engine(self) -> Engine {
        self.engine
    }

    fn idle_for(&self) -> Duration {
        self.engine.idle_for(self.of.shared.clock.now())
    }

    fn can_end(&mut self) -> bool {
        if !self.of.ending.is_cancelled() {
            return false;
        }
        self.engine.stop_delivering();
        if self.engine.has_unwritten_activity() {
            return false;
        }
        // A request that is cut off is made again by the next owner, so its receiver may see it twice.
        !self.outbound.has_requests() || *self.end_by.get_or_insert(Instant::now() + REQUESTS_GRACE) <= Instant::now()
    }

    async fn wait_for_work(&mut self) -> Jobs {
        let (mut jobs, idle) = (Vec::new(), self.idle_for());
        if idle.is_zero() || self.previous.is_some() || self.of.queue.has_suspects() {
            tokio::task::yield_now().await;
            return jobs;
        }
        tokio::select! {
            Some(job) = self.of.queue.next() => jobs.push(job),
            () = self.outbound.one_ended() => {}
            () = sleep_until(self.end_by.into_iter().fold(Instant::now() + idle, Instant::min)) => {}
            () = self.of.ending.cancelled(), if self.end_by.is_none() => {}
        }
        jobs
    }

    async fn take_turn(&mut self, mut jobs: Jobs) -> Result<(), store::Error> {
        let shared = self.of.shared.clone();
        // An idle engine commits nothing, so it would never learn this from the database itself.
        if shared.has_passed(self.engine.app(), self.engine.epoch()) {
            self.of.queue.put_back(jobs);
            return self.act_on_previous().await.and(Err(store::Error::EpochLost));
        }
        let (answers, ended) = self.outbound.take_ended();
        jobs.extend(ended);
        self.of.queue.fill(&mut jobs);

        let (now, after) = (shared.clock.now(), self.previous.as_ref().and_then(|turn| turn.committing.clone()));
        let dismissed = self.engine.workers_to_dismiss(|hash| shared.tokens.ending(hash, now.wall));
        // First, so that a worker which registers again with a new token in this very turn stays.
        jobs.splice(..0, dismissed.map(own_job));
        let turn =
            Turn::decide(&mut self.engine, Source { store: &shared.store, after }, now, answers, &mut jobs).await;
        // If the turn before fails, this one is void.
        self.act_on_previous().await.inspect_err(|_| self.of.queue.put_back(std::mem::take(&mut jobs)))?;
        let mut turn = turn.inspect_err(|error| self.of.queue.fail(std::mem::take(&mut jobs), error))?;
        for (worker, _) in
            turn.commit.iter().flat_map(|commit| &commit.changes.workers).filter(|(_, row)| row.is_none())
        {
            tracing::info!(app = %self.engine.app(), %worker, "a worker has left or is lost");
        }
        let committing = OptionFuture::from(turn.commit.take().map(|commit| shared.committer.commit(commit))).await;
        Turn::read_ahead(&mut self.engine, &shared.store, now).await;
        self.previous = Some(Decided { turn, jobs, committing });
        Ok(())
    }

    /// Waits for the last turn's commit, then makes its calls and gives its replies.
    async fn act_on_previous(&mut self) -> Result<(), store::Error> {
        let Some(Decided { turn, jobs, committing }) = self.previous.take() else { return Ok(()) };
        if let Some(Err(error)) = OptionFuture::from(committing).await {
            self.of.queue.fail(jobs, &error);
            return Err(error);
        }
        self.of.shared.metrics.count_turn(self.engine.app(), &turn.counts);
        self.outbound.start(&self.of.shared, &self.engine, turn);
        self.of.mark_healthy();
        jobs.into_iter().for_each(|job| job.answer(Ok(())));
        Ok(())
    }
}
