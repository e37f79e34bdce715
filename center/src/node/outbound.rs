use std::{iter::from_fn, sync::Arc};

use tokio::task::{JoinError, JoinSet};

use super::Shared;
use crate::{
    dispatch::{Dialler, Mailboxes, WorkerLinks},
    engine::{Answer, Call, Delivered, Delivery, Engine},
    model::AppName,
};

/// The calls and requests that one engine has under way. Dropping it abandons them.
pub struct Outbound {
    links: WorkerLinks,
    calls: JoinSet<Answer>,
    requests: JoinSet<Delivered>,
    answers: Vec<Answer>,
    delivered: Vec<Delivered>,
}

impl Outbound {
    pub fn new(dialler: Dialler, mailboxes: Arc<Mailboxes>) -> Self {
        let (calls, requests, answers, delivered) = Default::default();
        Self { links: WorkerLinks::new(dialler, mailboxes), calls, requests, answers, delivered }
    }

    pub fn start(&mut self, shared: &Arc<Shared>, engine: &Engine, calls: Vec<Call>, deliveries: Vec<Delivery>) {
        for call in calls {
            self.calls.spawn(self.links.call(call));
        }
        self.links.retain(|worker| engine.has_worker(worker));
        for delivery in deliveries {
            self.requests.spawn(deliver(shared.clone(), engine.app().clone(), delivery));
        }
    }

    pub fn has_requests(&self) -> bool {
        !self.requests.is_empty()
    }

    /// Waits until one has ended, which with none under way is for ever. Dropping the future loses nothing.
    pub async fn one_ended(&mut self) {
        tokio::select! {
            Some(answer) = self.calls.join_next() => self.answers.push(output(answer)),
            Some(delivered) = self.requests.join_next() => self.delivered.push(output(delivered)),
            else => std::future::pending().await,
        }
    }

    /// All that have ended.
    pub fn take_ended(&mut self) -> (Vec<Answer>, Vec<Delivered>) {
        let (mut answers, mut delivered) = (std::mem::take(&mut self.answers), std::mem::take(&mut self.delivered));
        answers.extend(from_fn(|| self.calls.try_join_next()).map(output));
        delivered.extend(from_fn(|| self.requests.try_join_next()).map(output));
        answers.iter().for_each(|answer| self.links.note(answer));
        (answers, delivered)
    }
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
