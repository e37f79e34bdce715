//! The day, month and year fields together.

use std::ops::Range;

use super::days_of_month::DaysOfMonth;
use super::days_of_week::DaysOfWeek;
use super::field::Field;
use super::month::{Month, bits};
use super::{CALENDAR_CYCLE, Dialect};

const MONTH: Field = Field {
    names: &["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"],
    ..Field::numeric("month", 1, 12)
};
const YEAR: Field = Field { cycle: None, ..Field::numeric("year", 1970, 2199) };

/// The matching dates, as days since 1970 began.
#[derive(Debug, PartialEq)]
pub(super) struct Days {
    pub of_month: DaysOfMonth,
    pub of_week: DaysOfWeek,
    /// Whether one of the two day fields suffices.
    pub either: bool,
    pub months: u32,
    /// In order; `None` is every year.
    pub years: Option<Box<[u32]>>,
}

impl Days {
    pub fn parse([of_month, month, of_week, year]: [&str; 4], dialect: Dialect) -> Result<Days, String> {
        let is_any = |field: &str| field == "*" || field == "?";
        let is_starred = |field: &str| field.starts_with(['*', '?']);
        let days = Days {
            of_month: DaysOfMonth::parse(if is_any(of_month) { "*" } else { of_month })?,
            months: bits(MONTH.values(month)?),
            of_week: DaysOfWeek::parse(if is_any(of_week) { "*" } else { of_week }, dialect)?,
            either: dialect == Dialect::Unix && !is_starred(of_month) && !is_starred(of_week),
            years: if year == "*" { None } else { Some(YEAR.values(year)?.into_iter().collect()) },
        };
        if dialect == Dialect::Quartz && !is_any(of_month) && !is_any(of_week) {
            return Err("quartz takes a day of the month or of the week, not both; write `?` for one".into());
        }
        Ok(days)
    }

    /// The first match on or after `day`.
    pub fn first_from(&self, day: i64) -> Option<i64> {
        let last_year = self.years.as_ref().and_then(|years| years.last());
        let months = Month::all_from(day).take_while(|month| month.day_zero < day + CALENDAR_CYCLE);
        months.take_while(|month| last_year.is_none_or(|&last| month.year() <= last)).find_map(|month| {
            let days = self.in_month(&month) & !month.before(day);
            (days != 0).then(|| month.day_zero + i64::from(days.trailing_zeros()))
        })
    }

    pub fn count(&self, days: Range<i64>) -> u64 {
        Month::all_from(days.start)
            .take_while(|month| month.day_zero < days.end)
            .map(|month| self.in_month(&month) & month.before(days.end) & !month.before(days.start))
            .map(|matches| u64::from(matches.count_ones()))
            .sum()
    }

    fn in_month(&self, month: &Month) -> u32 {
        let in_year = self.years.as_ref().is_none_or(|years| years.binary_search(&month.year()).is_ok());
        if !in_year || self.months & (1 << month.number()) == 0 {
            return 0;
        }
        let (of_month, of_week) = (self.of_month.in_month(month), self.of_week.in_month(month));
        if self.either { of_month | of_week } else { of_month & of_week }
    }
}
