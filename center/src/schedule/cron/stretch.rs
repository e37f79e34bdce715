//! Daylight saving: which wall-clock times come due in which seconds.

use std::ops::Range;

use jiff::Timestamp;

use crate::schedule::Zone;

/// What an expression does when the clocks change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DaylightSaving {
    /// Skipped times fire once, at the change. A repeated time fires the first time only.
    FixedTime,
    /// It fires whenever the clocks match: never in a skipped hour, and again in a repeated one.
    ElapsedTime,
}

/// Consecutive seconds in which the zone's offset does not change.
pub(super) struct Stretch {
    start: i64,
    offset: i64,
    /// The wall-clock times that come due in it.
    pub due: Range<i64>,
}

impl Stretch {
    /// The Unix second at which a due time fires.
    pub fn instant(&self, wall: i64) -> i64 {
        (wall - self.offset).max(self.start)
    }

    /// The due times that share the first second, and those that have a second each.
    pub fn split_due(&self) -> (Range<i64>, Range<i64>) {
        let second_wall = self.start + self.offset + 1;
        if self.due.start + 1 < second_wall {
            (self.due.start..second_wall, second_wall..self.due.end)
        } else {
            (0..0, self.due.clone())
        }
    }
}

/// Cuts a range of Unix seconds at each change of the zone's clocks.
pub(super) fn stretches(seconds: Range<i64>, zone: &Zone, rule: DaylightSaving) -> impl Iterator<Item = Stretch> {
    let zone = zone.time_zone();
    let instant = |second: i64| Timestamp::from_second(second).ok();
    let offset_at = move |second: i64| Some(i64::from(zone.to_offset(instant(second)?).seconds()));
    let mut rest = seconds;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let start = rest.start;
        let next_change = zone.following(instant(start)?).next();
        let end = next_change.map_or(rest.end, |change| change.timestamp().as_second().min(rest.end));
        rest.start = end;

        let offset = offset_at(start)?;
        let mut due = start + offset..end + offset;
        if rule == DaylightSaving::FixedTime
            && let Some(change) = zone.preceding(instant(start + 1)?).next()
        {
            let changed_at = change.timestamp().as_second();
            let reached = changed_at + offset_at(changed_at - 1)?;
            // At a change, go on from where the old clocks stopped; and never go back behind that.
            if changed_at == start || reached > due.start {
                due.start = reached;
            }
        }
        Some(Stretch { start, offset, due })
    })
}
