//! The one task that drives an app: it loads an engine, takes turns, and after any doubt loads another.

use std::{collections::VecDeque, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
    time::{Instant, sleep},
};

use super::{Committer, Error, Job, Shared, Turn, job};
use crate::{
    dispatch::WorkerLinks,
    engine::{Answer, Delivered, Engine, TURN_WEIGHT},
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
    /// Batches to take before any new job: halves of one that the database rejected.
    pub suspects: VecDeque<Vec<Box<dyn Job>>>,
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
        let (mut links, mut calls, mut requests) =
            (WorkerLinks::default(), JoinSet::<Answer>::new(), JoinSet::<Delivered>::new());
        let mut stop_by = None;
        loop {
            if shared.stop.is_cancelled() {
                engine.stop_delivering();
                // A request that is cut off is made again at the next start, so its receiver may see it twice.
                if requests.is_empty() || *stop_by.get_or_insert(Instant::now() + REQUESTS_GRACE) <= Instant::now() {
                    return Ok(());
                }
            }
            let (mut answers, mut delivered, mut jobs) = (Vec::new(), Vec::new(), Vec::new());
            let idle = engine.idle_for(shared.clock.now());
            if idle.is_zero() || !self.suspects.is_empty() {
                tokio::task::yield_now().await;
            } else {
                tokio::select! {
                    Some(job) = self.inbox.recv() => jobs.push(job),
                    Some(answer) = calls.join_next() => answers.push(answer),
                    Some(one) = requests.join_next() => delivered.push(one),
                    () = sleep(idle) => {}
                    () = shared.stop.cancelled(), if stop_by.is_none() => continue,
                }
            }
            delivered.extend(std::iter::from_fn(|| requests.try_join_next()));
            jobs.extend(
                delivered.into_iter().map(|one| job(self.caller.clone(), one.expect("a request does not panic")).0),
            );
            answers.extend(std::iter::from_fn(|| calls.try_join_next()));
            let answers: Vec<_> = answers.into_iter().map(|answer| answer.expect("a call does not panic")).collect();
            answers.iter().for_each(|answer| links.note(answer));
            self.fill(&mut jobs);

            let committed = async {
                let now = shared.clock.now();
                let turn = Turn::decide(&mut engine, &shared.store, now, answers, &mut jobs).await?;
                if let Some(commit) = turn.commit {
                    Turn::reading_ahead(&mut engine, &shared.store, now, self.committer.commit(commit)).await?;
                }
                Ok((turn.calls, turn.deliveries))
            };
            let (new_calls, deliveries) =
                committed.await.inspect_err(|error| self.fail(std::mem::take(&mut jobs), error))?;
            for call in new_calls {
                calls.spawn(links.call(call));
            }
            for delivery in deliveries {
                let shared = shared.clone();
                requests.spawn(async move { shared.courier.deliver(delivery).await });
            }
            self.mark_healthy();
            jobs.into_iter().for_each(|job| job.answer(Ok(())));
            links.retain(|worker| engine.has_worker(worker));
        }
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
