//! The slots of each kind of schedule.

use std::ops::Range;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{Cron, Zone};

/// A set of slots. Every span here is `(after, through]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Schedule {
    Cron {
        cron: Cron,
        zone: Zone,
    },
    /// Slots at `anchor + k * period`, for `k` from 1. A zero period has none.
    Every {
        anchor: Timestamp,
        period: Duration,
    },
    Once(Timestamp),
    Manual,
    /// The slots of another that are in a span.
    Within {
        schedule: Box<Schedule>,
        span: (Timestamp, Timestamp),
    },
}

impl Schedule {
    /// The first slot strictly after `after`.
    pub fn next_after(&self, after: Timestamp) -> Option<Timestamp> {
        match *self {
            Schedule::Cron { ref cron, ref zone } => cron.next_after(after, zone),
            Schedule::Every { anchor, period } => tick(anchor, period, ticks(anchor, period, after, after)?.start),
            Schedule::Once(slot) => (slot > after).then_some(slot),
            Schedule::Manual => None,
            Schedule::Within { ref schedule, span } => {
                schedule.next_after(after.max(span.0)).filter(|&slot| slot <= span.1)
            }
        }
    }

    /// The exact number of slots in the span, found without visiting them.
    pub fn count(&self, after: Timestamp, through: Timestamp) -> u64 {
        match *self {
            Schedule::Cron { ref cron, ref zone } => cron.count(after, through, zone),
            Schedule::Every { anchor, period } => ticks(anchor, period, after, through)
                .map_or(0, |ticks| ticks.end.saturating_sub(ticks.start).try_into().unwrap_or(u64::MAX)),
            Schedule::Once(slot) => u64::from(after < slot && slot <= through),
            Schedule::Manual => 0,
            Schedule::Within { ref schedule, span } => {
                let after = after.max(span.0);
                schedule.count(after, through.min(span.1).max(after))
            }
        }
    }

    /// The `n`-th latest slot in the span, where 1 is the latest; `None` if there are fewer.
    pub fn nth_last(&self, after: Timestamp, through: Timestamp, n: u64) -> Option<Timestamp> {
        if n == 0 || self.count(after, through) < n {
            return None;
        }
        match *self {
            Schedule::Cron { ref cron, ref zone } => cron.nth_last(after, through, n, zone),
            Schedule::Every { anchor, period } => {
                tick(anchor, period, ticks(anchor, period, after, through)?.end - u128::from(n))
            }
            Schedule::Once(slot) => Some(slot),
            Schedule::Manual => None,
            Schedule::Within { ref schedule, span } => schedule.nth_last(after.max(span.0), through.min(span.1), n),
        }
    }
}

/// Each `k` whose slot is in the span; `None` for a zero period.
fn ticks(anchor: Timestamp, period: Duration, after: Timestamp, through: Timestamp) -> Option<Range<u128>> {
    let first_after = |instant: Timestamp| {
        let elapsed = instant.duration_since(anchor).max(SignedDuration::ZERO).unsigned_abs();
        Some(elapsed.as_nanos().checked_div(period.as_nanos())? + 1)
    };
    Some(first_after(after)?..first_after(through)?)
}

fn tick(anchor: Timestamp, period: Duration, k: u128) -> Option<Timestamp> {
    let elapsed = i128::try_from(period.as_nanos().checked_mul(k)?).ok()?;
    Timestamp::from_nanosecond(anchor.as_nanosecond().checked_add(elapsed)?).ok()
}

#[cfg(test)]
mod tests;
