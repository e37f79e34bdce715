//! Cron expressions. The `cron` crate matches the time of day; the days and daylight saving are decided here.

mod days;
mod days_of_month;
mod days_of_week;
mod dialect;
mod field;
mod month;
mod parse;
mod stretch;
mod times;
mod words;

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use jiff::Timestamp;

use self::days::Days;
pub use self::dialect::Dialect;
use self::stretch::{DaylightSaving, stretches};
use self::times::Times;
pub use self::words::listed;
use super::{Invalid, Zone, limits, quoted};

const DAY: i64 = 86_400;
/// Dates and weekdays repeat after 400 years, so what has no match in that many days has none.
const CALENDAR_CYCLE: i64 = 146_097;

/// Slots are Unix seconds from 1970 until the year 9999, which keeps them and their local times inside jiff's range.
const SLOTS: Range<i64> = 0..253_370_764_800;

/// A cron expression that has slots. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Cron(Arc<Reading>);

/// Many tasks have the same expression, and a reading is slow to make and large to keep.
static SHARED: LazyLock<Mutex<Readings>> = LazyLock::new(Mutex::default);
type Readings = HashMap<(String, Option<Dialect>), Weak<Reading>>;

/// An expression as one dialect reads it. It matches wall-clock times, counted in seconds as if they were UTC.
#[derive(Debug)]
struct Reading {
    dialect: Dialect,
    times: Times,
    days: Days,
    daylight_saving: DaylightSaving,
}

impl Cron {
    /// Without a dialect, the expression must mean the same in each one that can read it.
    ///
    /// One that matches no date is refused. One whose years have passed is not: [`Cron::next_after`] shows that.
    pub fn parse(text: &str, dialect: Option<Dialect>) -> Result<Cron, Invalid> {
        let refuse = |why| Invalid(format!("cron {}: {why}", quoted(text)));
        limits::check_length(text, limits::CRON_BYTES, "shorten its lists with ranges and steps").map_err(refuse)?;
        let (key, shared) = ((text.to_owned(), dialect), || SHARED.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(reading) = shared().get(&key).and_then(Weak::upgrade) {
            return Ok(Cron(reading));
        }
        let reading = parse::read(text, dialect).map_err(refuse)?;
        let (reading, mut shared) = (Arc::new(reading), shared());
        if shared.len() == shared.capacity() {
            shared.retain(|_, reading| reading.strong_count() > 0);
            let survivors = shared.len();
            shared.reserve(survivors);
        }
        shared.insert(key, Arc::downgrade(&reading));
        Ok(Cron(reading))
    }

    pub fn dialect(&self) -> Dialect {
        self.0.dialect
    }

    /// In English, such as `At 02:00 on weekdays`; `None` if it has no plain reading.
    pub fn words(&self) -> Option<String> {
        words::words(&self.0)
    }

    /// The first slot strictly after `after`.
    pub fn next_after(&self, after: Timestamp, zone: &Zone) -> Option<Timestamp> {
        let start = second_after(after);
        let seconds = start..SLOTS.end.min(start + CALENDAR_CYCLE * DAY);
        // A distant match is the first for many stretches, and is searched for once.
        let mut searched: Option<RangeInclusive<i64>> = None;
        for stretch in stretches(seconds, zone, self.0.daylight_saving) {
            let from = stretch.due.start;
            searched = searched.filter(|walls| walls.contains(&from)).or_else(|| Some(from..=self.0.first_from(from)?));
            match searched.as_ref().map(|walls| *walls.end()) {
                Some(wall) if wall < stretch.due.end => return Timestamp::from_second(stretch.instant(wall)).ok(),
                // The matches have ended, and the next change is too far off to set the clocks back to one.
                None if stretch.due.end - stretch.due.start > 2 * DAY => return None,
                _ => {}
            }
        }
        None
    }

    pub(super) fn count(&self, after: Timestamp, through: Timestamp, zone: &Zone) -> u64 {
        self.count_in(second_after(after)..second_after(through), zone)
    }

    /// Bisects the span, which must hold at least `n` slots.
    pub(super) fn nth_last(&self, after: Timestamp, through: Timestamp, mut n: u64, zone: &Zone) -> Option<Timestamp> {
        let (mut start, mut end) = (second_after(after), second_after(through));
        while end - start > 1 {
            let middle = start.midpoint(end);
            match self.count_in(middle..end, zone) {
                later if later >= n => start = middle,
                later => (end, n) = (middle, n - later),
            }
        }
        Timestamp::from_second(start).ok()
    }

    fn count_in(&self, seconds: Range<i64>, zone: &Zone) -> u64 {
        stretches(seconds, zone, self.0.daylight_saving)
            .map(|stretch| {
                let (at_once, in_turn) = stretch.split_due();
                self.0.count(at_once).min(1) + self.0.count(in_turn)
            })
            .sum()
    }
}

/// Those that share a reading are equal. Two spellings of the same slots are not.
impl PartialEq for Cron {
    fn eq(&self, other: &Cron) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Cron {}

impl Hash for Cron {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl Reading {
    /// The first match at or after `wall`.
    fn first_from(&self, wall: i64) -> Option<i64> {
        let today = wall.div_euclid(DAY);
        let day = self.days.first_from(today)?;
        if day > today {
            return Some(day * DAY + self.times.first_from(0)?);
        }
        match self.times.first_from(wall.rem_euclid(DAY)) {
            Some(time) => Some(today * DAY + time),
            None => self.first_from((today + 1) * DAY),
        }
    }

    fn count(&self, walls: Range<i64>) -> u64 {
        if walls.is_empty() {
            return 0;
        }
        let earlier_that_day = |wall: i64| {
            let day = wall.div_euclid(DAY);
            self.days.count(day..day + 1) * self.times.count_before(wall.rem_euclid(DAY))
        };
        let days = self.days.count(walls.start.div_euclid(DAY)..walls.end.div_euclid(DAY));
        days * self.times.per_day() + earlier_that_day(walls.end) - earlier_that_day(walls.start)
    }
}

/// The first whole second after `instant` that can be a slot, or the end of them all.
fn second_after(instant: Timestamp) -> i64 {
    if instant < Timestamp::UNIX_EPOCH { SLOTS.start } else { (instant.as_second() + 1).min(SLOTS.end) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expression_is_read_once_for_each_dialect() {
        let parse = |dialect| Cron::parse("0 0 9 ? * 2", Some(dialect)).unwrap();
        let (first, second, other) = (parse(Dialect::Quartz), parse(Dialect::Quartz), parse(Dialect::Spring));
        assert!(Arc::ptr_eq(&first.0, &second.0) && first.0.days != other.0.days);
    }
}
