//! The dates and times of day at which slots do not fire.

use jiff::{
    Timestamp,
    civil::{Date, Time},
};

use super::{Invalid, Zone, limits, quoted, time::first_reaching};

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const FORMS: &str = "write a date (`2027-10-01`), a month and day (`12-25`), a weekday (`sat`), \
                     a range (`2027-10-01..2027-10-07`) or a part of the day (`02:00-03:00`)";

#[derive(Clone)]
pub struct Calendar {
    excluded: Vec<Days>,
    included: Vec<Days>,
    closed: Vec<Window>,
    open: Vec<Window>,
}

/// Each holds both its ends. The last two may wrap.
#[derive(Clone)]
enum Days {
    Dates(Date, Date),
    Yearly((i8, i8), (i8, i8)),
    Weekdays(usize, usize),
}

/// It holds its start and not its end, and may wrap.
#[derive(Clone)]
struct Window(Time, Time);

impl Calendar {
    /// Parses the lists, and rewrites each with one item to a text.
    pub fn parse(
        exclude: &mut Vec<String>,
        include: &mut Vec<String>,
        open: &mut Vec<String>,
    ) -> Result<Self, Invalid> {
        for list in [&mut *exclude, &mut *include, &mut *open] {
            *list = items(list)?;
        }
        let (closed, excluded): (Vec<_>, Vec<_>) = exclude.iter().partition(|item| item.contains(':'));
        Ok(Self {
            excluded: parse_all(excluded, Days::parse)?,
            included: parse_all(&*include, Days::parse)?,
            closed: parse_all(closed, Window::parse)?,
            open: parse_all(&*open, Window::parse)?,
        })
    }

    pub fn excludes(&self, at: Timestamp, zone: &Zone) -> bool {
        let local = zone.time_zone().to_datetime(at);
        let is_in = |windows: &[Window]| windows.iter().any(|window| window.holds(local.time()));
        self.excludes_day(local.date()) || is_in(&self.closed) || !self.open.is_empty() && !is_in(&self.open)
    }

    /// The first instant after `at` that it may treat differently.
    pub fn next_change(&self, at: Timestamp, zone: &Zone) -> Option<Timestamp> {
        let local = zone.time_zone().to_datetime(at);
        let edges = self.closed.iter().chain(&self.open).flat_map(|window| [window.0, window.1]);
        let next = match edges.filter(|&edge| edge > local.time()).min() {
            Some(edge) if !self.excludes_day(local.date()) => local.date().to_datetime(edge),
            _ => local.date().tomorrow().ok()?.to_datetime(Time::midnight()),
        };
        first_reaching(next, zone.time_zone())
    }

    fn excludes_day(&self, date: Date) -> bool {
        let is_among = |days: &[Days]| days.iter().any(|days| days.hold(date));
        is_among(&self.excluded) && !is_among(&self.included)
    }
}

/// A list may have been pasted from a file, comments and all.
fn items(texts: &[String]) -> Result<Vec<String>, Invalid> {
    let lines = texts.iter().flat_map(|text| text.lines()).filter_map(|line| line.split('#').next());
    let items = lines.flat_map(|line| line.split([',', '，'])).map(str::trim).filter(|item| !item.is_empty());
    let (items, most) = (Vec::from_iter(items.take(limits::CALENDAR_ITEMS + 1)), limits::CALENDAR_ITEMS);
    if items.len() > most {
        return Err(Invalid(format!("a list of a calendar is over the limit of {most} items; use ranges")));
    }
    let tidy = |item: &str| Vec::from_iter(item.split_whitespace()).join(" ").to_lowercase();
    Ok(items.into_iter().map(tidy).collect())
}

fn parse_all<'a, T>(
    items: impl IntoIterator<Item = &'a String>,
    parse: fn(&str) -> Result<T, &'static str>,
) -> Result<Vec<T>, Invalid> {
    let one = |item: &String| parse(item).map_err(|why| Invalid(format!("{} cannot be read: {why}", quoted(item))));
    items.into_iter().map(one).collect()
}

fn is_within<T: PartialOrd>(value: T, first: T, last: T) -> bool {
    if first <= last { first <= value && value <= last } else { first <= value || value <= last }
}

impl Days {
    fn parse(item: &str) -> Result<Self, &'static str> {
        let between = if item.starts_with(char::is_alphabetic) && !item.contains("..") { "-" } else { ".." };
        let (first, last) = item.split_once(between).unwrap_or((item, item));
        let numbers = |text: &str| match text.trim().parse::<u32>() {
            Ok(compact @ 10_000_000..100_000_000) => {
                Some([compact / 10_000, compact / 100 % 100, compact % 100].map(|part| part as i16).into())
            }
            _ => text.split(['-', '/']).map(|part| part.trim().parse().ok()).collect(),
        };
        let (first_numbers, last_numbers): (Option<Vec<i16>>, Option<Vec<i16>>) = (numbers(first), numbers(last));
        let weekday = |text: &str| WEEKDAYS.iter().position(|day| text.len() >= 3 && day.starts_with(text));
        let date = |year, month: i16, day: i16| {
            let date = month.try_into().ok().zip(day.try_into().ok());
            let date = date.and_then(|(month, day)| Date::new(year, month, day).ok());
            date.filter(|_| limits::YEARS.contains(&year))
                .ok_or("there is no such day; write the year, month and day in that order")
        };
        // A leap year has every day of the year.
        let yearly = |month, day| date(2000, month, day).map(|date| (date.month(), date.day()));
        match (first_numbers.as_deref(), last_numbers.as_deref()) {
            (Some(&[year, month, day]), Some(&[last_year, last_month, last_day])) => {
                let (first, last) = (date(year, month, day)?, date(last_year, last_month, last_day)?);
                if first > last { Err("it ends before it starts") } else { Ok(Self::Dates(first, last)) }
            }
            (Some(&[month, day]), Some(&[last_month, last_day])) if !item.contains('/') => {
                Ok(Self::Yearly(yearly(month, day)?, yearly(last_month, last_day)?))
            }
            _ => Ok(Self::Weekdays(weekday(first.trim()).ok_or(FORMS)?, weekday(last.trim()).ok_or(FORMS)?)),
        }
    }

    fn hold(&self, date: Date) -> bool {
        match *self {
            Self::Dates(first, last) => is_within(date, first, last),
            Self::Yearly(first, last) => is_within((date.month(), date.day()), first, last),
            Self::Weekdays(first, last) => is_within(date.weekday().to_monday_zero_offset() as usize, first, last),
        }
    }
}

impl Window {
    fn parse(item: &str) -> Result<Self, &'static str> {
        let time = |text: &str| {
            let parts: Vec<i8> = text.split(':').map(|part| part.trim().parse().ok()).collect::<Option<_>>()?;
            match parts[..] {
                [24, 0] | [24, 0, 0] => Some(Time::MAX),
                [hour, minute] => Time::new(hour, minute, 0, 0).ok(),
                [hour, minute, second] => Time::new(hour, minute, second, 0).ok(),
                _ => None,
            }
        };
        let ends = item.split_once("..").or_else(|| item.split_once(['-', '–']));
        match ends.and_then(|(start, end)| time(start).zip(time(end))) {
            Some((start, end)) if start == end => Err("it ends where it starts; the whole day is `00:00-24:00`"),
            Some((start, end)) => Ok(Self(start, end)),
            None => Err("write a part of the day on the 24-hour clock, such as `09:00-17:00`"),
        }
    }

    fn holds(&self, time: Time) -> bool {
        is_within(time, self.0, self.1) && time != self.1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schedule::parse_time;

    fn calendar(exclude: &str, include: &str, open: &str) -> Result<Calendar, Invalid> {
        Calendar::parse(&mut vec![exclude.into()], &mut vec![include.into()], &mut vec![open.into()])
    }

    #[test]
    fn days_and_parts_of_the_day_are_excluded_in_the_zone() {
        let zone: Zone = "Asia/Shanghai".parse().unwrap();
        let holidays = "Sat-Sun, 12-31..01-01\r\n# Golden Week\r\n2027/10/1 .. 20271007 # all of it\r\n12:00-13:00";
        let calendar = calendar(holidays, "2027-10-09", "9:00-17:00, 22:00-01:00").unwrap();
        for (time, is_excluded) in [
            ("2027-10-07 10:00", true),
            ("2027-10-08 10:00", false),
            ("2027-10-09 10:00", false),
            ("2027-10-10 10:00", true),
            ("2029-01-01 10:00", true),
            ("2027-10-08 08:59:59", true),
            ("2027-10-08 09:00", false),
            ("2027-10-08 12:00", true),
            ("2027-10-08 13:00", false),
            ("2027-10-08 17:00", true),
            ("2027-10-08 00:30", false),
        ] {
            assert_eq!(calendar.excludes(parse_time(time, &zone).unwrap(), &zone), is_excluded, "{time}");
        }
    }

    #[test]
    fn a_refusal_names_the_cause() {
        for (item, cause) in [
            ("2027-02-30", "no such day"),
            ("01/10/2027", "in that order"),
            ("12/25", "a month and day"),
            ("2027-10-07..2027-10-01", "before it starts"),
            ("someday", "a weekday"),
            ("9:00am-5:00pm", "24-hour clock"),
            ("09:00-09:00", "whole day"),
            (&"mon,".repeat(1001), "limit of 1000"),
        ] {
            let Invalid(message) = calendar(item, "", "").err().unwrap();
            assert!(message.contains(cause), "{message}");
        }
    }
}
