//! One engine's turns, from its load until it fails or the app is handed over.

use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::time::{Instant, sleep_until};

use super::{
    AppLoop,
    decided::{Decided, Replies},
    queue::Jobs,
    read_ahead::ReadAhead,
};
use crate::{
    engine::{Engine, TURN_WEIGHT},
    node::{
        Job, Source, Turn,
        outbound::{Outbound, own_job},
    },
    store,
};

/// With enough waiting, the next turn is decided on one core while the last is written on another. That shuts out what
/// comes later, so the longer commits take, the more has to be waiting: a unit of weight for each such stretch.
const COMMIT_TIME_PER_WEIGHT: Duration = Duration::from_micros(40);
const ALWAYS_ENOUGH: usize = TURN_WEIGHT / 8;
/// How long a hand-over waits for the HTTP requests under way. Slots go on firing meanwhile.
const REQUESTS_GRACE: Duration = Duration::from_secs(2);

pub struct Tenure<'a> {
    of: &'a mut AppLoop,
    engine: Engine,
    outbound: Outbound,
    read_ahead: ReadAhead,
    previous: Option<Decided>,
    last_commit_took: Duration,
    end_by: Option<Instant>,
}

impl<'a> Tenure<'a> {
    pub fn new(of: &'a mut AppLoop, engine: Engine) -> Self {
        let outbound = Outbound::new(of.shared.dialler, of.mailboxes.clone());
        Self {
            of,
            engine,
            outbound,
            read_ahead: ReadAhead::default(),
            previous: None,
            last_commit_took: Duration::MAX,
            end_by: None,
        }
    }

    /// Returns `Ok` when the app can be handed over.
    pub async fn take_turns(&mut self) -> Result<(), store::Error> {
        loop {
            let mut jobs = self.gather_during_commit().await?;
            if self.previous.is_none() && jobs.is_empty() {
                if self.can_end() {
                    return Ok(());
                }
                jobs.extend(self.wait_for_work().await);
            }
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

    /// Returns when the last turn is committed, or sooner if there is enough to go on with.
    async fn gather_during_commit(&mut self) -> Result<Jobs, store::Error> {
        let (mut jobs, mut gathered) = (Vec::new(), 0);
        let may_overlap = !self.of.queue.has_suspects() && !self.of.ending.is_cancelled();
        let enough = ALWAYS_ENOUGH.min(self.last_commit_took.div_duration_f32(COMMIT_TIME_PER_WEIGHT) as usize);
        while let Some(committing) = self.previous.as_ref().map(|turn| turn.committing.clone()) {
            if may_overlap && (gathered > enough || jobs.is_empty() && self.idle_for().is_zero()) {
                // The committer may be waiting for this thread.
                tokio::task::yield_now().await;
                break;
            }
            tokio::select! {
                biased;
                _ = committing => self.end_previous(&mut jobs).await?,
                Some(job) = self.of.queue.next(), if may_overlap => gathered += jobs.push_mut(job).weight(),
            }
        }
        Ok(jobs)
    }

    async fn wait_for_work(&mut self) -> Option<Box<dyn Job>> {
        let idle = self.idle_for();
        if idle.is_zero() || self.of.queue.has_suspects() {
            tokio::task::yield_now().await;
            return None;
        }
        tokio::select! {
            Some(job) = self.of.queue.next() => return Some(job),
            () = self.outbound.one_ended() => {}
            () = sleep_until(self.end_by.into_iter().fold(Instant::now() + idle, Instant::min)) => {}
            () = self.of.ending.cancelled(), if self.end_by.is_none() => {}
        }
        None
    }

    async fn take_turn(&mut self, mut jobs: Jobs) -> Result<(), store::Error> {
        let shared = self.of.shared.clone();
        // An idle engine commits nothing, so it would never learn this from the database itself.
        if shared.has_passed(self.engine.app(), self.engine.epoch()) {
            self.of.queue.put_back(jobs);
            return self.end_previous(&mut Vec::new()).await.and(Err(store::Error::EpochLost));
        }
        self.read_ahead.feed(&mut self.engine, &shared).await;
        let (answers, ended) = self.outbound.take_ended();
        jobs.extend(ended);
        let is_behind = self.idle_for().is_zero();
        self.of.queue.fill(&mut jobs, is_behind);

        let (now, after) = (shared.clock.now(), self.previous.as_ref().map(|turn| turn.committing.clone()));
        let dismissed = self.engine.workers_to_dismiss(|hash| shared.tokens.ending(hash, now.wall));
        // First, so that a worker which registers again with a new token in this very turn stays.
        jobs.splice(..0, dismissed.map(own_job));
        let turn =
            Turn::decide(&mut self.engine, Source { store: &shared.store, after }, now, answers, &mut jobs).await;
        self.end_previous(&mut jobs).await?;
        let mut turn = turn.inspect_err(|error| self.of.queue.fail(std::mem::take(&mut jobs), error))?;
        for (worker, _) in
            turn.commit.iter().flat_map(|commit| &commit.changes.workers).filter(|(_, row)| row.is_none())
        {
            tracing::info!(app = %self.engine.app(), %worker, "a worker has left or is lost");
        }
        let committing = OptionFuture::from(turn.commit.take().map(|commit| shared.committer.commit(commit))).await;
        self.outbound.start(&shared, &self.engine, &mut turn, &committing);
        let replies =
            Replies { app: self.engine.app().clone(), jobs, counts: turn.effects.counts, spans: turn.effects.spans };
        match committing {
            Some(committing) => self.previous = Some(Decided::new(&shared, committing, replies)),
            None => {
                self.of.mark_healthy();
                replies.give(&shared);
            }
        }
        Ok(())
    }

    /// Waits for the last turn's commit. If that fails, the `next` turn's jobs are kept for another engine.
    async fn end_previous(&mut self, next: &mut Jobs) -> Result<(), store::Error> {
        let Some(previous) = self.previous.take() else { return Ok(()) };
        self.last_commit_took = previous.outcome().await.map_err(|(jobs, error)| {
            self.of.queue.fail(jobs, &error);
            self.of.queue.put_back(std::mem::take(next));
            error
        })?;
        self.of.mark_healthy();
        Ok(())
    }
}
