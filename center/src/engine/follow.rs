//! Gives a task that follows others one run or one skip for each of their slots.
//!
//! The run is made on the first news of its slot, and holds what is known of its parents. It is found again by a key,
//! which outlasts it, and so keeps the slot from running twice.

use std::sync::Arc;

use jiff::Timestamp;
use tierce_proto::{self as pb, letter::Content};

use super::Engine;
use crate::model::{After, Origin, Pending, Run, RunId, State, TaskName, Verdict, following, instant, limits};

/// The keys that the center gives start with this, and no other may.
pub const OWN_KEYS: &str = "tierce:";

fn key(follower: &TaskName, slot: Timestamp) -> String {
    format!("{OWN_KEYS}{follower}@{slot}")
}

impl Engine {
    pub(super) fn after(&self, task: &TaskName) -> Option<&Arc<After>> {
        self.timetable.task(task)?.after()
    }

    pub(super) fn key_of_follower(&self, letter: &pb::Letter) -> Option<String> {
        let (Some(Content::Notice(notice)), Ok(follower)) = (&letter.content, letter.follower.parse()) else {
            return None;
        };
        Some(key(&follower, self.after(&follower)?.slot(instant::from_proto(notice.slot)?)))
    }

    pub(super) fn read_notice(&mut self, parent: &TaskName, follower: &TaskName, notice: &pb::Notice) {
        let Some(after) = self.after(follower).filter(|after| after.parents.contains(parent)).cloned() else { return };
        let slot = |at| after.slot(instant::from_proto(at).unwrap_or_default());
        let (first, last, is_scheduled) =
            (slot(notice.slot), slot(notice.last_slot), notice.origin() == Origin::Schedule);
        let mut fresh = Some((first, notice.slots));
        if is_scheduled && !after.is_one_to_one() {
            fresh = self.hear_of(follower, &after, parent, notice);
            self.pass_earlier_slots(follower, &after, parent, notice, (first, last));
        }
        if first != last {
            return self.skip_with_parent(follower, &after, parent, notice, fresh);
        }
        let known = self.turn.keys.get(&key(follower, first)).copied();
        let Some(id) = known.or_else(|| fresh.and_then(|_| self.make_follower(follower, notice.origin(), first)))
        else {
            return;
        };
        self.note(id, |following| after.note(following, first, parent.as_str(), notice));
    }

    /// A parent's slots come in order, so it will have no more for the runs that wait on earlier ones.
    fn pass_earlier_slots(
        &mut self,
        follower: &TaskName,
        after: &After,
        parent: &TaskName,
        notice: &pb::Notice,
        (first, last): (Timestamp, Timestamp),
    ) {
        let is_complete = |run: &Run| {
            let mut parents = run.following.iter().flat_map(|following| &following.parents);
            parents.any(|followed| followed.task == parent.as_str() && followed.is_complete)
        };
        for (slot, id) in self.lines.pending(follower).into_iter().filter(|(slot, _)| notice.is_new && *slot <= last) {
            if slot >= first && first != last {
                self.note(id, |following| after.note(following, slot, parent.as_str(), notice));
            } else if slot < first && !self.runs.get(id).is_some_and(is_complete) {
                self.note(id, |following| following::followed(following, parent.as_str()).is_complete = true);
            }
        }
    }

    /// Records one skip for the `fresh` part of a parent's, if there is any: its first slot, and how many.
    fn skip_with_parent(
        &mut self,
        follower: &TaskName,
        after: &After,
        parent: &TaskName,
        notice: &pb::Notice,
        fresh: Option<(Timestamp, u64)>,
    ) {
        let Some(((first, skipped_slots), last)) = fresh.zip(instant::from_proto(notice.last_slot)) else { return };
        let Some(run) = self.task_run(follower, Origin::Schedule, first) else { return };
        let (last, mut following) = (after.slot(last), Box::<pb::Following>::default());
        after.note(&mut following, last, parent.as_str(), notice);
        let skip = Run { state: State::Skipped, skipped_slots, skipped_through: Some(last), ..run };
        let id = self.add_run(Run { following: Some(following), ..skip });
        self.end_run(id, State::Skipped, format!("it follows `{parent}`, which was skipped in run {}", notice.run_id));
    }

    fn make_follower(&mut self, follower: &TaskName, origin: Origin, slot: Timestamp) -> Option<RunId> {
        let most = limits::ACTIVE_RUNS_PER_TASK;
        if self.lines.pending_len(follower) >= most
            && let Some(&(_, oldest)) = self.lines.pending(follower).first()
        {
            self.skip_run(oldest, format!("{most} later runs of the task were waiting for their parents too"));
        }
        let (run, key) = (self.task_run(follower, origin, slot)?, key(follower, slot));
        self.turn.keys.insert(key.clone(), run.id);
        let following = Some(Box::default());
        Some(self.add_run(Run { key, following, pending: Pending::Parents, expires_at: None, ..run }))
    }

    /// Changes what a run knows of its parents, unless they no longer concern it, and acts on that.
    fn note(&mut self, id: RunId, change: impl FnOnce(&mut pb::Following)) {
        let is_open = |run: &Run| {
            run.following.as_ref().is_some_and(|following| !following.is_decided)
                && matches!(run.state, State::Waiting | State::Skipped)
        };
        if self.runs.get(id).is_some_and(is_open) {
            self.update_run(id, |run| run.following.as_deref_mut().map(change).unwrap_or_default());
            self.review(id);
        }
    }

    pub(super) fn verdict(&self, run: &Run) -> Option<Verdict> {
        Some(self.after(run.task.as_ref()?)?.verdict(run.following.as_ref()?))
    }

    /// A skip is taken back if the parent that caused it is tried again.
    pub(super) fn review(&mut self, id: RunId) {
        let Some(run) = self.runs.get(id) else { return };
        let verdict = self.verdict(run).unwrap_or_else(|| Verdict::Skip("its task no longer follows others".into()));
        if let Verdict::Skip(why) = verdict {
            return self.skip_run(id, why);
        }
        if run.state == State::Skipped {
            self.update_run(id, |run| {
                (run.state, run.pending, run.ended_at, run.reason) =
                    (State::Waiting, Pending::Parents, None, String::new());
                (run.skipped_slots, run.skipped_through) = (0, None);
            });
        }
        if verdict == Verdict::Go {
            let _ = self.let_go(id);
        }
    }

    /// The run takes the task's definition as it is now, since only now has its time come.
    fn let_go(&mut self, id: RunId) -> Option<()> {
        let (name, slot) = self.runs.get(id).and_then(|run| Some((run.task.clone()?, run.scheduled_at)))?;
        let (current, task) = (self.blank_run(&name, slot)?, self.timetable.task(&name)?);
        let (due_at, objection) = (instant::after(self.now, task.offset()), self.objection_to_inherited(task, slot));
        self.update_run(id, |run| {
            (run.target, run.revision, run.tiers, run.timeout) =
                (current.target, current.revision, current.tiers, current.timeout);
            (run.terms, run.pending) = (current.terms, Pending::Jitter);
            run.following.iter_mut().for_each(|following| following.is_decided = objection.is_none());
            run.fall_due(due_at);
        });
        match objection {
            Some(why) => self.skip_run(id, why),
            None if due_at <= self.now => self.release(id),
            None => {}
        }
        Some(())
    }
}
