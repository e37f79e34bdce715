use futures_util::future::join_all;
use tierce_proto::{self as pb, apps_server::Apps};
use tonic::{Request, Response};

use super::{Api, Reply, scope::open};
use crate::model::{AppName, Refusal, Token, instant};

#[tonic::async_trait]
impl Apps for Api {
    async fn get_status(&self, request: Request<pb::GetStatusRequest>) -> Reply<pb::Status> {
        let (token, _) = open(request)?;
        let (apps, readiness) = tokio::join!(self.every_app(&token), self.readiness());
        let (node, nodes) = (self.node.id().to_string(), self.node.nodes());
        Ok(Response::new(pb::Status {
            version: env!("CARGO_PKG_VERSION").into(),
            database: self.node.store().kind().into(),
            started_at: nodes.iter().find(|one| one.id == node).and_then(|me| me.started_at),
            zone: self.node.settings().zone.name().into(),
            retention: instant::duration_to_proto(self.retention),
            warnings: readiness.err().into_iter().chain(self.node.clock().warning()).collect(),
            apps,
            node,
            // They tell of other apps too.
            nodes: if token.apps.is_empty() { nodes } else { Vec::new() },
        }))
    }

    async fn get_app(&self, request: Request<pb::GetAppRequest>) -> Reply<pb::App> {
        let (token, request) = open(request)?;
        self.ask(&token, &request.name.parse()?, request).await
    }

    async fn pause_app(&self, request: Request<pb::PauseAppRequest>) -> Reply<pb::App> {
        let (token, request) = open(request)?;
        self.ask(&token, &request.name.parse()?, request).await
    }

    async fn resume_app(&self, request: Request<pb::ResumeAppRequest>) -> Reply<pb::App> {
        let (token, request) = open(request)?;
        let app = self.ask(&token, &request.name.parse()?, request).await?;
        tracing::info!(app = app.get_ref().name, by = %token.caller, "an app was resumed");
        Ok(app)
    }

    async fn list_apps(&self, request: Request<pb::ListAppsRequest>) -> Reply<pb::ListAppsResponse> {
        let (token, request) = open(request)?;
        let named = |(app, _): (AppName, _)| pb::App { name: app.to_string(), ..Default::default() };
        let apps = match request.names_only {
            true => self.visible_apps(&token).await.into_iter().map(named).collect(),
            false => self.every_app(&token).await,
        };
        Ok(Response::new(pb::ListAppsResponse { apps }))
    }

    async fn list_workers(&self, request: Request<pb::ListWorkersRequest>) -> Reply<pb::ListWorkersResponse> {
        let (token, request) = open(request)?;
        let workers = self.gather(&request.app, &token, &request).await?.flat_map(|list| list.workers).collect();
        Ok(Response::new(pb::ListWorkersResponse { workers }))
    }

    async fn list_handlers(&self, request: Request<pb::ListHandlersRequest>) -> Reply<pb::ListHandlersResponse> {
        let (token, request) = open(request)?;
        if request.app.is_empty() && !request.call.is_empty() {
            return Err(Refusal::Invalid("a handler belongs to an app; write it as APP/BEAN.METHOD".into()).into());
        }
        let handlers = self.gather(&request.app, &token, &request).await?.flat_map(|list| list.handlers).collect();
        Ok(Response::new(pb::ListHandlersResponse { handlers }))
    }
}

impl Api {
    /// An app that cannot answer is listed with the cause.
    async fn every_app(&self, token: &Token) -> Vec<pb::App> {
        let apps = self.visible_apps(token).await.into_iter().map(async |(app, owner)| {
            let described = self.node.ask(&app, &token.caller, pb::GetAppRequest::default()).await;
            described.unwrap_or_else(|error| pb::App {
                name: app.to_string(),
                owner: owner.map(|owner| owner.to_string()).unwrap_or_default(),
                error: error.to_string(),
                ..Default::default()
            })
        });
        join_all(apps).await
    }
}
