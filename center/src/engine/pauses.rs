//! What keeps a slot from running though the center is there to fire it: pauses and calendars.

use jiff::Timestamp;
use tierce_proto as pb;

use super::Engine;
use crate::model::{Pause, RecordKey, RecordKind, RunId, Task, TaskName, instant};

pub const TASK_PAUSED: &str = "the task was paused";
const APP_PAUSED: &str = "its app was paused";

impl Engine {
    /// The app's pause, while it lasts.
    pub(super) fn pause(&self) -> Option<&Pause> {
        self.pauses.last().filter(|pause| pause.lasts_past(self.now))
    }

    /// Keeps only the pauses that may still have slots to skip.
    pub(super) fn store_pauses(&mut self) {
        let unfired = self.timetable.first().map_or(self.now, |(slot, _)| self.now.min(*slot));
        let newest = self.pauses.pop();
        self.pauses.retain(|pause| pause.lasts_past(unfired));
        self.pauses.extend(newest);
        let pauses = pb::StoredPauses { pauses: self.pauses.iter().map(Pause::record).collect() };
        self.turn.changes.put(RecordKey(RecordKind::Pauses, String::new()), Some(&pauses));
    }

    fn pause_over(&self, slot: Timestamp) -> Option<&Pause> {
        self.pauses.iter().find(|pause| pause.since < slot && pause.lasts_past(slot))
    }

    /// Records one skip for the task's slots from `first` to the end of the app's pause, if `first` is in one.
    pub(super) fn skip_paused_slots(&mut self, name: &TaskName, first: Timestamp) -> Option<RunId> {
        let (pause, present) = (self.pause_over(first)?, self.present());
        let through = pause.until.map_or(present, |until| present.min(instant::before(until, instant::TICK)));
        self.skip_stop(name, first, (pause.since, through), APP_PAUSED)
    }

    /// Ends a task's pause with the instant `through`, and records one skip for its slots.
    pub(super) fn end_pause(&mut self, name: &TaskName, through: Timestamp) -> Option<RunId> {
        let stored = self.timetable.get(name)?;
        let starts_now = stored.starts_on_resume();
        let skip =
            if starts_now { None } else { self.skip_slots(name, stored.settled_through, through, TASK_PAUSED.into()) };
        self.update_task(name, |stored| {
            stored.settled_through =
                if starts_now { stored.settled_through } else { stored.settled_through.max(through) };
            stored.resume(instant::after(through, instant::TICK));
        });
        if self.timetable.next_slot(name).is_none() {
            self.restart_delay(name);
        }
        skip
    }

    pub(super) fn exclusion(&self, task: &Task, slot: Timestamp) -> Option<String> {
        self.calendars.excluding(task, slot).map(|calendar| format!("calendar `{calendar}` excludes it"))
    }

    /// Records a slot that a calendar excludes. One skip grows to count a whole stretch, or a frequent task's would
    /// drown its runs; but followers are told of each skip only once.
    pub(super) fn skip_excluded_slot(&mut self, name: &TaskName, slot: Timestamp, reason: String) -> Option<RunId> {
        let schedule = self.timetable.get(name)?.schedule();
        let last = self.timetable.entry(name)?.last_exclusion.take().filter(|skip| {
            skip.reason == reason && skip.skipped_through.and_then(|at| schedule.next_after(at)) == Some(slot)
        });
        let id = match last.filter(|_| !self.followers.contains_key(name)) {
            Some(skip) => {
                let (id, now) = (skip.id, Some(self.now));
                self.runs.borrow(*skip);
                self.update_run(id, |run| {
                    (run.skipped_slots, run.skipped_through, run.ended_at) = (run.skipped_slots + 1, Some(slot), now)
                });
                id
            }
            None => self.skip_slots(name, instant::before(slot, instant::TICK), slot, reason)?,
        };
        self.restart_delay(name);
        self.timetable.entry(name)?.last_exclusion = self.runs.get(id).cloned().map(Box::new);
        Some(id)
    }

    /// Why a slot that `task` has from those that it follows does not run, if it does not.
    pub(super) fn objection_to_inherited(&self, task: &Task, slot: Timestamp) -> Option<String> {
        match task.span() {
            (after, through) if slot <= after || slot > through => {
                Some("it is outside the task's start and end".into())
            }
            _ => self.exclusion(task, slot).or_else(|| self.pause_over(slot).map(|_| APP_PAUSED.into())),
        }
    }
}
