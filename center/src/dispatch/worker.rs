//! Calls workers' `TaskDispatcher`.

use std::{error::Error, time::Duration};

use tierce_proto::{self as pb, task_dispatcher_client::TaskDispatcherClient};
use tonic::{
    Code, Status,
    transport::{Channel, Endpoint},
};

use crate::{
    engine::{Answer, Call, Failure, Request, Response},
    model::{Map, WorkerId, limits},
};

const CONNECT_DEADLINE: Duration = Duration::from_secs(3);
const CALL_DEADLINE: Duration = Duration::from_secs(5);

type Client = TaskDispatcherClient<Channel>;

/// One app's connections to its workers.
#[derive(Default)]
pub struct WorkerLinks(Map<WorkerId, Client>);

impl WorkerLinks {
    /// The future always ends, and within the deadline.
    pub fn call(&mut self, Call { worker, address, sequence, request }: Call) -> impl Future<Output = Answer> + use<> {
        let client = self.0.get(&worker).cloned().map_or_else(|| connect(&address), Ok);
        if let Ok(client) = &client {
            self.0.insert(worker.clone(), client.clone());
        }
        let result = async move {
            let mut client = client.map_err(Failure::NotSent)?;
            match request {
                Request::Dispatch(request) => in_time(client.dispatch(request)).await.map(Response::Dispatch),
                Request::Sync(request) => in_time(client.sync(request)).await.map(Response::Sync),
            }
        };
        async move { Answer { worker, sequence, result: result.await } }
    }

    /// Drops the connection of a call that failed, as it may be dead without knowing it.
    pub fn note(&mut self, answer: &Answer) {
        if answer.result.is_err() {
            self.0.remove(&answer.worker);
        }
    }

    pub fn retain(&mut self, is_live: impl Fn(&WorkerId) -> bool) {
        self.0.retain(|worker, _| is_live(worker));
    }
}

/// Checks that a registration's address leads to the worker that sent it.
pub async fn ping(worker: &pb::RegisterRequest) -> Result<(), String> {
    let envelope =
        pb::Envelope { worker_id: worker.worker_id.clone(), secret: worker.secret.clone(), ..Default::default() };
    match in_time(connect(&worker.address)?.ping(pb::PingRequest { envelope: Some(envelope) })).await {
        Ok(_) => Ok(()),
        Err(Failure::Gone) => Err("another worker answers there".into()),
        Err(Failure::NotSent(cause) | Failure::Unclear(cause)) => Err(cause),
    }
}

fn connect(address: &str) -> Result<Client, String> {
    let is_host_and_port = |endpoint: &Endpoint| {
        endpoint.uri().authority().is_some_and(|authority| authority.as_str() == address && authority.port().is_some())
    };
    let endpoint = Endpoint::from_shared(format!("http://{address}")).ok().filter(is_host_and_port);
    let endpoint = endpoint.ok_or("that is not a HOST:PORT")?.connect_timeout(CONNECT_DEADLINE);
    Ok(Client::new(endpoint.connect_lazy()).max_decoding_message_size(limits::REQUEST_BYTES))
}

async fn in_time<T>(call: impl Future<Output = Result<tonic::Response<T>, Status>>) -> Result<T, Failure> {
    match tokio::time::timeout(CALL_DEADLINE, call).await {
        Ok(answer) => answer.map(tonic::Response::into_inner).map_err(|status| failure(&status)),
        Err(_) => Err(Failure::Unclear(format!("it did not answer within {CALL_DEADLINE:?}"))),
    }
}

fn failure(status: &Status) -> Failure {
    let causes = || std::iter::successors(status.source(), |&cause| cause.source());
    let cause =
        causes().last().map_or_else(|| format!("{:?}: {}", status.code(), status.message()), ToString::to_string);
    let cause = limits::cut(&cause, 300, 0);
    match status.code() {
        // tonic never sends a request twice, so this is the one failure which proves that it never left.
        _ if causes().any(|cause| cause.is::<tonic::ConnectError>()) => Failure::NotSent(cause),
        Code::NotFound => Failure::Gone,
        _ => Failure::Unclear(cause),
    }
}
