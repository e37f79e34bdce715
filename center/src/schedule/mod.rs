//! When things are due: cron, zones, durations, tiers and slot placeholders. No I/O and no clock.

mod cron;
mod duration;
mod invalid;
pub mod limits;
mod slots;
mod template;
mod tiers;
mod time;
mod zone;

pub use self::cron::{Cron, Dialect};
pub use duration::{format_duration, parse_duration};
pub use invalid::{Invalid, nearest, quoted};
pub use slots::Schedule;
pub use template::SlotTemplate;
pub use tiers::Tiers;
pub use time::parse_time;
pub use zone::Zone;
