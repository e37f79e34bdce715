//! The day-of-week field, with `L` and `#`. Each dialect numbers it differently.

use std::fmt;

use super::Dialect;
use super::field::{Field, number};
use super::month::{Month, bits, members};
use crate::schedule::quoted;

const NAMES: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const UNIX: Field = Field { name: "day-of-week", min: 0, max: 7, first: 0, cycle: Some(7), names: &NAMES };
/// Spring's week starts on Monday, which shows in a step such as `*/2`.
const SPRING: Field = Field { first: 1, names: &["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"], ..UNIX };
const QUARTZ: Field = Field { min: 1, first: 1, ..UNIX };

/// Bits 1 to 5 are a weekday's first to fifth occurrence in the month.
const EVERY: u8 = 0b11_1110;
const LAST: u8 = 1;

/// For each weekday from Sunday, its matching occurrences.
#[derive(Debug, PartialEq)]
pub(super) struct DaysOfWeek(pub [u8; 7]);

impl DaysOfWeek {
    pub fn parse(list: &str, dialect: Dialect) -> Result<DaysOfWeek, String> {
        let field = match dialect {
            Dialect::Unix => UNIX,
            Dialect::Spring => SPRING,
            Dialect::Quartz => QUARTZ,
        };
        let index = |value: u32| ((value - field.min) % 7) as usize;
        let mut days = [0; 7];
        for item in list.split(',') {
            // Quartz reads a lone `L` as the last day of the week.
            let item = if dialect == Dialect::Quartz && item.eq_ignore_ascii_case("L") { "SAT" } else { item };
            if let Some((day, nth)) = item.split_once('#') {
                let nth = number(nth).filter(|nth| (1..=5).contains(nth)).ok_or_else(|| {
                    format!("the day-of-week field has {}; write 1 to 5 after `#`, as in `FRI#3`", quoted(item))
                })?;
                days[index(field.value(day)?)] |= 1 << nth;
            } else if let Some(day) = item.strip_suffix(['L', 'l']).filter(|day| !day.is_empty()) {
                days[index(field.value(day)?)] |= LAST;
            } else {
                field.values(item)?.into_iter().for_each(|day| days[index(day)] |= EVERY);
            }
        }
        Ok(DaysOfWeek(days))
    }

    /// The set of its weekdays, with Sunday as bit 0, unless it has only some occurrences of one.
    pub fn whole_days(&self) -> Option<u32> {
        let days = || (0..).zip(self.0).filter(|&(_, occurrences)| occurrences != 0);
        days().all(|(_, occurrences)| occurrences & EVERY == EVERY).then(|| bits(days().map(|(day, _)| day)))
    }

    pub fn in_month(&self, month: &Month) -> u32 {
        let (length, weekday_of_first) = (month.length(), month.weekday(1));
        let mut days = 0;
        for first in 1..=7 {
            let occurrences = self.0[((weekday_of_first + first - 1) % 7) as usize];
            let dates = members(occurrences.into()).map(|nth| match nth {
                0 => length - (length - first) % 7,
                _ => first + 7 * (nth - 1),
            });
            days |= bits(dates.filter(|&day| day <= length));
        }
        days
    }
}

/// The field in names, which every dialect reads alike.
impl fmt::Display for DaysOfWeek {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut items = Vec::new();
        for (name, occurrences) in NAMES.into_iter().zip(self.0) {
            if occurrences & EVERY == EVERY {
                items.push(name.to_string());
                continue;
            }
            items.extend(members(occurrences.into()).map(|nth| match nth {
                0 => format!("{name}L"),
                _ => format!("{name}#{nth}"),
            }));
        }
        f.write_str(&items.join(","))
    }
}
