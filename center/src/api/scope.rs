//! Keeps a token to its own apps, in what it may ask and in what it is told.

use std::sync::Arc;

use futures_util::{
    TryFutureExt,
    future::{join_all, try_join_all},
};
use tonic::{Request, Response, Status};

use super::{Api, Reply};
use crate::{
    engine::Command,
    model::{AppName, NodeId, Refusal, TaskName, Token, optional},
    node,
};

/// A request's token and message.
pub fn open<T>(request: Request<T>) -> Result<(Arc<Token>, T), Status> {
    let (_, mut extensions, message) = request.into_parts();
    Ok((extensions.remove().ok_or_else(|| Status::unauthenticated("the request has no token"))?, message))
}

/// The request that `token` would have made with `message`.
pub fn on_behalf<T>(token: &Arc<Token>, message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.extensions_mut().insert(token.clone());
    request
}

/// An engine names the tasks above and below one, whoever asks.
pub fn hide_unreachable(token: &Token, message: &str) -> String {
    let names = message.split('`').filter_map(|quoted| quoted.parse::<TaskName>().ok());
    let hidden = names.filter(|task| !token.reaches(task.app().as_str()));
    hidden.fold(message.into(), |message, task| message.replace(&format!("`{task}`"), "a task of another app"))
}

pub fn hide_in_status(token: &Token, status: Status) -> Status {
    match hide_unreachable(token, status.message()) {
        same if same == status.message() => status,
        message => Status::new(status.code(), message),
    }
}

impl Api {
    pub(super) async fn ask<R: node::Request>(&self, token: &Token, app: &AppName, request: R) -> Reply<R::Reply> {
        self.check_app(token, app).await?;
        Ok(Response::new(self.node.ask(app, &token.caller, request).await?))
    }

    pub(super) async fn ask_or_create<R: node::Request + Command>(
        &self,
        token: &Token,
        app: &AppName,
        command: R,
    ) -> Reply<<R as node::Request>::Reply> {
        token.check_reaches(app)?;
        Ok(Response::new(self.node.ask_or_create(app, &token.caller, command).await?))
    }

    pub(super) async fn has_app(&self, token: &Token, app: &AppName) -> Result<bool, Status> {
        token.check_reaches(app)?;
        Ok(self.node.has_app(app).await?)
    }

    pub(super) async fn check_app(&self, token: &Token, app: &AppName) -> Result<(), Status> {
        if self.has_app(token, app).await? {
            return Ok(());
        }
        let advice = "start one of its workers first, or define a task ahead of that with --force";
        let apps = self.node.known_apps();
        let known = apps.iter().map(AppName::as_str).filter(|app| token.reaches(app));
        Err(Refusal::unknown(format!("there is no app `{app}`"), app.as_str(), known, advice).into())
    }

    /// The apps that the token reaches, each with the node that has it.
    pub(super) async fn visible_apps(&self, token: &Token) -> Vec<(AppName, Option<NodeId>)> {
        self.node.apps().await.into_iter().filter(|(app, _)| token.reaches(app.as_str())).collect()
    }

    /// The apps to ask for a list: the one that is named, or else all that the token reaches.
    pub(super) async fn listed_apps(&self, token: &Token, named: &str) -> Result<Vec<AppName>, Refusal> {
        Ok(match optional(named)? {
            Some(app) => vec![app],
            None => self.visible_apps(token).await.into_iter().map(|(app, _)| app).collect(),
        })
    }

    /// Asks one app for a list, or with no `app`, all of them.
    pub(super) async fn gather<R: node::Request + Clone>(
        &self,
        app: &str,
        token: &Token,
        request: &R,
    ) -> Result<std::vec::IntoIter<R::Reply>, Status> {
        let apps = self.listed_apps(token, app).await?;
        Ok(try_join_all(apps.iter().map(|app| self.ask(token, app, request.clone()).map_ok(Response::into_inner)))
            .await?
            .into_iter())
    }

    /// As [`Self::gather`], with a request for each app. Among all apps, it names those that do not answer, and goes on.
    pub(super) async fn gather_answers<R: node::Request>(
        &self,
        token: &Token,
        named: &str,
        request: impl Fn(&AppName) -> R,
    ) -> Result<(Vec<R::Reply>, Vec<String>), Status> {
        let (apps, mut replies, mut missing) = (self.listed_apps(token, named).await?, Vec::new(), Vec::new());
        let asked = Vec::from_iter(apps.iter().map(|app| self.ask(token, app, request(app))));
        for (app, reply) in apps.iter().zip(join_all(asked).await) {
            match reply {
                Ok(reply) => replies.push(reply.into_inner()),
                Err(_) if named.is_empty() => missing.push(app.to_string()),
                Err(status) => return Err(status),
            }
        }
        Ok((replies, missing))
    }

    /// The apps for a list that the store reads, where none stands for all.
    pub(super) async fn app_filter(&self, token: &Token, named: &str) -> Result<Vec<AppName>, Status> {
        let Some(app) = optional(named)? else { return Ok(token.apps.clone()) };
        self.check_app(token, &app).await?;
        Ok(vec![app])
    }

    pub(super) fn check_alive(&self, token: &Token) -> Result<(), Status> {
        self.node.ending_of(token).map_or(Ok(()), |why| Err(Status::unauthenticated(format!("{why}; use another"))))
    }
}
