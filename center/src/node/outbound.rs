use std::{iter::from_fn, sync::Arc};

use tokio::task::{JoinError, JoinSet};

use super::Shared;
use crate::{
    dispatch::WorkerLinks,
    engine::{Answer, Call, Delivered, Delivery, Engine},
};

/// The calls and requests that one engine has under way. Dropping it abandons them.
#[derive(Default)]
pub struct Outbound {
    links: WorkerLinks,
    calls: JoinSet<Answer>,
    requests: JoinSet<Delivered>,
    answers: Vec<Answer>,
    delivered: Vec<Delivered>,
}

impl Outbound {
    pub fn start(&mut self, shared: &Arc<Shared>, engine: &Engine, calls: Vec<Call>, deliveries: Vec<Delivery>) {
        for call in calls {
            self.calls.spawn(self.links.call(call));
        }
        self.links.retain(|worker| engine.has_worker(worker));
        for delivery in deliveries {
            let shared = shared.clone();
            self.requests.spawn(async move { shared.courier.deliver(delivery).await });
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

fn output<T>(ended: Result<T, JoinError>) -> T {
    ended.expect("a call or a request does not panic")
}
