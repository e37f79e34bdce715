//! Changes to a task's row that its schedule has to follow.

use super::Engine;
use crate::model::{StoredTask, TaskName, Timing};

impl Engine {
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
            self.timetable.get(name).filter(|stored| !stored.is_paused()).and_then(|stored| stored.task.as_ref().ok());
        if task.is_some_and(|task| matches!(task.timing, Timing::Delay(_)))
            && self.lines.len(name) + self.lines.pending_len(name) == 0
        {
            self.update_task(name, |stored| stored.anchor = present);
        }
    }
}
