//! Instants as people write them.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::{Invalid, Period, Zone, limits, parse_duration, quoted};

/// Reads RFC 3339, or a local `2027-03-01[ 09:00[:00]]` in `zone`, to the microsecond.
///
/// A local time that daylight saving skips is the instant of the change; one that repeats is the first.
pub fn parse_time(text: &str, zone: &Zone) -> Result<Timestamp, Invalid> {
    let refuse = |why: &str| Invalid(format!("{} is not a time: {why}", quoted(text)));
    limits::check_length(text, limits::TIME_TEXT_BYTES, "write one such as `2027-03-01 09:00`")
        .map_err(|why| refuse(&why))?;
    let pieces = Pieces::parse(text.trim()).map_err(|_| {
        refuse("write a date that exists, as `2027-03-01`, `2027-03-01 09:00` or `2027-03-01T09:00:00+08:00`")
    })?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    let instant = match pieces.to_numeric_offset() {
        Some(offset) => offset.to_timestamp(local).ok(),
        None if pieces.time_zone_annotation().is_some() => {
            return Err(refuse("a zone in brackets is not read; write its offset, as in `2027-03-01T09:00+08:00`"));
        }
        None => first_reaching(local, zone.time_zone()),
    };
    instant
        .filter(|instant| limits::YEARS.contains(&Offset::UTC.to_datetime(*instant).year()))
        .and_then(|instant| Timestamp::from_microsecond(instant.as_microsecond()).ok())
        .ok_or_else(|| refuse("it is out of range; write one in the years 1970 to 9000, UTC"))
}

/// As [`parse_time`], but a date alone is the last instant of that day.
pub fn parse_end(text: &str, zone: &Zone) -> Result<Timestamp, Invalid> {
    let at = parse_time(text, zone)?;
    Ok(if is_date(text) { Period::Day.next(at, zone) - Duration::from_micros(1) } else { at })
}

/// Reads a duration as that long before `now`, and anything else with `parse`.
pub fn parse_past(
    text: &str,
    zone: &Zone,
    now: Timestamp,
    parse: fn(&str, &Zone) -> Result<Timestamp, Invalid>,
) -> Result<Timestamp, Invalid> {
    match parse_duration(text) {
        Ok(ago) => Ok(now.checked_sub(ago).unwrap_or(Timestamp::MIN)),
        Err(_) => parse(text, zone)
            .map_err(|invalid| Invalid(format!("{invalid}; a duration such as `2h` means that long ago"))),
    }
}

/// Whether it is a date with no time.
fn is_date(text: &str) -> bool {
    Pieces::parse(text.trim()).is_ok_and(|pieces| pieces.time().is_none())
}

/// The first instant at which the zone's clocks show `local` or later.
pub(super) fn first_reaching(local: DateTime, zone: &TimeZone) -> Option<Timestamp> {
    let ambiguous = zone.to_ambiguous_timestamp(local);
    let is_skipped = matches!(ambiguous.offset(), AmbiguousOffset::Gap { .. });
    let earlier = ambiguous.earlier().ok()?;
    if is_skipped { zone.following(earlier).next().map(|change| change.timestamp()) } else { Some(earlier) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_berlin(text: &str) -> Result<String, Invalid> {
        parse_time(text, &"Europe/Berlin".parse().unwrap()).map(|instant| instant.to_string())
    }

    #[test]
    fn an_offset_wins_over_the_zone() {
        for (text, instant) in [
            ("2027-03-01T09:00:00+08:00", "2027-03-01T01:00:00Z"),
            ("2027-03-01 09:00z", "2027-03-01T09:00:00Z"),
            ("2027-03-01T09:00:00.123456789Z", "2027-03-01T09:00:00.123456Z"),
            (" 2027-03-01 09:00 ", "2027-03-01T08:00:00Z"),
            ("2027-07-01T09:00:30", "2027-07-01T07:00:30Z"),
            ("2027-03-01", "2027-02-28T23:00:00Z"),
        ] {
            assert_eq!(in_berlin(text).as_deref(), Ok(instant));
        }
    }

    #[test]
    fn a_skipped_time_is_the_change_and_a_repeated_one_the_first() {
        for skipped in ["2027-03-28 02:00", "2027-03-28 02:30", "2027-03-28 02:59:59.5"] {
            assert_eq!(in_berlin(skipped).as_deref(), Ok("2027-03-28T01:00:00Z"), "{skipped}");
        }
        assert_eq!(in_berlin("2027-10-31 02:30").as_deref(), Ok("2027-10-31T00:30:00Z"));
    }

    #[test]
    fn a_refusal_names_the_cause() {
        for (text, cause) in [
            ("tomorrow", "`2027-03-01 09:00`"),
            ("09:00", "`2027-03-01 09:00`"),
            ("2027-02-30", "a date that exists"),
            ("2027-03-01T09:00[Asia/Tokyo]", "write its offset"),
            ("1969-12-31T23:59:59.9999999Z", "1970 to 9000"),
            ("9001-01-01T00:00Z", "1970 to 9000"),
            ("9999-12-31 23:59", "1970 to 9000"),
        ] {
            let Invalid(message) = in_berlin(text).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }
}
