//! Turns each slot into one run or one recorded skip.

use std::time::Duration;

use jiff::Timestamp;

use super::{Engine, Mark, TURN_WEIGHT};
use crate::model::{CatchUp, Origin, Overlap, Run, RunId, State, StoredTask, TaskName, Timing, instant, limits};

/// A slot that fires later than this is being caught up.
pub const ON_TIME: Duration = Duration::from_secs(1);
/// Up to this late, every slot runs whatever the catch-up policy.
const SHORT_GAP: Duration = Duration::from_secs(60);

impl Engine {
    pub(super) fn fire_due_slots(&mut self) {
        let mut weight = 0;
        while let Some((slot, name)) = self.next_to_fire().filter(|(slot, _)| *slot <= self.now).cloned() {
            if weight >= TURN_WEIGHT {
                self.turn.cut_short = true;
                return;
            }
            if instant::between(slot, self.now) > ON_TIME {
                self.timetable.behind_until = instant::after(self.now, ON_TIME);
            }
            self.timetable.mark = Mark { instant: slot, task: Some(name.clone()) };
            let made = self.fire(&name, slot);
            weight += made.and_then(|id| self.runs.get(id)).map_or(1, Run::weight);
        }
    }

    pub(super) fn next_to_fire(&self) -> Option<&(Timestamp, TaskName)> {
        self.timetable.first().filter(|_| self.held().is_none() && !self.workers.are_awaited(self.uptime))
    }

    /// Where changes to schedules take effect. That is now, unless the clock has gone back behind the mark.
    pub(super) fn present(&self) -> Timestamp {
        self.now.max(self.timetable.mark.instant)
    }

    /// Gives every slot of a task up to the present its run or skip, ahead of the timetable's order.
    /// The mark cannot record that, so the task's own row does.
    pub(super) fn settle(&mut self, name: &TaskName) {
        let present = self.present();
        while let Some(slot) = self.timetable.next_slot(name).filter(|&slot| slot <= present) {
            self.fire(name, slot);
        }
        let Some(stored) = self.timetable.get(name) else { return };
        if stored.paused && !stored.starts_on_resume() {
            self.skip_slots(name, stored.settled_through, present, "the task was paused".into());
        }
        self.update_task(name, |stored| {
            if !stored.starts_on_resume() {
                stored.settled_through = stored.settled_through.max(present);
            }
        });
    }

    /// Fires the slot of a task that has just one, if that is now or just past: the mark may be beyond it already.
    pub(super) fn fire_only_slot(&mut self, name: &TaskName) {
        if let Some(stored) = self.timetable.get(name).filter(|stored| !stored.paused) {
            self.timetable.advance(name, stored.settled_through);
            self.settle(name);
        }
    }

    /// Changes a task's row, and moves its next slot to suit.
    pub(super) fn update_task(&mut self, name: &TaskName, change: impl FnOnce(&mut StoredTask)) {
        let Some(mut stored) = self.timetable.remove(name) else { return };
        change(&mut stored);
        self.turn.changes.tasks.insert(name.clone(), Some(stored.record()));
        self.timetable.insert(stored);
    }

    /// Counts a fixed delay from the present, if the task has one and no active run.
    pub(super) fn restart_delay(&mut self, name: &TaskName) {
        let present = self.present();
        let task =
            self.timetable.get(name).filter(|stored| !stored.paused).and_then(|stored| stored.task.as_ref().ok());
        if task.is_some_and(|task| matches!(task.timing, Timing::Delay(_))) && self.lines.len(name) == 0 {
            self.update_task(name, |stored| stored.anchor = present);
        }
    }

    /// A run of the task as it is now defined, not yet added.
    pub(super) fn task_run(&mut self, name: &TaskName, origin: Origin, slot: Timestamp) -> Option<Run> {
        let stored = self.timetable.get(name)?;
        let task = stored.task.as_ref().ok()?;
        let (revision, tiers, timeout) = (stored.revision, task.tiers.clone(), task.timeout);
        let run = self.new_run(origin, task.target(slot));
        Some(Run { task: Some(name.clone()), revision, tiers, timeout, scheduled_at: slot, ..run })
    }

    /// Deals with the task's next slot, and returns the run or skip that stands for it.
    fn fire(&mut self, name: &TaskName, slot: Timestamp) -> Option<RunId> {
        if let Some(skip) = self.skip_held_slots(name, slot) {
            return Some(skip);
        }
        if instant::between(slot, self.now) > SHORT_GAP
            && let Some(skip) = self.catch_up(name, slot)
        {
            return Some(skip);
        }
        self.timetable.advance(name, slot);
        if let Some(reason) = self.make_way(name, slot) {
            return self.skip_slots(name, instant::before(slot, instant::TICK), slot, reason);
        }
        let run = self.task_run(name, Origin::Schedule, slot)?;
        Some(self.add_run(Run { due_at: slot, ..run }))
    }

    /// Applies the catch-up policy to the slots from `first` until now, and returns the skip for those it drops.
    fn catch_up(&mut self, name: &TaskName, first: Timestamp) -> Option<RunId> {
        let (now, after) = (self.now, instant::before(first, instant::TICK));
        let entry = self.timetable.entry(name).filter(|entry| first > entry.chosen_through)?;
        entry.chosen_through = now;
        let policy = entry.stored.task.as_ref().ok()?.catch_up;
        let (kept, rule) = match policy {
            CatchUp::None => (0, "none of them".into()),
            CatchUp::Latest => (1, "only the latest".into()),
            CatchUp::All => (limits::CAUGHT_UP_SLOTS, format!("only the latest {}", limits::CAUGHT_UP_SLOTS)),
        };
        let last_dropped = entry.stored.schedule().nth_last(after, now, kept + 1)?;
        let reason = format!("slots were missed while the center was away, and catch-up `{policy}` runs {rule}");
        let skip = self.skip_slots(name, after, last_dropped, reason);
        self.update_task(name, |stored| stored.settled_through = last_dropped);
        self.timetable.entry(name)?.chosen_through = now;
        self.restart_delay(name);
        skip
    }

    /// Applies the overlap policy to the task's active runs, and returns why `slot` is skipped, if it is.
    fn make_way(&mut self, name: &TaskName, slot: Timestamp) -> Option<String> {
        let head = self.lines.head(name)?;
        match self.overlap(name) {
            _ if slot <= self.timetable.behind_until || instant::between(slot, self.now) > ON_TIME => {}
            Overlap::Skip => return Some(format!("run {head} was still active, and overlap is `skip`")),
            Overlap::Replace => {
                for id in self.lines.runs(name) {
                    // A parked run is in line while its last handler lingers, and is for a person to end.
                    if self.runs.get(id).is_some_and(|run| run.state != State::Parked) {
                        self.cancel_run(id, format!("the slot at {slot} replaced it"));
                    }
                }
            }
            Overlap::Queue | Overlap::Allow => {}
        }
        self.lack_of_room_for_slot(name)
    }

    /// The runs that a deleted or unreadable task leaves go one at a time.
    pub(super) fn overlap(&self, name: &TaskName) -> Overlap {
        let task = self.timetable.get(name).and_then(|stored| stored.task.as_ref().ok());
        task.map_or(Overlap::Queue, |task| task.overlap)
    }

    /// Records one skip for the task's slots in `(after, through]`, if there are any.
    pub(super) fn skip_slots(
        &mut self,
        name: &TaskName,
        after: Timestamp,
        through: Timestamp,
        reason: String,
    ) -> Option<RunId> {
        let schedule = self.timetable.get(name)?.schedule();
        let first = schedule.next_after(after).filter(|&first| first <= through)?;
        let run = self.task_run(name, Origin::Schedule, first)?;
        let (skipped_slots, skipped_through) = (schedule.count(after, through), schedule.nth_last(after, through, 1));
        let id = self.add_run(Run { state: State::Skipped, skipped_slots, skipped_through, ..run });
        self.end_run(id, State::Skipped, reason);
        Some(id)
    }
}
