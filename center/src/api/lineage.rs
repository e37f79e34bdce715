//! What following a task needs beyond the follower's own app, which no one engine can see.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tierce_proto as pb;
use tokio::time::{sleep, timeout};
use tonic::Status;

use super::{Api, Reply};
use crate::model::{Refusal, StoredTask, TaskName, Token, following::parents_of, limits, too_many_ancestors};

/// How long an answer waits for other apps to learn who follows them. They do in the end, whether or not it waits.
const SETTLING: Duration = Duration::from_secs(5);
const BETWEEN_LOOKS: Duration = Duration::from_millis(5);
const TREE_TASKS: usize = 1000;

/// What lies above a task that is about to be defined or deleted.
pub struct Lineage {
    follower: TaskName,
    /// Of other apps, for the engine to check.
    pub ancestors: Vec<pb::Task>,
    /// Those that the caller may not read.
    hidden: Vec<TaskName>,
    /// The parents in other apps that it takes or leaves.
    changed: Vec<TaskName>,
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
            if store.followers(parent).await?.len() >= limits::FOLLOWERS {
                let most = limits::FOLLOWERS;
                return Err(Refusal::Conflict(format!(
                    "`{parent}` has {most} followers, which is the limit; follow one of them"
                ))
                .into());
            }
        }
        let above = self.walk(new.clone(), limits::ANCESTORS, |_| true, Direction::Up).await?;
        let (above, false) = above else { return Err(too_many_ancestors().into()) };
        let elsewhere = || above.values().filter(|stored| stored.name.app() != app);
        let is_hidden = |name: &TaskName| !token.reaches(name.app().as_str()) && !new.contains(name);
        let changed = old.iter().chain(&new).filter(|it| it.app() != app && old.contains(it) != new.contains(it));
        Ok(Lineage {
            follower: follower.clone(),
            ancestors: elsewhere().map(StoredTask::outline).collect(),
            hidden: elsewhere().map(|stored| stored.name.clone()).filter(is_hidden).collect(),
            changed: changed.cloned().collect(),
        })
    }

    /// Passes `reply` on once the parents' apps know of the change, so that whatever the caller does next finds it.
    pub(super) async fn settle<T>(&self, lineage: Lineage, reply: Reply<T>) -> Reply<T> {
        let reply = reply.map_err(|status| {
            let hide = |message: String, task| message.replace(&format!("`{task}`"), "a task of another app");
            match lineage.hidden.iter().fold(status.message().to_owned(), hide) {
                same if same == status.message() => status,
                message => Status::new(status.code(), message),
            }
        })?;
        let (store, follower) = (self.node.store(), &lineage.follower);
        let settled = async {
            for parent in &lineage.changed {
                let follows = store.task(follower).await?.is_some_and(|it| it.spec.after.contains(&parent.to_string()));
                while store.followers(parent).await?.contains(follower) != follows {
                    sleep(BETWEEN_LOOKS).await;
                }
            }
            Ok::<_, crate::store::Error>(())
        };
        let _ = timeout(SETTLING, settled).await;
        Ok(reply)
    }

    pub(super) async fn tree(&self, token: &Token, task: StoredTask) -> Result<pb::TaskTree, Status> {
        let may_read = |name: &TaskName| token.reaches(name.app().as_str());
        let (mut tasks, is_cut) = self.walk(vec![task.name.clone()], TREE_TASKS / 2, may_read, Direction::Up).await?;
        let (mut below, is_cut_below) = self.walk(vec![task.name], TREE_TASKS / 2, may_read, Direction::Down).await?;
        tasks.append(&mut below);
        let describe = |stored: StoredTask| {
            let (paused, pb::TaskSpec { name, after, on, per, .. }) = (stored.is_paused(), stored.spec);
            pb::TreeTask { name, after, on, per, paused }
        };
        Ok(pb::TaskTree { tasks: tasks.into_values().map(describe).collect(), is_cut: is_cut || is_cut_below })
    }

    /// The tasks of `from` and those beyond them, nearest first up to `most`, and whether there are more.
    async fn walk(
        &self,
        mut from: Vec<TaskName>,
        most: usize,
        may_read: impl Fn(&TaskName) -> bool,
        direction: Direction,
    ) -> Result<(BTreeMap<TaskName, StoredTask>, bool), Status> {
        let (mut found, mut seen, store) = (BTreeMap::new(), BTreeSet::new(), self.node.store());
        while !from.is_empty() {
            for name in std::mem::take(&mut from).into_iter().filter(|name| may_read(name) && seen.insert(name.clone()))
            {
                if found.len() == most {
                    return Ok((found, true));
                }
                let Some(stored) = store.task(&name).await? else { continue };
                from.extend(match direction {
                    Direction::Up => parents_of(&stored.spec).unwrap_or_default(),
                    Direction::Down => store.followers(&name).await?,
                });
                found.insert(name, stored);
            }
        }
        Ok((found, false))
    }
}

enum Direction {
    Up,
    Down,
}
