//! What load balancers and tools ask without a token: health, readiness and reflection.

use std::{sync::Arc, time::Duration};

use axum::{http::StatusCode, routing::get};
use futures_util::stream::{self, BoxStream};
use tonic::{Request, Response, Status, service::Routes};
use tonic_health::pb::{
    HealthCheckRequest, HealthCheckResponse,
    health_check_response::ServingStatus,
    health_server::{Health, HealthServer},
};

use super::{Api, Reply, metrics};
use crate::model::contract::CONTRACT;

/// Probes give up soon, and a database that is this slow is as good as away.
const READY_WITHIN: Duration = Duration::from_secs(2);
const WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// In bytes, since anyone may ask.
const LONGEST_QUESTION: usize = 1024;

/// The empty name stands for the whole node.
fn is_service(name: &str) -> bool {
    name.is_empty() || CONTRACT.get_service_by_name(name).is_some_and(|service| service.name() != "TaskDispatcher")
}

pub fn add_to(routes: Routes, api: &Arc<Api>) -> Routes {
    let reflection = || {
        let described = tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(tierce_proto::DESCRIPTOR)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            .with_service_name(tonic_health::pb::health_server::SERVICE_NAME);
        let served = CONTRACT.services().filter(|service| is_service(service.full_name()));
        served.fold(described, |described, service| described.with_service_name(service.full_name()))
    };
    let routes = routes
        .add_service(HealthServer::new(Probe(api.clone())).max_decoding_message_size(LONGEST_QUESTION))
        .add_service(
            reflection()
                .build_v1()
                .expect("the build made these descriptors")
                .max_decoding_message_size(LONGEST_QUESTION),
        )
        .add_service(
            reflection()
                .build_v1alpha()
                .expect("the build made these descriptors")
                .max_decoding_message_size(LONGEST_QUESTION),
        );
    let probe = Probe(api.clone());
    let ready = async move || match probe.status().await {
        ServingStatus::Serving => (StatusCode::OK, "ready\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "not ready; see the log, or `tierce status`\n"),
    };
    routes
        .into_axum_router()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route(metrics::PATH, metrics::route(api))
        .into()
}

#[derive(Clone)]
struct Probe(Arc<Api>);

impl Api {
    pub(super) async fn readiness(&self) -> Result<(), String> {
        let readiness = tokio::time::timeout(READY_WITHIN, self.node.readiness()).await;
        readiness.map_err(|_| format!("the database did not answer within {READY_WITHIN:?}"))?
    }
}

impl Probe {
    async fn status(&self) -> ServingStatus {
        match !self.0.closing.is_cancelled() && self.0.readiness().await.is_ok() {
            true => ServingStatus::Serving,
            false => ServingStatus::NotServing,
        }
    }
}

#[tonic::async_trait]
impl Health for Probe {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(&self, request: Request<HealthCheckRequest>) -> Reply<HealthCheckResponse> {
        if !is_service(&request.get_ref().service) {
            return Err(Status::not_found("the center has no such service"));
        }
        Ok(Response::new(HealthCheckResponse { status: self.status().await.into() }))
    }

    async fn watch(&self, request: Request<HealthCheckRequest>) -> Reply<Self::WatchStream> {
        let is_known = is_service(&request.get_ref().service);
        let changes = stream::unfold((self.clone(), None), move |(probe, last)| async move {
            loop {
                let status = if is_known { probe.status().await } else { ServingStatus::ServiceUnknown };
                if last != Some(status) {
                    return Some((Ok(HealthCheckResponse { status: status.into() }), (probe, Some(status))));
                }
                if probe.0.closing.is_cancelled() {
                    return None;
                }
                probe.0.closing.run_until_cancelled(tokio::time::sleep(WATCH_INTERVAL)).await;
            }
        });
        Ok(Response::new(Box::pin(changes)))
    }
}
