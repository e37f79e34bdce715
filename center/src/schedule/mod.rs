//! When things are due: cron, zones, calendars, durations, rates, tiers and slot placeholders. No I/O and no clock.

mod calendar;
mod cron;
mod duration;
mod invalid;
pub mod limits;
mod period;
mod rate;
mod slots;
mod template;
mod tiers;
mod time;
mod zone;

pub use self::cron::{Cron, Dialect, listed};
pub use calendar::Calendar;
pub use duration::{format_duration, parse_duration};
pub use invalid::{Invalid, nearest, quoted};
pub use period::Period;
pub use rate::Rate;
pub use slots::Schedule;
pub use template::SlotTemplate;
pub use tiers::Tiers;
pub use time::{parse_end, parse_past, parse_time};
pub use zone::Zone;
