//! IANA time zones.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use jiff::tz::{TimeZone, TimeZoneDatabase};

use super::{Invalid, limits, nearest, quoted};

const EXAMPLES: &str = "an IANA name such as `Asia/Shanghai`, `Europe/Berlin`, `America/Chicago` or `UTC`";

/// The database has these, but they mislead: `EST` has no summer time, while `CET` has.
const LISTED_ABBREVIATIONS: [&str; 7] = ["CET", "EET", "EST", "HST", "MET", "MST", "WET"];

/// A zone from the database built into the binary, so that nodes agree whatever their machines have installed.
#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Zone {
    pub fn utc() -> Zone {
        Zone(TimeZone::UTC)
    }

    /// The name, in the database's own case.
    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    pub fn time_zone(&self) -> &TimeZone {
        &self.0
    }
}

impl PartialEq for Zone {
    fn eq(&self, other: &Zone) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Zone {}

impl Hash for Zone {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Zone {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Zone, Invalid> {
        limits::check_length(text, limits::TIME_TEXT_BYTES, "use an IANA name")
            .map_err(|why| Invalid(format!("{} is not a zone: {why}", quoted(text))))?;
        let name = text.trim();
        match TimeZoneDatabase::bundled().get(name) {
            Ok(zone) if !zone.is_unknown() && !is_listed_abbreviation(name) => Ok(Zone(zone)),
            _ => Err(Invalid(format!("{} is not a zone{}", quoted(text), advice(name)))),
        }
    }
}

fn is_listed_abbreviation(name: &str) -> bool {
    LISTED_ABBREVIATIONS.iter().any(|listed| listed.eq_ignore_ascii_case(name))
}

fn advice(name: &str) -> String {
    let upper = name.to_ascii_uppercase();
    if upper.trim_start_matches("UTC").trim_start_matches("GMT").trim_start().starts_with(['+', '-']) {
        return format!(": an offset says nothing of daylight saving; use {EXAMPLES}");
    }
    if (3..=4).contains(&upper.len()) && upper.ends_with('T') && upper.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return format!(": an abbreviation can stand for several; use {EXAMPLES}");
    }
    match suggestion(&name.replace(' ', "_")) {
        Some(known) => format!("; did you mean `{known}`?"),
        None => format!("; use {EXAMPLES}"),
    }
}

/// The zone of the nearest city, whichever region was named.
fn suggestion(name: &str) -> Option<String> {
    fn city(name: &str) -> &str {
        name.rsplit('/').next().unwrap_or(name)
    }
    let names: Vec<String> = TimeZoneDatabase::bundled().available().map(|name| name.to_string()).collect();
    let names = || names.iter().map(String::as_str).filter(|name| !is_listed_abbreviation(name));
    let city_meant = nearest(city(name), names().map(city))?;
    let zones = || names().filter(|zone| city(zone) == city_meant);
    nearest(name, zones()).or_else(|| zones().min()).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_read_in_any_case() {
        for (text, name) in [(" asia/SHANGHAI ", "Asia/Shanghai"), ("utc", "UTC"), ("us/eastern", "US/Eastern")] {
            assert_eq!(text.parse::<Zone>().unwrap().name(), name);
        }
        assert_eq!("utc".parse(), Ok(Zone::utc()));
    }

    #[test]
    fn a_refusal_gives_advice() {
        for (text, advice) in [
            ("Asia/Shangai", "did you mean `Asia/Shanghai`?"),
            ("Eurpoe/Berlin", "did you mean `Europe/Berlin`?"),
            ("China/Shanghai", "did you mean `Asia/Shanghai`?"),
            ("new york", "did you mean `America/New_York`?"),
            ("UTX", "did you mean `UTC`?"),
            ("CST", "abbreviation"),
            ("est", "abbreviation"),
            ("+08:00", "offset"),
            ("UTC+8", "offset"),
            ("gmt-5", "offset"),
            ("Asia/Beijing", "use an IANA name"),
            ("Etc/Unknown", "use an IANA name"),
            ("", "use an IANA name"),
        ] {
            let Invalid(message) = text.parse::<Zone>().unwrap_err();
            assert!(message.contains(advice), "{message}");
        }
    }
}
