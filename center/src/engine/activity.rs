//! Keeps the counts that charts show, so that no chart scans history, and gives metrics theirs.

use std::{collections::BTreeMap, time::Duration};

use tierce_proto as pb;

use super::Engine;
use crate::model::{Lookback, RecordKey, RecordKind, Tally};

/// The most that a crash loses, and the least between two writes.
const BETWEEN_WRITES: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Activity {
    pub by_lookback: BTreeMap<&'static str, pb::StoredActivity>,
    /// Of the turn under way, and then until it is taken.
    pub tally: Tally,
    is_unwritten: bool,
    /// On the engine's uptime.
    written_at: Duration,
}

/// How much of each thing an app has.
#[derive(Clone, Copy)]
pub struct Levels {
    pub waiting_runs: u64,
    pub running_runs: u64,
    pub parked_runs: u64,
    pub workers: u64,
    pub tasks: u64,
    pub paused_tasks: u64,
    pub broken_tasks: u64,
    pub is_paused: bool,
    pub is_held: bool,
}

impl Engine {
    /// Adds the turn's counts to the charts', and stores those now and then.
    pub(super) fn shelve_activity(&mut self) {
        let Activity { by_lookback, tally, is_unwritten, written_at } = &mut self.activity;
        if !tally.lateness.counts.is_empty() || tally.runs.iter().any(|&count| count > 0) {
            Lookback::ALL.iter().for_each(|it| it.count(by_lookback.entry(it.name).or_default(), tally, self.now));
            *is_unwritten = true;
        }
        if *is_unwritten && (self.is_stopping || self.uptime >= *written_at + BETWEEN_WRITES) {
            (*is_unwritten, *written_at) = (false, self.uptime);
            for (&name, stored) in &*by_lookback {
                self.turn.changes.put(RecordKey(RecordKind::Activity, name.into()), Some(stored));
            }
        }
    }

    /// Once it is stopping, one more turn writes it.
    pub fn has_unwritten_activity(&self) -> bool {
        self.activity.is_unwritten
    }

    /// What the last turn counted, and what it left.
    pub(super) fn take_counts(&mut self) -> (Tally, Levels) {
        let (runs, census) = (&self.runs.counts, &self.timetable.census);
        let levels = Levels {
            waiting_runs: runs.waiting,
            running_runs: runs.running,
            parked_runs: runs.parked,
            workers: self.workers.by_id.len() as u64,
            tasks: self.timetable.len() as u64,
            paused_tasks: census.paused,
            broken_tasks: census.broken,
            is_paused: self.pause().is_some(),
            is_held: self.held().is_some(),
        };
        (std::mem::take(&mut self.activity.tally), levels)
    }
}
