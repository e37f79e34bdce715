//! Takes a request to its app's owner, here or on another node, and follows the app if it moves.

use std::{sync::Arc, time::Duration};

use prost::Message;
use tierce_proto as pb;
use tokio::{
    task::spawn_blocking,
    time::{Instant, timeout},
};

use super::{App, Error, Node, Request, Shared, keeper::View};
use crate::{
    dispatch::{Peer, Unforwarded},
    engine::{Command, Engine, Snapshot},
    model::{AppName, Caller, NodeId, Refusal, limits},
};

const COMMAND_DEADLINE: Duration = Duration::from_secs(40);
/// Longer than a takeover.
const LONGEST_MOVE: Duration = Duration::from_secs(6);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

enum Route {
    Here(App),
    There(NodeId, Peer),
}

impl Node {
    /// Has the app's owner carry out `request`, and returns once that is committed. The app must exist.
    pub async fn ask<R: Request>(&self, app: &AppName, caller: &Caller, request: R) -> Result<R::Reply, Error> {
        self.shared.ask(app, caller, Arc::new(request)).await
    }

    /// As [`Self::ask`], but creates an unknown app, unless it would only refuse the command.
    pub async fn ask_or_create<R: Request + Command>(
        &self,
        app: &AppName,
        caller: &Caller,
        command: R,
    ) -> Result<<R as Request>::Reply, Error> {
        let command = Arc::new(command);
        if !self.has_app(app).await? {
            self.try_on_new_app(app, caller, command.clone()).await?;
            let (shared, name) = (self.shared.clone(), app.clone());
            // A caller that hangs up must not drop the transaction, or leave the app with no owner.
            let created = self.shared.tasks.spawn(async move {
                let created = shared.store.create_app(&name).await;
                shared.call_roll().await;
                created
            });
            created.await.map_err(|_| Error::Stopping)??;
        }
        self.shared.ask(app, caller, command).await
    }

    /// What an app that does not exist yet would answer. Nothing is stored.
    pub async fn try_on_new_app<C: Command>(
        &self,
        app: &AppName,
        caller: &Caller,
        command: Arc<C>,
    ) -> Result<C::Reply, Error> {
        if self.shared.view.borrow().roster.apps().count() >= limits::APPS {
            let most = limits::APPS;
            return Err(Refusal::Conflict(format!("there are {most} apps, which is the limit; use one of them")).into());
        }
        let mut trial =
            Engine::load(Snapshot::empty(app.clone()), self.settings().clone(), self.clock().now(), [0; 32]);
        trial.check_suits(&*command)?;
        let caller = caller.clone();
        Ok(spawn_blocking(move || command.decide(&mut trial, &caller)).await.map_err(|_| Error::Stopping)??)
    }

    pub async fn has_app(&self, app: &AppName) -> Result<bool, Error> {
        let look = || {
            let view = self.shared.view.borrow();
            view.roster.epoch(app).map(|_| Ok(true)).unwrap_or_else(|| view.failure.clone().map_or(Ok(false), Err))
        };
        if let Ok(false) = look() {
            self.catch_up().await;
        }
        Ok(look()?)
    }

    /// Every app that this node knows of just now.
    pub fn known_apps(&self) -> Vec<AppName> {
        self.shared.view.borrow().roster.apps().cloned().collect()
    }

    pub(super) async fn run_forwarded<R: Request>(&self, forwarded: pb::ForwardRequest) -> Result<Vec<u8>, Error> {
        let request = R::decode(&*forwarded.command).map_err(|error| Refusal::Invalid(error.to_string()))?;
        let name: AppName = forwarded.app.parse()?;
        let here = || match route(&self.shared.view.borrow(), &name) {
            Ok(Route::Here(app)) => Ok(app),
            Err(error @ Error::Store(_)) => Err(error),
            _ => Err(Error::moving(&name)),
        };
        if let Err(Error::Moving(_)) = here() {
            self.shared.call_roll().await;
        }
        let app = here()?;
        Ok(Arc::new(request).run(&app, &Caller::new(&forwarded.caller)).await?.encode_to_vec())
    }
}

impl Shared {
    pub(super) async fn ask<R: Request>(
        &self,
        app: &AppName,
        caller: &Caller,
        request: Arc<R>,
    ) -> Result<R::Reply, Error> {
        let (began, mut is_first) = (Instant::now(), true);
        let answered = async {
            loop {
                let route = route(&self.view.borrow(), app);
                let result = match route {
                    Ok(Route::Here(app)) => request.clone().run(&app, caller).await,
                    Ok(Route::There(node, peer)) => Box::pin(self.forward(&node, peer, app, caller, &*request)).await,
                    Err(error) => Err(error),
                };
                if !matches!(result, Err(Error::Moving(_))) || began.elapsed() >= LONGEST_MOVE {
                    return result;
                }
                if std::mem::replace(&mut is_first, false) {
                    self.call_roll().await;
                } else {
                    let _ = timeout(LONGEST_PAUSE, self.view.subscribe().changed()).await;
                }
            }
        };
        timeout(COMMAND_DEADLINE, answered).await.map_err(|_| Error::Overdue)?
    }

    async fn forward<R: Request>(
        &self,
        node: &NodeId,
        peer: Peer,
        app: &AppName,
        caller: &Caller,
        request: &R,
    ) -> Result<R::Reply, Error> {
        let (kind, command) = (R::KIND.into(), request.encode_to_vec());
        let forwarded = pb::ForwardRequest { app: app.to_string(), caller: caller.to_string(), kind, command };
        let mut view = self.view.subscribe();
        let result = tokio::select! {
            biased;
            result = peer.forward(forwarded) => result,
            _ = view.wait_for(|view| view.roster.is_lost(node)) => Err(Unforwarded::Unclear("it was lost".into())),
        };
        let owner = || format!("node {node}, which owns app `{app}`,");
        match result.map(|reply| R::Reply::decode(&*reply)) {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(error)) => Err(Error::Unanswered(format!("{} gave a reply that cannot be read: {error}", owner()))),
            Err(Unforwarded::Answered(status)) => Err(Error::Answered(status)),
            Err(Unforwarded::Declined(cause)) => Err(Error::Moving(format!("{} says: {cause}", owner()))),
            Err(Unforwarded::Unclear(cause)) if !request.is_repeatable() => {
                Err(Error::Unanswered(format!("{} did not answer: {cause}", owner())))
            }
            Err(Unforwarded::NotSent(cause) | Unforwarded::Unclear(cause)) => {
                Err(Error::Moving(format!("{} cannot be reached: {cause}", owner())))
            }
        }
    }
}

fn route(view: &View, app: &AppName) -> Result<Route, Error> {
    view.check_not_cut_off()?;
    let owner = view
        .roster
        .owner(app)
        .ok_or_else(|| Error::NoWay("the center is stopping, or no node has a sound clock".into()))?;
    if *owner == view.roster.me.id {
        return view.owned.get(app).cloned().map(Route::Here).ok_or_else(|| Error::moving(app));
    }
    let Some(peer) = view.peers.get(owner) else {
        return Err(Error::Moving(format!("node {owner}, which owns app `{app}`, is silent")));
    };
    match view.roster.me.node.unreachable.iter().find(|node| node.id == owner.as_str()) {
        Some(pb::Unreachable { address, error, .. }) => Err(Error::NoWay(format!(
            "this node cannot reach node {owner}, which owns app `{app}`, at {address}: {error}; \
             check that one's --listen and --advertise"
        ))),
        None => Ok(Route::There(owner.clone(), peer.clone())),
    }
}
