//! Says in a sentence what became of a task's slot.

use std::time::Duration;

use jiff::Timestamp;
use tierce_proto as pb;

use super::{Calendars, Origin, State, StoredTask, Task, Timing, instant};
use crate::schedule::{Zone, format_duration};

/// A run that starts later than this after its slot is said to have.
const WORTH_MENTIONING: Duration = Duration::from_secs(5);
/// A slot up to this long before the time that was asked about is taken for the one that was meant.
const NEARBY: Duration = Duration::from_hours(12);
const ERROR_CHARS: usize = 200;

/// All that is known of a task around the time that was asked about.
pub struct Facts<'a> {
    /// `None` if it has been deleted.
    pub stored: Option<&'a StoredTask>,
    pub calendars: &'a Calendars,
    pub zone: &'a Zone,
    /// The span that was asked about, both ends included.
    pub asked: (Timestamp, Timestamp),
    pub now: Timestamp,
    /// The run or skip of the latest slot up to the end of that span that has one.
    pub run: Option<&'a pb::Run>,
    pub app: &'a pb::App,
    pub retention: Duration,
    /// For a task that follows others, the name and the answer of one.
    pub parent: Option<(&'a str, Answer)>,
}

pub struct Answer {
    pub slot: Option<Timestamp>,
    /// The slot is the one that [`Facts::run`] stands for.
    pub has_run: bool,
    /// Without its capital and its full stop.
    pub clause: String,
}

impl Facts<'_> {
    /// `later` is a run that a person has since had made for the slot.
    pub fn with_later_run(&self, answer: Answer, later: &pb::Run) -> Answer {
        let (slot, how) = (instant::from_proto(later.scheduled_at), later.origin().as_str_name());
        let at = slot.map(|slot| self.time(slot)).unwrap_or_default();
        Answer {
            slot,
            has_run: true,
            clause: format!("{}; then a {how} for {at} {}", answer.clause, self.outcome(later)),
        }
    }

    pub fn answer(&self) -> Answer {
        let task = match self.stored.map(|stored| (stored, &stored.task)) {
            Some((stored, Ok(task))) => Some((stored, task)),
            Some((_, Err(cause))) => return no_slot(format!("the task does not fire, as {cause}; edit it")),
            None => None,
        };
        let recorded = self.run.and_then(|run| Some((run, self.last_slot(run)?)));
        let Some((stored, task)) = task else {
            let Some((run, slot)) = recorded else { return no_slot("the task has been deleted".into()) };
            let clause = format!("the task has been deleted; its slot at {} {}", self.time(slot), self.outcome(run));
            return Answer { slot: Some(slot), has_run: true, clause };
        };
        let after = if stored.has_one_slot() { Timestamp::MIN } else { stored.anchor };
        let due = stored.schedule().nth_last(after, self.asked.1, 1);
        if let (Some(follows), Some((name, parent))) = (task.after(), &self.parent) {
            let inherited = parent.slot.filter(|&slot| slot >= stored.created_at).map(|slot| follows.slot(slot));
            let is_pruned = instant::between(inherited.unwrap_or(self.asked.1), self.now) > self.retention;
            if self.asked.1 >= stored.created_at
                && !is_pruned
                && (recorded.is_none() || inherited > recorded.map(|(_, slot)| slot))
            {
                let clause = format!("the task follows `{name}`, and has had no run from it: {}", parent.clause);
                return Answer { slot: inherited, has_run: false, clause };
            }
        }
        let (slot, has_run, fate) = match (recorded, due) {
            (Some((run, slot)), due) if due <= Some(slot) || due <= instant::from_proto(run.skipped_through) => (
                due.filter(|&due| Some(due) >= instant::from_proto(run.scheduled_at)).unwrap_or(slot),
                true,
                self.outcome(run),
            ),
            (_, Some(due)) => (due, false, self.why_unrecorded(stored, task, due)),
            (_, None) => return no_slot(self.why_no_slot(stored, task)),
        };
        Answer { slot: Some(slot), has_run, clause: format!("{} {fate}", self.subject(stored, task, slot)) }
    }

    /// The latest of the run's slots that was asked about, as far as the run itself tells.
    fn last_slot(&self, run: &pb::Run) -> Option<Timestamp> {
        instant::from_proto(run.skipped_through)
            .filter(|&last| last <= self.asked.1)
            .or(instant::from_proto(run.scheduled_at))
    }

    fn subject(&self, stored: &StoredTask, task: &Task, slot: Timestamp) -> String {
        let (at, end) = (self.time(slot), task.bounds.as_ref().and_then(|bounds| bounds.end));
        match (&task.timing, end.filter(|&end| end < self.asked.1), &stored.pause) {
            (Timing::Manual, ..) => format!("the task runs only when it is triggered; its run for {at}"),
            (_, Some(end), _) => format!("the task ended at {}; its last slot, at {at},", self.time(end)),
            (Timing::Delay(_), _, Some(pause)) if (slot..self.asked.1).contains(&pause.since) => {
                format!("the task has been paused since {}; its last slot, at {at},", self.time(pause.since))
            }
            _ if slot < self.asked.0 && instant::between(slot, self.asked.1) > NEARBY => {
                format!("the task had no slot then; the latest before, at {at},")
            }
            _ => format!("the slot at {at}"),
        }
    }

    fn outcome(&self, run: &pb::Run) -> String {
        let (id, attempts, reason) = (&run.id, run.attempts.last().map_or(0, |last| last.number), &run.reason);
        let error = run.attempts.last().and_then(|last| last.error.lines().next()).unwrap_or(reason);
        let error = String::from_iter(error.chars().take(ERROR_CHARS));
        let at = |at| instant::from_proto(at).map(|at| self.time(at)).unwrap_or_default();
        let (began, ended) = (run.attempts.first().map_or(run.due_at, |first| first.started_at), at(run.ended_at));
        let offset = self.stored.and_then(|stored| stored.task.as_ref().ok()).map(Task::offset).unwrap_or_default();
        let is_timed = run.origin() == Origin::Schedule && run.following.is_none();
        let due = instant::from_proto(run.scheduled_at).filter(|_| is_timed).map(|slot| instant::after(slot, offset));
        let late = due.zip(instant::from_proto(began));
        let late = late.map(|(slot, began)| instant::between(slot, began)).filter(|&late| late > WORTH_MENTIONING);
        let late =
            late.map(|late| format!("started {} late and ", format_duration(Duration::from_secs(late.as_secs()))));
        match run.state() {
            State::Succeeded if !reason.is_empty() => format!("was {reason}, as succeeded (run {id})"),
            State::Succeeded => format!("ran: it {}succeeded at {ended} (run {id})", late.unwrap_or_default()),
            State::Failed => format!("failed at {ended}: {error} (run {id})"),
            State::Parked if run.children.is_some() => format!("is parked, as {reason} (run {id})"),
            State::Parked => format!("is parked after attempt {attempts}: {error}; retry or resolve run {id}"),
            State::Cancelled => format!("was cancelled at {ended} ({reason}; run {id})"),
            State::Skipped => format!("was skipped: {reason} (run {id})"),
            State::Running => format!("has been running since {} (run {id})", at(began)),
            State::Waiting if attempts > 0 && !error.is_empty() => {
                format!("is waiting after attempt {attempts} ({error}): {reason} (run {id})")
            }
            State::Waiting | State::Unspecified => format!("is waiting: {reason} (run {id})"),
        }
    }

    fn why_unrecorded(&self, stored: &StoredTask, task: &Task, slot: Timestamp) -> String {
        let (app, tense) = (self.app, if slot > self.now { "will not run" } else { "did not run" });
        let paused = |what: &str, pause: &pb::Pause| {
            let (since, until) = (instant::from_proto(pause.since)?, instant::from_proto(pause.until));
            let lasts = until.map(|until| format!(", until {}", self.time(until))).unwrap_or_default();
            (since <= slot && until.is_none_or(|until| slot < until))
                .then(|| format!("{tense}: {} paused {what} at {}{lasts}", pause.paused_by, self.time(since)))
        };
        let of_task = stored.pause.as_ref().and_then(|pause| paused("the task", &pause.record()));
        if let Some(why) = of_task.or_else(|| paused("its app", app.pause.as_ref()?)) {
            return why;
        }
        let resume = format!("`tierce app resume {}`", app.name);
        match (self.calendars.excluding(task, slot), instant::from_proto(app.silent_until)) {
            _ if instant::between(slot, self.now) > self.retention => {
                format!("has no record left: history is kept for {}", format_duration(self.retention))
            }
            (Some(calendar), _) => format!("{tense}: calendar `{calendar}` excludes it"),
            _ if slot > self.now => "is still to come".into(),
            _ if !app.error.is_empty() => format!("has not fired, as no node is scheduling its app: {}", app.error),
            _ if app.hold.is_some() => format!("did not run: its app is held after a restore, until {resume}"),
            (_, Some(until)) => {
                format!("did not run: a wrong clock has fired the slots up to {}; use {resume}", self.time(until))
            }
            _ if slot <= stored.settled_through => "passed while the task's start or end left it out".into(),
            _ => "is about to fire".into(),
        }
    }

    fn why_no_slot(&self, stored: &StoredTask, task: &Task) -> String {
        let (at, next) = (self.asked.1, stored.schedule().next_after(self.asked.1.max(stored.anchor)));
        let next = next.map(|next| format!("; its first slot is at {}", self.time(next))).unwrap_or_default();
        match (&task.timing, task.bounds.as_ref().and_then(|bounds| bounds.start)) {
            _ if at < stored.created_at => format!("the task was not created until {}", self.time(stored.created_at)),
            (Timing::Manual, _) => "the task runs only when it is triggered, and has no run from up to then".into(),
            (_, Some(start)) if at < start => format!("the task does not start until {}{next}", self.time(start)),
            _ if instant::between(at, self.now) > self.retention => {
                format!("no record is left from then: history is kept for {}", format_duration(self.retention))
            }
            (Timing::After(after), _) => format!("the task follows `{}`, and has had no run from it", after.parents[0]),
            _ => format!("the task has no slot up to {}{next}", self.time(at)),
        }
    }

    fn time(&self, at: Timestamp) -> String {
        at.to_zoned_datetime(self.zone.time_zone().clone()).strftime("%Y-%m-%d %H:%M:%S%:z").to_string()
    }
}

fn no_slot(clause: String) -> Answer {
    Answer { slot: None, has_run: false, clause }
}
