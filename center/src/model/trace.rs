//! A run's place in a trace, read and written as W3C Trace Context specifies.

use tierce_proto as pb;

use super::{RunId, digest};

const SAMPLED: u8 = 1;
/// The flags that version `00` defines: `sampled` and `random-trace-id`. Others must not be passed on.
const KNOWN_FLAGS: u8 = 3;
/// What every party should pass on of a `tracestate`.
const STATE_BYTES: usize = 512;
const STATE_ENTRIES: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    pub id: u128,
    /// The span above; 0 at the trace's root.
    pub parent: u64,
    pub flags: u8,
    pub state: String,
    /// The center has spans of its own for the run. Otherwise it passes the context on as it came.
    pub has_spans: bool,
}

impl Trace {
    /// What a caller gave. A malformed context must not fail a request, so it counts as none.
    pub fn given(context: Option<&pb::TraceContext>) -> Option<Box<Self>> {
        Self::parse(context?, false).filter(|trace| trace.parent != 0)
    }

    pub fn parse(context: &pb::TraceContext, has_spans: bool) -> Option<Box<Self>> {
        let mut parts = context.traceparent.trim().split('-');
        let mut hex = |digits: usize| {
            let is_hex = |part: &&str| part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
            u128::from_str_radix(parts.next().filter(|part| part.len() == digits).filter(is_hex)?, 16).ok()
        };
        let (version, id, parent, flags) = (hex(2)?, hex(32)?, hex(16)? as u64, hex(2)? as u8 & KNOWN_FLAGS);
        // A later version may add parts.
        let is_valid = id != 0 && version != 0xff && (version > 0 || parts.next().is_none());
        is_valid.then(|| Box::new(Self { id, parent, flags, state: state(&context.tracestate), has_spans }))
    }

    /// A trace that begins with this run. Samplers take its id for random, which a run's own is not.
    pub fn begun_by(run: RunId) -> Self {
        let half = |name| u128::from(digest([run.to_string().as_str(), name]));
        Self {
            id: (half("high") << 64 | half("low")).max(1),
            parent: 0,
            flags: 0,
            state: String::new(),
            has_spans: false,
        }
    }

    /// The id of the center's span for an attempt, or with 0 for the run itself. Every node comes to the same.
    pub fn span_id(run: RunId, attempt: u32) -> u64 {
        digest([run.to_string().as_str(), &attempt.to_string()]).max(1)
    }

    /// The place of whatever that span leads to.
    pub fn below(&self, run: RunId, attempt: u32) -> Self {
        let parent = if self.has_spans { Self::span_id(run, attempt) } else { self.parent };
        Self { parent, has_spans: false, ..self.clone() }
    }

    pub fn is_sampled(&self) -> bool {
        self.flags & SAMPLED != 0
    }

    pub fn set_sampled(&mut self, is_sampled: bool) {
        self.flags = self.flags & !SAMPLED | u8::from(is_sampled);
    }

    pub fn record(&self) -> pb::TraceContext {
        let Self { id, parent, flags, state, .. } = self;
        pb::TraceContext { traceparent: format!("00-{id:032x}-{parent:016x}-{flags:02x}"), tracestate: state.clone() }
    }
}

/// The well-formed entries, as many from the left as fit.
fn state(text: &str) -> String {
    let is_entry = |entry: &&str| {
        let is_printable = entry.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        is_printable && entry.split_once('=').is_some_and(|(key, value)| !key.is_empty() && !value.is_empty())
    };
    let mut bytes = 0;
    let fits = |entry: &&str| {
        bytes += entry.len() + 1;
        bytes <= STATE_BYTES + 1
    };
    Vec::from_iter(text.split(',').map(str::trim).filter(is_entry).take(STATE_ENTRIES).take_while(fits)).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDS: &str = "4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7";

    #[test]
    fn a_traceparent_is_passed_on_in_version_zero_unless_it_is_malformed() {
        for (given, flags) in [
            (format!("00-{IDS}-01"), Some("01")),
            (format!(" 00-{IDS}-00 "), Some("00")),
            (format!("00-{IDS}-ff"), Some("03")),
            (format!("cc-{IDS}-01-more"), Some("01")),
            (format!("00-{IDS}-01-more"), None),
            (format!("ff-{IDS}-01"), None),
            (format!("00-{IDS}-+1"), None),
            (format!("00-{IDS}"), None),
            (format!("00-{}-01", IDS.to_uppercase()), None),
            (format!("00-{}-01", &IDS[1..]), None),
            (format!("00-{:032}-00f067aa0ba902b7-01", 0), None),
            (format!("00-{}-{:016}-01", &IDS[..32], 0), None),
        ] {
            let trace = Trace::given(Some(&pb::TraceContext { traceparent: given.clone(), ..Default::default() }));
            let passed_on = trace.map(|trace| trace.below(RunId::MIN, 1).record().traceparent);
            assert_eq!(passed_on, flags.map(|flags| format!("00-{IDS}-{flags}")), "{given}");
        }
    }

    #[test]
    fn a_tracestate_loses_only_whole_entries() {
        let long = format!("a={}", "x".repeat(506));
        assert_eq!(state(" a=1 ,, bad ,b=\n2, c=3"), "a=1,c=3");
        assert_eq!(state(&format!("{long},b=2,c=3")), format!("{long},b=2"));
    }
}
