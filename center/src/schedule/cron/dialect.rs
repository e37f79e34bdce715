//! The ways to read a cron expression.

use std::fmt;
use std::str::FromStr;

use crate::schedule::{Invalid, quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Five fields, from the minute. Sunday is 0 or 7.
    Unix,
    /// Six fields, from the second. Sunday is 0 or 7.
    Spring,
    /// Six fields from the second, and perhaps a year. Sunday is 1.
    Quartz,
}

impl Dialect {
    fn name(self) -> &'static str {
        match self {
            Dialect::Unix => "unix",
            Dialect::Spring => "spring",
            Dialect::Quartz => "quartz",
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Dialect {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Dialect, Invalid> {
        [Dialect::Unix, Dialect::Spring, Dialect::Quartz]
            .into_iter()
            .find(|dialect| dialect.name().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| Invalid(format!("{} is not a cron dialect; use `unix`, `spring` or `quartz`", quoted(text))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dialect_is_read_in_any_case() {
        assert_eq!(" Quartz".parse::<Dialect>().unwrap().to_string(), "quartz");
        assert!("vixie".parse::<Dialect>().unwrap_err().0.contains("use `unix`, `spring` or `quartz`"));
    }
}
