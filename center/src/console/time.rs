//! Instants in the reader's zone, and durations.

use jiff::Timestamp;
use maud::{Markup, html};

use crate::{
    model::{instant, wording},
    schedule::Zone,
};

type Stamp = Option<prost_types::Timestamp>;

pub struct Clock {
    pub now: Timestamp,
    pub zone: Zone,
}

impl Clock {
    pub fn format(&self, at: Timestamp, format: &str) -> String {
        at.to_zoned_datetime(self.zone.time_zone().clone()).strftime(format).to_string()
    }

    /// With as much of its date as differs from today's.
    pub fn short(&self, at: Timestamp) -> String {
        let [day, today] = [at, self.now].map(|at| self.zone.time_zone().to_datetime(at).date());
        let with_date = if day.year() == today.year() { "%b %-d, %T" } else { "%F %T" };
        self.format(at, if day == today { "%T" } else { with_date })
    }

    /// One of the center's reasons, with its instants as the reader's clock has them.
    pub fn localise(&self, text: &str) -> String {
        let word = |word: &str| {
            let instant = word.trim_end_matches([' ', ',', ';', '.', ':']);
            instant.parse().map_or(word.into(), |at| word.replacen(instant, &self.short(at), 1))
        };
        text.split_inclusive(' ').map(word).collect()
    }

    pub fn brief(&self, at: Stamp) -> Markup {
        self.show(at, |at| self.short(at))
    }

    /// Such as `3m ago` or `in 2h`.
    pub fn relative(&self, at: Stamp) -> Markup {
        self.show(at, |at| wording::offset(at.duration_since(self.now)))
    }

    pub fn both(&self, at: Stamp) -> Markup {
        html! { (self.brief(at)) @if at.is_some() { " " span.quiet { (self.relative(at)) } } }
    }

    pub fn show(&self, at: Stamp, text: impl Fn(Timestamp) -> String) -> Markup {
        html! {
            @if let Some(at) = instant::from_proto(at) {
                time datetime=(format!("{at:.3}")) title=(self.format(at, "%a %F %T%.f %:z")) { (text(at)) }
            }
        }
    }
}

/// Empty if it is unset.
pub fn span(duration: Option<prost_types::Duration>) -> String {
    instant::duration_from_proto(duration).map(wording::rough).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reasons_instants_are_local_with_only_the_date_that_is_needed() {
        let clock = Clock { now: "2027-03-01T00:00Z".parse().unwrap(), zone: "Asia/Shanghai".parse().unwrap() };
        let reason = "slot 2027-03-01 from 2027-03-01T01:00:00Z, until 2027-03-01T17:00:00Z";
        assert_eq!(clock.localise(reason), "slot 2027-03-01 from 09:00:00, until Mar 2, 01:00:00");
    }
}
