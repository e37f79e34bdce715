use futures_util::{StreamExt, stream};
use prost::Message;
use tierce_proto::{self as pb, callbacks_server::Callbacks};
use tonic::{Request, Response};

use super::{Api, Reply, optional, page_size, scope::open};
use crate::{
    model::{AppName, EndpointName, Refusal},
    node,
    store::PAGE_BYTES,
};

/// A list of endpoints may be full after one app, or may need a thousand that have none.
const APPS_AT_ONCE: usize = 32;

#[tonic::async_trait]
impl Callbacks for Api {
    async fn send(&self, mut request: Request<pb::SendRequest>) -> Reply<pb::SubmitResponse> {
        super::trace::inherit(&mut request, |it| it.callbacks.iter_mut().map(|run| &mut run.trace).collect());
        let (token, request) = open(request)?;
        self.ask_or_create(&token, &request.app.parse()?, request).await
    }

    async fn create_endpoint(&self, request: Request<pb::CreateEndpointRequest>) -> Reply<pb::Endpoint> {
        let (token, request) = open(request)?;
        self.ask_or_create(&token, &app_of(&request.spec)?, request).await
    }

    async fn edit_endpoint(&self, request: Request<pb::EditEndpointRequest>) -> Reply<pb::Endpoint> {
        let (token, request) = open(request)?;
        self.ask(&token, &app_of(&request.spec)?, request).await
    }

    async fn get_endpoint(&self, request: Request<pb::EndpointRequest>) -> Reply<pb::Endpoint> {
        self.ask_of_endpoint(request, |name| pb::GetEndpoint { name }).await
    }

    async fn pause_endpoint(&self, request: Request<pb::EndpointRequest>) -> Reply<pb::Endpoint> {
        self.ask_of_endpoint(request, |name| pb::PauseEndpoint { name, paused: true }).await
    }

    async fn resume_endpoint(&self, request: Request<pb::EndpointRequest>) -> Reply<pb::Endpoint> {
        self.ask_of_endpoint(request, |name| pb::PauseEndpoint { name, paused: false }).await
    }

    async fn delete_endpoint(&self, request: Request<pb::EndpointRequest>) -> Reply<pb::Endpoint> {
        self.ask_of_endpoint(request, |name| pb::DeleteEndpoint { name }).await
    }

    async fn get_secret(&self, request: Request<pb::EndpointRequest>) -> Reply<pb::Secret> {
        self.ask_of_endpoint(request, |name| pb::GetSecret { name }).await
    }

    async fn rotate_secret(&self, request: Request<pb::RotateSecretRequest>) -> Reply<pb::Secret> {
        let (token, request) = open(request)?;
        self.ask(&token, &request.name.parse::<EndpointName>()?.app(), request).await
    }

    async fn list_endpoints(&self, request: Request<pb::ListEndpointsRequest>) -> Reply<pb::ListEndpointsResponse> {
        let (token, request) = open(request)?;
        let (after, limit) = (optional::<EndpointName>(&request.page)?, page_size(request.limit, 100)?);
        let apps = self.listed_apps(&token, &request.app).await?;
        let (mut endpoints, mut bytes) = (Vec::<pb::Endpoint>::new(), 0);
        let lists = apps.iter().filter(|&app| after.as_ref().is_none_or(|after| *app >= after.app())).map(|app| {
            let after = after.as_ref().filter(|after| after.app() == *app).map(ToString::to_string);
            self.ask(&token, app, pb::ListEndpoints { after: after.unwrap_or_default(), limit: limit as u32 + 1 })
        });
        let mut lists = stream::iter(Vec::from_iter(lists)).buffered(APPS_AT_ONCE);
        while let Some(list) = lists.next().await {
            for endpoint in list?.into_inner().endpoints {
                if endpoints.len() == limit || bytes > PAGE_BYTES {
                    let next_page = endpoints.last().and_then(|last| last.spec.clone()).unwrap_or_default().name;
                    return Ok(Response::new(pb::ListEndpointsResponse { endpoints, next_page }));
                }
                bytes += endpoint.encoded_len();
                endpoints.push(endpoint);
            }
        }
        Ok(Response::new(pb::ListEndpointsResponse { endpoints, next_page: String::new() }))
    }
}

impl Api {
    async fn ask_of_endpoint<C: node::Request>(
        &self,
        request: Request<pb::EndpointRequest>,
        command: fn(String) -> C,
    ) -> Reply<C::Reply> {
        let (token, request) = open(request)?;
        self.ask(&token, &request.name.parse::<EndpointName>()?.app(), command(request.name)).await
    }
}

fn app_of(spec: &Option<pb::EndpointSpec>) -> Result<AppName, Refusal> {
    Ok(spec.as_ref().map_or("", |spec| &spec.name).parse::<EndpointName>()?.app())
}
