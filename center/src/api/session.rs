//! A signed-in browser's clients of the services. Their calls stay in the process, and pass the gate as all others do.

use std::sync::Arc;

use axum::{Router, response::Response};
use tierce_proto as pb;
use tonic::{
    Request, Status,
    service::{Interceptor, interceptor::InterceptedService},
};

use super::{
    Entrance, Visitor, gate,
    quotas::Share,
    rules::{Rule, rule},
    visitor::Visit,
};
use crate::model::{Token, TokenHash};

/// Lasts for one of the browser's requests.
pub struct Session {
    token: Arc<Token>,
    channel: Channel,
    share: Share,
    _visit: Visit,
}

type Channel = InterceptedService<Router, Pass>;

/// What the gate takes for a bearer token. It is an extension, which nothing outside the process can set.
#[derive(Clone)]
pub struct Pass {
    pub(super) token: TokenHash,
    visitor: Arc<Visitor>,
}

macro_rules! clients {
    ($($method:ident: $module:ident::$client:ident,)+) => {$(
        pub fn $method(&self) -> pb::$module::$client<Channel> {
            pb::$module::$client::new(self.channel.clone()).max_decoding_message_size(usize::MAX)
        }
    )+};
}

impl Session {
    pub(super) fn open(entrance: &Entrance, visitor: &Arc<Visitor>, token: Arc<Token>) -> Result<Self, Status> {
        let pass = Pass { token: token.hash, visitor: visitor.clone() };
        let (_visit, share) = (visitor.trust(), entrance.api.quotas.begin(&token)?);
        Ok(Self { token, channel: Channel::new(entrance.routes.clone(), pass), share, _visit })
    }

    clients! {
        access: access_client::AccessClient,
        alerts: alerts_client::AlertsClient,
        apps: apps_client::AppsClient,
        callbacks: callbacks_client::CallbacksClient,
        insights: insights_client::InsightsClient,
        ledger: ledger_client::LedgerClient,
        logs: logs_client::LogsClient,
        runs: runs_client::RunsClient,
        tasks: tasks_client::TasksClient,
        troubles: troubles_client::TroublesClient,
    }

    pub fn token(&self) -> &pb::Token {
        &self.token.record
    }

    /// Whether its role may make a call, such as `Runs/RetryRun`.
    pub fn may(&self, rpc: &str) -> bool {
        matches!(rule(&format!("/tierce.v1.{rpc}")), Some(Rule::Roles(roles)) if roles.contains(&self.token().role()))
    }

    /// Counts a form of this size against the token's quota.
    pub fn make_room(&mut self, bytes: usize) -> Result<(), Status> {
        self.share.grow(bytes)
    }

    /// Keeps the request under way until the browser has taken its answer.
    pub fn until_taken(self, response: Response) -> Response {
        gate::holding(response, self)
    }
}

impl Interceptor for Pass {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.extensions_mut().insert(self.visitor.clone());
        request.extensions_mut().insert(self.clone());
        Ok(request)
    }
}
