use tierce_proto::{self as pb, alerts_server::Alerts};
use tonic::{Request, Response, Status};

use super::{Api, Reply, page_size, scope::open};
use crate::{
    engine::Command,
    model::{AppName, CENTER, Refusal, Token, limits, parse_scope},
    node,
};

#[tonic::async_trait]
impl Alerts for Api {
    async fn create_channel(&self, request: Request<pb::CreateChannelRequest>) -> Reply<pb::Channel> {
        let (token, request) = open(request)?;
        self.check_scopes(&token, request.scopes.clone(), request.force).await?;
        self.ask_or_create(&token, &center(&token)?, request).await
    }

    async fn edit_channel(&self, request: Request<pb::EditChannelRequest>) -> Reply<pb::Channel> {
        let (token, request) = open(request)?;
        self.ask_center(&token, request).await
    }

    async fn list_channels(&self, request: Request<pb::ListChannelsRequest>) -> Reply<pb::ListChannelsResponse> {
        let (token, request) = open(request)?;
        self.ask_center(&token, request).await
    }

    async fn delete_channel(&self, request: Request<pb::DeleteChannelRequest>) -> Reply<pb::Channel> {
        let (token, request) = open(request)?;
        self.ask_center(&token, request).await
    }

    async fn test_channel(&self, request: Request<pb::TestChannelRequest>) -> Reply<pb::Run> {
        let (token, request) = open(request)?;
        self.ask_center(&token, pb::SendTest { name: request.name, public_url: self.public_url.as_str().into() }).await
    }

    async fn set_rules(&self, request: Request<pb::SetRulesRequest>) -> Reply<pb::Channel> {
        let (token, request) = open(request)?;
        self.check_scopes(&token, request.rules.iter().map(|rule| rule.scope.clone()).collect(), request.force).await?;
        self.ask_center(&token, request).await
    }

    async fn delete_rules(&self, request: Request<pb::DeleteRulesRequest>) -> Reply<pb::Channel> {
        let (token, request) = open(request)?;
        self.ask_center(&token, request).await
    }

    async fn list_incidents(&self, request: Request<pb::ListIncidentsRequest>) -> Reply<pb::ListIncidentsResponse> {
        let (token, request) = open(request)?;
        let limit = page_size(request.limit, 100)? as u32;
        self.ask_center(&token, pb::ListIncidentsRequest { limit, ..request }).await
    }
}

impl Api {
    /// The app `tierce` is made with the first channel, and till then answers as an empty one would.
    async fn ask_center<R: node::Request + Command<Reply = <R as node::Request>::Reply>>(
        &self,
        token: &Token,
        request: R,
    ) -> Reply<<R as node::Request>::Reply> {
        let app = center(token)?;
        match self.has_app(token, &app).await? {
            true => self.ask(token, &app, request).await,
            false => Ok(Response::new(self.node.try_on_new_app(&app, &token.caller, request.into()).await?)),
        }
    }

    /// A rule for a misspelt name would never alert, and nobody would know.
    async fn check_scopes(&self, token: &Token, mut scopes: Vec<String>, force: bool) -> Result<(), Status> {
        center(token)?;
        // More are refused later.
        scopes.truncate(if force { 0 } else { limits::RULES_PER_CHANNEL });
        for scope in scopes {
            let Some((app, task)) = parse_scope(&scope)? else { continue };
            self.check_app(token, &app).await?;
            if let Some(task) = task
                && self.node.store().task(&task).await?.is_none()
            {
                return Err(task.unknown([]).into());
            }
        }
        Ok(())
    }
}

fn center(token: &Token) -> Result<AppName, Refusal> {
    match token.apps.is_empty() {
        true => CENTER.parse(),
        false => Err(Refusal::Forbidden(format!(
            "token `{}` is for some apps alone, and a channel may hear of any; use one for all apps",
            token.caller
        ))),
    }
}
