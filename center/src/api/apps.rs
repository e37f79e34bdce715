use futures_util::future::{join_all, try_join_all};
use tierce_proto::{self as pb, apps_server::Apps};
use tonic::{Request, Response, Status};

use super::{Api, Reply, access::open, optional};
use crate::{
    engine::Command,
    model::{Caller, Refusal, instant},
};

#[tonic::async_trait]
impl Apps for Api {
    async fn get_status(&self, request: Request<pb::GetStatusRequest>) -> Reply<pb::Status> {
        let (caller, _) = open(request)?;
        let (apps, readiness) = tokio::join!(self.every_app(&caller), self.readiness());
        Ok(Response::new(pb::Status {
            version: env!("CARGO_PKG_VERSION").into(),
            database: self.node.store().kind().into(),
            started_at: instant::to_proto(self.started_at),
            zone: self.node.settings().zone.name().into(),
            retention: instant::duration_to_proto(self.retention),
            warnings: readiness.err().into_iter().chain(self.node.clock().warning()).collect(),
            apps,
            ..Default::default()
        }))
    }

    async fn get_app(&self, request: Request<pb::GetAppRequest>) -> Reply<pb::App> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.node.ask(&request.name.parse()?, &caller, request).await?))
    }

    async fn resume_app(&self, _: Request<pb::ResumeAppRequest>) -> Reply<pb::App> {
        Err(Status::unimplemented("this center holds no app"))
    }

    async fn list_apps(&self, request: Request<pb::ListAppsRequest>) -> Reply<pb::ListAppsResponse> {
        Ok(Response::new(pb::ListAppsResponse { apps: self.every_app(&open(request)?.0).await }))
    }

    async fn list_workers(&self, request: Request<pb::ListWorkersRequest>) -> Reply<pb::ListWorkersResponse> {
        let (caller, request) = open(request)?;
        Ok(Response::new(pb::ListWorkersResponse { workers: self.gather(&request.app, &caller, &request).await? }))
    }

    async fn list_handlers(&self, request: Request<pb::ListHandlersRequest>) -> Reply<pb::ListHandlersResponse> {
        let (caller, request) = open(request)?;
        if request.app.is_empty() && !request.call.is_empty() {
            return Err(Refusal::Invalid("a handler belongs to an app; write it as APP/BEAN.METHOD".into()).into());
        }
        Ok(Response::new(pb::ListHandlersResponse { handlers: self.gather(&request.app, &caller, &request).await? }))
    }
}

impl Api {
    /// An app that cannot answer is listed with the cause.
    async fn every_app(&self, caller: &Caller) -> Vec<pb::App> {
        let apps = self.node.app_names().into_iter().map(async |app| {
            let described = self.node.ask(&app, caller, pb::GetAppRequest::default()).await;
            described.unwrap_or_else(|error| pb::App {
                name: app.to_string(),
                error: error.to_string(),
                ..Default::default()
            })
        });
        join_all(apps).await
    }

    /// Asks one app for a list, or with no `app`, all of them.
    async fn gather<T, C: Command<Reply = Vec<T>> + Clone>(
        &self,
        app: &str,
        caller: &Caller,
        command: &C,
    ) -> Result<Vec<T>, Status> {
        let apps = optional(app)?.map_or_else(|| self.node.app_names(), |app| vec![app]);
        let lists = try_join_all(apps.iter().map(|app| self.node.ask(app, caller, command.clone()))).await?;
        Ok(lists.into_iter().flatten().collect())
    }
}
