//! The syntax that every field shares: lists, ranges, steps and names.

use std::collections::BTreeSet;

use crate::schedule::quoted;

/// How one field is numbered. Its errors give the cause and the next step.
pub(super) struct Field {
    pub name: &'static str,
    pub min: u32,
    pub max: u32,
    /// Where `*` starts.
    pub first: u32,
    /// After how many values they repeat, so that a range may wrap; years never do.
    pub cycle: Option<u32>,
    /// The names of the values from `first` on.
    pub names: &'static [&'static str],
}

impl Field {
    pub const fn numeric(name: &'static str, min: u32, max: u32) -> Field {
        Field { name, min, max, first: min, cycle: Some(max - min + 1), names: &[] }
    }

    /// The values of a list of `*`, `A` and `A-B`, each perhaps with a `/STEP`.
    pub fn values(&self, list: &str) -> Result<BTreeSet<u32>, String> {
        let mut values = BTreeSet::new();
        for item in list.split(',') {
            let (range, step) = match item.split_once('/') {
                Some((range, step)) => (range, Some(self.step(step)?)),
                None => (item, None),
            };
            let (start, mut end) = match range.split_once('-') {
                Some((start, end)) if !start.is_empty() && !end.is_empty() => (self.value(start)?, self.value(end)?),
                _ if range == "*" => (self.first, self.max),
                _ if step.is_some() => (self.value(range)?, self.max),
                _ => self.value(range).map(|value| (value, value))?,
            };
            if end < start {
                let backwards = || format!("the {} range {} runs backwards; swap its ends", self.name, quoted(range));
                end += self.cycle.ok_or_else(backwards)?;
            }
            values.extend((start..=end).step_by(step.unwrap_or(1)).map(|value| self.wrap(value)));
        }
        Ok(values)
    }

    /// One number, or one name in any case.
    pub fn value(&self, text: &str) -> Result<u32, String> {
        let named = (self.first..).zip(self.names).find(|(_, name)| name.eq_ignore_ascii_case(text));
        let value = named.map(|(value, _)| value).or_else(|| number(text));
        value.filter(|value| (self.min..=self.max).contains(value)).ok_or_else(|| self.refuse(text))
    }

    fn step(&self, text: &str) -> Result<usize, String> {
        number(text).filter(|&step| step > 0).map(|step| step as usize).ok_or_else(|| {
            format!("the {} field has the step {}; write a number from 1, as in `*/5`", self.name, quoted(text))
        })
    }

    fn wrap(&self, value: u32) -> u32 {
        self.cycle.map_or(value, |cycle| self.min + (value - self.min) % cycle)
    }

    fn refuse(&self, text: &str) -> String {
        let Field { name, min, max, .. } = self;
        let names = match self.names {
            [first, .., last] => format!(" or {first} to {last}"),
            _ => String::new(),
        };
        match text {
            "" => format!("the {name} field lacks a value; write {min} to {max}{names}, with no space in a list"),
            "?" => format!("the {name} field has `?`, which can only stand for a whole day field; write `*`"),
            _ => format!("the {name} field has {}; write {min} to {max}{names}", quoted(text)),
        }
    }
}

/// Digits alone: no sign.
pub(super) fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
