//! Records one skip for a stretch of slots that will not run.

use jiff::Timestamp;

use super::Engine;
use crate::model::{CatchUp, Origin, Run, RunId, State, TaskName, instant, limits};

impl Engine {
    /// Records one skip for the task's slots from `first`, if that is in a stop of the app that lasted from `since`
    /// to `through`. A task's only slot is spared if it was set during the stop.
    pub(super) fn skip_stop(
        &mut self,
        name: &TaskName,
        first: Timestamp,
        (since, through): (Timestamp, Timestamp),
        reason: &str,
    ) -> Option<RunId> {
        let stored = self.timetable.get(name)?;
        if first > through || stored.has_one_slot() && stored.revised_at >= since {
            return None;
        }
        let skip = self.skip_slots(name, instant::before(first, instant::TICK), through, reason.into());
        self.update_task(name, |stored| stored.settled_through = through);
        self.restart_delay(name);
        skip
    }

    /// Applies the catch-up policy to the slots from `first` until now, and returns the skip for those it drops.
    pub(super) fn catch_up(&mut self, name: &TaskName, first: Timestamp) -> Option<RunId> {
        // Later slots than that were not missed, but paused.
        let pauses = self.pauses.iter().map(|pause| pause.since).filter(|&since| since >= first);
        let (now, after) = (pauses.fold(self.now, Ord::min), instant::before(first, instant::TICK));
        let entry = self.timetable.entry(name).filter(|entry| first > entry.chosen_through)?;
        entry.chosen_through = now;
        let (schedule, task) = (entry.stored.schedule(), self.timetable.task(name)?);
        let (policy, nth_last) = (task.catch_up, |n| schedule.nth_last(after, now, n));
        let is_open = |&n: &u64| nth_last(n).is_none_or(|slot| self.calendars.excluding(task, slot).is_none());
        let (kept, rule) = match policy {
            CatchUp::None => (0, "none of them".into()),
            // The latest that would have run, and with it the later ones, which its calendars skip.
            CatchUp::Latest => ((1..=limits::CAUGHT_UP_SLOTS).find(is_open).unwrap_or(1), "only the latest".into()),
            CatchUp::All => (limits::CAUGHT_UP_SLOTS, format!("only the latest {}", limits::CAUGHT_UP_SLOTS)),
        };
        let last_dropped = nth_last(kept + 1)?;
        let reason = format!("slots were missed while the center was away, and catch-up `{policy}` runs {rule}");
        let skip = self.skip_slots(name, after, last_dropped, reason.clone());
        self.note_miss(name, first, skip, &reason);
        self.update_task(name, |stored| stored.settled_through = last_dropped);
        self.timetable.entry(name)?.chosen_through = now;
        self.restart_delay(name);
        skip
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
        let id = self.add_run(Run {
            state: State::Skipped,
            skipped_slots,
            skipped_through,
            terms: None,
            expires_at: None,
            ..run
        });
        self.end_run(id, State::Skipped, reason);
        Some(id)
    }
}
