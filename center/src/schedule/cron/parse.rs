//! From an expression to its fields and its dialect. Errors give the cause and the next step.

use super::days::Days;
use super::stretch::DaylightSaving;
use super::times::Times;
use super::{Dialect, Reading};

const MACROS: [(&str, &str); 7] = [
    ("@hourly", "0 * * * *"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@weekly", "0 0 * * SUN"),
    ("@monthly", "0 0 1 * *"),
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
];

pub(super) fn read(text: &str, dialect: Option<Dialect>) -> Result<Reading, String> {
    let text = text.trim();
    if text.starts_with("CRON_TZ=") || text.starts_with("TZ=") {
        return Err("a zone is no part of the expression; give it with --zone".into());
    }
    if text.starts_with('@') {
        let reading = read_as(&split(expand(text)?), Dialect::Unix)?;
        return Ok(Reading { dialect: dialect.unwrap_or(Dialect::Unix), ..reading });
    }
    let fields = split(text);
    let reading = match (dialect, fields.len()) {
        (Some(dialect), _) => read_as(&fields, dialect),
        (None, 5) => read_as(&fields, Dialect::Unix),
        (None, 6) => infer(&fields),
        (None, 7) => read_as(&fields, Dialect::Quartz),
        (None, count) => Err(format!(
            "it needs 5 fields (minute, hour, day of month, month, day of week), 6 (a second first) \
             or 7 (a year last), but has {count}; write one such as '0 2 * * *', quoted in a shell"
        )),
    }?;
    match reading.days.first_from(0) {
        Some(_) => Ok(reading),
        None => Err("it can never fire, as no date matches; check the day against the month, \
                     or write `L` for a month's last day"
            .into()),
    }
}

fn split(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

fn expand(text: &str) -> Result<&'static str, String> {
    MACROS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, fields)| *fields).ok_or_else(|| {
        let names = MACROS.map(|(name, _)| name).join(", ");
        format!("there is no such macro; use one of {names}, or --every for a fixed rate")
    })
}

/// Six fields are spring or quartz, which differ only in how they number the weekdays.
fn infer(fields: &[&str]) -> Result<Reading, String> {
    let looks_like_quartz = fields.contains(&"?");
    match (read_as(fields, Dialect::Spring), read_as(fields, Dialect::Quartz)) {
        (Ok(spring), Ok(quartz)) if spring.days != quartz.days => Err(format!(
            "its day of the week is {} in spring (Sunday is 0 or 7) but {} in quartz (Sunday is 1); \
             add --dialect spring or --dialect quartz, or write the names",
            spring.days.of_week, quartz.days.of_week
        )),
        (Ok(_), Ok(quartz)) if looks_like_quartz => Ok(quartz),
        (Ok(reading), _) | (_, Ok(reading)) => Ok(reading),
        (Err(why), Err(_)) => Err(format!("with six fields the first is the second, and {why}")),
    }
}

fn read_as(fields: &[&str], dialect: Dialect) -> Result<Reading, String> {
    let (second, [minute, hour, of_month, month, of_week], year) = match (dialect, fields) {
        (Dialect::Unix, &[a, b, c, d, e]) => ("0", [a, b, c, d, e], "*"),
        (Dialect::Spring | Dialect::Quartz, &[second, a, b, c, d, e]) => (second, [a, b, c, d, e], "*"),
        (Dialect::Quartz, &[second, a, b, c, d, e, year]) => (second, [a, b, c, d, e], year),
        _ => {
            let needed = match dialect {
                Dialect::Unix => "5 fields, from the minute",
                Dialect::Spring => "6 fields, from the second",
                Dialect::Quartz => "6 or 7 fields, from the second",
            };
            return Err(format!("{dialect} takes {needed}, but it has {}; change it or --dialect", fields.len()));
        }
    };
    let is_starred = minute.starts_with('*') || hour.starts_with('*');
    Ok(Reading {
        dialect,
        times: Times::parse(second, minute, hour)?,
        days: Days::parse([of_month, month, of_week, year], dialect)?,
        daylight_saving: if is_starred { DaylightSaving::ElapsedTime } else { DaylightSaving::FixedTime },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dialect_is_inferred_where_all_readings_agree() {
        for (text, dialect) in [
            ("0 9 * * 1", Dialect::Unix),
            ("@daily", Dialect::Unix),
            ("* * * * * *", Dialect::Spring),
            ("0 0 9 * * MON-FRI", Dialect::Spring),
            ("0 0 9 * * 1-7", Dialect::Spring),
            ("0 0 9 ? * 0", Dialect::Spring),
            ("0 0 9 13 * 5", Dialect::Spring),
            ("0 0 9 ? * MON", Dialect::Quartz),
            ("0 0 9 ? * L", Dialect::Quartz),
            ("0 0 9 ? * 2 *", Dialect::Quartz),
        ] {
            assert_eq!(read(text, None).unwrap().dialect, dialect, "{text}");
        }
    }

    #[test]
    fn readings_that_differ_are_both_shown() {
        for (text, spring, quartz) in [
            ("0 0 9 * * 1", "MON", "SUN"),
            ("0 0 9 ? * 2-4", "TUE,WED,THU", "MON,TUE,WED"),
            ("0 0 9 ? * 6#3", "SAT#3", "FRI#3"),
            ("0 0 9 ? * 6L", "SATL", "FRIL"),
            ("0 0 9 ? * */3", "SUN,MON,THU", "SUN,WED,SAT"),
        ] {
            let why = read(text, None).unwrap_err();
            for part in [&format!("is {spring} in spring"), &format!("but {quartz} in quartz"), "--dialect"] {
                assert!(why.contains(part), "{why}");
            }
        }
    }

    #[test]
    fn a_refusal_names_the_cause() {
        for (text, dialect, cause) in [
            ("", None, "but has 0"),
            ("0 9 * * *", Some(Dialect::Quartz), "quartz takes 6 or 7 fields"),
            ("0 24 * * *", None, "the hour field has `24`; write 0 to 23"),
            ("0 9 * * FOO", None, "write 0 to 7 or SUN to SAT"),
            ("0 9 * * * /bin/backup", None, "with six fields"),
            ("0 0 9 ? * 0", Some(Dialect::Quartz), "write 1 to 7"),
            ("0 0 9 1 * MON *", None, "not both"),
            ("0 ? * * *", None, "whole day field"),
            ("0, 30 * * *", None, "no space in a list"),
            ("*/0 * * * *", None, "the step `0`"),
            ("0 0 L-31 * *", None, "`L-1` to `L-30`"),
            ("0 0 1-5W * *", None, "write 1 to 31"),
            ("0 0 * * 1#6", None, "1 to 5 after `#`"),
            ("0 0 0 1 1 ? 2030-2028", None, "backwards"),
            ("0 0 30 2 *", None, "never fire"),
            ("0 0 0 29 2 ? 2100", None, "never fire"),
            ("@every 5m", None, "--every"),
            ("CRON_TZ=UTC 0 9 * * *", None, "--zone"),
        ] {
            let why = read(text, dialect).unwrap_err();
            assert!(why.contains(cause), "{text}: {why}");
        }
    }
}
