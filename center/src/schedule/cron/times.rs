//! The second, minute and hour fields, matched by the `cron` crate.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use chrono::DateTime;
use cron::TimeUnitSpec;

use super::DAY;
use super::field::Field;

const SECOND: Field = Field::numeric("second", 0, 59);
const MINUTE: Field = Field::numeric("minute", 0, 59);
const HOUR: Field = Field::numeric("hour", 0, 23);

/// A `cron::Schedule` takes hundreds of bytes, and many tasks have the same times, so they share one.
static SHARED: LazyLock<Mutex<HashMap<String, Weak<cron::Schedule>>>> = LazyLock::new(Mutex::default);

/// The matching times of any day, as seconds since its midnight.
#[derive(Debug)]
pub(super) struct Times(Arc<cron::Schedule>);

impl Times {
    pub fn parse(second: &str, minute: &str, hour: &str) -> Result<Times, String> {
        let expression = format!("{} {} {} * * *", list(&SECOND, second)?, list(&MINUTE, minute)?, list(&HOUR, hour)?);
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(schedule) = shared.get(&expression).and_then(Weak::upgrade) {
            return Ok(Times(schedule));
        }
        let schedule = Arc::new(expression.parse::<cron::Schedule>().map_err(|error| error.to_string())?);
        if shared.len() == shared.capacity() {
            // Room for as many again as survive keeps these sweeps rare.
            shared.retain(|_, schedule| schedule.strong_count() > 0);
            let survivors = shared.len();
            shared.reserve(survivors);
        }
        shared.insert(expression, Arc::downgrade(&schedule));
        Ok(Times(schedule))
    }

    /// The first match at or after `time`, if the day has one left.
    pub fn first_from(&self, time: i64) -> Option<i64> {
        // All days are alike, so ask about 2 January 1970: `cron` knows only the years 1970 to 2100.
        let just_before = DateTime::from_timestamp(DAY + time - 1, 0)?;
        Some(self.0.after(&just_before).next()?.timestamp() - DAY).filter(|&next| next < DAY)
    }

    pub fn per_day(&self) -> u64 {
        u64::from(self.0.hours().count() * self.0.minutes().count() * self.0.seconds().count())
    }

    pub fn count_before(&self, time: i64) -> u64 {
        let (hours, minutes, seconds) = (self.0.hours(), self.0.minutes(), self.0.seconds());
        let [hour, minute, second] = [time / 3_600, time / 60 % 60, time % 60].map(|part| part as u32);
        let mut whole_minutes = hours.range(..hour).count() as u64 * u64::from(minutes.count());
        let mut odd_seconds = 0;
        if hours.includes(hour) {
            whole_minutes += minutes.range(..minute).count() as u64;
            if minutes.includes(minute) {
                odd_seconds = seconds.range(..second).count() as u64;
            }
        }
        whole_minutes * u64::from(seconds.count()) + odd_seconds
    }
}

/// The field as a plain list, since `cron` reads neither a wrapping range nor a step as long as the field.
fn list(field: &Field, text: &str) -> Result<String, String> {
    if text == "*" {
        return Ok(text.into());
    }
    Ok(field.values(text)?.iter().map(u32::to_string).collect::<Vec<_>>().join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_times_share_their_memory() {
        let (stepped, listed) = (Times::parse("0", "*/20", "9").unwrap(), Times::parse("00", "40,0,20", "9").unwrap());
        assert!(Arc::ptr_eq(&stepped.0, &listed.0));
    }
}
