//! Reads the tasks above and below one, across apps.

use std::collections::{BTreeMap, BTreeSet};

use tierce_proto as pb;
use tonic::Status;

use super::Api;
use crate::model::{StoredTask, TaskName, Token, following::parents_of};

const TREE_TASKS: usize = 1000;

impl Api {
    pub(super) async fn tree(&self, token: &Token, task: StoredTask) -> Result<pb::TaskTree, Status> {
        let may_read = |name: &TaskName| token.reaches(name.app().as_str());
        let (mut tasks, is_cut) = self.walk(vec![task.name.clone()], TREE_TASKS / 2, may_read, Direction::Up).await?;
        let (mut below, is_cut_below) = self.walk(vec![task.name], TREE_TASKS / 2, may_read, Direction::Down).await?;
        tasks.append(&mut below);
        let describe = |stored: StoredTask| {
            let (paused, pb::TaskSpec { name, after, on, per, .. }) = (stored.is_paused(), stored.spec());
            pb::TreeTask { name, after, on, per, paused }
        };
        Ok(pb::TaskTree { tasks: tasks.into_values().map(describe).collect(), is_cut: is_cut || is_cut_below })
    }

    /// The tasks of `from` and those beyond them, nearest first up to `most`, and whether there are more.
    pub(super) async fn walk(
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
                    Direction::Up => parents_of(&stored.spec()).unwrap_or_default(),
                    Direction::Down => store.followers(&name).await?,
                });
                found.insert(name, stored);
            }
        }
        Ok((found, false))
    }
}

pub enum Direction {
    Up,
    Down,
}
