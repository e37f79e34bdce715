//! One month of the calendar. A set of its days is the bits of a `u32`: bit 1 is the 1st.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::DAY;

pub(super) struct Month {
    first: Date,
    /// The day before the 1st, in days since 1970 began.
    pub day_zero: i64,
}

impl Month {
    /// The month that holds `day`, and every later one.
    pub fn all_from(day: i64) -> impl Iterator<Item = Month> {
        let holding = Timestamp::from_second(day * DAY).ok().map(|midnight| {
            let date = Offset::UTC.to_datetime(midnight).date();
            Month { first: date.first_of_month(), day_zero: day - i64::from(date.day()) }
        });
        std::iter::successors(holding, |month| {
            let first = month.first.last_of_month().tomorrow().ok()?;
            Some(Month { first, day_zero: month.day_zero + i64::from(month.length()) })
        })
    }

    pub fn year(&self) -> u32 {
        self.first.year() as u32
    }

    /// From 1 for January.
    pub fn number(&self) -> u32 {
        self.first.month() as u32
    }

    pub fn length(&self) -> u32 {
        self.first.days_in_month() as u32
    }

    /// The weekday of a day of this month, from 0 for Sunday.
    pub fn weekday(&self, day: u32) -> u32 {
        (self.first.weekday().to_sunday_zero_offset() as u32 + day - 1) % 7
    }

    pub fn all_days(&self) -> u32 {
        (u32::MAX >> (31 - self.length())) & !1
    }

    /// The set of days before `day`, which counts from 1970 and may lie in any month.
    pub fn before(&self, day: i64) -> u32 {
        ((1u64 << (day - self.day_zero).clamp(0, 32)) - 1) as u32
    }
}

pub(super) fn bits(members: impl IntoIterator<Item = u32>) -> u32 {
    members.into_iter().fold(0, |set, member| set | (1 << member))
}

pub(super) fn members(mut set: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = set.trailing_zeros();
        set &= set.checked_sub(1)?;
        Some(lowest)
    })
}
