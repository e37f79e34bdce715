//! The start of an entry: five fields, or a nickname.

use tierce_center::schedule::{Cron, Dialect};

use super::first_word;

const FIELDS: [&str; 5] = ["minute", "hour", "day-of-month", "month", "day-of-week"];
const NICKNAMES: [&str; 7] = ["@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"];
const WEEKDAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
];
const SEPARATORS: [char; 4] = [',', '-', '/', '~'];

/// The expression as a task has it, and the rest of the line.
pub fn split(text: &str) -> Result<(String, &str), String> {
    let (cron, rest) = if text.starts_with('@') { nickname(text)? } else { fields(text)? };
    Cron::parse(&cron, Some(Dialect::Unix)).map_err(|invalid| invalid.to_string())?;
    Ok((cron, rest))
}

/// Whether a schedule stands anywhere among these words.
pub fn is_among(words: &[&str]) -> bool {
    let is_nickname = |word: &&str| NICKNAMES.iter().chain(&["@reboot"]).any(|name| name.eq_ignore_ascii_case(word));
    words.iter().any(is_nickname) || words.windows(FIELDS.len()).any(|words| words.iter().all(|word| is_field(word)))
}

fn nickname(text: &str) -> Result<(String, &str), String> {
    let (word, rest) = first_word(text);
    match word.to_ascii_lowercase() {
        word if NICKNAMES.contains(&word.as_str()) => Ok((word, rest)),
        word if word == "@reboot" => Err("@reboot is no schedule; leave it to cron, or make it a service".into()),
        _ => Err(format!("cron has no such nickname; use one of {}", NICKNAMES.join(", "))),
    }
}

fn fields(mut rest: &str) -> Result<(String, &str), String> {
    let mut fields = Vec::new();
    for name in FIELDS {
        let field;
        (field, rest) = first_word(rest);
        check(field, name)?;
        fields.push(with_short_names(field));
    }
    let (next, _) = first_word(rest);
    if next == "?" || is_field(next) && !next.starts_with(SEPARATORS) && named(next).is_none() {
        return Err("it has six fields, and cron takes five; for seconds, use `tierce task create --cron`".into());
    }
    Ok((fields.join(" "), rest))
}

/// Turns away what the center would take though cron does not, and any word that may be part of a command.
fn check(field: &str, name: &str) -> Result<(), String> {
    if !is_field(field) {
        return Err(format!(
            "its {name} field is missing, or is not made of numbers, names and `*,-/`; \
             write five fields and a command, or NAME=value"
        ));
    }
    if field.contains('~') {
        return Err(format!("its {name} field has `~`, a random choice; write one value, and RANDOM_DELAY to spread"));
    }
    let runs_backwards = |item: &str| {
        let (start, end) = item.split('/').next()?.split_once('-')?;
        let (start, end) = (value(start)?, value(end)?);
        // cronie reads a Sunday that ends a range as 7.
        Some(start > end && !(name == "day-of-week" && end == 0))
    };
    if field.split(',').any(|item| runs_backwards(item) == Some(true)) {
        return Err(format!("its {name} field has a range that runs backwards, which cron never matches; write two"));
    }
    Ok(())
}

fn is_field(word: &str) -> bool {
    let is_part = |part: &str| part == "*" || part.bytes().all(|byte| byte.is_ascii_digit()) || named(part).is_some();
    !word.is_empty() && word.split(SEPARATORS).all(is_part)
}

fn value(part: &str) -> Option<usize> {
    named(part).or_else(|| part.parse().ok())
}

/// The number of a weekday or month that is named in full or by three letters.
fn named(part: &str) -> Option<usize> {
    let mut names = (0..).zip(WEEKDAYS).chain((1..).zip(MONTHS));
    Some(names.find(|(_, name)| part.eq_ignore_ascii_case(name) || part.eq_ignore_ascii_case(&name[..3]))?.0)
}

fn with_short_names(field: &str) -> String {
    let mut letters = 0;
    let is_kept = |character: &char| {
        letters = if character.is_ascii_alphabetic() { letters + 1 } else { 0 };
        letters <= 3
    };
    field.chars().filter(is_kept).collect()
}
