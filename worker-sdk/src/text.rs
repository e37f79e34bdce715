//! Durations and times as the center reads them.

use std::{
    fmt::Display,
    time::{Duration, SystemTime},
};

/// A point in time: a `SystemTime`, jiff's `Timestamp` or `ZonedDateTime`, or chrono's `DateTime`.
pub trait Time: TryInto<SystemTime, Error: Display> {}

impl<T: TryInto<SystemTime, Error: Display>> Time for T {}

/// In RFC 3339, with every digit that it has. The error calls it `what`.
pub(crate) fn time_text(what: &str, time: impl Time) -> Result<String, String> {
    let out_of_range = |error: &dyn Display| format!("{what} is out of range: {error}");
    let time: SystemTime = time.try_into().map_err(|error| out_of_range(&error))?;
    Ok(jiff::Timestamp::try_from(time).map_err(|error| out_of_range(&error))?.to_string())
}

/// Rounded up to a millisecond, so that nothing happens earlier than asked.
pub(crate) fn duration_text(duration: Duration) -> String {
    match duration.subsec_nanos() {
        0 => format!("{}s", duration.as_secs()),
        _ => format!("{}ms", duration.as_nanos().div_ceil(1_000_000)),
    }
}

/// Empty for no delay.
pub(crate) fn delay_text(delay: Duration) -> String {
    if delay.is_zero() { String::new() } else { duration_text(delay) }
}
