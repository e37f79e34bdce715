use std::time::Duration;

use jiff::{Timestamp, civil::Time};

use super::{Zone, time::first_reaching};

/// The hours or the days of a zone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Period {
    Hour,
    Day,
}

impl Period {
    /// The start of the one that holds `at`.
    pub fn start(self, at: Timestamp, zone: &Zone) -> Timestamp {
        let local = zone.time_zone().to_datetime(at);
        let start = match self {
            Self::Day => first_reaching(local.date().to_datetime(Time::midnight()), zone.time_zone()),
            // By elapsed time, so that an hour which repeats is two.
            Self::Hour => {
                Timestamp::from_second(at.as_second() - i64::from(local.minute()) * 60 - i64::from(local.second())).ok()
            }
        };
        start.unwrap_or(at)
    }

    /// The start of the one after that which begins at `start`.
    pub fn next(self, start: Timestamp, zone: &Zone) -> Timestamp {
        start.checked_add(self.usual_length() * 3 / 2).map_or(Timestamp::MAX, |inside| self.start(inside, zone))
    }

    /// How many begin from `first` to `last`, which are both starts.
    pub fn count(self, first: Timestamp, last: Timestamp) -> u64 {
        (last.duration_since(first).as_secs_f64() / self.usual_length().as_secs_f64()).round() as u64 + 1
    }

    fn usual_length(self) -> Duration {
        Duration::from_hours(if self == Self::Day { 24 } else { 1 })
    }
}
