use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{Page, TURN_WEIGHT};
use crate::model::{Run, RunId, Signature};

/// A run's place in its lane: the earliest due goes first, then the oldest.
pub type Place = (Timestamp, RunId);

/// How much one page of a lane holds, in units of [`Run::weight`]. Memory holds at most two.
pub const WINDOW_WEIGHT: usize = TURN_WEIGHT;

const START: Place = (Timestamp::UNIX_EPOCH, RunId::MIN);

/// The runs that want a worker, by handler, so that a blocked handler holds up no other.
#[derive(Default)]
pub struct Lanes {
    lanes: BTreeMap<Signature, Lane>,
    /// Rotates, so that the lanes take turns at scarce workers.
    first: usize,
}

#[derive(Default)]
struct Lane {
    /// The runs of tasks, which are always in memory.
    resident: BTreeSet<Place>,
    /// The front of the other runs, with their weights.
    window: BTreeMap<Place, usize>,
    window_weight: usize,
    /// Runs after this place are in the database alone. With `None`, the window has them all.
    horizon: Option<Place>,
    /// How many runs there are in the window and behind it.
    length: u64,
}

fn place(run: &Run) -> Place {
    (run.due_at, run.id)
}

impl Lanes {
    /// Notes that the database holds `length` runs of a lane.
    pub fn open(&mut self, handler: Signature, length: u64) {
        let lane = self.lanes.entry(handler).or_default();
        (lane.horizon, lane.length) = (Some(START), length);
    }

    /// Entering a task's run twice is harmless.
    pub fn enter(&mut self, run: &Run) {
        let lane = self.lanes.entry(run.target.handler.clone()).or_default();
        if run.task.is_some() {
            lane.resident.insert(place(run));
            return;
        }
        lane.length += 1;
        if lane.horizon.is_none_or(|horizon| place(run) <= horizon) {
            lane.show(run);
        }
    }

    pub fn leave(&mut self, run: &Run) {
        let Some(lane) = self.lanes.get_mut(&run.target.handler) else { return };
        if run.task.is_some() {
            lane.resident.remove(&place(run));
            return;
        }
        lane.length = lane.length.saturating_sub(1);
        lane.window_weight -= lane.window.remove(&place(run)).unwrap_or(0);
    }

    pub fn front(&self, handler: &Signature) -> Option<Place> {
        self.lanes.get(handler)?.front()
    }

    /// When the first run that is not due at `now`, and has none in front of it, will be.
    pub fn next_due(&self, now: Timestamp) -> Option<Timestamp> {
        self.lanes.values().filter_map(Lane::front).map(|(due, _)| due).filter(|&due| due > now).min()
    }

    /// Every lane, starting one further on each time.
    pub fn in_turn(&mut self) -> Vec<Signature> {
        let mut handlers: Vec<_> = self.lanes.keys().cloned().collect();
        self.first = (self.first + 1) % handlers.len().max(1);
        handlers.rotate_left(self.first);
        handlers
    }

    pub fn in_window(&self, run: &Run) -> bool {
        self.lanes.get(&run.target.handler).is_some_and(|lane| lane.window.contains_key(&place(run)))
    }

    pub fn wanted_pages(&self) -> impl Iterator<Item = (Signature, Place)> {
        let low = self.lanes.iter().filter(|(_, lane)| lane.window_weight < WINDOW_WEIGHT / 2);
        low.filter_map(|(handler, lane)| Some((handler.clone(), lane.horizon?)))
    }

    pub fn extend(&mut self, page: &Page) {
        let lane = self.lanes.entry(page.lane.clone()).or_default();
        lane.horizon = page.more_after;
        page.runs.iter().for_each(|run| lane.show(run));
    }

    /// Shortens each window to its bound, and returns the runs that memory no longer needs.
    pub fn trim(&mut self) -> Vec<RunId> {
        let mut dropped = Vec::new();
        self.lanes.retain(|_, lane| {
            while lane.window_weight > 2 * WINDOW_WEIGHT
                && let Some(((_, id), weight)) = lane.window.pop_last()
            {
                lane.window_weight -= weight;
                lane.horizon = Some(lane.window.last_key_value().map_or(START, |(place, _)| *place));
                dropped.push(id);
            }
            lane.horizon.is_some() || lane.front().is_some()
        });
        dropped
    }

    /// Each lane's runs that belong to no task: how many there are, and the first of them.
    pub fn submitted(&self) -> impl Iterator<Item = (&Signature, u64, impl Iterator<Item = RunId>)> {
        self.lanes.iter().map(|(handler, lane)| (handler, lane.length, lane.window.keys().map(|&(_, id)| id)))
    }
}

impl Lane {
    fn show(&mut self, run: &Run) {
        self.window_weight += run.weight();
        self.window.insert(place(run), run.weight());
    }

    fn front(&self) -> Option<Place> {
        self.resident.first().into_iter().chain(self.window.keys().next()).min().copied()
    }
}
