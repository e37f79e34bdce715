//! What can be wrong with an app. `troubles.proto` explains the kinds.

mod words;

use std::{str::FromStr, time::Duration};

use jiff::Timestamp;
use tierce_proto as pb;
pub use tierce_proto::trouble::Kind;
pub use words::{path, subject, summary};

use super::{AppName, EndpointName, Refusal, Run, Signature, Target, TaskName, instant, limits};
use crate::schedule::quoted;

#[rustfmt::skip]
pub const KINDS: [Kind; 8] = [
    Kind::Stopped, Kind::NoWorker, Kind::Parked, Kind::Failed, Kind::Slow, Kind::Overdue, Kind::Skipping, Kind::Backlog,
];

/// Names one of an app's troubles.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TroubleKey(pub Kind, pub Site);

/// What in an app has a trouble.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    App,
    Task(TaskName),
    Handler(Signature),
    Endpoint(EndpointName),
}

impl Site {
    pub fn of(run: &Run) -> Self {
        match (run.root_task(), &run.target) {
            (Some(task), _) => Self::Task(task.clone()),
            (None, Target::Handler(binding)) => Self::Handler(binding.handler.clone()),
            (None, Target::Http(http)) => Self::Endpoint(http.endpoint.clone()),
        }
    }

    /// Empty unless it is a task.
    pub fn task(&self) -> &str {
        if let Self::Task(task) = self { task.as_str() } else { "" }
    }
}

impl TroubleKey {
    /// The trouble as it is when it begins.
    pub fn begin(&self, app: &AppName, since: Timestamp) -> pb::Trouble {
        let (kind, since) = (self.0.into(), instant::to_proto(since));
        let mut trouble = pb::Trouble { app: app.to_string(), kind, since, last_at: since, ..Default::default() };
        match &self.1 {
            Site::App => {}
            Site::Task(task) => trouble.task = task.to_string(),
            Site::Handler(handler) => trouble.handler = handler.to_string(),
            Site::Endpoint(endpoint) => trouble.endpoint = endpoint.to_string(),
        }
        trouble
    }
}

/// The name of a trouble's record, and its place among pages.
pub fn key_of(trouble: &pb::Trouble) -> String {
    format!("{} {}", trouble.kind().as_str_name(), site_of(trouble))
}

/// Tells a trouble's site from all others of its app.
pub fn site_of(trouble: &pb::Trouble) -> String {
    let sites = [("task", &trouble.task), ("handler", &trouble.handler), ("endpoint", &trouble.endpoint)];
    sites.iter().find(|(_, name)| !name.is_empty()).map_or("app ".into(), |(site, name)| format!("{site} {name}"))
}

impl FromStr for TroubleKey {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let malformed = || Refusal::not_a_page("a list of troubles");
        let (kind, site) = text.split_once(' ').ok_or_else(malformed)?;
        let site = match site.split_once(' ').ok_or_else(malformed)? {
            ("app", _) => Site::App,
            ("task", name) => Site::Task(name.parse()?),
            ("handler", name) => Site::Handler(Signature::parse(name, &[])?),
            ("endpoint", name) => Site::Endpoint(name.parse()?),
            _ => return Err(malformed()),
        };
        Ok(Self(parse_kind(kind)?, site))
    }
}

pub fn parse_kind(text: &str) -> Result<Kind, Refusal> {
    let kind = Kind::from_str_name(&text.trim().to_ascii_lowercase().replace(['-', ' '], "_"));
    kind.filter(|kind| KINDS.contains(kind)).ok_or_else(|| {
        let kinds = KINDS.map(|kind| kind.as_str_name()).join(", ");
        Refusal::Invalid(format!("{} is not a kind of trouble; use one of {kinds}", quoted(text)))
    })
}

/// What is known of an app that gives no answer.
pub fn of_silent_app(app: &AppName, since: Timestamp, cause: &str) -> pb::Trouble {
    let detail = first_line(&format!("it does not answer: {cause}"));
    pb::Trouble { count: 1, detail, ..TroubleKey(Kind::Stopped, Site::App).begin(app, since) }
}

pub fn lasted(trouble: &pb::Trouble, now: Timestamp) -> Duration {
    let at = |at| instant::from_proto(at).unwrap_or(now);
    instant::between(at(trouble.since), at(trouble.ended_at))
}

/// The first line that has text, cut short, and with nothing that could move a cursor or turn the writing round.
pub fn first_line(text: &str) -> String {
    let mut lines = text.split(['\n', '\r', '\u{2028}', '\u{2029}']).map(str::trim);
    let line = limits::cut(lines.find(|line| !line.is_empty()).unwrap_or_default(), limits::DETAIL_BYTES, 0);
    line.replace(|c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'), " ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_detail_is_one_harmless_line() {
        for (error, line) in [
            ("\n  bank closed \r\nat line 7", "bank closed"),
            ("a\rBcc: b", "a"),
            ("\x1b[2Jred\u{202e}txt", " [2Jred txt"),
            ("", ""),
        ] {
            assert_eq!(super::first_line(error), line);
        }
    }
}
