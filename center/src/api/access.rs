use tierce_proto::{self as pb, access_server::Access};
use tonic::{Request, Response};

use super::{Api, Reply, optional, page_size, scope::open};
use crate::{
    engine::ACTIONS,
    model::{Caller, Refusal, Token, hash_token, limits},
    node::new_secret,
    schedule::quoted,
    store::AuditFilter,
};

#[tonic::async_trait]
impl Access for Api {
    async fn create_token(&self, request: Request<pb::CreateTokenRequest>) -> Reply<pb::CreateTokenResponse> {
        let (by, request) = open(request)?;
        let (secret, now) = (new_secret(), self.node.clock().now().wall);
        let token = Token::parse(&request, hash_token(&secret), &by.caller, now, &self.zone(&request.zone)?)?;
        let token = self
            .node
            .change_tokens(by.clone(), move |all, changes| changes.create(&all, token, &by.caller, now))
            .await?;
        Ok(Response::new(pb::CreateTokenResponse { token: Some(token), secret }))
    }

    async fn list_tokens(&self, _: Request<pb::ListTokensRequest>) -> Reply<pb::ListTokensResponse> {
        let live = self.node.store().tokens().await?.into_iter().filter(|token| !token.is_revoked());
        let mut tokens: Vec<_> = live.map(|token| token.record).collect();
        tokens.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Response::new(pb::ListTokensResponse { tokens }))
    }

    async fn revoke_token(&self, request: Request<pb::RevokeTokenRequest>) -> Reply<pb::Token> {
        let (by, request) = open(request)?;
        let name: Caller = request.name.parse()?;
        let now = self.node.clock().now().wall;
        Ok(Response::new(
            self.node
                .change_tokens(by.clone(), move |all, changes| changes.revoke(all, &name, &by.caller, now))
                .await?,
        ))
    }

    async fn get_own_token(&self, request: Request<pb::GetOwnTokenRequest>) -> Reply<pb::Token> {
        Ok(Response::new(open(request)?.0.record.clone()))
    }

    async fn create_sign_in_link(&self, request: Request<pb::CreateSignInLinkRequest>) -> Reply<pb::SignInLink> {
        Ok(Response::new(self.sign_in_link(&open(request)?.0).await?))
    }

    async fn list_audit(&self, request: Request<pb::ListAuditRequest>) -> Reply<pb::ListAuditResponse> {
        let (token, request) = open(request)?;
        limits::check_size("the target", request.target.len(), limits::LEDGER_NAME_BYTES, "no entry has one so long")?;
        let (zone, page) = (self.zone(&request.zone)?, optional(&request.page).map_err(|_| not_a_page())?);
        let filter = AuditFilter {
            apps: self.app_filter(&token, &request.app).await?,
            caller: optional(&request.caller)?,
            action: (!request.action.is_empty()).then(|| parse_action(&request.action)).transpose()?,
            target: Some(request.target).filter(|target| !target.is_empty()),
            from: self.first_id_at("since", &request.since, &zone)?,
            before: self.first_id_at("until", &request.until, &zone)?.into_iter().chain(page).min(),
        };
        let (entries, next) = self.node.store().list_audit(&filter, page_size(request.limit, 50)?).await?;
        Ok(Response::new(pb::ListAuditResponse {
            entries,
            next_page: next.map(|id| id.to_string()).unwrap_or_default(),
        }))
    }
}

fn parse_action(text: &str) -> Result<String, Refusal> {
    let action = text.trim().to_ascii_lowercase();
    let known = || ACTIONS.split_whitespace().flat_map(|action| action.split('.').take(1).chain([action]));
    if known().any(|known| known == action) {
        return Ok(action);
    }
    let advice = "write one such as `task.edit`, or a kind such as `task`";
    Err(Refusal::Invalid(
        Refusal::unknown(format!("{} is not an action", quoted(text)), &action, known(), advice).to_string(),
    ))
}

fn not_a_page() -> Refusal {
    Refusal::not_a_page("the audit log")
}
