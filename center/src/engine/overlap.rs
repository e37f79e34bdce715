use jiff::Timestamp;

use super::{Engine, fire::ON_TIME};
use crate::model::{Origin, Overlap, State, TaskName, instant};

impl Engine {
    /// Applies the overlap policy to the task's active runs, and returns why `slot` is skipped, if it is.
    pub(super) fn make_way(&mut self, name: &TaskName, slot: Timestamp, due_at: Timestamp) -> Option<String> {
        let head = self.lines.head(name)?;
        match self.overlap(name) {
            _ if self.runs.get(head).is_some_and(|run| run.origin == Origin::Backfill) => {}
            _ if due_at <= self.timetable.behind_until || instant::between(due_at, self.now) > ON_TIME => {}
            Overlap::Skip => return Some(format!("run {head} was still active, and overlap is `skip`")),
            Overlap::Replace => {
                for id in self.lines.runs(name) {
                    // A parked run is in line while its last handler lingers, and is for a person to end.
                    if self.runs.get(id).is_some_and(|run| run.state != State::Parked && run.origin != Origin::Backfill)
                    {
                        let reason = format!("the slot at {slot} replaced it");
                        self.note_miss(name, self.now, Some(id), &reason);
                        self.cancel_run(id, reason);
                    }
                }
            }
            Overlap::Queue | Overlap::Allow => {}
        }
        self.lack_of_room_for_slot(name)
    }

    /// The runs that a deleted or unreadable task leaves go one at a time.
    pub(super) fn overlap(&self, name: &TaskName) -> Overlap {
        self.timetable.task(name).map_or(Overlap::Queue, |task| task.overlap)
    }
}
