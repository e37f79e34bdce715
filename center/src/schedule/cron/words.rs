//! A reading in English. It is made from the matching values, not from the text, so every dialect gets the same words.

use super::{DAY, Reading, days::Days, days_of_month::DaysOfMonth, days_of_week::DaysOfWeek, month::members};

/// A longer list is harder to read than the expression.
const LONGEST_LIST: usize = 6;
const ALL_DATES: u32 = !1;
const ALL_MONTHS: u32 = 0b1_1111_1111_1110;
const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const OCCURRENCES: [&str; 6] = ["last", "first", "second", "third", "fourth", "fifth"];
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
    "December",
];

/// `None` if it has no plain reading.
pub(super) fn words(reading: &Reading) -> Option<String> {
    let (times, days) = (times(reading.times.fields())?, days(&reading.days)?);
    let is_daily = times.starts_with("At") && !days.starts_with(" on");
    Some(format!("{times}{}{days}", if is_daily { " every day" } else { "" }))
}

/// `A, B and C`.
pub fn listed(items: impl IntoIterator<Item = impl ToString>, conjunction: &str) -> String {
    let mut items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} {conjunction} {last}", items.join(", ")) }
}

/// `fields` are the seconds, the minutes and the hours.
fn times(fields: [Vec<u32>; 3]) -> Option<String> {
    let [seconds, minutes, hours] = &fields;
    let count = seconds.len() * minutes.len() * hours.len();
    let clock = |hour: &u32, minute: &u32, second: &u32| match seconds[..] {
        [0] => format!("{hour:02}:{minute:02}"),
        _ => format!("{hour:02}:{minute:02}:{second:02}"),
    };
    let of_hour = |hour| minutes.iter().flat_map(move |minute| seconds.iter().map(move |it| clock(hour, minute, it)));
    let mut all = hours.iter().flat_map(of_hour);
    let step = even_step(&fields).filter(|_| count > 3);
    let is_all_day = step.is_some_and(|step| i64::from(step) * count as i64 == DAY);
    Some(match step {
        Some(step) if is_all_day && fields.iter().all(|values| values[0] == 0) => every(step),
        _ if hours.len() == 24 && seconds[..] == [0] && minutes.len() <= LONGEST_LIST => {
            format!("Every hour at {}", listed(minutes.iter().map(|minute| format!(":{minute:02}")), "and"))
        }
        Some(step) => {
            let last = clock(hours.last()?, minutes.last()?, seconds.last()?);
            format!("{} from {} to {last}", every(step), all.next()?)
        }
        None if count <= LONGEST_LIST => format!("At {}", listed(all, "and")),
        None => return None,
    })
}

/// The seconds from each time of a day to the next, if they are all the same.
fn even_step(fields: &[Vec<u32>; 3]) -> Option<u32> {
    let (mut step, mut reach) = (None, None);
    for (values, unit) in fields.iter().zip([1, 60, 3600]).filter(|(values, _)| values.len() > 1) {
        let gap = values[1] - values[0];
        // The finer fields must fill this one's gap exactly.
        if values.windows(2).any(|pair| pair[1] - pair[0] != gap) || reach.is_some_and(|reach| reach != gap * unit) {
            return None;
        }
        (step, reach) = (step.or(Some(gap * unit)), Some(gap * unit * values.len() as u32));
    }
    step
}

fn every(seconds: u32) -> String {
    let whole = [(3600, "hour"), (60, "minute")].into_iter().find(|(length, _)| seconds.is_multiple_of(*length));
    match whole.map_or((seconds, "second"), |(length, unit)| (seconds / length, unit)) {
        (1, unit) => format!("Every {unit}"),
        (count, unit) => format!("Every {count} {unit}s"),
    }
}

/// It is empty for every day, and otherwise starts with a space.
fn days(days: &Days) -> Option<String> {
    let months = match days.months {
        ALL_MONTHS => None,
        some => Some(values(members(some), |month| MONTHS[month as usize - 1].into())?),
    };
    let in_months = months.as_ref().map(|months| format!(" in {months}")).unwrap_or_default();
    let of_months = months.as_deref().unwrap_or("the month");
    let weekdays = days.of_week.whole_days();
    let (any_date, any_weekday) = (days.of_month.exact.from_start == ALL_DATES, weekdays == Some(0b111_1111));
    let by_date = || Some(format!(" on {} of {of_months}", dates(&days.of_month)?));
    let by_weekday = || match weekdays {
        Some(0b011_1110) => Some(format!(" on weekdays{in_months}")),
        Some(0b100_0001) => Some(format!(" on weekends{in_months}")),
        Some(some) => Some(format!(" on {}{in_months}", listed(names(some).map(|day| format!("{day}s")), "and"))),
        None => Some(format!(" on {} of {of_months}", occurrences(&days.of_week)?)),
    };
    let days_of_year = match (any_date, any_weekday) {
        (true, true) => in_months.clone(),
        (true, _) | (_, true) if days.either => in_months.clone(),
        (false, true) => by_date()?,
        (true, false) => by_weekday()?,
        (false, false) if days.either => format!("{}, and also{}", by_date()?, by_weekday()?),
        (false, false) => format!("{} if that is a {}", by_date()?, listed(names(weekdays?), "or")),
    };
    let Some(years) = &days.years else { return Some(days_of_year) };
    Some(format!("{days_of_year}, in {}", values(years.iter().copied(), |year| year.to_string())?))
}

/// From Monday on.
fn names(weekdays: u32) -> impl Iterator<Item = &'static str> {
    (1..=7).map(|day| day % 7).filter(move |day| weekdays & (1 << day) != 0).map(|day| WEEKDAYS[day])
}

fn occurrences(days: &DaysOfWeek) -> Option<String> {
    let of_day = |(name, set): (&'static str, u8)| {
        members(set.into()).map(move |nth| format!("the {} {name}", OCCURRENCES[nth as usize]))
    };
    short(WEEKDAYS.into_iter().zip(days.0).flat_map(of_day).collect())
}

fn dates(DaysOfMonth { exact, nearest_weekday }: &DaysOfMonth) -> Option<String> {
    if (exact.from_end | nearest_weekday.from_end) > 1 {
        return None;
    }
    if *nearest_weekday == Default::default() && exact.from_end == 0 {
        return values(members(exact.from_start), ordinal);
    }
    let moved = members(nearest_weekday.from_start).map(|day| format!("the weekday nearest {}", ordinal(day)));
    let last = [(exact, "the last day"), (nearest_weekday, "the last weekday")];
    let last = last.into_iter().filter(|(marks, _)| marks.from_end == 1).map(|(_, words)| words.into());
    short(members(exact.from_start).map(ordinal).chain(moved).chain(last).collect())
}

fn ordinal(day: u32) -> String {
    let suffix = match day {
        1 | 21 | 31 => "st",
        2 | 22 => "nd",
        3 | 23 => "rd",
        _ => "th",
    };
    format!("the {day}{suffix}")
}

/// As a range if they are one, and otherwise as a list.
fn values(values: impl Iterator<Item = u32>, name: impl Fn(u32) -> String) -> Option<String> {
    match *Vec::from_iter(values) {
        [first, ref between @ .., last] if !between.is_empty() && (last - first) as usize == between.len() + 1 => {
            Some(format!("{} through {}", name(first), name(last)))
        }
        ref some => short(some.iter().copied().map(name).collect()),
    }
}

fn short(items: Vec<String>) -> Option<String> {
    (items.len() <= LONGEST_LIST).then(|| listed(items, "and"))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use crate::schedule::{Cron, Dialect};

    fn words(text: &str, dialect: Option<Dialect>) -> String {
        Cron::parse(text, dialect).unwrap().words().unwrap_or_default()
    }

    #[test]
    fn an_expression_is_read_aloud_or_not_at_all() {
        for (text, expected) in [
            ("0 2 * * 1-5", "At 02:00 on weekdays"),
            ("@daily", "At 00:00 every day"),
            ("@hourly", "Every hour"),
            ("* * * * * *", "Every second"),
            ("0 */6 * * SAT,SUN", "Every 6 hours on weekends"),
            ("30 0 */12 * * *", "At 00:00:30 and 12:00:30 every day"),
            ("*/15 9-17 * * MON-FRI", "Every 15 minutes from 09:00 to 17:45 on weekdays"),
            ("5/15 * * * *", "Every hour at :05, :20, :35 and :50"),
            ("0 */5 * * *", "Every 5 hours from 00:00 to 20:00"),
            ("0 22-1 * * *", "At 00:00, 01:00, 22:00 and 23:00 every day"),
            ("0 9 * 3-10 *", "At 09:00 every day in March through October"),
            ("0 9 * 12 FRI-MON", "At 09:00 on Mondays, Fridays, Saturdays and Sundays in December"),
            ("0 0 1,22 1,7 *", "At 00:00 on the 1st and the 22nd of January and July"),
            ("0 0 13 * 5", "At 00:00 on the 13th of the month, and also on Fridays"),
            ("0 0 0 1-7 * 5", "At 00:00 on the 1st through the 7th of the month if that is a Friday"),
            ("0 0 1-31 * 5", "At 00:00 every day"),
            ("0 0 12 ? * FRI#3,MONL", "At 12:00 on the last Monday and the third Friday of the month"),
            ("0 0 12 15W,LW * ?", "At 12:00 on the weekday nearest the 15th and the last weekday of the month"),
            ("0 0 0 L 2 ? 2028", "At 00:00 on the last day of February, in 2028"),
            // None of these is evenly spaced across the hour or the month.
            ("*/7 * * * *", ""),
            ("*/20 */2 * * *", ""),
            ("0 0 */2 * *", ""),
            ("0 0 L-3 * *", ""),
        ] {
            assert_eq!(words(text, None), expected, "{text}");
        }
    }

    #[test]
    fn each_dialect_numbers_its_own_weekdays() {
        assert_eq!(words("0 0 9 ? * 1", Some(Dialect::Spring)), "At 09:00 on Mondays");
        assert_eq!(words("0 0 9 ? * 1", Some(Dialect::Quartz)), "At 09:00 on Sundays");
    }

    #[test]
    fn times_that_differ_never_get_the_same_words() {
        let fields = ["*", "0", "1", "*/2", "*/7", "*/20", "1/2", "0-4", "0-8/2", "0,1,3", "22-2", "*/12"];
        let mut seen = HashMap::new();
        for (second, minute) in fields.iter().flat_map(|second| fields.map(|minute| (second, minute))) {
            for text in fields.map(|hour| format!("{second} {minute} {hour} * * *")) {
                let cron = Cron::parse(&text, None).unwrap();
                let Some(words) = cron.words() else { continue };
                let (other, times) = seen.entry(words).or_insert((text.clone(), cron.0.times.fields()));
                assert_eq!(*times, cron.0.times.fields(), "{text} and {other}");
            }
        }
        assert!(seen.len() > 100, "{}", seen.len());
    }
}
