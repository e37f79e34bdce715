//! On the node that owns the app `tierce`, and while that has a channel, asks every app for its troubles.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use tierce_proto as pb;
use tokio::time::{sleep, timeout};

use super::{App, Error, Node, Shared};
use crate::{
    engine::{Look, Watching},
    model::{AppName, CENTER, Caller, PublicUrl, limits},
};

const BETWEEN_LOOKS: Duration = Duration::from_secs(2);
/// An app that hangs delays the others' alerts by no more.
const PATIENCE: Duration = Duration::from_secs(3);

impl Node {
    /// Starts the watcher, which ends when the node leaves.
    pub fn watch(&self, public_url: PublicUrl) {
        let shared = self.shared.clone();
        self.shared.tasks.spawn(self.shared.leaving.clone().run_until_cancelled_owned(async move {
            loop {
                sleep(BETWEEN_LOOKS).await;
                let own = shared.view.borrow().owned.get(CENTER).cloned();
                if let Some(own) = own {
                    // The app's loop logs its own failures, and the next look makes up for this one.
                    let _ = look(&shared, &own, &public_url).await;
                }
            }
        }));
    }
}

async fn look(shared: &Shared, own: &App, public_url: &PublicUrl) -> Result<(), Error> {
    let caller = Caller::new(CENTER);
    let channels = own.decide(&caller, Arc::new(Watching)).await?;
    if channels.is_empty() {
        return Ok(());
    }
    let apps = Vec::from_iter(shared.view.borrow().roster.apps().cloned());
    let answers = join_all(apps.iter().map(|app| find(shared, app, &caller, &channels))).await;
    let look = Look { apps: apps.into_iter().zip(answers).collect(), public_url: public_url.as_str().into() };
    own.decide(&caller, Arc::new(look)).await
}

async fn find(
    shared: &Shared,
    app: &AppName,
    caller: &Caller,
    channels: &[pb::AlertRules],
) -> Result<pb::ListTroublesResponse, String> {
    let concerns = |rule: &&pb::AlertRule| rule.scope.is_empty() || rule.scope.split('/').next() == Some(app.as_str());
    let narrowed =
        |all: &pb::AlertRules| pb::AlertRules { rules: all.rules.iter().filter(concerns).cloned().collect() };
    let list = pb::ListTroublesRequest { limit: limits::WATCHED_TROUBLES, ..Default::default() };
    let request = pb::FindTroubles { list: Some(list), rules: channels.iter().map(narrowed).collect() };
    let answer = timeout(PATIENCE, shared.ask(app, caller, Arc::new(request))).await;
    answer.map_err(|_| format!("its owner was silent for {PATIENCE:?}"))?.map_err(|error| error.to_string())
}
