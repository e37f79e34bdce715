//! Stands before every service, and turns a request away before its body is read.

use std::sync::Arc;

use axum::{
    body::{Body, HttpBody},
    extract::{Request, State},
    http::header,
    middleware::Next,
    response::Response,
};
use http_body_util::BodyExt;
use tonic::Status;

use super::{
    Api, Visitor, intake, json, metrics,
    rules::{Rule, rule},
    session::Pass,
};
use crate::{
    model::{Role, Token, TokenHash, contract, hash_token, limits},
    schedule::listed,
};

pub async fn guard(State(api): State<Arc<Api>>, request: Request, next: Next) -> Response {
    let is_grpc = request
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"));
    match admit(&api, request, next, is_grpc).await {
        Ok(response) => response,
        Err(status) if is_grpc => status.into_http(),
        Err(status) => json::failure(&status),
    }
}

async fn admit(api: &Api, mut request: Request, next: Next, is_grpc: bool) -> Result<Response, Status> {
    let visitor =
        request.extensions_mut().remove::<Arc<Visitor>>().ok_or(Status::internal("no connection is known"))?;
    let rule = rule(request.uri().path());
    if let Some(Rule::Open) = rule {
        visitor.note_stranger();
        let is_stream = ["/Watch", "/ServerReflectionInfo"].iter().any(|end| request.uri().path().ends_with(end));
        let place = is_stream.then(|| api.room.for_open_stream()).transpose()?;
        return Ok(holding(next.run(request).await, place));
    }
    let hash = bearer(&request, &visitor).inspect_err(|_| visitor.note_stranger())?;
    if let Some(Rule::Nodes) = rule {
        // Hashes are compared, so the time that it takes says nothing of the secret.
        if hash != api.node_secret {
            visitor.note_stranger();
            return Err(Status::unauthenticated("only the center's own nodes may call this"));
        }
        let _visit = visitor.trust();
        return Ok(next.run(request).await);
    }
    let token = api.node.token(&hash).await?;
    let token = token.ok_or_else(|| Status::unauthenticated("the center does not know this token; check TIERCE_TOKEN"));
    let token =
        token.and_then(|token| api.check_alive(&token).map(|()| token)).inspect_err(|_| visitor.note_stranger())?;
    let visit = visitor.trust();
    match rule {
        Some(Rule::Roles(roles)) => check_role(&token, roles, request.uri().path())?,
        _ => return Err(Status::unimplemented(format!("version {} has no such call", env!("CARGO_PKG_VERSION")))),
    }
    let as_json = if is_grpc { None } else { contract::method(request.uri().path()) };
    if as_json.is_some() {
        json::disguise(&mut request)?;
    }
    let (mut request, share) = intake::read(request, api.quotas.begin(&token)?, as_json.as_ref()).await?;
    // The body may have been slow to come. Status and metrics have to work when the database does not, and change nothing.
    if !["/GetStatus", metrics::PATH].iter().any(|end| request.uri().path().ends_with(end)) {
        api.node.check_tokens().await?;
    }
    api.check_alive(&token)?;
    request.extensions_mut().insert(token);
    let is_small = request.body().size_hint().lower() <= limits::SMALL_REQUEST_BYTES as u64;
    let answer = async {
        let response = next.run(request).await;
        let response = match as_json {
            Some(rpc) => Box::pin(json::from_grpc(&rpc, response)).await?,
            None => response,
        };
        Ok(holding(response, (share, visit)))
    };
    if is_small {
        return answer.await;
    }
    // A command stays in memory though its caller hangs up, so its share must too.
    tokio::spawn(answer).await.map_err(|_| Status::internal("the request's task failed"))?
}

/// Keeps `held` until the answer has been taken, which a caller may be slow to do.
pub fn holding(response: Response, held: impl Send + Sync + 'static) -> Response {
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _ = &held;
            frame
        }))
    })
}

/// The hash of the secret that a request shows.
fn bearer(request: &Request, visitor: &Visitor) -> Result<TokenHash, Status> {
    visitor.check_private()?;
    if let Some(pass) = request.extensions().get::<Pass>() {
        return Ok(pass.token);
    }
    let value = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let bearer =
        value.and_then(|value| value.split_once(' ')).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let missing =
        || Status::unauthenticated("the center needs a token; set TIERCE_TOKEN to one, such as its admin.token");
    Ok(hash_token(bearer.ok_or_else(missing)?.1.trim()))
}

fn check_role(token: &Token, roles: &[Role], path: &str) -> Result<(), Status> {
    if roles.contains(&token.record.role()) {
        return Ok(());
    }
    let (name, role) = (&token.caller, token.record.role().as_str_name());
    let rpc = path.rsplit('/').next().unwrap_or_default();
    let needed = listed(roles.iter().rev().map(Role::as_str_name), "or");
    Err(Status::permission_denied(format!("token `{name}` has the role {role}, and {rpc} needs {needed}")))
}
