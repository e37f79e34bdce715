//! Turns each slot into one run or one recorded skip.

use std::time::Duration;

use jiff::Timestamp;

use super::{Engine, Mark, TURN_WEIGHT, pauses::TASK_PAUSED};
use crate::model::{Origin, Pending, Run, RunId, TaskName, instant, limits};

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
        let is_stopped = self.held().is_some() || self.pause().is_some() || self.workers.are_awaited(self.uptime);
        self.timetable.first().filter(|_| !is_stopped && !self.is_crowded)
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
        if stored.is_paused() && !stored.starts_on_resume() {
            self.skip_slots(name, stored.settled_through, present, TASK_PAUSED.into());
        }
        self.update_task(name, |stored| {
            if !stored.starts_on_resume() {
                stored.settled_through = stored.settled_through.max(present);
            }
        });
    }

    /// Fires the slot of a task that has just one, if that is now or just past: the mark may be beyond it already.
    pub(super) fn fire_only_slot(&mut self, name: &TaskName) {
        if let Some(stored) = self.timetable.get(name).filter(|stored| !stored.is_paused()) {
            self.timetable.advance(name, stored.settled_through);
            self.settle(name);
        }
    }

    /// A run of the task as it is now defined, due now and not yet added.
    pub(super) fn task_run(&mut self, name: &TaskName, origin: Origin, slot: Timestamp) -> Option<Run> {
        let run = self.blank_run(name, slot)?;
        self.runs_made += 1;
        Some(Run { id: self.ids.next(self.now), number: self.runs_made, origin, ..run })
    }

    /// The same, with no id.
    pub(super) fn blank_run(&self, name: &TaskName, slot: Timestamp) -> Option<Run> {
        let stored = self.timetable.get(name)?;
        let task = stored.task.as_ref().ok()?;
        let (revision, tiers, timeout, terms) = (stored.revision, task.tiers.clone(), task.timeout, task.terms.clone());
        let blank = Run::new(RunId::MIN, 0, Origin::Schedule, task.target(slot), slot);
        let mut run = Run { task: Some(name.clone()), revision, tiers, timeout, terms, ..blank };
        run.fall_due(self.now);
        Some(run)
    }

    /// Deals with the task's next slot, and returns the run or skip that stands for it.
    fn fire(&mut self, name: &TaskName, slot: Timestamp) -> Option<RunId> {
        if self.timetable.get(name)?.is_paused() {
            return self.end_pause(name, slot);
        }
        if let Some(skip) = self.skip_held_slots(name, slot).or_else(|| self.skip_paused_slots(name, slot)) {
            return Some(skip);
        }
        if instant::between(slot, self.now) > SHORT_GAP
            && let Some(skip) = self.catch_up(name, slot)
        {
            return Some(skip);
        }
        self.timetable.advance(name, slot);
        let task = self.timetable.task(name)?;
        if let Some(reason) = self.exclusion(task, slot) {
            return self.skip_excluded_slot(name, slot, reason);
        }
        let (due_at, most) = (instant::after(slot, task.offset()), limits::ACTIVE_RUNS_PER_TASK);
        if task.bounds.is_some() {
            self.timetable.entry(name)?.last_exclusion = None;
        }
        let (pending, objection) = match due_at > slot {
            true if self.lines.pending_len(name) < most => (Pending::Jitter, None),
            true => (Pending::Jitter, Some(format!("the task already had {most} runs waiting out its jitter"))),
            false => (Pending::Unspecified, self.make_way(name, slot, slot)),
        };
        if let Some(reason) = objection {
            self.note_skip(name, &reason);
            return self.skip_slots(name, instant::before(slot, instant::TICK), slot, reason);
        }
        let mut run = self.task_run(name, Origin::Schedule, slot)?;
        run.fall_due(due_at);
        Some(self.add_run(Run { pending, ..run }))
    }
}
