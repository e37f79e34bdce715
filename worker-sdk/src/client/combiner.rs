//! Lets calls that are made at the same time share one request, since a request costs far more than a call in it.
//!
//! There is no timer: a lone call goes at once, and each later request takes what gathered during those before it.

use std::{collections::VecDeque, fmt, sync::Mutex};

use tokio::sync::oneshot;

use super::{CALL_DEADLINE, Client};
use crate::{Error, lock};

/// With two, the center decides one while the callers of the other come back with more.
const REQUESTS_AT_ONCE: usize = 2;
const CALLS_PER_REQUEST: usize = 256;
/// A larger call goes alone, so that no request is too large and none holds up small calls.
const LARGEST_CALL: usize = 16 * 1024;

/// A kind of call that can share a request.
pub(crate) trait Call: prost::Message + Sized + 'static {
    type Reply: Send;

    fn combiner(client: &Client) -> &Combiner<Self>;

    /// Gives each call its own result, in order.
    fn send(client: &Client, calls: Vec<Self>) -> impl Future<Output = Vec<Result<Self::Reply, Error>>> + Send;
}

pub(crate) struct Combiner<C: Call>(Mutex<Queue<C>>);

struct Queue<C: Call> {
    waiting: VecDeque<Waiting<C>>,
    senders: usize,
}

type Waiting<C> = (C, oneshot::Sender<Result<<C as Call>::Reply, Error>>);

pub(crate) async fn call<C: Call>(client: &Client, call: C) -> Result<C::Reply, Error> {
    let unanswered = || Error::OutcomeUnknown(format!("{} gave this call no answer", client.connection.url()));
    if call.encoded_len() > LARGEST_CALL {
        return C::send(client, vec![call]).await.pop().ok_or_else(unanswered)?;
    }
    let (reply, replied) = oneshot::channel();
    let needs_sender = {
        let mut queue = lock(&C::combiner(client).0);
        queue.waiting.push_back((call, reply));
        let needs_sender = queue.senders < REQUESTS_AT_ONCE;
        queue.senders += usize::from(needs_sender);
        needs_sender
    };
    if needs_sender {
        tokio::spawn(Sender::<C> { client: client.clone(), counter: Some(C::combiner) }.run());
    }
    tokio::time::timeout(CALL_DEADLINE, replied).await.ok().and_then(Result::ok).ok_or_else(unanswered)?
}

/// Sends until nothing waits.
struct Sender<C: Call> {
    client: Client,
    /// Where it is counted, until it has finished.
    counter: Option<fn(&Client) -> &Combiner<C>>,
}

impl<C: Call> Sender<C> {
    async fn run(mut self) {
        while let Some(group) = self.next_group() {
            let (calls, replies): (Vec<_>, Vec<_>) = group.into_iter().unzip();
            for (reply, result) in replies.into_iter().zip(C::send(&self.client, calls).await) {
                let _ = reply.send(result);
            }
        }
    }

    /// Finding nothing and ceasing to count are one step, or a call could be left with no sender.
    fn next_group(&mut self) -> Option<Vec<Waiting<C>>> {
        let mut queue = lock(&C::combiner(&self.client).0);
        let wanted = std::iter::from_fn(|| queue.waiting.pop_front()).filter(|(_, reply)| !reply.is_closed());
        let group: Vec<_> = wanted.take(CALLS_PER_REQUEST).collect();
        if group.is_empty() {
            (queue.senders, self.counter) = (queue.senders - 1, None);
        }
        (!group.is_empty()).then_some(group)
    }
}

/// A client may outlive the runtime that one of its senders ran on.
impl<C: Call> Drop for Sender<C> {
    fn drop(&mut self) {
        if let Some(combiner) = self.counter {
            lock(&combiner(&self.client).0).senders -= 1;
        }
    }
}

impl<C: Call> Default for Combiner<C> {
    fn default() -> Self {
        Self(Mutex::new(Queue { waiting: VecDeque::new(), senders: 0 }))
    }
}

/// The calls may hold credentials.
impl<C: Call> fmt::Debug for Combiner<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Combiner").finish_non_exhaustive()
    }
}
