//! Counts and durations as the command line and the console put them to people.

use std::time::Duration;

use jiff::SignedDuration;

/// `1 run`, `2 runs`.
pub fn count<N: std::fmt::Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    let plural = if number == N::from(1) { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// Such as `3m ago` or `in 2h`.
pub fn offset(ahead: SignedDuration) -> String {
    let seconds = (ahead.unsigned_abs() + Duration::from_millis(500)).as_secs();
    match rough(Duration::from_secs(seconds)) {
        _ if seconds == 0 => "now".into(),
        span if ahead.is_negative() => format!("{span} ago"),
        span => format!("in {span}"),
    }
}

/// A measured duration, in no more than two units.
pub fn rough(duration: Duration) -> String {
    let pair = |large, large_unit, small, small_unit| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit}{small}{small_unit}"),
    };
    match duration.as_secs() {
        0 if duration.as_millis() == 0 => "<1ms".into(),
        0 => format!("{}ms", duration.as_millis()),
        seconds @ ..10 if duration.subsec_millis() >= 100 => format!("{seconds}.{}s", duration.subsec_millis() / 100),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => pair(seconds / 60, "m", seconds % 60, "s"),
        seconds @ ..86_400 => pair(seconds / 3600, "h", seconds / 60 % 60, "m"),
        seconds @ ..864_000 => pair(seconds / 86_400, "d", seconds / 3600 % 24, "h"),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_keeps_its_two_largest_units() {
        for (millis, shown) in [
            (12, "12ms"),
            (1_004, "1s"),
            (2_560, "2.5s"),
            (59_900, "59s"),
            (60_000, "1m"),
            (3_725_000, "1h2m"),
            (90_000_000, "1d1h"),
        ] {
            assert_eq!(rough(Duration::from_millis(millis)), shown);
        }
    }

    #[test]
    fn an_offset_is_rounded_to_seconds_and_has_a_direction() {
        for (millis, shown) in [(599_990, "in 10m"), (-3_000, "3s ago"), (-200, "now")] {
            assert_eq!(offset(SignedDuration::from_millis(millis)), shown);
        }
    }
}
