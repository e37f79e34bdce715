//! The day-of-month field, with `L` and `W`.

use super::field::{Field, number};
use super::month::{Month, bits, members};
use crate::schedule::quoted;

const FIELD: Field = Field::numeric("day-of-month", 1, 31);

#[derive(Debug, Default, PartialEq)]
pub(super) struct DaysOfMonth {
    pub exact: Marks,
    /// Marks with a `W`, which move off a weekend.
    pub nearest_weekday: Marks,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Marks {
    /// Bit n is the n-th.
    pub from_start: u32,
    /// Bit n is `L-n`.
    pub from_end: u32,
}

impl DaysOfMonth {
    pub fn parse(list: &str) -> Result<DaysOfMonth, String> {
        let mut days = DaysOfMonth::default();
        for item in list.split(',') {
            let nearest = item.strip_suffix(['W', 'w']).filter(|day| !day.is_empty());
            let (marks, day) = nearest.map_or((&mut days.exact, item), |day| (&mut days.nearest_weekday, day));
            match day.strip_prefix(['L', 'l']) {
                Some("") => marks.from_end |= 1,
                Some(back) => {
                    let back = back.strip_prefix('-').and_then(number).filter(|&back| back <= 30).ok_or_else(|| {
                        format!("the day-of-month field has {}; write `L`, or `L-1` to `L-30`", quoted(item))
                    })?;
                    marks.from_end |= 1 << back;
                }
                None if nearest.is_some() => marks.from_start |= 1 << FIELD.value(day)?,
                None => marks.from_start |= bits(FIELD.values(day)?),
            }
        }
        Ok(days)
    }

    pub fn in_month(&self, month: &Month) -> u32 {
        let moved = members(self.nearest_weekday.in_month(month)).map(|day| nearest_weekday(day, month));
        self.exact.in_month(month) | bits(moved)
    }
}

impl Marks {
    fn in_month(&self, month: &Month) -> u32 {
        (self.from_start | (self.from_end.reverse_bits() >> (31 - month.length()))) & month.all_days()
    }
}

/// The nearest day from Monday to Friday in the same month.
fn nearest_weekday(day: u32, month: &Month) -> u32 {
    const SUNDAY: u32 = 0;
    const SATURDAY: u32 = 6;
    match month.weekday(day) {
        SATURDAY if day == 1 => day + 2,
        SATURDAY => day - 1,
        SUNDAY if day == month.length() => day - 2,
        SUNDAY => day + 1,
        _ => day,
    }
}
