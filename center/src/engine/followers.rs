//! Tells the tasks that follow one of this app's what its runs do.

use std::collections::BTreeSet;

use tierce_proto::{self as pb, letter::Content};

use super::Engine;
use crate::model::{Map, RecordKey, RecordKind, Refusal, Run, RunId, TaskName, Timing, instant};

const NAMED_FOLLOWERS: usize = 5;

/// The tasks, of any app, that follow each of this app's.
pub type Followers = Map<TaskName, BTreeSet<TaskName>>;

impl Engine {
    /// Lets the apps of `old` and `new` know which of them `follower` now follows.
    pub(super) fn change_parents(&mut self, follower: &TaskName, old: &[String], new: &[String]) {
        let gone = old.iter().filter(|parent| !new.contains(parent)).map(|parent| (parent, false));
        for (parent, follows) in gone.chain(new.iter().filter(|parent| !old.contains(parent)).map(|it| (it, true))) {
            match parent.parse::<TaskName>() {
                Ok(parent) if parent.app() == self.app => self.list_follower(parent, follower.clone(), follows),
                Ok(parent) => self.write_letter(&parent, follower, Content::Follows(follows)),
                Err(_) => {}
            }
        }
        if old != new {
            self.forget_heard(follower);
        }
    }

    pub(super) fn list_follower(&mut self, parent: TaskName, follower: TaskName, follows: bool) {
        self.turn.changes.put(RecordKey(RecordKind::Follower, format!("{parent} {follower}")), follows.then_some(&()));
        let followers = self.followers.entry(parent.clone()).or_default();
        match follows {
            true => followers.insert(follower),
            false => followers.remove(&follower),
        };
        if followers.is_empty() {
            self.followers.remove(&parent);
        }
    }

    /// For a run that this turn made, or whose standing it changed.
    pub(super) fn notify_followers(&mut self, id: RunId, is_new: bool) {
        let Some(run @ Run { task: Some(task), .. }) = self.runs.get(id) else { return };
        let Some(followers) = self.followers.get(task).cloned() else { return };
        let (task, notice) = (task.clone(), self.notice(run, task, is_new));
        followers.iter().for_each(|follower| self.write_letter(&task, follower, Content::Notice(notice.clone())));
    }

    fn notice(&self, run: &Run, task: &TaskName, is_new: bool) -> pb::Notice {
        let (last, defined) = (run.skipped_through.unwrap_or(run.scheduled_at), self.timetable.task(task));
        let scheduled = self.timetable.get(task).and_then(|stored| stored.schedule().next_after(last));
        // Where that is not known yet, it may be as early as any.
        let next_slot = match (&run.following, defined.map(|task| &task.timing)) {
            (Some(following), _) => instant::from_proto(following.next_slot),
            (_, Some(Timing::Delay(_))) => scheduled.filter(|_| !run.is_active()).or(Some(last)),
            (_, Some(Timing::After(_))) => Some(last),
            _ => scheduled,
        };
        let is_excluded = run.skipped_slots == 1 && defined.is_some_and(|task| self.exclusion(task, last).is_some());
        let results = Some(run.results()).filter(|results| results.first != run.id);
        pb::Notice {
            run_id: run.id.to_string(),
            origin: run.origin.into(),
            state: run.standing().into(),
            is_new,
            is_excluded,
            slot: instant::to_proto(run.scheduled_at),
            last_slot: instant::to_proto(last),
            slots: run.skipped_slots.max(1),
            next_slot: next_slot.and_then(instant::to_proto),
            first_child_id: results.map(|results| results.first.to_string()).unwrap_or_default(),
            children: results.map_or(0, |results| results.count),
        }
    }
}

/// Refuses the deletion of a task that has `followers`.
pub fn check_none(task: &TaskName, followers: &[&TaskName]) -> Result<(), Refusal> {
    if followers.is_empty() {
        return Ok(());
    }
    let named = Vec::from_iter(followers.iter().take(NAMED_FOLLOWERS).map(|follower| format!("`{follower}`")));
    let more = if followers.len() > named.len() { " and others" } else { "" };
    Err(Refusal::Conflict(format!(
        "task `{task}` is followed by {}{more}; first delete those, or edit their --after",
        named.join(", ")
    )))
}
