//! Counts of what runs have done, for charts and for metrics.

use std::time::Duration;

use super::{AttemptState, State};

/// The upper end of each bucket but the last, in microseconds: eight to a power of ten, from 1 ms to about 21 hours.
const BOUNDS: [u64; 64] = {
    let (steps, mut bounds, mut i) = ([1000, 1500, 2000, 2500, 3000, 4000, 5000, 7500], [0; 64], 0);
    while i < bounds.len() {
        bounds[i] = steps[i % steps.len()] * 10_u64.pow((i / steps.len()) as u32);
        i += 1;
    }
    bounds
};

#[derive(Clone, Default)]
pub struct Tally {
    /// Those that ended, by the number of their state.
    pub runs: [u64; State::Skipped as usize + 1],
    /// The same for attempts.
    pub attempts: [u64; AttemptState::Lost as usize + 1],
    /// From when each run fell due until its first attempt began.
    pub lateness: Histogram,
    /// Of the attempts that ended.
    pub durations: Histogram,
}

#[derive(Clone, Default)]
pub struct Histogram {
    /// By bucket, as far as the last that is not empty. They are stored, so the bounds must stay as they are.
    pub counts: Vec<u64>,
    pub sum: Duration,
}

impl Tally {
    pub fn count_run(&mut self, ended: State) {
        self.runs[ended as usize] += 1;
    }

    pub fn count_attempt(&mut self, ended: AttemptState, took: Duration) {
        self.attempts[ended as usize] += 1;
        self.durations.observe(took);
    }

    pub fn add(&mut self, other: &Self) {
        let totals = self.runs.iter_mut().chain(&mut self.attempts);
        totals.zip(other.runs.iter().chain(&other.attempts)).for_each(|(total, count)| *total += count);
        self.lateness.add(&other.lateness);
        self.durations.add(&other.durations);
    }
}

impl Histogram {
    pub fn observe(&mut self, value: Duration) {
        let bucket = bucket(value);
        self.counts.resize(self.counts.len().max(bucket + 1), 0);
        self.counts[bucket] += 1;
        self.sum = self.sum.saturating_add(value);
    }

    fn add(&mut self, other: &Self) {
        add_counts(&mut self.counts, &other.counts);
        self.sum = self.sum.saturating_add(other.sum);
    }

    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Exact if `bound` is a bucket's.
    pub fn count_up_to(&self, bound: Duration) -> u64 {
        self.counts.iter().take(bucket(bound) + 1).sum()
    }

    /// Takes each bucket's values for evenly spread, and those past the last bound for being at it.
    pub fn quantile(&self, share: f64) -> Option<Duration> {
        let (rank, mut below) = (share * self.count() as f64, 0.0);
        let bound = |bucket: usize| BOUNDS[bucket.min(BOUNDS.len() - 1)] as f64;
        for (bucket, count) in self.counts.iter().map(|&count| count as f64).enumerate() {
            if count > 0.0 && below + count >= rank {
                let (low, high) = (bucket.checked_sub(1).map_or(0.0, bound), bound(bucket));
                return Some(Duration::from_micros((low + (high - low) * (rank - below) / count).round() as u64));
            }
            below += count;
        }
        None
    }
}

/// Adds place by place.
pub fn add_counts(totals: &mut Vec<u64>, counts: &[u64]) {
    totals.resize(totals.len().max(counts.len()), 0);
    totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
}

fn bucket(value: Duration) -> usize {
    let micros = value.as_micros().try_into().unwrap_or(u64::MAX);
    BOUNDS.partition_point(|&bound| bound < micros)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_of_evenly_spread_values_are_exact() {
        let mut histogram = Histogram::default();
        assert_eq!(histogram.quantile(0.5), None);
        (1..=1000).for_each(|millis| histogram.observe(Duration::from_millis(millis)));
        assert_eq!([0.5, 0.99].map(|share| histogram.quantile(share).unwrap().as_millis()), [500, 990]);
        assert_eq!(histogram.count_up_to(Duration::from_millis(25)), 25);
    }

    #[test]
    fn a_value_past_the_last_bound_counts_as_at_it() {
        let mut histogram = Histogram::default();
        (0..2).for_each(|_| histogram.observe(Duration::MAX));
        assert_eq!((histogram.count(), histogram.quantile(0.5)), (2, Some(Duration::from_secs(75_000))));
    }
}
