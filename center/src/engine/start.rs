//! Starts what the lanes have due.

use std::{collections::BTreeSet, time::Duration};

use tierce_proto as pb;

use super::{Engine, TURN_WEIGHT, WaitReason, admit::Placement, route::round_of};
use crate::model::{AttemptState, LaneName, Route, Run, RunId, Side, State, instant, limits};

/// Workers enforce timeouts. The center asks this much later, in case a handler has not let go.
pub const TIMEOUT_GRACE: Duration = Duration::from_millis(250);

impl Engine {
    /// Takes one run from each lane in turn, until every lane is blocked or the turn is full.
    pub(super) fn start_due_runs(&mut self) {
        let (mut lanes, mut weight) = (self.lanes.in_turn(self.now), 0);
        self.throttles.free_at = None;
        if lanes.len() > 1 {
            self.serve_head_starts(&lanes, &mut weight);
        }
        while !lanes.is_empty() {
            if weight >= TURN_WEIGHT {
                self.turn.cut_short = true;
                return;
            }
            lanes.retain(|lane| self.serve(lane, &mut weight));
        }
    }

    /// Lets the runs whose priority puts them ahead of all that could start go before the lanes take turns.
    fn serve_head_starts(&mut self, lanes: &[LaneName], weight: &mut usize) {
        let head_start = |engine: &Self, lane| {
            engine.front(lane).filter(|run| !run.terms().priority.is_zero()).map(|run| (run.place(), lane))
        };
        let mut ahead = BTreeSet::from_iter(lanes.iter().filter_map(|lane| head_start(self, lane)));
        if ahead.is_empty() {
            return;
        }
        let others = lanes.iter().filter_map(|lane| self.front(lane)).filter(|run| run.terms().priority.is_zero());
        let earliest = others.filter(|run| self.admit(run).is_ok()).map(Run::place).fold(self.now, Ord::min);
        while let Some((_, lane)) = ahead.pop_first().filter(|(place, _)| *place < earliest && *weight < TURN_WEIGHT) {
            if self.serve(lane, weight) {
                ahead.extend(head_start(self, lane));
            }
        }
    }

    fn front(&self, lane: &LaneName) -> Option<&Run> {
        self.runs.get(self.lanes.front(lane)?.1)
    }

    /// Deals with the lane's first run, and says whether the next may follow.
    fn serve(&mut self, lane: &LaneName, weight: &mut usize) -> bool {
        let Some(run) = self.front(lane) else { return false };
        let (id, cost, admitted) = (run.id, run.weight(), self.admit(run));
        match (self.side_for(run, &admitted), admitted) {
            (Some(side), _) => self.step_aside(id, side),
            (_, Ok(placement)) => self.start(id, placement),
            // This holds for the one run, which stands aside until its task's line moves.
            (_, Err(WaitReason::Overlap { .. })) => {
                self.runs.get(id).into_iter().for_each(|run| self.lanes.leave(run));
                return true;
            }
            (_, Err(reason @ WaitReason::Abandoned)) => self.cancel_run(id, reason.to_string()),
            (_, Err(reason @ WaitReason::BroadcastGone(_))) => {
                let state = if run.attempts.is_empty() { State::Skipped } else { State::Failed };
                self.end_run(id, state, reason.to_string());
            }
            (_, Err(reason)) => {
                if let WaitReason::Rate { until, .. } = reason {
                    self.throttles.free_at = Some(self.throttles.free_at.map_or(until, |at| at.min(until)));
                }
                return false;
            }
        }
        *weight += cost;
        true
    }

    fn step_aside(&mut self, id: RunId, side: Side) {
        // The lane that it joins may have had its turn.
        self.turn.cut_short = true;
        self.update_run(id, |run| run.side = side);
    }

    fn start(&mut self, id: RunId, placement: Placement) {
        let worker = match &placement {
            Placement::Children => return self.start_children(id),
            Placement::Worker(worker) => worker.as_str(),
            Placement::Endpoint => "",
        };
        let (started_at, mut timeout) = (instant::to_proto(self.now), None);
        self.update_run(id, |run| {
            let attempt = pb::Attempt {
                number: run.next_attempt(),
                state: AttemptState::Running.into(),
                worker: worker.to_owned(),
                started_at,
                ..Default::default()
            };
            if run.attempts.len() >= limits::ATTEMPTS_KEPT {
                let oldest = run.attempts.remove(0);
                run.logs.retain(|end| end.attempt != oldest.number);
            }
            run.attempts.reserve_exact(1);
            run.attempts.push(attempt);
            (run.state, run.side, timeout) = (State::Running, Side::default(), run.timeout);
        });
        let Some(run) = self.runs.get(id) else { return };
        self.throttles.count_start(run, self.now);
        if run.attempts.len() == 1 {
            self.activity.tally.lateness.observe(instant::between(run.due_at, self.now));
        }
        let Placement::Worker(worker) = placement else { return self.turn.deliveries.extend(self.delivery(id)) };
        if run.terms().route == Route::RoundRobin {
            self.workers.last_in_round.insert(round_of(run).into(), worker.clone());
        }
        let Some(worker) = self.workers.by_id.get_mut(&worker) else { return };
        worker.outbox.starts.push_back(id);
        if let Some(timeout) = timeout {
            worker.sync_by(self.uptime + timeout + TIMEOUT_GRACE);
        }
    }
}
