//! Runs a task's past slots. What is left is kept with the task, and fed to its line a little at a time.

use std::time::Duration;

use jiff::Timestamp;
use tierce_proto as pb;

use super::Command;
use crate::{
    engine::{Engine, TURN_WEIGHT},
    model::{Caller, Origin, Refusal, Run, StoredTask, TaskName, Timing, instant, limits},
    schedule::{Schedule, parse_end, parse_past, parse_time, quoted},
};

/// A line is filled to this once it is under half of it. So the task's own slots never wait behind many.
const RUNS_IN_LINE: usize = 100;

impl Command for pb::BackfillTaskRequest {
    type Reply = pb::Backfill;

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<pb::Backfill, Refusal> {
        let name: TaskName = self.name.parse()?;
        let stored = engine.timetable.find(&name)?;
        match (stored.backfill.as_deref().cloned(), self.stop) {
            (Some(left), true) if self.dry_run => return Ok(left),
            (Some(left), true) => {
                engine.update_task(&name, |stored| stored.backfill = None);
                return Ok(left);
            }
            (None, true) => {
                return Err(Refusal::Conflict(format!(
                    "task `{name}` has no backfill to stop; cancel its runs instead"
                )));
            }
            (Some(left), false) => {
                return Err(Refusal::Conflict(format!(
                    "a backfill of `{name}` has {} slots left; wait for it, or end it with --stop",
                    left.slots
                )));
            }
            (None, false) => {}
        }
        let backfill = pb::Backfill { created_by: caller.to_string(), ..survey(self, engine, stored)? };
        if !self.dry_run && backfill.slots > 0 {
            engine.check_room_to_wait(1)?;
            engine.update_task(&name, |stored| stored.backfill = Some(backfill.clone().into()));
            engine.feed_backfill(&name);
        }
        Ok(backfill)
    }

    fn may_be_slow(&self) -> bool {
        true
    }
}

fn survey(request: &pb::BackfillTaskRequest, engine: &Engine, stored: &StoredTask) -> Result<pb::Backfill, Refusal> {
    let task = stored.usable()?;
    if request.from.is_empty() {
        return Err(Refusal::Invalid("a backfill needs a time to start from; give --from".into()));
    }
    let from = parse_past(&request.from, &task.zone, engine.now, parse_time)
        .map_err(|invalid| Refusal::from(invalid).at("from"))?;
    let to = (!request.to.is_empty()).then(|| parse_past(&request.to, &task.zone, engine.now, parse_end)).transpose();
    let to = to.map_err(|invalid| Refusal::from(invalid).at("to"))?.map_or(engine.now, |to| to.min(engine.now));
    if from > to {
        let (typed, fault) = (quoted(&request.from), if from > engine.now { "in the future" } else { "after --to" });
        return Err(Refusal::Invalid(format!(
            "--from {typed} is {fault}, read in {}; give an earlier time",
            task.zone
        )));
    }
    let (schedule, after) = (past_slots(stored, from)?, instant::before(from, instant::TICK));
    let count = schedule.count(after, to);
    limits::check_count(count, "slots", limits::BACKFILL_SLOTS, "backfill a shorter range")?;
    let slots = std::iter::successors(schedule.next_after(after), |&slot| schedule.next_after(slot));
    let slots =
        Vec::from_iter(slots.take(count as usize).filter(|&slot| engine.calendars.excluding(task, slot).is_none()));
    let (first, last) = (slots.first().copied(), slots.last().copied());
    Ok(pb::Backfill {
        slots: slots.len() as u64,
        first: first.and_then(instant::to_proto),
        last: last.and_then(instant::to_proto),
        excluded_slots: count - slots.len() as u64,
        ..Default::default()
    })
}

/// The task's schedule, as if it had been set before `from`.
fn past_slots(stored: &StoredTask, from: Timestamp) -> Result<Schedule, Refusal> {
    let (task, name) = (stored.usable()?, &stored.name);
    let advice = match &task.timing {
        Timing::Cron(_) => return Ok(stored.schedule()),
        Timing::Every(period) => {
            let periods = instant::between(from, stored.anchor).as_micros() / period.as_micros() + 2;
            let back = Duration::from_micros((periods * period.as_micros()) as u64);
            return Ok(task.schedule(instant::before(stored.anchor, back)));
        }
        Timing::After(after) => format!("backfill `{}`, and it follows", after.parents[0]),
        _ => format!("use `tierce task trigger {name} --slot TIME`"),
    };
    Err(Refusal::Invalid(format!(
        "task `{name}` has no past slots of its own, as it has no --cron or --every; {advice}"
    )))
}

impl Engine {
    pub(in crate::engine) fn feed_backfills(&mut self) {
        let low = self.timetable.backfilling().filter(|task| self.lines.len(task) < RUNS_IN_LINE / 2);
        for task in Vec::from_iter(low.take(TURN_WEIGHT / RUNS_IN_LINE).cloned()) {
            self.feed_backfill(&task);
            self.turn.cut_short = true;
        }
    }

    fn feed_backfill(&mut self, name: &TaskName) {
        let Some(stored @ StoredTask { backfill: Some(left), .. }) = self.timetable.get(name) else { return };
        let (mut left, time) = (left.clone(), |at| instant::from_proto(at).unwrap_or_default());
        let (first, last, room) =
            (time(left.first), time(left.last), RUNS_IN_LINE.saturating_sub(self.lines.len(name)));
        let (schedule, task) = (past_slots(stored, first).unwrap_or(Schedule::Manual), stored.task.as_ref().ok());
        let slots = std::iter::successors(schedule.next_after(instant::before(first, instant::TICK)), |&slot| {
            schedule.next_after(slot)
        });
        let is_open = |slot: &Timestamp| task.is_some_and(|task| self.calendars.excluding(task, *slot).is_none());
        let mut slots = Vec::from_iter(slots.take_while(|&slot| slot <= last).filter(is_open).take(room + 1));
        left.first = if slots.len() > room { slots.pop().and_then(instant::to_proto) } else { None };
        left.slots = left.slots.saturating_sub(slots.len() as u64);
        for slot in slots {
            if let Some(run) = self.task_run(name, Origin::Backfill, slot) {
                // Its turn may be long in coming, and its slot is long past anyway.
                self.add_run(Run { created_by: Some(Caller::new(&left.created_by)), expires_at: None, ..run });
            }
        }
        self.update_task(name, |stored| stored.backfill = left.first.is_some().then_some(left));
    }
}
