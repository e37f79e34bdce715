use std::{
    iter::from_fn,
    sync::{Arc, LazyLock},
};

use futures_util::future::OptionFuture;
use tierce_proto as pb;
use tokio::task::{JoinError, JoinSet};

use super::{Job, Shared, Turn, committer::Committing, job};
use crate::{
    dispatch::{Dialler, Mailboxes, WorkerLinks},
    engine::{Answer, Audited, Delivered, Delivery, Engine, Posted},
    model::{AppName, CENTER, Caller},
};

/// The calls, requests and letters that one engine has under way. Dropping it abandons them.
pub struct Outbound {
    links: WorkerLinks,
    calls: JoinSet<Answer>,
    requests: JoinSet<Delivered>,
    letters: JoinSet<Posted>,
    answers: Vec<Answer>,
    jobs: Vec<Box<dyn Job>>,
}

impl Outbound {
    pub fn new(dialler: Dialler, mailboxes: Arc<Mailboxes>) -> Self {
        let (calls, requests, letters, answers, jobs) = Default::default();
        Self { links: WorkerLinks::new(dialler, mailboxes), calls, requests, letters, answers, jobs }
    }

    /// Takes what the turn has to send. None of it leaves before `committing` has succeeded.
    pub fn start(&mut self, shared: &Arc<Shared>, engine: &Engine, turn: &mut Turn, committing: &Option<Committing>) {
        for call in turn.effects.calls.drain(..) {
            self.calls.spawn(after(committing.clone(), self.links.call(call)));
        }
        self.links.retain(|worker| engine.has_worker(worker));
        for (to, letters) in turn.effects.post.drain(..) {
            self.letters.spawn(after(committing.clone(), post(shared.clone(), to, turn.epoch, letters)));
        }
        for delivery in turn.effects.deliveries.drain(..) {
            self.requests.spawn(after(committing.clone(), deliver(shared.clone(), engine.app().clone(), delivery)));
        }
    }

    pub fn has_requests(&self) -> bool {
        !self.requests.is_empty()
    }

    /// Waits until one has ended, which with none under way is for ever. Dropping the future loses nothing.
    pub async fn one_ended(&mut self) {
        tokio::select! {
            Some(answer) = self.calls.join_next() => self.answers.push(output(answer)),
            Some(delivered) = self.requests.join_next() => self.jobs.push(own_job(output(delivered))),
            Some(posted) = self.letters.join_next() => self.jobs.push(own_job(output(posted))),
            else => std::future::pending().await,
        }
    }

    /// All that have ended.
    pub fn take_ended(&mut self) -> (Vec<Answer>, Vec<Box<dyn Job>>) {
        let (mut answers, mut jobs) = (std::mem::take(&mut self.answers), std::mem::take(&mut self.jobs));
        answers.extend(from_fn(|| self.calls.try_join_next()).map(output));
        jobs.extend(from_fn(|| self.requests.try_join_next()).map(output).map(own_job));
        jobs.extend(from_fn(|| self.letters.try_join_next()).map(output).map(own_job));
        answers.iter().for_each(|answer| self.links.note(answer));
        (answers, jobs)
    }
}

/// A command that the node gives itself.
pub fn own_job(command: impl Audited) -> Box<dyn Job> {
    static CALLER: LazyLock<Caller> = LazyLock::new(|| Caller::new(CENTER));
    job(CALLER.clone(), Arc::new(command)).0
}

/// After a failed commit it waits until it is dropped, along with its engine.
async fn after<T>(committing: Option<Committing>, effect: impl Future<Output = T>) -> T {
    match OptionFuture::from(committing).await {
        Some(Err(_)) => std::future::pending().await,
        _ => effect.await,
    }
}

async fn post(shared: Arc<Shared>, to: AppName, epoch: u64, letters: pb::Post) -> Posted {
    let is_read = Box::pin(shared.ask(&to, &Caller::new(CENTER), Arc::new(letters))).await.is_ok();
    Posted { to, epoch, is_read }
}

/// A receiver checks no epoch. So a node that may have been frozen since its commit first makes sure that it still
/// has the app, or it could send an old callback after the next owner has sent a newer.
async fn deliver(shared: Arc<Shared>, app: AppName, delivery: Delivery) -> Delivered {
    if shared.store.is_shared() {
        let _ = shared.view.subscribe().wait_for(|view| view.roster.is_fresh(shared.clock.now().monotonic)).await;
        if shared.has_passed(&app, delivery.epoch) {
            // The loop sees that too, and drops this.
            return std::future::pending().await;
        }
    }
    shared.courier.deliver(delivery).await
}

fn output<T>(ended: Result<T, JoinError>) -> T {
    ended.expect("a call or a request does not panic")
}
