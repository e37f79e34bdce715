use tierce_proto::{self as pb, limits_server::Limits};
use tonic::{Request, Response};

use super::{Api, Reply, scope::open};
use crate::model::{AppName, Refusal};

#[tonic::async_trait]
impl Limits for Api {
    async fn set_limit(&self, request: Request<pb::SetLimitRequest>) -> Reply<pb::Limit> {
        let (token, request) = open(request)?;
        match request.force {
            true => self.ask_or_create(&token, &app_of(&request.spec)?, request).await,
            false => self.ask(&token, &app_of(&request.spec)?, request).await,
        }
    }

    async fn delete_limit(&self, request: Request<pb::DeleteLimitRequest>) -> Reply<pb::Limit> {
        let (token, request) = open(request)?;
        self.ask(&token, &app_of(&request.spec)?, request).await
    }

    async fn list_limits(&self, request: Request<pb::ListLimitsRequest>) -> Reply<pb::ListLimitsResponse> {
        let (token, request) = open(request)?;
        let limits = self.gather(&request.app, &token, &request).await?.flat_map(|list| list.limits).collect();
        Ok(Response::new(pb::ListLimitsResponse { limits }))
    }
}

fn app_of(spec: &Option<pb::LimitSpec>) -> Result<AppName, Refusal> {
    spec.as_ref().map_or("", |spec| &spec.app).parse()
}
