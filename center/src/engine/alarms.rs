//! What happens to a waiting run at a set time: its jitter ends, or it expires.

use super::{Engine, TURN_WEIGHT};
use crate::model::{Origin, Pending, RunId, State};

impl Engine {
    pub(super) fn ring_alarms(&mut self) {
        while self.turn.alarms_rung < TURN_WEIGHT
            && let Some(run) =
                self.runs.next_alarm().filter(|(at, _)| *at <= self.now).and_then(|(_, id)| self.runs.get(id))
        {
            self.turn.alarms_rung += 1;
            match run.expires_at.filter(|_| run.pending != Pending::Jitter) {
                Some(at) => {
                    let (id, due_at, task) = (run.id, run.due_at, run.task.clone());
                    let reason = format!("it expired at {at:.0}, before it could start");
                    task.iter().for_each(|task| self.note_miss(task, due_at, Some(id), &reason));
                    self.skip_run(id, reason);
                }
                None => self.release(run.id),
            }
        }
    }

    /// Has a pending run join its task's line, as a slot that fires now would.
    pub(super) fn release(&mut self, id: RunId) {
        let Some(run) = self.runs.get(id) else { return };
        let (slot, due_at, origin) = (run.scheduled_at, run.due_at, run.origin);
        let objection = run.task.clone().and_then(|task| match self.timetable.get(&task) {
            Some(stored) if stored.is_paused() => Some(super::pauses::TASK_PAUSED.into()),
            _ if origin == Origin::Schedule => {
                self.make_way(&task, slot, due_at).inspect(|why| self.note_skip(&task, why))
            }
            _ => self.lack_of_room_for_slot(&task),
        });
        match objection {
            Some(why) => self.skip_run(id, why),
            None => self.update_run(id, |run| run.pending = Pending::Unspecified),
        }
    }

    /// Turns a run that never started into a skip. A follower's is taken back if its parents run for the slot again.
    pub(super) fn skip_run(&mut self, id: RunId, reason: String) {
        self.end_run(id, State::Skipped, reason);
        self.update_run(id, |run| {
            run.following.iter_mut().for_each(|following| following.is_decided = false);
            if run.task.is_some() {
                (run.skipped_slots, run.skipped_through) = (1, Some(run.scheduled_at));
            }
        });
    }
}
