//! The bounds on the texts that say when things are due. `model::limits` has them with all the others.

use std::{ops::RangeInclusive, time::Duration};

pub const CRON_BYTES: usize = 1_000;
/// A duration, a time or a zone.
pub const TIME_TEXT_BYTES: usize = 200;
pub const DURATION: Duration = Duration::from_hours(36_525 * 24);
pub const YEARS: RangeInclusive<i16> = 1970..=9000;
pub const TIERS_BYTES: usize = 4096;
pub const TIERS_TERMS: usize = 64;
pub const TIERS_WAITS: u32 = 10_000;
pub const TIERS_WAIT: Duration = Duration::from_hours(365 * 24);
/// A placeholder's format, and what that yields.
pub const FORMAT_BYTES: usize = 100;
pub const CALENDAR_ITEMS: usize = 1000;
pub const RATE_PERIOD: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_hours(365 * 24);

/// The error is the cause and the next step.
pub(super) fn check_length(text: &str, limit: usize, advice: &str) -> Result<(), String> {
    if text.len() > limit { Err(format!("it is over the limit of {limit} bytes; {advice}")) } else { Ok(()) }
}
