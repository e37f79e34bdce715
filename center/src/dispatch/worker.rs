//! Calls workers' `TaskDispatcher`: by dialling them where that works, and otherwise through their mailboxes.

use std::{sync::Arc, time::Duration};

use http::uri::PathAndQuery;
use prost::Message;
use tierce_proto as pb;
use tonic::{
    Code, Status,
    client::Grpc,
    transport::{Channel, Endpoint},
};
use tonic_prost::ProstCodec;

use super::{Mailboxes, counted::Counted, rpc, this_host};
use crate::{
    engine::{Answer, Call, Failure, Request, Response},
    model::{Map, WorkerId, is_loopback, limits},
};

pub(super) const CALL_DEADLINE: Duration = Duration::from_secs(5);

type Client = Grpc<Channel>;

/// Makes connections to workers. Each call carries the worker's secret, so none goes in clear text by default.
#[derive(Clone, Copy, Default)]
pub struct Dialler {
    pub allows_cleartext: bool,
}

/// One engine's ways to its workers.
pub struct WorkerLinks {
    dialler: Dialler,
    clients: Map<WorkerId, Client>,
    mailboxes: Arc<Mailboxes>,
}

impl WorkerLinks {
    pub fn new(dialler: Dialler, mailboxes: Arc<Mailboxes>) -> Self {
        Self { dialler, clients: Map::default(), mailboxes }
    }

    /// The future always ends, and within the deadline.
    pub fn call(&mut self, call: Call) -> impl Future<Output = Answer> + use<> {
        let Call { worker, registration, sequence, request } = call;
        let (dialler, mailboxes) = (self.dialler, self.mailboxes.clone());
        let mailbox = match registration.pull {
            true => Some(mailboxes.open(&worker, &registration, None)),
            false => mailboxes.in_use(&worker),
        };
        let way = mailbox.ok_or_else(|| self.client(&worker, &registration));
        async move {
            let result = match way {
                Ok(mailbox) => mailbox.post(request).await,
                Err(client) => {
                    let result =
                        dial(client, &registration.worker_id, request).await.map_err(|failure| match failure {
                            Failure::Gone if is_loopback(&registration.address) && registration.host != this_host() => {
                                Failure::NotSent("that is on the loopback of another machine".into())
                            }
                            failure => failure,
                        });
                    match &result {
                        Ok(_) | Err(Failure::Gone | Failure::Outranked) => mailboxes.close(&worker),
                        Err(Failure::NotSent(cause) | Failure::Unclear(cause)) => {
                            mailboxes.open(&worker, &registration, Some((dialler, cause.clone())));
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

    fn client(&mut self, worker: &WorkerId, registration: &pb::RegisterRequest) -> Result<Client, Failure> {
        let client = self.clients.get(worker).cloned().map_or_else(|| self.dialler.connect(registration), Ok)?;
        self.clients.insert(worker.clone(), client.clone());
        Ok(client)
    }
}

impl Drop for WorkerLinks {
    fn drop(&mut self) {
        self.mailboxes.retain(|_| false);
    }
}

impl Dialler {
    /// Checks that a registration's address leads to the worker that sent it.
    pub async fn ping(self, worker: &pb::RegisterRequest) -> Result<(), Failure> {
        let (worker_id, secret) = (worker.worker_id.clone(), worker.secret.clone());
        let envelope = Some(pb::Envelope { worker_id, secret, ..Default::default() });
        call(self.connect(worker)?, &worker.worker_id, "/tierce.v1.TaskDispatcher/Ping", pb::PingRequest { envelope })
            .await
            .map(|pb::PingResponse {}| ())
    }

    pub fn check(self, worker: &pb::RegisterRequest) -> Result<Endpoint, String> {
        let pinned = Some((pb::WORKER_TLS_NAME, &*worker.certificate)).filter(|(_, pem)| !pem.is_empty());
        let endpoint = rpc::endpoint(&worker.address, pinned)?;
        if pinned.is_none() && !self.allows_cleartext && !is_loopback(&worker.address) {
            return Err("it has no certificate, and the center was not started with --allow-cleartext".into());
        }
        Ok(endpoint)
    }

    fn connect(self, worker: &pb::RegisterRequest) -> Result<Client, Failure> {
        let channel = self.check(worker).map_err(Failure::NotSent)?.connect_lazy();
        Ok(Client::new(channel).max_decoding_message_size(limits::ANSWER_BYTES))
    }
}

async fn dial(client: Result<Client, Failure>, worker: &str, request: Request) -> Result<Response, Failure> {
    match request {
        Request::Dispatch(request) => {
            call(client?, worker, "/tierce.v1.TaskDispatcher/Dispatch", request).await.map(Response::Dispatch)
        }
        Request::Sync(request) => {
            call(client?, worker, "/tierce.v1.TaskDispatcher/Sync", request).await.map(Response::Sync)
        }
    }
}

/// The generated client would decode an answer of any number of items.
async fn call<A>(
    mut client: Client,
    worker: &str,
    path: &'static str,
    request: impl Message + 'static,
) -> Result<A, Failure>
where
    A: Message + Default + 'static,
{
    let call = async {
        client.ready().await.map_err(|error| Status::from_error(error.into()))?;
        client.unary(tonic::Request::new(request), PathAndQuery::from_static(path), ProstCodec::default()).await
    };
    match tokio::time::timeout(CALL_DEADLINE, call).await {
        Ok(Ok(answer)) => Counted::whole(answer.into_inner()).ok_or_else(|| {
            Failure::Unclear(format!("its answer is over the limit of {} items", limits::REQUEST_ITEMS))
        }),
        Ok(Err(status)) => Err(failure_of(&status, worker)),
        Err(_) => Err(Failure::Unclear(format!("it did not answer within {CALL_DEADLINE:?}"))),
    }
}

/// No code shows that a worker is gone, since any proxy may send it. Only another worker's own id does.
fn failure_of(status: &Status, worker: &str) -> Failure {
    match status.metadata().get(pb::WORKER_ID_KEY) {
        Some(id) if !id.is_empty() && id != worker => Failure::Gone,
        _ if rpc::never_left(status) => Failure::NotSent(rpc::root_cause(status)),
        _ if status.code() == Code::Aborted => Failure::Outranked,
        _ => Failure::Unclear(rpc::root_cause(status)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_is_gone_only_if_another_names_itself() {
        for code in [Code::Unauthenticated, Code::NotFound] {
            for (named, is_gone) in [(None, false), (Some(""), false), (Some("meant"), false), (Some("other"), true)] {
                let mut status = Status::new(code, "no");
                if let Some(id) = named {
                    status.metadata_mut().insert(pb::WORKER_ID_KEY, id.parse().unwrap());
                }
                assert_eq!(matches!(failure_of(&status, "meant"), Failure::Gone), is_gone, "{code:?} {named:?}");
            }
        }
    }
}
