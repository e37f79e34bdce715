//! What following a task needs beyond the follower's own app, which no one engine can see.

use std::{collections::BTreeSet, time::Duration};

use tierce_proto as pb;
use tokio::time::{sleep, timeout};
use tonic::Status;

use super::{Api, Reply, scope::hide_in_status, tree::Direction};
use crate::model::{StoredTask, TaskName, Token, following::parents_of, instant, limits, outline, too_many_ancestors};

/// How long an answer waits for other apps to learn who follows them. They do in the end, whether or not it waits.
const SETTLING: Duration = Duration::from_secs(5);
const BETWEEN_LOOKS: Duration = Duration::from_millis(5);

/// What lies above a task that is about to be defined or deleted.
#[derive(Default)]
pub struct Lineage {
    /// Of other apps, for the engine to check.
    pub ancestors: Vec<pb::Task>,
    /// Each parent in another app that is taken or left, with its follower.
    pub changed: Vec<(TaskName, TaskName)>,
}

impl Api {
    pub(super) async fn lineage(
        &self,
        token: &Token,
        follower: &TaskName,
        old: Option<&pb::TaskSpec>,
        new: Option<&pb::TaskSpec>,
    ) -> Result<Lineage, Status> {
        let (app, store) = (follower.app(), self.node.store());
        token.check_reaches(&app)?;
        let old = old.and_then(|old| parents_of(old).ok()).unwrap_or_default();
        let new = new.map(parents_of).transpose()?.unwrap_or_default();
        for parent in new.iter().filter(|parent| !old.contains(parent) && *parent != follower) {
            self.find_task(token, parent).await?;
            limits::check_followers(parent, store.followers(parent).await?.len() + 1)?;
        }
        let above = self.walk(new.clone(), limits::ANCESTORS, |_| true, Direction::Up).await?;
        let (above, false) = above else { return Err(too_many_ancestors().into()) };
        let elsewhere = || above.values().filter(|stored| stored.name.app() != app);
        let changed = old.iter().chain(&new).filter(|it| it.app() != app && old.contains(it) != new.contains(it));
        let outlined = |stored: &StoredTask| pb::Task {
            spec: Some(outline(&stored.spec())),
            anchor: instant::to_proto(stored.anchor),
            ..Default::default()
        };
        Ok(Lineage {
            ancestors: elsewhere().map(outlined).collect(),
            changed: changed.map(|parent| (parent.clone(), follower.clone())).collect(),
        })
    }

    /// Passes `reply` on once the parents' apps know of the change, so that whatever the caller does next finds it.
    pub(super) async fn settle<T>(&self, token: &Token, lineage: &Lineage, reply: Reply<T>) -> Reply<T> {
        let reply = reply.map_err(|status| hide_in_status(token, status))?;
        self.await_followers(&lineage.changed).await;
        Ok(reply)
    }

    /// Two apps decide apart, so one may have deleted a parent, or closed a cycle, while the other took it. Of two
    /// such changes the later sees the earlier here.
    pub(super) async fn overtaken(&self, ties: &[(TaskName, TaskName)]) -> Result<Option<String>, Status> {
        for name in BTreeSet::from_iter(ties.iter().map(|(_, follower)| follower)) {
            let Some(stored) = self.node.store().task(name).await? else { continue };
            let parents = parents_of(&stored.spec())?;
            let (above, _) = self.walk(parents.clone(), limits::ANCESTORS, |_| true, Direction::Up).await?;
            match parents.iter().find(|parent| !above.contains_key(*parent)) {
                Some(parent) => {
                    return Ok(Some(format!("`{parent}`, which `{name}` follows, was deleted at the same moment")));
                }
                None if above.contains_key(name) => {
                    return Ok(Some(format!("another change at the same moment closed a cycle through `{name}`")));
                }
                None => {}
            }
        }
        Ok(None)
    }

    /// Waits until each parent's app knows whether the task beside it follows it.
    pub(super) async fn await_followers(&self, ties: &[(TaskName, TaskName)]) {
        let store = self.node.store();
        let settled = async {
            for (parent, follower) in ties {
                let follows =
                    store.task(follower).await?.is_some_and(|it| it.spec().after.contains(&parent.to_string()));
                while store.followers(parent).await?.contains(follower) != follows {
                    sleep(BETWEEN_LOOKS).await;
                }
            }
            Ok::<_, crate::store::Error>(())
        };
        let _ = timeout(SETTLING, settled).await;
    }
}
