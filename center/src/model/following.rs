//! How a task follows others, and the one rule that says whether its run goes.

use jiff::Timestamp;
use tierce_proto as pb;

use super::{On, Refusal, RunId, Span, State, TaskName, instant, limits, optional};
use crate::schedule::{Period, Zone, quoted};

/// The keys that the center gives start with this, and no other may.
pub const OWN_KEYS: &str = "tierce:";

pub struct After {
    /// Sorted.
    pub parents: Vec<TaskName>,
    pub on: On,
    pub per: Option<Period>,
    pub zone: Zone,
}

/// What a run that follows others does now, and why.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    Wait(String),
    Skip(String),
    Go,
}

/// How a parent has fallen short of success.
enum Shortfall<'a> {
    /// In this run.
    Failed(&'a str),
    /// It has not failed either.
    Missed(String),
}

impl After {
    /// Parses the fields of `spec` that say what it follows, and writes them back.
    pub fn parse(spec: &mut pb::TaskSpec, zone: &Zone) -> Result<Self, Refusal> {
        let parents = parents_of(spec)?;
        if parents.is_empty() {
            return Err(Refusal::Invalid("--after names no task; give one as APP/NAME".into()));
        }
        let on = optional::<On>(&spec.on)?;
        spec.after = parents.iter().map(TaskName::to_string).collect();
        spec.on = on.map(|on| on.to_string()).unwrap_or_default();
        let per = match &*spec.per.trim().to_ascii_lowercase() {
            "" => None,
            "hour" => Some(Period::Hour),
            "day" => Some(Period::Day),
            _ => return Err(Refusal::Invalid(format!("--per {} is not a period; use day or hour", quoted(&spec.per)))),
        };
        spec.per = spec.per.trim().to_ascii_lowercase();
        Ok(Self { parents, on: on.unwrap_or(On::Success), per, zone: zone.clone() })
    }

    /// The follower's slot that a parent's belongs to.
    pub fn slot(&self, of_parent: Timestamp) -> Timestamp {
        self.per.map_or(of_parent, |per| per.start(of_parent, &self.zone))
    }

    /// Takes in what `notice` says of a parent's slot, or slots, for the follower's `slot`.
    pub fn note(&self, following: &mut pb::Following, slot: Timestamp, parent: &str, notice: &pb::Notice) {
        let next = self.per.map(|per| per.next(slot, &self.zone));
        following.next_slot = next.map_or(notice.next_slot, instant::to_proto);
        let followed = followed(following, parent);
        followed.is_complete |= next.zip(instant::from_proto(notice.next_slot)).is_none_or(|(next, its)| its >= next);
        let own = pb::Unsettled {
            slot: instant::to_proto(slot),
            run_id: notice.run_id.clone(),
            state: notice.state,
            last_slot: None,
        };
        let own = match next {
            Some(_) if notice.is_excluded => return,
            Some(end) => {
                let first = instant::from_proto(notice.slot).max(Some(slot)).and_then(instant::to_proto);
                // A skip of several slots gives way to their runs one at a time, as a backfill makes them.
                for skip in followed.unsettled.iter_mut().filter(|it| it.slot == first && it.last_slot.is_some()) {
                    let is_in_it = |next: &Timestamp| *next < end && Some(*next) <= instant::from_proto(skip.last_slot);
                    skip.slot = instant::from_proto(notice.next_slot).filter(is_in_it).map_or(first, instant::to_proto);
                }
                pb::Unsettled { slot: first, last_slot: notice.last_slot.filter(|_| notice.slots > 1), ..own }
            }
            None => own,
        };
        followed.unsettled.retain(|unsettled| unsettled.slot != own.slot);
        followed.unsettled.extend((notice.state() != State::Succeeded).then_some(own));
        if followed.unsettled.len() > limits::UNSETTLED_SLOTS {
            let dropped = followed.unsettled.iter().position(|it| it.state() == State::Skipped);
            followed.unsettled.remove(dropped.unwrap_or(0));
            followed.has_overflowed = true;
        }
        if matches!(notice.state(), State::Succeeded | State::Failed) {
            followed.run_id = notice.run_id.clone();
            (followed.first_child_id, followed.children) = (notice.first_child_id.clone(), notice.children);
        }
    }

    pub fn verdict(&self, following: &pb::Following) -> Verdict {
        let (mut wait, mut has_failure, unheard) = (None, false, pb::Followed::default());
        for parent in &self.parents {
            let followed = following.parents.iter().find(|it| it.task == parent.as_str()).unwrap_or(&unheard);
            match (shortfall(followed), self.on) {
                (Some(Shortfall::Missed(how)), On::Success | On::Either) => {
                    return Verdict::Skip(format!("it follows `{parent}`, which {how}"));
                }
                (Some(Shortfall::Failed(run)), On::Success) => {
                    return Verdict::Skip(format!("it follows `{parent}`, which failed in run {run}"));
                }
                (shortfall, _) => has_failure |= matches!(shortfall, Some(Shortfall::Failed(_))),
            }
            wait = wait.or_else(|| Some(format!("it follows `{parent}`, {}", outstanding(followed)?)));
        }
        match wait {
            Some(why) => Verdict::Wait(why),
            None if self.on == On::Failure && !has_failure => {
                Verdict::Skip("it runs on failure, and no task that it follows failed".into())
            }
            None => Verdict::Go,
        }
    }

    /// Whether a parent's failure keeps the run from its work.
    pub fn is_let_down(&self, following: &pb::Following) -> bool {
        self.on == On::Success && following.parents.iter().any(|it| matches!(shortfall(it), Some(Shortfall::Failed(_))))
    }
}

/// The tasks that `spec` follows, sorted. A name without an app is of the task's own.
pub fn parents_of(spec: &pb::TaskSpec) -> Result<Vec<TaskName>, Refusal> {
    let (app, most) = (spec.name.parse::<TaskName>()?.app(), limits::PARENTS);
    let names = spec.after.iter().flat_map(|list| list.split(',')).map(str::trim).filter(|name| !name.is_empty());
    let named = |name: &str| if name.contains('/') { name.parse() } else { format!("{app}/{name}").parse() };
    let mut parents: Vec<TaskName> = names.take(most + 1).map(named).collect::<Result<_, _>>()?;
    if parents.len() > most {
        return Err(Refusal::Invalid(format!("the tasks to follow are over the limit of {most}; follow fewer")));
    }
    parents.sort_unstable();
    parents.dedup();
    Ok(parents)
}

/// The key of a follower's run for a slot.
pub fn key(follower: &TaskName, slot: Timestamp) -> String {
    format!("{OWN_KEYS}{follower}@{slot}")
}

/// The entry of `parent`, which is made if need be.
pub fn followed<'a>(following: &'a mut pb::Following, parent: &str) -> &'a mut pb::Followed {
    let at = following.parents.binary_search_by(|followed| followed.task.as_str().cmp(parent)).unwrap_or_else(|at| {
        following.parents.insert(at, pb::Followed { task: parent.into(), ..Default::default() });
        at
    });
    &mut following.parents[at]
}

/// The runs whose results stand for a parent's.
pub fn results_of(followed: &pb::Followed) -> Option<Span> {
    match followed.first_child_id.parse::<RunId>() {
        Ok(first) => Some(Span { first, count: followed.children }),
        Err(_) => followed.run_id.parse().ok().map(Span::of),
    }
}

fn first_in(followed: &pb::Followed, state: State) -> Option<&str> {
    followed.unsettled.iter().find(|unsettled| unsettled.state() == state).map(|unsettled| &*unsettled.run_id)
}

fn outstanding(followed: &pb::Followed) -> Option<String> {
    match (first_in(followed, State::Parked), first_in(followed, State::Running)) {
        (Some(run), _) => Some(format!("whose run {run} is parked; retry or resolve that one")),
        (_, Some(run)) => Some(format!("whose run {run} has not ended")),
        _ if followed.is_complete => None,
        _ if followed.run_id.is_empty() => Some("which has yet to run".into()),
        _ => Some("which has more slots in the period".into()),
    }
}

fn shortfall(followed: &pb::Followed) -> Option<Shortfall<'_>> {
    if let Some(run) = first_in(followed, State::Failed) {
        return Some(Shortfall::Failed(run));
    }
    let missed = |state: State| Some(format!("was {} in run {}", state.as_str_name(), first_in(followed, state)?));
    let is_absent = followed.is_complete && followed.run_id.is_empty() && followed.unsettled.is_empty();
    let overflow = followed.has_overflowed.then(|| "had too many slots that did not succeed".into());
    let absent = is_absent.then(|| "had no run for this slot".into()).or(overflow);
    missed(State::Cancelled).or_else(|| missed(State::Skipped)).or(absent).map(Shortfall::Missed)
}
