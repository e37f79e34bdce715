//! Where calls wait for the workers that pull them.

use std::{
    sync::{Arc, Mutex, MutexGuard, Weak},
    time::Duration,
};

use tierce_proto::{self as pb, pull_response::Call, pulled_answer::Result as Pulled};
use tokio::{
    sync::{oneshot, watch},
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::worker::{CALL_DEADLINE, Dialler};
use crate::{
    engine::{Failure, Request, Response},
    model::{Map, WorkerId},
};

const LONGEST_PULL: Duration = Duration::from_secs(10);
const BETWEEN_DIALS: Duration = Duration::from_secs(5);

/// One app's. Only a call opens a mailbox, so there is none for a worker that the engine does not know.
#[derive(Default)]
pub struct Mailboxes(Mutex<Map<WorkerId, Open>>);

struct Open {
    mailbox: Mailbox,
    secret: String,
    /// Unless the worker asked to pull: the dial that failed, and the task that closes the mailbox once one works.
    failed_dial: Option<(pb::Unreachable, AbortOnDropHandle<()>)>,
}

#[derive(Clone, Default)]
pub(super) struct Mailbox(watch::Sender<Contents>);

#[derive(Default)]
struct Contents {
    /// It stays until it is answered, since the Pull that took it may have died on the way.
    letter: Option<Letter>,
    /// The worker has pulled, and has left no call lying since.
    is_in_use: bool,
    is_closed: bool,
}

struct Letter {
    request: Request,
    was_taken: bool,
    answer: oneshot::Sender<Pulled>,
}

impl Mailboxes {
    /// Takes in a worker's answer, and waits for its next call.
    pub async fn pull(&self, request: &pb::PullRequest) -> pb::PullResponse {
        let open = |open: &Open| (open.secret == request.secret).then(|| open.mailbox.clone());
        let Some(Mailbox(contents)) = self.lock().get(request.worker_id.as_str()).and_then(open) else {
            return pb::PullResponse { call: None, unwanted: true };
        };
        contents.send_modify(|contents| contents.take_answer(request.answer.as_ref()));
        let mut changes = contents.subscribe();
        drop(timeout(LONGEST_PULL, changes.wait_for(|now| now.letter.is_some() || now.is_closed)).await);
        let mut response = pb::PullResponse::default();
        contents.send_modify(|contents| {
            response =
                pb::PullResponse { call: contents.letter.as_mut().map(Letter::take), unwanted: contents.is_closed }
        });
        response
    }

    pub fn has(&self, worker: &str) -> bool {
        self.lock().contains_key(worker)
    }

    /// The workers that pull because they cannot be dialled, by id.
    pub fn undialled(&self) -> Vec<pb::Unreachable> {
        let open = self.lock();
        let in_use = open.values().filter(|open| open.mailbox.is_in_use());
        let mut failed: Vec<_> = in_use.filter_map(|open| Some(open.failed_dial.as_ref()?.0.clone())).collect();
        failed.sort_by(|a, b| a.id.cmp(&b.id));
        failed
    }

    /// `failed` is a dial that did not work, and why.
    pub(super) fn open(
        self: &Arc<Self>,
        id: &WorkerId,
        worker: &Arc<pb::RegisterRequest>,
        failed: Option<(Dialler, String)>,
    ) -> Mailbox {
        let keep_dialling = |(dialler, error)| {
            let dialling = dial_until_it_works(Arc::downgrade(self), dialler, id.clone(), worker.clone());
            let failed = pb::Unreachable { id: id.to_string(), address: worker.address.clone(), error };
            (failed, AbortOnDropHandle::new(tokio::spawn(dialling)))
        };
        let new = || Open {
            mailbox: Mailbox::default(),
            secret: worker.secret.clone(),
            failed_dial: failed.map(keep_dialling),
        };
        self.lock().entry(id.clone()).or_insert_with(new).mailbox.clone()
    }

    pub(super) fn in_use(&self, worker: &WorkerId) -> Option<Mailbox> {
        self.lock().get(worker).map(|open| open.mailbox.clone()).filter(Mailbox::is_in_use)
    }

    pub(super) fn close(&self, worker: &WorkerId) {
        self.lock().remove(worker);
    }

    pub(super) fn retain(&self, is_live: impl Fn(&WorkerId) -> bool) {
        self.lock().retain(|worker, _| is_live(worker));
    }

    fn lock(&self) -> MutexGuard<'_, Map<WorkerId, Open>> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

async fn dial_until_it_works(
    mailboxes: Weak<Mailboxes>,
    dialler: Dialler,
    id: WorkerId,
    worker: Arc<pb::RegisterRequest>,
) {
    sleep(BETWEEN_DIALS).await;
    while dialler.ping(&worker).await.is_err() {
        sleep(BETWEEN_DIALS).await;
    }
    mailboxes.upgrade().into_iter().for_each(|mailboxes| mailboxes.close(&id));
}

impl Drop for Open {
    fn drop(&mut self) {
        self.mailbox.0.send_modify(|contents| (contents.letter, contents.is_closed) = (None, true));
    }
}

impl Mailbox {
    /// Leaves a call for the worker, and waits for its answer.
    pub async fn post(&self, request: Request) -> Result<Response, Failure> {
        let (is_sync, (answer, answered)) = (matches!(request, Request::Sync(_)), oneshot::channel());
        let letter = Letter { request, was_taken: false, answer };
        self.0.send_modify(|contents| contents.letter = (!contents.is_closed).then_some(letter));
        match timeout(CALL_DEADLINE, answered).await {
            Ok(Ok(Pulled::Sync(response))) if is_sync => Ok(Response::Sync(response)),
            Ok(Ok(Pulled::Dispatch(response))) if !is_sync => Ok(Response::Dispatch(response)),
            // The mailbox has the right id and secret, which leaves one reason.
            Ok(Ok(Pulled::Error(_))) => Err(Failure::Outranked),
            Ok(_) => Err(Failure::Unclear("it gave no answer to the call that it pulled".into())),
            Err(_) => {
                let mut left = None;
                self.0.send_modify(|contents| (left, contents.is_in_use) = (contents.letter.take(), false));
                Err(match left {
                    Some(Letter { was_taken: false, .. }) => {
                        Failure::NotSent(format!("it did not pull within {CALL_DEADLINE:?}"))
                    }
                    _ => Failure::Unclear(format!("it pulled a call, and did not answer within {CALL_DEADLINE:?}")),
                })
            }
        }
    }

    fn is_in_use(&self) -> bool {
        self.0.borrow().is_in_use
    }
}

impl Contents {
    fn take_answer(&mut self, answer: Option<&pb::PulledAnswer>) {
        self.is_in_use = true;
        let Some(answer) = answer else { return };
        let is_answered = |letter: &mut Letter| {
            let envelope = letter.request.envelope();
            (envelope.epoch, envelope.sequence) == (answer.epoch, answer.sequence)
        };
        if let Some((letter, result)) = self.letter.take_if(is_answered).zip(answer.result.clone()) {
            let _ = letter.answer.send(result);
        }
    }
}

impl Letter {
    fn take(&mut self) -> Call {
        self.was_taken = true;
        match self.request.clone() {
            Request::Dispatch(request) => Call::Dispatch(request),
            Request::Sync(request) => Call::Sync(request),
        }
    }
}
