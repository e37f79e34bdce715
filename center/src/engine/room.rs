//! The limits on what an app holds. They refuse new work alone: whatever ends or repeats work still gets through.

use prost::Message;
use tierce_proto::TaskSpec;

use super::Engine;
use crate::model::{
    Refusal, TaskName,
    limits::{self, PerApp},
};

impl Engine {
    /// `old` is what `new` replaces.
    pub(super) fn check_room_for_task(&self, old: Option<&TaskSpec>, new: &TaskSpec) -> Result<(), Refusal> {
        let bytes = new.encoded_len().saturating_sub(old.map_or(0, Message::encoded_len));
        self.check_room_for_tasks(usize::from(old.is_none()), bytes)
    }

    pub(super) fn check_room_for_tasks(&self, more: usize, more_bytes: usize) -> Result<(), Refusal> {
        let (PerApp { tasks, task_bytes, .. }, advice) = (self.settings.per_app, "delete some, or use another app");
        self.check_room(more == 0 || self.timetable.len() + more <= tasks, format_args!("{tasks} tasks"), advice)?;
        let fits = more_bytes == 0 || self.timetable.bytes() + more_bytes <= task_bytes;
        self.check_room(fits, format_args!("{task_bytes} bytes of tasks"), advice)
    }

    pub(super) fn check_room_for_ticket(&self) -> Result<(), Refusal> {
        let most = self.settings.per_app.tickets;
        self.check_room(self.ledger.tickets() < most, format_args!("{most} tickets"), "complete or fail each call")
    }

    /// `staying` counts the workers beside the one that registers.
    pub(super) fn check_room_for_worker(&self, staying: usize) -> Result<(), Refusal> {
        let most = self.settings.per_app.workers;
        self.check_room(staying < most, format_args!("{most} workers"), "run fewer, each with more capacity")
    }

    pub(super) fn check_room_to_wait(&self, more: usize) -> Result<(), Refusal> {
        let most = self.settings.per_app.waiting_runs;
        let fits = more == 0 || self.runs.counts.waiting + more as u64 <= most;
        self.check_room(fits, format_args!("{most} waiting runs"), "see `tierce status` for why they wait")
    }

    pub(super) fn check_room_in_line(&self, task: &TaskName) -> Result<(), Refusal> {
        let most = limits::ACTIVE_RUNS_PER_TASK;
        if self.lines.len(task) >= most {
            return Err(Refusal::Conflict(format!(
                "task `{task}` has {most} active runs, which is the limit; wait for some to end, or cancel them"
            )));
        }
        Ok(())
    }

    /// Why a task's next slot has no room, if it has none. A task with no active run always has room, so that a
    /// backlog of submits stops no schedule.
    pub(super) fn lack_of_room_for_slot(&self, task: &TaskName) -> Option<String> {
        let (most_active, most_waiting) = (limits::ACTIVE_RUNS_PER_TASK, self.settings.per_app.waiting_runs);
        match self.lines.len(task) {
            0 => None,
            active if active >= most_active => Some(format!("the task already had {most_active} active runs")),
            _ => (self.runs.counts.waiting >= most_waiting).then(|| {
                format!("the task had an active run, and its app was at the limit of {most_waiting} waiting runs")
            }),
        }
    }

    pub(super) fn check_room_for(&self, count: usize, most: usize, what: &str) -> Result<(), Refusal> {
        self.check_room(count <= most, format_args!("{most} {what}"), "delete some")
    }

    fn check_room(&self, fits: bool, limit: std::fmt::Arguments, advice: &str) -> Result<(), Refusal> {
        match fits {
            true => Ok(()),
            false => Err(Refusal::Conflict(format!("app `{}` would be over the limit of {limit}; {advice}", self.app))),
        }
    }
}
