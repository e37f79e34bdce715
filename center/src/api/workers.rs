use prost::Message;
use tierce_proto::{self as pb, workers_server::Workers};
use tonic::{Request, Response};

use super::{Api, Reply, access::open};
use crate::{
    dispatch,
    model::{AppName, Refusal, WorkerId, limits},
    schedule::quoted,
};

#[tonic::async_trait]
impl Workers for Api {
    async fn register(&self, request: Request<pb::RegisterRequest>) -> Reply<pb::RegisterResponse> {
        let (caller, worker) = open(request)?;
        let app = check(&worker)?;
        dispatch::ping(&worker).await.map_err(|cause| {
            Refusal::Conflict(format!(
                "the center cannot reach this worker at {}: {cause}; \
                 set TIERCE_WORKER_ADVERTISE to a HOST:PORT that leads from the center to it",
                quoted(&worker.address)
            ))
        })?;
        let (id, address) = (worker.worker_id.clone(), worker.address.clone());
        let registered = self.node.ask_or_create(&app, &caller, worker).await?;
        tracing::info!(%app, worker = %id, %address, "a worker has registered");
        Ok(Response::new(registered))
    }

    async fn pull(&self, _: Request<pb::PullRequest>) -> Reply<pb::PullResponse> {
        Err(tonic::Status::unimplemented("this center dials every worker"))
    }

    async fn report(&self, request: Request<pb::ReportRequest>) -> Reply<pb::ReportResponse> {
        let (caller, report) = open(request)?;
        let app = report.app.parse()?;
        if self.node.check_app(&app).is_err() {
            return Ok(Response::new(pb::ReportResponse { register_again: true, pull: false }));
        }
        Ok(Response::new(self.node.ask(&app, &caller, report).await?))
    }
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
    if worker.secret.is_empty() {
        return Err(Refusal::Invalid("the worker has no secret, so anyone could call it; make a random one".into()));
    }
    if !(1..=limits::WORKER_CAPACITY).contains(&worker.capacity) {
        let (capacity, most) = (worker.capacity, limits::WORKER_CAPACITY);
        return Err(Refusal::Invalid(format!("a capacity of {capacity} is out of range; use 1 to {most}")));
    }
    worker.app.parse()
}
