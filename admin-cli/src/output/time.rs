//! Instants and durations, for people. Instants are in the reader's zone unless a zone is given.

use std::time::Duration;

use jiff::{Timestamp, tz::TimeZone};
pub use tierce_center::model::wording::rough;
use tierce_center::{model::wording::offset, schedule::Zone};

use super::Line;

pub fn instant(time: Option<prost_types::Timestamp>) -> Option<Timestamp> {
    time.and_then(|time| Timestamp::new(time.seconds, time.nanos).ok())
}

pub fn duration(duration: Option<prost_types::Duration>) -> Option<Duration> {
    duration.and_then(|duration| duration.try_into().ok())
}

/// The name of the reader's zone. Empty if it has none that the center accepts, which leaves the choice to the center.
pub fn reader_zone() -> String {
    TimeZone::system().iana_name().filter(|name| name.parse::<Zone>().is_ok()).unwrap_or_default().into()
}

/// `2027-03-01 09:00:00+08:00`, which any flag that takes a time accepts.
pub fn exact(time: Timestamp, zone: &TimeZone) -> String {
    time.to_zoned_datetime(zone.clone()).strftime("%F %T%:z").to_string()
}

/// As [`exact`], in the reader's zone.
pub fn local(time: Timestamp) -> String {
    exact(time, &TimeZone::system())
}

/// As [`local`], with any fraction of a second, which tells a ledger's timestamps apart.
pub fn precise(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%F %T%.f%:z").to_string()
}

/// The exact time, and how far away it is.
pub fn moment(time: Option<prost_types::Timestamp>) -> Line {
    let line = |time| Line::from(local(time)).quiet(format!("  {}", from_now(time)));
    instant(time).map(line).unwrap_or_default()
}

/// The time of day, after the date unless that is today's.
pub fn brief(time: Timestamp) -> String {
    let zone = TimeZone::system();
    let time = zone.to_datetime(time);
    let today = time.date() == zone.to_datetime(Timestamp::now()).date();
    time.strftime(if today { "%T" } else { "%F %T" }).to_string()
}

/// A schedule's slots, one to a line.
pub fn slots(slots: &[Timestamp], zone: &TimeZone) -> Vec<Line> {
    let line = |&slot| {
        let weekday = zone.to_datetime(slot).strftime("%a");
        Line::from(exact(slot, zone)).quiet(format!("  {weekday}  {}", from_now(slot)))
    };
    slots.iter().map(line).collect()
}

pub fn from_now(time: Timestamp) -> String {
    offset(time.duration_since(Timestamp::now()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exact_time_tells_a_repeated_hour_apart() {
        let berlin = TimeZone::get("Europe/Berlin").unwrap();
        assert_eq!(exact("2027-10-31T00:30Z".parse().unwrap(), &berlin), "2027-10-31 02:30:00+02:00");
        assert_eq!(exact("2027-10-31T01:30Z".parse().unwrap(), &berlin), "2027-10-31 02:30:00+01:00");
    }
}
