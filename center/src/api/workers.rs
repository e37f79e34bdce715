use std::time::Duration;

use prost::Message;
use tierce_proto::{self as pb, workers_server::Workers};
use tokio::{net::lookup_host, time::timeout};
use tonic::{Request, Response};

use super::{Api, Reply, scope::open};
use crate::{
    engine::Failure,
    model::{AppName, Refusal, WorkerId, limits},
    node::{self, Guard},
    schedule::quoted,
};

const LOOKUP_DEADLINE: Duration = Duration::from_secs(3);

#[tonic::async_trait]
impl Workers for Api {
    async fn register(&self, request: Request<pb::RegisterRequest>) -> Reply<pb::RegisterResponse> {
        let (token, mut worker) = open(request)?;
        let app = check(&worker)?;
        token.check_reaches(&app)?;
        worker.token_hash = token.hash.into();
        match worker.pull {
            true => worker.address.clear(),
            false => {
                let _place = self.room.for_dial_back()?;
                check_address(&worker.address).await?;
                self.dial_back(&worker).await?
            }
        }
        let (id, address, pull) = (worker.worker_id.clone(), worker.address.clone(), worker.pull);
        let registered = self.ask_or_create(&token, &app, worker).await?;
        tracing::info!(%app, worker = %id, %address, pull, "a worker has registered");
        Ok(registered)
    }

    async fn pull(&self, request: Request<pb::PullRequest>) -> Reply<pb::PullResponse> {
        let (token, pull) = open(request)?;
        let app = pull.app.parse()?;
        if !self.has_app(&token, &app).await? {
            return Ok(Response::new(pb::PullResponse { call: None, unwanted: true }));
        }
        let pulled = self.closing.run_until_cancelled(self.ask(&token, &app, pull)).await;
        pulled.ok_or_else(|| node::Error::NoWay("the node is stopping".into()))?
    }

    async fn stage(&self, request: Request<pb::StageRequest>) -> Reply<pb::StageResponse> {
        let (token, chunk) = open(request)?;
        self.ask(&token, &chunk.app.parse()?, chunk).await
    }

    async fn report(&self, request: Request<pb::ReportRequest>) -> Reply<pb::ReportResponse> {
        let (token, report) = open(request)?;
        let app = report.app.parse()?;
        if !self.has_app(&token, &app).await? {
            return Ok(Response::new(pb::ReportResponse { register_again: true, pull: false }));
        }
        self.ask(&token, &app, report).await
    }
}

impl Api {
    /// Refuses an address that leads to the worker from no node. An owner that cannot use one has the worker pull.
    async fn dial_back(&self, worker: &pb::RegisterRequest) -> Result<(), Refusal> {
        let cause = match self.node.dialler().ping(worker).await {
            Ok(()) => return Ok(()),
            Err(Failure::Gone | Failure::Outranked) => "another worker answers there".into(),
            // It has been called before, so it is the network that has changed.
            Err(_) if worker.epoch > 0 && self.node.dialler().check(worker).is_ok() => return Ok(()),
            Err(Failure::NotSent(cause) | Failure::Unclear(cause)) => cause,
        };
        if self.node.another_can_dial(worker).await {
            return Ok(());
        }
        Err(Refusal::Conflict(format!(
            "the center cannot reach this worker at {}: {cause}; set TIERCE_WORKER_ADVERTISE to a HOST:PORT that \
             leads from the center to it, or if there is none, TIERCE_WORKER_PULL=true",
            quoted(&worker.address)
        )))
    }
}

/// Any app's token can have the center dial, so it keeps off the addresses that callbacks never reach.
async fn check_address(address: &str) -> Result<(), Refusal> {
    let found = timeout(LOOKUP_DEADLINE, lookup_host(address)).await.ok().and_then(Result::ok);
    let judged = found.into_iter().flatten().try_for_each(|found| Guard::trusting().judge(found.ip()));
    judged
        .map_err(|cause| Refusal::Conflict(format!("{cause}; set TIERCE_WORKER_ADVERTISE, or TIERCE_WORKER_PULL=true")))
}

fn check(worker: &pb::RegisterRequest) -> Result<AppName, Refusal> {
    worker.worker_id.parse::<WorkerId>()?;
    limits::check_size(
        "the registration",
        worker.encoded_len(),
        limits::CATALOGUE_BYTES,
        "shorten the handlers' schemas and docs",
    )?;
    for (what, text) in [
        ("the address", &worker.address),
        ("the secret", &worker.secret),
        ("the host", &worker.host),
        ("the SDK's name", &worker.sdk),
    ] {
        limits::check_size(what, text.len(), limits::KEY_BYTES, "shorten it")?;
    }
    limits::check_size(
        "the certificate",
        worker.certificate.len(),
        limits::HEADER_BYTES,
        "send the worker's own alone",
    )?;
    if worker.secret.is_empty() {
        return Err(Refusal::Invalid("the worker has no secret, so anyone could call it; make a random one".into()));
    }
    if !(1..=limits::WORKER_CAPACITY).contains(&worker.capacity) {
        let (capacity, most) = (worker.capacity, limits::WORKER_CAPACITY);
        return Err(Refusal::Invalid(format!("a capacity of {capacity} is out of range; use 1 to {most}")));
    }
    worker.app.parse()
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    async fn a_worker_may_be_anywhere_but_at_an_address_that_the_center_never_calls() {
        for (address, is_taken) in
            [("10.0.0.7:1", true), ("[::1]:1", true), ("169.254.0.7:1", false), ("0.0.0.0:1", false)]
        {
            assert_eq!(super::check_address(address).await.is_ok(), is_taken, "{address}");
        }
    }
}
