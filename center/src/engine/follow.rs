//! Gives a task that follows others one run or one skip for each of their slots.
//!
//! The run is made on the first news of its slot, and holds what is known of its parents. It is found again by a key,
//! which outlasts it, and so keeps the slot from running twice.

use std::sync::Arc;

use jiff::Timestamp;
use tierce_proto::{self as pb, letter::Content};

use super::Engine;
use crate::model::{After, Origin, Pending, Run, RunId, State, TaskName, Verdict, following, instant, limits};

impl Engine {
    pub(super) fn after(&self, task: &TaskName) -> Option<&Arc<After>> {
        self.timetable.task(task)?.after()
    }

    /// The keys of the runs that a letter may concern.
    pub(super) fn keys_of_follower(&self, letter: &pb::Letter) -> Vec<String> {
        let (Some(Content::Notice(notice)), Ok(follower)) = (&letter.content, letter.follower.parse()) else {
            return Vec::new();
        };
        let slots = self.after(&follower).map(|after| slots(after, notice));
        let mut slots = Vec::from_iter(slots.into_iter().flat_map(|(first, last)| [first, last]));
        slots.dedup();
        slots.into_iter().map(|slot| following::key(&follower, slot)).collect()
    }

    pub(super) fn read_notice(&mut self, parent: &TaskName, follower: &TaskName, notice: &pb::Notice) {
        let Some(after) = self.after(follower).filter(|after| after.parents.contains(parent)).cloned() else { return };
        let (first, last) = slots(&after, notice);
        // A skip of many slots covers the periods at its ends only in part.
        let (single, whole) = match after.per {
            _ if first == last => (vec![first], None),
            Some(per) => (
                vec![first, last],
                Some((per.next(first, &after.zone), after.slot(instant::before(last, instant::TICK)))),
            ),
            None => (Vec::new(), Some((first, last))),
        };
        let whole = whole.filter(|(first, last)| first <= last);
        if notice.is_new && notice.origin() == Origin::Schedule {
            self.pass_slots(follower, &after, parent, notice, whole);
        }
        for slot in single {
            if let Some(id) = self.follower_for(follower, &after, notice.origin(), slot) {
                self.note(id, |following| after.note(following, slot, parent.as_str(), notice));
            }
        }
    }

    /// A parent's slots come in order, so it will have no more for the runs that wait on earlier ones.
    /// `whole` holds the follower's slots that it has skipped outright.
    fn pass_slots(
        &mut self,
        follower: &TaskName,
        after: &After,
        parent: &TaskName,
        notice: &pb::Notice,
        whole: Option<(Timestamp, Timestamp)>,
    ) {
        let is_complete = |run: &Run| {
            let mut parents = run.following.iter().flat_map(|following| &following.parents);
            parents.any(|followed| followed.task == parent.as_str() && followed.is_complete)
        };
        let (first, _) = slots(after, notice);
        for (slot, id) in self.lines.pending(follower) {
            if whole.is_some_and(|(first, last)| (first..=last).contains(&slot)) {
                self.note(id, |following| after.note(following, slot, parent.as_str(), notice));
            } else if slot < first && !self.runs.get(id).is_some_and(is_complete) {
                self.note(id, |following| following::followed(following, parent.as_str()).is_complete = true);
            }
        }
        let skipped = whole.map(|(first, last)| pb::Stretch {
            first: instant::to_proto(first),
            last: instant::to_proto(last),
            slots: notice.slots,
            passed: 0,
            run_id: notice.run_id.clone(),
        });
        for stretch in self.hear_of(follower, after, parent, notice, skipped) {
            let _ = self.skip_with_parent(follower, after, parent, notice, &stretch);
        }
    }

    fn skip_with_parent(
        &mut self,
        follower: &TaskName,
        after: &After,
        parent: &TaskName,
        notice: &pb::Notice,
        stretch: &pb::Stretch,
    ) -> Option<()> {
        let (first, last) = (instant::from_proto(stretch.first)?, instant::from_proto(stretch.last)?);
        let (start, end) = self.timetable.task(follower)?.span();
        let run = (start < last && first <= end).then(|| self.task_run(follower, Origin::Schedule, first))??;
        let mut following = Box::<pb::Following>::default();
        after.note(&mut following, last, parent.as_str(), notice);
        let skipped_slots = after.per.map_or(stretch.slots, |per| per.count(first, last));
        let skip = Run { state: State::Skipped, skipped_slots, skipped_through: Some(last), ..run };
        let id = self.add_run(Run { following: Some(following), ..skip });
        self.end_run(id, State::Skipped, format!("it follows `{parent}`, which was skipped in run {}", notice.run_id));
        Some(())
    }

    /// The follower's run for `slot`, which is made if need be. There is none outside its start and end.
    fn follower_for(&mut self, follower: &TaskName, after: &After, origin: Origin, slot: Timestamp) -> Option<RunId> {
        let (stored, known) =
            (self.timetable.get(follower)?, self.turn.keys.get(&following::key(follower, slot)).copied());
        let (start, end) = stored.task.as_ref().ok()?.span();
        let was_deleted = |run: &Run| run.state == State::Cancelled && run.ended_at <= Some(stored.created_at);
        if known.is_some_and(|id| !self.runs.get(id).is_some_and(was_deleted)) || slot <= start || slot > end {
            return known;
        }
        let id = self.make_follower(follower, origin, slot)?;
        for (parent, run_id) in self.skips_over(follower, slot) {
            let skip = pb::Notice {
                run_id,
                state: State::Skipped.into(),
                slot: instant::to_proto(slot),
                ..Default::default()
            };
            self.note(id, |following| after.note(following, slot, &parent, &skip));
        }
        Some(id)
    }

    fn make_follower(&mut self, follower: &TaskName, origin: Origin, slot: Timestamp) -> Option<RunId> {
        let most = limits::ACTIVE_RUNS_PER_TASK;
        if self.lines.pending_len(follower) >= most
            && let Some(&(_, oldest)) = self.lines.pending(follower).first()
        {
            self.skip_run(oldest, format!("{most} later runs of the task were waiting for their parents too"));
        }
        let (run, key) = (self.task_run(follower, origin, slot)?, following::key(follower, slot));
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
            let is_let_down = |task: &TaskName| {
                self.after(task)
                    .zip(run.following.as_ref())
                    .is_some_and(|(after, following)| after.is_let_down(following))
            };
            if let Some(task) = run.task.clone().filter(is_let_down) {
                self.note_miss(&task, self.now, Some(id), &why);
            }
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
            run.following.iter_mut().for_each(|following| following.is_decided = true);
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

/// The first and the last of the follower's slots that a notice concerns.
fn slots(after: &After, notice: &pb::Notice) -> (Timestamp, Timestamp) {
    let slot = |at| after.slot(instant::from_proto(at).unwrap_or_default());
    (slot(notice.slot), slot(notice.last_slot))
}
