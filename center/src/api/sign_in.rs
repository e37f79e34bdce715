//! Lets a browser in. A link or a token buys a session, which stands for that token on every node.

use std::{sync::Arc, time::Duration};

use axum::Router;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use tierce_proto as pb;
use tonic::Status;

use super::{Api, Session, Visitor};
use crate::{
    model::{Token, TokenHash, hash_token, instant, limits},
    store::{SignIn, SignInKind},
};

/// The console's only way to the center.
pub struct Entrance {
    pub(super) api: Arc<Api>,
    pub(super) routes: Router,
}

impl Entrance {
    /// `routes` are those of `api`.
    pub fn new(api: Arc<Api>, routes: Router) -> Self {
        Self { api, routes }
    }

    /// Spends a link's code, and returns the secret of a new session.
    pub async fn by_link(&self, visitor: &Visitor, code: &str) -> Result<String, Status> {
        let spent = || Status::unauthenticated("that link has been used, or has expired; ask for another");
        let link = hash_token(code);
        let token = self.token_behind(SignInKind::Link, &link).await?;
        let token = self.admit(visitor, token, spent()).await?;
        let made = self.api.add_sign_in(SignInKind::Session, &token, limits::SESSION_TIME, Some(link)).await?;
        made.ok_or_else(spent)
    }

    /// Returns the secret of a new session.
    pub async fn by_token(&self, visitor: &Visitor, secret: &str) -> Result<String, Status> {
        let unknown = Status::unauthenticated("the center does not know that token; check that you pasted all of it");
        let token = self.admit(visitor, Some(hash_token(secret.trim())), unknown).await?;
        Ok(self.api.add_sign_in(SignInKind::Session, &token, limits::SESSION_TIME, None).await?.unwrap_or_default())
    }

    pub async fn session(&self, visitor: &Arc<Visitor>, secret: &str) -> Result<Session, Status> {
        let token = self.token_behind(SignInKind::Session, &hash_token(secret)).await?;
        let token = self.admit(visitor, token, Status::unauthenticated("the session has ended")).await?;
        Session::open(self, visitor, token)
    }

    pub async fn sign_out(&self, secret: &str) -> Result<(), Status> {
        Ok(self.api.node.delete_sign_in(hash_token(secret)).await?)
    }

    async fn token_behind(&self, kind: SignInKind, hash: &TokenHash) -> Result<Option<TokenHash>, Status> {
        Ok(self.api.node.store().sign_in(kind, hash, self.api.node.clock().now().wall).await?)
    }

    /// Only a wrong secret counts against a connection, so a browser that merely has none is never cut off.
    async fn admit(&self, visitor: &Visitor, hash: Option<TokenHash>, unknown: Status) -> Result<Arc<Token>, Status> {
        let token = match hash {
            Some(hash) => self.api.node.token(&hash).await?,
            None => None,
        };
        self.api.node.check_tokens().await?;
        let alive = token.ok_or(unknown).and_then(|token| self.api.check_alive(&token).map(|()| token));
        alive.inspect_err(|_| visitor.note_stranger())
    }
}

impl Api {
    pub(super) async fn sign_in_link(&self, token: &Token) -> Result<pb::SignInLink, Status> {
        let code = self.add_sign_in(SignInKind::Link, token, limits::SIGN_IN_LINK_TIME, None).await?;
        Ok(pb::SignInLink {
            path: format!("sign-in?code={}", code.unwrap_or_default()),
            public_url: if self.is_public_url_given { self.public_url.as_str().into() } else { String::new() },
            lasts: instant::duration_to_proto(limits::SIGN_IN_LINK_TIME),
        })
    }

    /// Its secret; none only if `spent` is gone.
    async fn add_sign_in(
        &self,
        kind: SignInKind,
        token: &Token,
        life: Duration,
        spent: Option<TokenHash>,
    ) -> Result<Option<String>, Status> {
        let mut random = [0; 24];
        getrandom::fill(&mut random).map_err(|error| Status::internal(format!("there is no randomness: {error}")))?;
        let (secret, expires_at) =
            (BASE64_URL_SAFE_NO_PAD.encode(random), instant::after(self.node.clock().now().wall, life));
        let new = SignIn { kind, hash: hash_token(&secret), token: token.hash, expires_at };
        Ok(self.node.add_sign_in(new, spent).await?.then_some(secret))
    }
}
