//! Calls workers' `TaskDispatcher`: by dialling them where that works, and otherwise through their mailboxes.

use std::{sync::Arc, time::Duration};

use tierce_proto::{self as pb, task_dispatcher_client::TaskDispatcherClient};
use tonic::{Code, Status, transport::Channel};

use super::{Mailboxes, rpc, this_host};
use crate::{
    engine::{Answer, Call, Failure, Request, Response},
    model::{Map, WorkerId, is_loopback, limits},
};

pub(super) const CALL_DEADLINE: Duration = Duration::from_secs(5);

type Client = TaskDispatcherClient<Channel>;

/// One engine's ways to its workers.
pub struct WorkerLinks {
    clients: Map<WorkerId, Client>,
    mailboxes: Arc<Mailboxes>,
}

impl WorkerLinks {
    pub fn new(mailboxes: Arc<Mailboxes>) -> Self {
        Self { clients: Map::default(), mailboxes }
    }

    /// The future always ends, and within the deadline.
    pub fn call(&mut self, call: Call) -> impl Future<Output = Answer> + use<> {
        let Call { worker, address, host, sequence, request } = call;
        let (mailboxes, secret) = (self.mailboxes.clone(), request.envelope().secret);
        let mailbox = match address.is_empty() {
            true => Some(mailboxes.open(&worker, &secret, None)),
            false => mailboxes.in_use(&worker),
        };
        let way = mailbox.ok_or_else(|| self.client(&worker, &address));
        async move {
            let result = match way {
                Ok(mailbox) => mailbox.post(request).await,
                Err(client) => {
                    let result = dial(client, request).await.map_err(|failure| match failure {
                        Failure::Gone if is_loopback(&address) && host != this_host() => {
                            Failure::NotSent("that is on the loopback of another machine".into())
                        }
                        failure => failure,
                    });
                    match &result {
                        Ok(_) | Err(Failure::Gone | Failure::Outranked) => mailboxes.close(&worker),
                        Err(Failure::NotSent(cause) | Failure::Unclear(cause)) => {
                            let failed = pb::Unreachable { id: worker.to_string(), address, error: cause.clone() };
                            mailboxes.open(&worker, &secret, Some(failed));
                        }
                    }
                    result
                }
            };
            Answer { worker, sequence, result }
        }
    }

    /// Drops the connection of a call that failed, as it may be dead without knowing it.
    pub fn note(&mut self, answer: &Answer) {
        if answer.result.is_err() {
            self.clients.remove(&answer.worker);
        }
    }

    pub fn retain(&mut self, is_live: impl Fn(&WorkerId) -> bool) {
        self.clients.retain(|worker, _| is_live(worker));
        self.mailboxes.retain(is_live);
    }

    fn client(&mut self, worker: &WorkerId, address: &str) -> Result<Client, Failure> {
        let client = self.clients.get(worker).cloned().map_or_else(|| connect(address), Ok)?;
        self.clients.insert(worker.clone(), client.clone());
        Ok(client)
    }
}

impl Drop for WorkerLinks {
    fn drop(&mut self) {
        self.mailboxes.retain(|_| false);
    }
}

/// Checks that an address leads to the worker with this id and secret.
pub async fn ping(address: &str, worker_id: &str, secret: &str) -> Result<(), Failure> {
    let envelope = Some(pb::Envelope { worker_id: worker_id.into(), secret: secret.into(), ..Default::default() });
    in_time(connect(address)?.ping(pb::PingRequest { envelope })).await.map(drop)
}

async fn dial(client: Result<Client, Failure>, request: Request) -> Result<Response, Failure> {
    match request {
        Request::Dispatch(request) => in_time(client?.dispatch(request)).await.map(Response::Dispatch),
        Request::Sync(request) => in_time(client?.sync(request)).await.map(Response::Sync),
    }
}

fn connect(address: &str) -> Result<Client, Failure> {
    let channel = rpc::endpoint(address).map_err(Failure::NotSent)?.connect_lazy();
    Ok(Client::new(channel).max_decoding_message_size(limits::REQUEST_BYTES))
}

async fn in_time<T>(call: impl Future<Output = Result<tonic::Response<T>, Status>>) -> Result<T, Failure> {
    match tokio::time::timeout(CALL_DEADLINE, call).await {
        Ok(Ok(answer)) => Ok(answer.into_inner()),
        Ok(Err(status)) if rpc::never_left(&status) => Err(Failure::NotSent(rpc::root_cause(&status))),
        Ok(Err(status)) if status.code() == Code::NotFound => Err(Failure::Gone),
        Ok(Err(status)) if status.code() == Code::Aborted => Err(Failure::Outranked),
        Ok(Err(status)) => Err(Failure::Unclear(rpc::root_cause(&status))),
        Err(_) => Err(Failure::Unclear(format!("it did not answer within {CALL_DEADLINE:?}"))),
    }
}
