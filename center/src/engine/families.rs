//! Sums children's outcomes into their parent's.

use tierce_proto::{self as pb, brood::Sweep};

use super::{Engine, Needs};
use crate::model::{Family, Overlap, Refusal, Run, RunId, Side, Split, State};

/// A child's change of standing, which its parent has yet to count.
pub struct ChildChange {
    pub parent: RunId,
    pub child: RunId,
    pub reduces: bool,
    pub from: State,
    pub to: State,
}

impl Engine {
    pub(super) fn family(&self, parent: RunId) -> Option<&Family> {
        self.runs.get(parent)?.family.as_deref()
    }

    pub(super) fn update_family(&mut self, parent: RunId, change: impl FnOnce(&mut Family)) {
        self.update_run(parent, |run| run.family.as_deref_mut().map(change).unwrap_or_default());
    }

    /// Has the parents count what their children have done, and names those that are not in memory.
    /// One with an active child always is.
    pub(super) fn tally_children(&mut self, needs: &mut Needs) {
        let mut waiting = Vec::new();
        while !self.turn.tallies.is_empty() {
            let mut tallies = std::mem::take(&mut self.turn.tallies);
            tallies.sort_by_key(|tally| tally.parent);
            while let Some(parent) = tallies.last().map(|tally| tally.parent) {
                let own = tallies.split_off(tallies.partition_point(|tally| tally.parent < parent));
                let needed = needs.runs.len();
                self.need_run_by_id(parent, needs);
                match needs.runs.len() > needed {
                    true => waiting.extend(own),
                    false => self.tally(parent, &own),
                }
            }
        }
        self.turn.tallies = waiting;
    }

    fn tally(&mut self, parent: RunId, tallies: &[ChildChange]) {
        let reduced = tallies.iter().rfind(|tally| tally.reduces).and_then(|tally| self.runs.get(tally.child));
        let result = reduced.map(|run| (run.result.clone(), run.result_cut));
        self.update_run(parent, |run| {
            let Some(family) = &mut run.family else { return };
            for tally in tallies {
                match tally.reduces {
                    true => family.children.set_reduce_state(tally.to),
                    false => family.recount(tally.from, tally.to),
                }
            }
            if let Some(result) = result {
                (run.result, run.result_cut) = result;
            }
        });
        self.settle_parent(parent);
    }

    /// Gives a parent the state that its children's add up to.
    pub(super) fn settle_parent(&mut self, id: RunId) {
        let Some(Run { family: Some(family), state, reason, .. }) = self.runs.get(id) else { return };
        if family.brood.is_closed || *state == State::Waiting {
            return;
        }
        match (outcome(family).filter(|_| !family.is_busy(*state)), *state) {
            (Some((summed, why)), _) if (summed, &why) != (*state, reason) => self.end_run(id, summed, why),
            (Some(_), _) => {}
            (None, State::Running) if family.is_busy(State::Running) => {}
            (None, State::Running) => self.make_reduce(id),
            // A child was retried, or one was resolved and the reduction can take its turn.
            (None, _) => {
                let (state, now) = (if family.is_busy(*state) { State::Running } else { State::Waiting }, self.now);
                self.update_run(id, |run| {
                    (run.state, run.due_at, run.ended_at, run.reason) = (state, now, None, String::new())
                });
            }
        }
    }

    /// Starts a run that has children, or is to be split into them.
    pub(super) fn start_children(&mut self, id: RunId) {
        let Some(run) = self.runs.get(id) else { return };
        if let (None, Some(split), Some(handler)) = (&run.family, run.terms().split, run.target.handler()) {
            let mut workers = Vec::from_iter(self.fitting(run, handler).map(|(id, _)| id.to_string()));
            workers.reverse();
            let (staged, workers) = match split {
                Split::Shards(shards) => (shards, Vec::new()),
                Split::Broadcast => (workers.len() as u32, workers),
            };
            let reduce = self.reduction_of_shards(run).unwrap_or_default();
            return self.found_family(
                id,
                pb::Brood { staged, workers, reduce, is_broadcast: split == Split::Broadcast, ..Default::default() },
            );
        }
        self.update_run(id, |run| (run.state, run.side) = (State::Running, Side::default()));
        self.settle_parent(id);
    }

    /// Makes the run the parent of the children that `brood` describes. They are made over the next turns.
    pub(super) fn found_family(&mut self, id: RunId, brood: pb::Brood) {
        // One more id and number, for the reduction. The two stay in step, as lists of history rely on.
        let (total, first_number) = (brood.staged, self.runs_made + 1);
        let first = self.ids.reserve(self.now, total);
        self.runs_made += u64::from(total) + 1;
        let family = Family::new(first, total, pb::Brood { first_number, ..brood });
        self.update_run(id, |run| {
            (run.state, run.side, run.family) = (State::Running, Side::default(), Some(family.into()))
        });
        self.settle_parent(id);
    }

    /// Has the children of a run that was cancelled or resolved follow it.
    pub(super) fn close_family(&mut self, id: RunId) {
        if self.family(id).is_some() {
            self.update_family(id, |family| family.begin_sweep(Sweep::Cancel));
        }
    }

    pub(super) fn need_ancestors(&self, id: &str, needs: &mut Needs) {
        let Some(run) = id.parse().ok().and_then(|id| self.runs.get(id)) else { return };
        if let Some(parent) = &self.ancestors(run).last().unwrap_or(run).parent {
            self.need_run_by_id(parent.run, needs);
        }
    }

    /// A child that starts again takes its ancestors with it, ahead of any queue that they belong in.
    pub(super) fn check_ancestors_can_go_on(&self, child: &Run) -> Result<(), Refusal> {
        for above in self.ancestors(child) {
            let has_rival = above.task.as_ref().is_some_and(|task| {
                self.overlap(task) != Overlap::Allow && self.lines.head(task).is_some_and(|head| head != above.id)
            });
            let why = match &above.family {
                Some(family) if family.brood.is_closed => "was cancelled or resolved",
                _ if above.state == State::Waiting => "is waiting its turn",
                _ if has_rival => "would run beside another run of its task",
                _ => continue,
            };
            return Err(Refusal::Conflict(format!(
                "run {} is part of run {}, which {why}; retry that one, and its children follow",
                child.id, above.id
            )));
        }
        Ok(())
    }

    fn ancestors<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = &'a Run> {
        std::iter::successors(Some(run), |run| self.runs.get(run.parent.as_ref()?.run)).skip(1)
    }
}

/// What children that have all ended add up to. `None` if they are still to be reduced.
fn outcome(family: &Family) -> Option<(State, String)> {
    let pb::Children { total, succeeded, failed, parked, cancelled, skipped, .. } = family.children;
    // A worker that left before its turn fails no broadcast.
    let is_excused = family.brood.is_broadcast && succeeded > 0;
    let counts = [(parked, "parked"), (failed, "failed"), (cancelled, "cancelled"), (skipped, "skipped")];
    if parked + failed + cancelled > 0 || skipped > 0 && !is_excused {
        let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, state)| format!("{count} {state}"));
        let why = format!("its {total} children did not all succeed: {}", Vec::from_iter(counts).join(", "));
        return Some((if parked > 0 { State::Parked } else { State::Failed }, why));
    }
    let why = |state: State| {
        format!("run {}, which reduces its children, is {}", family.children.reduce_run_id, state.as_str_name())
    };
    match family.children.reduce_state() {
        State::Unspecified if family.has_reduce() => None,
        State::Unspecified | State::Succeeded => Some((State::Succeeded, String::new())),
        State::Parked => Some((State::Parked, why(State::Parked))),
        other => Some((State::Failed, why(other))),
    }
}
