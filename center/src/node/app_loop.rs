//! The one task that drives an app: it loads an engine, takes turns, and after any doubt loads another.

use std::{collections::VecDeque, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::OptionFuture};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep},
};

use super::{Committer, Error, Job, Shared, Source, Turn, committer::Committing, job, outbound::Outbound};
use crate::{
    engine::{Engine, TURN_WEIGHT},
    model::{AppName, Caller},
    store,
};

const RELOAD_PAUSE: Duration = Duration::from_millis(250);
/// How long a node that is stopping waits for the HTTP requests under way.
const REQUESTS_GRACE: Duration = Duration::from_secs(2);

/// Why an app is not being scheduled, if it is not.
pub type Health = Result<(), String>;

pub struct AppLoop {
    pub app: AppName,
    /// Signs the commands that the node gives itself.
    pub caller: Caller,
    pub shared: Arc<Shared>,
    pub committer: Committer,
    pub inbox: mpsc::Receiver<Box<dyn Job>>,
    /// `None` until the first load has ended.
    pub health: watch::Sender<Option<Health>>,
    /// Batches to take before any new job: halves of one that the database rejected, and any decided after it.
    pub suspects: VecDeque<Vec<Box<dyn Job>>>,
}

/// A turn whose commit may still be under way.
struct Decided {
    turn: Turn,
    jobs: Vec<Box<dyn Job>>,
    committing: Option<Committing>,
}

impl AppLoop {
    pub async fn run(mut self) {
        loop {
            let error = match AssertUnwindSafe(self.take_turns()).catch_unwind().await {
                Ok(Ok(())) => return,
                Ok(Err(store::Error::Rejected(_))) if !self.suspects.is_empty() => continue,
                Ok(Err(error)) => error.to_string(),
                Err(_) => "its engine panicked, which is a bug in Tierce".to_owned(),
            };
            // One line for an outage, however long it lasts.
            if !matches!(self.health.send_replace(Some(Err(error.clone()))), Some(Err(_))) {
                tracing::error!(app = %self.app, "scheduling has stopped until the app loads again: {error}");
            }
            if self.shared.stop.run_until_cancelled(sleep(RELOAD_PAUSE)).await.is_none() {
                return;
            }
        }
    }

    /// Returns `Ok` when the node stops.
    async fn take_turns(&mut self) -> Result<(), store::Error> {
        let shared = self.shared.clone();
        let snapshot = shared.store.load_app(&self.app).await.inspect_err(|error| self.refuse_waiting(error))?;
        let mut engine = Engine::load(snapshot, shared.settings.clone(), shared.clock.now(), seed());
        let (mut outbound, mut stop_by, mut previous) = (Outbound::default(), None, None::<Decided>);
        loop {
            // With more work due at once, the next turn is decided on one core while this one is written on another.
            let runs_ahead = self.suspects.is_empty()
                && !shared.stop.is_cancelled()
                && engine.idle_for(shared.clock.now()).is_zero();
            if let Some(decided) = previous.take_if(|_| !runs_ahead) {
                self.act(decided, &engine, &mut outbound).await?;
            }
            if previous.is_none() && shared.stop.is_cancelled() {
                engine.stop_delivering();
                // A request that is cut off is made again at the next start, so its receiver may see it twice.
                if !outbound.has_requests() || *stop_by.get_or_insert(Instant::now() + REQUESTS_GRACE) <= Instant::now()
                {
                    return Ok(());
                }
            }
            let (mut jobs, idle) = (Vec::new(), engine.idle_for(shared.clock.now()));
            if idle.is_zero() || previous.is_some() || !self.suspects.is_empty() {
                tokio::task::yield_now().await;
            } else {
                tokio::select! {
                    Some(job) = self.inbox.recv() => jobs.push(job),
                    () = outbound.one_ended() => {}
                    () = sleep(idle) => {}
                    () = shared.stop.cancelled(), if stop_by.is_none() => continue,
                }
            }
            let (answers, delivered) = outbound.take_ended();
            jobs.extend(delivered.into_iter().map(|one| job(self.caller.clone(), one).0));
            self.fill(&mut jobs);

            let (now, after) = (shared.clock.now(), previous.as_ref().and_then(|decided| decided.committing.clone()));
            let turn = Turn::decide(&mut engine, Source { store: &shared.store, after }, now, answers, &mut jobs).await;
            if let Some(decided) = previous.take() {
                // If that fails, this turn is void, and its jobs go to the next engine.
                let acted = self.act(decided, &engine, &mut outbound).await;
                acted.inspect_err(|_| self.suspects.extend((!jobs.is_empty()).then(|| std::mem::take(&mut jobs))))?;
            }
            let mut turn = turn.inspect_err(|error| self.fail(std::mem::take(&mut jobs), error))?;
            let committing = OptionFuture::from(turn.commit.take().map(|commit| self.committer.commit(commit))).await;
            Turn::read_ahead(&mut engine, &shared.store, now).await;
            previous = Some(Decided { turn, jobs, committing });
        }
    }

    /// Waits for a turn's commit, then makes its calls and gives its replies.
    async fn act(&mut self, decided: Decided, engine: &Engine, outbound: &mut Outbound) -> Result<(), store::Error> {
        let Decided { turn, jobs, committing } = decided;
        if let Some(Err(error)) = OptionFuture::from(committing).await {
            self.fail(jobs, &error);
            return Err(error);
        }
        outbound.start(&self.shared, engine, turn.calls, turn.deliveries);
        self.mark_healthy();
        jobs.into_iter().for_each(|job| job.answer(Ok(())));
        Ok(())
    }

    fn fill(&mut self, jobs: &mut Vec<Box<dyn Job>>) {
        if let Some(suspects) = self.suspects.pop_front() {
            return jobs.extend(suspects);
        }
        let mut weight: usize = jobs.iter().map(|job| job.weight()).sum();
        // Twice what a turn starts, so that outcomes keep up with starts when submits come too.
        while weight < 2 * TURN_WEIGHT
            && let Ok(job) = self.inbox.try_recv()
        {
            weight += job.weight();
            jobs.push(job);
        }
    }

    /// A rejected batch left nothing behind, so its halves can be tried again until the offender stands alone.
    fn fail(&mut self, mut jobs: Vec<Box<dyn Job>>, error: &store::Error) {
        if matches!(error, store::Error::Rejected(_)) && jobs.len() > 1 {
            self.suspects.push_front(jobs.split_off(jobs.len() / 2));
            return self.suspects.push_front(jobs);
        }
        jobs.into_iter().for_each(|job| job.answer(Err(Error::InDoubt(error.clone()))));
    }

    fn refuse_waiting(&mut self, error: &store::Error) {
        let waiting = self.suspects.drain(..).flatten().chain(std::iter::from_fn(|| self.inbox.try_recv().ok()));
        waiting.for_each(|job| job.answer(Err(Error::Store(error.clone()))));
    }

    fn mark_healthy(&self) {
        if *self.health.borrow() != Some(Ok(())) && self.health.send_replace(Some(Ok(()))).is_some() {
            tracing::info!(app = %self.app, "scheduling has resumed");
        }
    }
}

fn seed() -> [u8; 32] {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).expect("the system has a source of random bytes");
    seed
}
