//! A list of days in a file, as an editor or a spreadsheet saves it: under a heading, and with names beside the dates.

use tierce_center::schedule::{Calendar, Invalid, quoted};

use crate::{
    error::{Error, Result},
    output::{self, Line, Tone},
};

const FORM: &str = "start a line or a column with each date, as in `2027-10-01 National Day`";

/// The calendar's items. Each is checked here, since only this side knows its line.
pub fn read(name: &str, text: &str) -> Result<Vec<String>> {
    let (mut items, mut heading) = (Vec::new(), Vec::new());
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        let refuse = |why: String| Error::Input(format!("{name}, line {number}: {why}"));
        let cells = cells(line);
        let found = items_of(&cells).map_err(refuse)?;
        if found.is_empty() && !cells.is_empty() {
            if !items.is_empty() {
                return Err(refuse(format!("{} has no date; {FORM}, or put # before a remark", quoted(line))));
            }
            heading.push(format!("Line {number} of {name} is taken for a heading: {}", quoted(line)));
        }
        items.extend(found.into_iter().map(String::from));
    }
    if items.is_empty() {
        return Err(Error::Input(format!("{name} has no date that can be read; {FORM}")));
    }
    heading.into_iter().for_each(|note| output::say(Line::toned(Tone::Quiet, note)));
    Ok(items)
}

/// A name may come apart at its own commas, which does no harm.
fn cells(line: &str) -> Vec<&str> {
    let cells = line.split('#').next().unwrap_or_default().split([',', '，', ';', '\t', '|']);
    let is_padding = |character: char| character.is_whitespace() || "\"'`[]".contains(character);
    cells.map(|cell| cell.trim_matches(is_padding)).filter(|cell| !cell.is_empty()).collect()
}

/// A weekday counts only on a line of weekdays. Beside a date it describes that date.
fn items_of<'a>(cells: &[&'a str]) -> Result<Vec<&'a str>, String> {
    let dates: Vec<_> = cells.iter().flat_map(|cell| dates(cell)).collect();
    let is_bare = cells.iter().all(|cell| check(cell).is_ok());
    match dates[..] {
        [] if is_bare => Ok(cells.into()),
        [] => Ok(dates),
        [date] => check(date).map(|()| dates).map_err(|invalid| invalid.to_string()),
        [_, _, _, ..] if dates == cells && is_bare => Ok(dates),
        [first, second, ..] => Err(format!(
            "{} and {} may be two days or a range; give each day a line, or join a range's ends with `..`",
            quoted(first),
            quoted(second)
        )),
    }
}

/// What is meant for a date or a range in a cell. One that starts with a word is a name or a title.
fn dates(cell: &str) -> Vec<&str> {
    let has_separator =
        |word: &str| word.as_bytes().windows(3).any(|w| matches!(w, [b'0'..=b'9', b'-' | b'/' | b'.', b'0'..=b'9']));
    let starts_with_digit = |text: &str| text.starts_with(|first: char| first.is_ascii_digit());
    let is_date = |word: &&str| has_separator(word) || starts_with_digit(word) && check(word).is_ok();
    match starts_with_digit(cell) {
        true if check(cell).is_ok() => vec![cell],
        true => cell.split_whitespace().filter(is_date).collect(),
        false => Vec::new(),
    }
}

fn check(item: &str) -> Result<(), Invalid> {
    Calendar::parse(&mut vec![item.into()], &mut Vec::new(), &mut Vec::new()).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_its_dates_however_it_was_saved() {
        for text in [
            "2027-01-01\n2027-10-01..2027-10-07\n12-25\n",
            "2027-01-01, 2027-10-01..2027-10-07, 12-25",
            "# 2027-06-01\r\n2027-01-01 New Year\r\n\r\n2027-10-01..2027-10-07  # 7 days\r\n12-25",
            "2027 holidays, as of 2026-11-01\ndate,day\n2027-01-01,Friday\n,\n2027-10-01..2027-10-07,Fri\n12-25,",
            "no;name;date\r1;\"New Year; 1st\";\"2027-01-01 00:00\"\r2;国庆节;2027-10-01..2027-10-07\r3;Noël;12-25\r",
            "[\n  \"2027-01-01\",\n  \"2027-10-01..2027-10-07\",\n  \"12-25\"\n]",
        ] {
            assert_eq!(read("it", text).unwrap(), ["2027-01-01", "2027-10-01..2027-10-07", "12-25"], "{text:?}");
        }
        assert_eq!(read("it", "sat, sun\n12-25\tSat").unwrap(), ["sat", "sun", "12-25"]);
    }

    #[test]
    fn what_is_ambiguous_or_unreadable_is_refused_with_its_line() {
        for (text, cause) in [
            ("from,to\n2027-10-01,2027-10-07", "line 2: `2027-10-01` and `2027-10-07` may be two days or a range"),
            ("2027-10-01 to 2027-10-07", "line 1: `2027-10-01` and `2027-10-07` may be"),
            ("01/10/2027,National Day", "line 1: `01/10/2027` cannot be read"),
            ("2027-01-01\n\n1 May 2027", "line 3: `1 May 2027` has no date"),
            ("BEGIN:VCALENDAR\nDTSTART;VALUE=DATE:20270101", "it has no date"),
        ] {
            let Err(Error::Input(said)) = read("it", text) else { panic!("{text:?} was not refused") };
            assert!(said.contains(cause), "{said}");
        }
    }
}
