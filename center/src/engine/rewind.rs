//! Brings an app back from the future, where a wrong clock took it.

use std::time::Duration;

use jiff::Timestamp;

use super::{Engine, Mark};
use crate::model::{State, instant};

/// A shorter silence is a small step of the clock, or the skew between two nodes, and passes by itself.
const WORTH_REWINDING: Duration = Duration::from_secs(60);

impl Engine {
    /// How far slots have been fired or settled, if that is well ahead of the clock.
    pub(super) fn silent_until(&self) -> Option<Timestamp> {
        let repeating = self.timetable.tasks().filter(|stored| !stored.has_one_slot());
        let reached = repeating.map(|stored| stored.settled_through).fold(self.timetable.mark.instant, Timestamp::max);
        (instant::between(self.now, reached) > WORTH_REWINDING).then_some(reached)
    }

    /// Has schedules go on from now, so their slots that were fired or skipped early come again at their true time.
    /// A task's only slot does not.
    pub(super) fn rewind(&mut self) {
        let Some(reached) = self.silent_until() else { return };
        let (now, fired_through) = (self.now, self.timetable.mark.instant);
        self.timetable.mark = Mark { instant: fired_through.min(now), task: self.timetable.mark.task.take() };
        for name in Vec::from_iter(self.timetable.tasks().map(|stored| stored.name.clone())) {
            let is_spent = self.timetable.next_slot(&name).is_none();
            self.update_task(&name, |stored| match stored.has_one_slot() {
                true if is_spent && !stored.is_paused() => stored.settled_through = reached,
                true => {}
                false => {
                    (stored.anchor, stored.settled_through) = (stored.anchor.min(now), stored.settled_through.min(now))
                }
            });
        }
        self.throttles.rewind(now);
        // A task's run that waited for the wrong clock would keep all its later slots waiting, or skipped.
        let ahead = instant::between(now, reached);
        let waiting =
            self.runs.iter().filter(|run| run.task.is_some() && run.state == State::Waiting && run.due_at > now);
        for id in Vec::from_iter(waiting.map(|run| run.id)) {
            self.update_run(id, |run| run.due_at = instant::before(run.due_at, ahead).max(now));
        }
    }
}
