//! What runs did over the last hour and the last day, by interval.

use std::time::Duration;

use jiff::Timestamp;
use tierce_proto as pb;

use super::{Histogram, Refusal, State, Tally, add_counts, instant};
use crate::schedule::quoted;

/// How far back a chart goes, and in what steps.
#[derive(Clone, Copy)]
pub struct Lookback {
    pub name: &'static str,
    /// In seconds.
    step: i64,
    intervals: i64,
}

impl Lookback {
    pub const ALL: [Self; 2] =
        [Self { name: "hour", step: 60, intervals: 60 }, Self { name: "day", step: 30 * 60, intervals: 48 }];

    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let named = Self::ALL.into_iter().find(|it| text.is_empty() || it.name.eq_ignore_ascii_case(text.trim()));
        named.ok_or_else(|| Refusal::Invalid(format!("{} is not a period; use hour or day", quoted(text))))
    }

    /// Adds `tally` to the interval that holds `now`, and forgets those that have passed out of sight.
    pub fn count(self, stored: &mut pb::StoredActivity, tally: &Tally, now: Timestamp) {
        let ((first, start), intervals) = (self.starts(now), &mut stored.intervals);
        let at = intervals.binary_search_by_key(&start, |interval| interval.start).unwrap_or_else(|_| {
            // A clock that was ahead leaves later ones.
            intervals.retain(|interval| (first..start).contains(&interval.start));
            intervals.push(pb::StoredInterval { start, ..Default::default() });
            intervals.len() - 1
        });
        add(&mut intervals[at], &tally.runs, &tally.lateness.counts);
    }

    /// The sum of several apps' activity.
    pub fn describe<'a>(self, apps: impl IntoIterator<Item = &'a pb::StoredActivity>, now: Timestamp) -> pb::Activity {
        let (first, last) = self.starts(now);
        let empty = |start| pb::StoredInterval { start, ..Default::default() };
        let (mut sums, mut total) =
            (Vec::from_iter((first..=last).step_by(self.step as usize).map(empty)), empty(first));
        let intervals = apps.into_iter().flat_map(|app| &app.intervals);
        for interval in intervals.filter(|interval| (first..=last).contains(&interval.start)) {
            add(&mut sums[((interval.start - first) / self.step) as usize], &interval.runs, &interval.lateness);
        }
        sums.iter().for_each(|sum| add(&mut total, &sum.runs, &sum.lateness));
        pb::Activity {
            step: instant::duration_to_proto(Duration::from_secs(self.step as u64)),
            intervals: sums.into_iter().map(describe).collect(),
            total: Some(describe(total)),
            missing_apps: Vec::new(),
        }
    }

    /// Of the first interval and the last.
    fn starts(self, now: Timestamp) -> (i64, i64) {
        let last = now.as_second().div_euclid(self.step) * self.step;
        (last - (self.intervals - 1) * self.step, last)
    }
}

fn add(interval: &mut pb::StoredInterval, runs: &[u64], lateness: &[u64]) {
    add_counts(&mut interval.runs, runs);
    add_counts(&mut interval.lateness, lateness);
}

fn describe(pb::StoredInterval { start, runs, lateness }: pb::StoredInterval) -> pb::ActivityInterval {
    let ended = |state: State| runs.get(state as usize).copied().unwrap_or(0);
    let lateness = Histogram { counts: lateness, ..Default::default() };
    pb::ActivityInterval {
        start: Some(prost_types::Timestamp { seconds: start, nanos: 0 }),
        succeeded: ended(State::Succeeded),
        failed: ended(State::Failed),
        parked: ended(State::Parked),
        cancelled: ended(State::Cancelled),
        skipped: ended(State::Skipped),
        started: lateness.count(),
        lateness_p50: lateness.quantile(0.5).and_then(instant::duration_to_proto),
        lateness_p99: lateness.quantile(0.99).and_then(instant::duration_to_proto),
    }
}
