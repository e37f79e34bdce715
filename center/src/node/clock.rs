use std::{sync::Mutex, time::Duration};

use jiff::Timestamp;
use rustix::time::{ClockId, clock_gettime};

use crate::{engine::Now, model::instant};

/// A wall clock may be corrected by this much and be believed at once.
const SMALL_STEP: Duration = Duration::from_secs(60);
const PROBATION: Duration = Duration::from_secs(10 * 60);

/// Linux's monotonic clock stops during suspend, which would look like a step. That of macOS does not.
#[cfg(target_os = "linux")]
const SINCE_BOOT: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const SINCE_BOOT: ClockId = ClockId::Monotonic;

/// The node's only source of time.
#[derive(Default)]
pub struct Clock(Mutex<StepFilter>);

impl Clock {
    pub fn now(&self) -> Now {
        let mut filter = self.0.lock().expect("nothing panics under this lock");
        let was_doubted = filter.step().is_some();
        let now = filter.read(Timestamp::now(), clock_gettime(SINCE_BOOT).try_into().unwrap_or_default());
        if !was_doubted && let Some(warning) = filter.warning() {
            tracing::warn!("{warning}");
        }
        now
    }

    pub fn warning(&self) -> Option<String> {
        self.now();
        self.0.lock().expect("nothing panics under this lock").warning()
    }
}

/// Believes a large step of the wall clock only once it has held for a while, and till then counts on from before it.
#[derive(Default)]
pub struct StepFilter {
    /// What is added to the monotonic clock to give the wall clock, in microseconds.
    offset: Option<i64>,
    /// The offset that the system has had instead, and since when.
    doubted: Option<(i64, Duration)>,
}

impl StepFilter {
    pub fn read(&mut self, wall: Timestamp, monotonic: Duration) -> Now {
        let elapsed = monotonic.as_micros() as i64;
        let seen = wall.as_microsecond() - elapsed;
        let is_near = |offset: i64| u128::from(offset.abs_diff(seen)) <= SMALL_STEP.as_micros();
        let since = self.doubted.filter(|&(offset, _)| is_near(offset)).map_or(monotonic, |(_, since)| since);
        let offset = match self.offset {
            Some(believed) if !is_near(believed) && monotonic - since < PROBATION => believed,
            _ => seen,
        };
        (self.offset, self.doubted) = (Some(offset), (offset != seen).then_some((seen, since)));
        Now { wall: instant::from_micros(offset + elapsed), monotonic }
    }

    fn step(&self) -> Option<i64> {
        Some((self.doubted?.0 - self.offset?) / 1_000_000)
    }

    fn warning(&self) -> Option<String> {
        self.step().map(|seconds| {
            format!("the system's clock stepped by {seconds:+} s; until that has held for 10 minutes, the node counts on from before it")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each reading is the seconds since boot, the system's clock and the time that is believed.
    fn check(readings: &[(u64, i64, i64)]) {
        let mut filter = StepFilter::default();
        for &(since_boot, system, believed) in readings {
            let now = filter.read(Timestamp::from_second(system).unwrap(), Duration::from_secs(since_boot));
            assert_eq!(now.wall.as_second(), believed, "{since_boot} s after boot");
            assert_eq!(filter.warning().is_some(), system != believed);
        }
    }

    #[test]
    fn a_small_step_is_believed_at_once() {
        check(&[(0, 1000, 1000), (1, 1061, 1061), (2, 1002, 1002)]);
    }

    #[test]
    fn a_large_step_is_believed_after_ten_minutes() {
        check(&[(0, 9000, 9000), (1, 1, 9001), (600, 600, 9600), (601, 601, 601)]);
    }

    #[test]
    fn a_large_step_that_is_taken_back_is_never_believed() {
        check(&[(0, 0, 0), (1, 9001, 1), (300, 300, 300), (400, 9400, 400), (700, 9700, 700)]);
    }
}
