//! Who may call what. Every path needs a token unless it is listed here as open.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use sha2::{Digest, Sha256};
use tonic::Status;

use crate::model::Caller;

/// The name of the token that may do everything.
pub const ADMIN: &str = "admin";

/// These tell whether the node is up and what the public contract is, and nothing else.
const OPEN: [&str; 5] = [
    "/healthz",
    "/readyz",
    "/grpc.health.v1.Health/",
    "/grpc.reflection.v1.ServerReflection/",
    "/grpc.reflection.v1alpha.ServerReflection/",
];

/// Only the other nodes may call this, and they may call nothing else.
const BETWEEN_NODES: &str = "/tierce.v1.Nodes/";

pub struct Access {
    admin_hash: Vec<u8>,
    node_hash: Vec<u8>,
    admin: Caller,
}

impl Access {
    pub fn new(admin_hash: Vec<u8>, node_secret: &str) -> Self {
        Self { admin_hash, node_hash: Self::hash(node_secret), admin: Caller::new(ADMIN) }
    }

    pub fn hash(token: &str) -> Vec<u8> {
        Sha256::digest(token).to_vec()
    }

    /// Turns a request away before its body is read, or else gives it its [`Caller`].
    pub(super) fn guard(self, routes: Router) -> Router {
        routes.layer(middleware::from_fn_with_state(Arc::new(self), check))
    }

    fn caller(&self, request: &Request) -> Result<Caller, &'static str> {
        let value = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let bearer =
            value.and_then(|value| value.split_once(' ')).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let (_, token) =
            bearer.ok_or("the center needs a token; set TIERCE_TOKEN to the contents of its admin.token")?;
        // Hashes are compared, so the time that it takes says nothing of the token.
        let hash = Self::hash(token.trim());
        match request.uri().path().starts_with(BETWEEN_NODES) {
            true if hash == self.node_hash => Ok(Caller::new("node")),
            true => Err("only the center's own nodes may call this"),
            false if hash == self.admin_hash => Ok(self.admin.clone()),
            false => Err("the center does not know this token; set TIERCE_TOKEN to the contents of its admin.token"),
        }
    }
}

async fn check(State(access): State<Arc<Access>>, mut request: Request, next: Next) -> Response {
    if !OPEN.iter().any(|open| request.uri().path().starts_with(open)) {
        let is_grpc = request
            .headers()
            .get(header::CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"));
        match access.caller(&request) {
            Ok(caller) => drop(request.extensions_mut().insert(caller)),
            Err(cause) if is_grpc => return Status::unauthenticated(cause).into_http(),
            Err(cause) => {
                return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], cause).into_response();
            }
        }
    }
    next.run(request).await
}

/// A request's caller and message.
pub fn open<T>(request: tonic::Request<T>) -> Result<(Caller, T), Status> {
    let (_, mut extensions, message) = request.into_parts();
    Ok((extensions.remove().ok_or_else(|| Status::unauthenticated("the request has no caller"))?, message))
}

/// The request that `caller` would have made with `message`.
pub fn on_behalf<T>(caller: &Caller, message: T) -> tonic::Request<T> {
    let mut request = tonic::Request::new(message);
    request.extensions_mut().insert(caller.clone());
    request
}
