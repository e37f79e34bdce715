//! The second, minute and hour fields, matched by the `cron` crate.

use chrono::DateTime;
use cron::TimeUnitSpec;

use super::DAY;
use super::field::Field;

const SECOND: Field = Field::numeric("second", 0, 59);
const MINUTE: Field = Field::numeric("minute", 0, 59);
const HOUR: Field = Field::numeric("hour", 0, 23);

/// The matching times of any day, as seconds since its midnight.
#[derive(Debug)]
pub(super) struct Times(cron::Schedule);

impl Times {
    pub fn parse(second: &str, minute: &str, hour: &str) -> Result<Times, String> {
        let expression = format!("{} {} {} * * *", list(&SECOND, second)?, list(&MINUTE, minute)?, list(&HOUR, hour)?);
        expression.parse().map(Times).map_err(|error| error.to_string())
    }

    /// The first match at or after `time`, if the day has one left.
    pub fn first_from(&self, time: i64) -> Option<i64> {
        // All days are alike, so ask about 2 January 1970: `cron` knows only the years 1970 to 2100.
        let just_before = DateTime::from_timestamp(DAY + time - 1, 0)?;
        Some(self.0.after(&just_before).next()?.timestamp() - DAY).filter(|&next| next < DAY)
    }

    /// Its seconds, minutes and hours, each in order.
    pub fn fields(&self) -> [Vec<u32>; 3] {
        [self.0.seconds().iter().collect(), self.0.minutes().iter().collect(), self.0.hours().iter().collect()]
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
