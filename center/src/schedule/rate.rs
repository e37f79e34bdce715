use std::{fmt, str::FromStr, time::Duration};

use super::{Invalid, format_duration, limits, parse_duration, quoted};

/// At most `starts` in any span of `period`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub starts: u32,
    pub period: Duration,
}

impl FromStr for Rate {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let refuse = |why: &str| Invalid(format!("{} is not a rate: {why}", quoted(text)));
        let form = || refuse("write a whole number above 0 and a period, such as `100/s` or `5/10m`");
        let (starts, period) = text.split_once('/').or_else(|| text.split_once(" per ")).ok_or_else(form)?;
        let starts = starts.trim().parse().ok().filter(|&starts| starts > 0).ok_or_else(form)?;
        let one = if period.trim().starts_with(char::is_alphabetic) { "1" } else { "" };
        let period = parse_duration(&format!("{one}{}", period.trim())).map_err(|invalid| refuse(&invalid.0))?;
        if !limits::RATE_PERIOD.contains(&period) {
            return Err(refuse("its period is out of range; use 1ms to 365d"));
        }
        Ok(Self { starts, period })
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let period = format_duration(self.period);
        let unit = period.strip_prefix('1').filter(|unit| unit.chars().all(char::is_alphabetic));
        write!(f, "{}/{}", self.starts, unit.unwrap_or(&period))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_are_read_as_people_write_them() {
        for (text, tidy) in
            [("100/s", "100/s"), (" 5 / 10m ", "5/10m"), ("60 per minute", "60/m"), ("1/90s", "1/1m30s")]
        {
            assert_eq!(text.parse::<Rate>().unwrap().to_string(), tidy);
        }
        for (text, cause) in [("100", "`100/s`"), ("0.5/s", "whole number"), ("0/s", "above 0"), ("1/0s", "1ms to")] {
            assert!(text.parse::<Rate>().unwrap_err().0.contains(cause), "{text}");
        }
    }
}
