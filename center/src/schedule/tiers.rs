//! The waits between attempts.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::limits::{TIERS_BYTES, TIERS_TERMS, TIERS_WAIT, TIERS_WAITS, check_length};
use super::{Invalid, format_duration, parse_duration, quoted};

const STANDARD_TEXT: &str = "10s*3,30s*2,1m*2,5m,30m,1h,3h,6h";

static STANDARD: LazyLock<Tiers> =
    LazyLock::new(|| Tiers::from_list(STANDARD_TEXT).expect("the default tiers are well formed"));

/// A time gradient such as `10s*3,30s*2,1m`, or none. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tiers(Option<Arc<Gradient>>);

#[derive(Debug, PartialEq, Eq)]
struct Gradient {
    terms: Vec<Term>,
    text: String,
}

#[derive(Debug, PartialEq, Eq)]
struct Term {
    wait: Duration,
    count: u32,
}

impl Tiers {
    /// No waits, so one attempt.
    pub fn none() -> Tiers {
        Tiers(None)
    }

    /// What `default` stands for.
    pub fn standard() -> Tiers {
        STANDARD.clone()
    }

    pub fn is_none(&self) -> bool {
        self.0.is_none()
    }

    /// The canonical text; empty for none.
    pub fn as_str(&self) -> &str {
        self.0.as_ref().map_or("", |gradient| &gradient.text)
    }

    /// The next wait once `spent` waits have been used; 0 gives the first.
    pub fn wait_after(&self, mut spent: u32) -> Option<Duration> {
        for term in &self.0.as_ref()?.terms {
            if spent < term.count {
                return Some(term.wait);
            }
            spent -= term.count;
        }
        None
    }

    fn from_list(list: &str) -> Result<Tiers, String> {
        check_length(list, TIERS_BYTES, "repeat a wait with a count, as in `10s*3`")?;
        if list.split(',').nth(TIERS_TERMS).is_some() {
            return Err(format!("there are over {TIERS_TERMS} terms; repeat a wait with a count, as in `10s*3`"));
        }
        let mut terms: Vec<Term> = Vec::new();
        for text in list.split(',') {
            let term = Term::parse(text.trim())?;
            match terms.last_mut() {
                Some(last) if last.wait == term.wait => last.count += term.count,
                _ => terms.push(term),
            }
        }
        if terms.iter().map(|term| term.count).sum::<u32>() > TIERS_WAITS {
            return Err(format!("there are over {TIERS_WAITS} waits in all; use fewer and longer ones"));
        }
        let text = terms.iter().map(Term::to_string).collect::<Vec<_>>().join(",");
        Ok(Tiers(Some(Arc::new(Gradient { terms, text }))))
    }
}

impl Term {
    fn parse(text: &str) -> Result<Term, String> {
        if text.is_empty() {
            return Err("a wait is missing; write a list such as `10s*3,1m`, or `default`, or `none`".into());
        }
        let (wait, count) = text.split_once('*').unwrap_or((text, "1"));
        let count = count.trim().parse().ok().filter(|count| (1..=TIERS_WAITS).contains(count)).ok_or_else(|| {
            format!("in {} a count from 1 to {TIERS_WAITS} must follow `*`, as in `10s*3`", quoted(text))
        })?;
        let wait = parse_duration(wait).map_err(|Invalid(why)| why)?;
        if wait > TIERS_WAIT {
            return Err(format!("{} waits over 365d; write a shorter wait", quoted(text)));
        }
        Ok(Term { wait, count })
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format_duration(self.wait))?;
        if self.count > 1 { write!(f, "*{}", self.count) } else { Ok(()) }
    }
}

impl FromStr for Tiers {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Tiers, Invalid> {
        match text.trim() {
            // Most stored runs carry the standard text, and so share one list.
            list if list == STANDARD_TEXT || list.eq_ignore_ascii_case("default") => Ok(Tiers::standard()),
            list if list.eq_ignore_ascii_case("none") => Ok(Tiers::none()),
            list => Tiers::from_list(list).map_err(|why| Invalid(format!("tiers {}: {why}", quoted(text)))),
        }
    }
}

impl fmt::Display for Tiers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.is_none() { "none" } else { self.as_str() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(text: &str) -> String {
        let tiers: Tiers = text.parse().unwrap();
        (0..).map_while(|spent| tiers.wait_after(spent)).map(format_duration).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn waits_come_in_order_and_then_end() {
        assert_eq!(waits("10s*2,1m"), "10s 10s 1m");
        assert_eq!(waits("default"), "10s 10s 10s 30s 30s 1m 1m 5m 30m 1h 3h 6h");
        assert_eq!(waits("none"), "");
        assert_eq!(Tiers::standard().wait_after(u32::MAX), None);
    }

    #[test]
    fn the_canonical_text_reads_back() {
        for (text, canonical) in [
            (" 10s * 3 , 90 seconds*1 ", "10s*3,1m30s"),
            ("60s,1m*2,1s,1m", "1m*3,1s,1m"),
            ("365d*10000", "365d*10000"),
            ("Default", STANDARD_TEXT),
            ("none", "none"),
        ] {
            let tiers: Tiers = text.parse().unwrap();
            assert_eq!(tiers.to_string(), canonical);
            assert_eq!(canonical.parse(), Ok(tiers));
        }
        assert_eq!(Tiers::none().as_str(), "");
    }

    #[test]
    fn a_refusal_names_the_cause() {
        for (text, cause) in [
            ("", "a wait is missing"),
            ("10s,,1m", "a wait is missing"),
            ("10,30", "no unit"),
            ("3*10s", "must follow `*`"),
            ("10s*0", "must follow `*`"),
            ("10s*99999999999", "must follow `*`"),
            ("1s*10000,2s", "over 10000 waits"),
            ("366d", "over 365d"),
            (&["1s"; 65].join(","), "over 64 terms"),
        ] {
            let Invalid(message) = text.parse::<Tiers>().unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }
}
