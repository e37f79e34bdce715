use jiff::Timestamp;
use tierce_proto as pb;

use super::{Refusal, instant};
use crate::schedule::{Zone, parse_duration, parse_time, quoted};

/// A pause of a task or of an app.
#[derive(Clone)]
pub struct Pause {
    pub since: Timestamp,
    /// The first instant that is not in it.
    pub until: Option<Timestamp>,
    pub by: String,
}

impl Pause {
    /// Reads when a pause that begins at `present` ends: a time, or a duration from then.
    pub fn parse_until(text: &str, zone: &Zone, present: Timestamp) -> Result<Option<Timestamp>, Refusal> {
        let until = match parse_duration(text) {
            _ if text.is_empty() => return Ok(None),
            Ok(span) => instant::after(present, span),
            Err(_) => parse_time(text, zone).map_err(|invalid| {
                Refusal::Invalid(format!("until: {invalid}; a duration such as `2h` means that long from now"))
            })?,
        };
        if until <= present {
            return Err(Refusal::Invalid(format!(
                "--until {} has passed, read in {zone}; give a later time",
                quoted(text)
            )));
        }
        Ok(Some(until))
    }

    pub fn from_record(record: pb::Pause) -> Self {
        let since = instant::from_proto(record.since).unwrap_or_default();
        Self { since, until: instant::from_proto(record.until), by: record.paused_by }
    }

    pub fn record(&self) -> pb::Pause {
        let (since, until) = (instant::to_proto(self.since), self.until.and_then(instant::to_proto));
        pb::Pause { since, until, paused_by: self.by.clone() }
    }

    pub fn lasts_past(&self, at: Timestamp) -> bool {
        self.until.is_none_or(|until| at < until)
    }
}
