//! The ledger's entries and tickets, and its one rule.

use std::{cmp::Ordering, fmt, str::FromStr, sync::Arc};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use prost::Message;
use tierce_proto as pb;

pub use tierce_proto::{ledger_entry::State as EntryState, prepare_response::Decision};

use super::{AppName, Refusal, RunId, instant, limits};
use crate::schedule::quoted;

/// The URIs of subjects' entries start with this, and no other may.
const SUBJECTS: &str = "tierce:";

/// Whether a call with `timestamp` may be made, when the latest one had `latest` and is in `state`.
pub fn decide(state: EntryState, latest: Option<Timestamp>, timestamp: Timestamp) -> Decision {
    match (state, latest.map_or(Ordering::Equal, |latest| timestamp.cmp(&latest))) {
        (EntryState::Unspecified, _) => Decision::Granted,
        (EntryState::Processing, _) => Decision::Locked,
        (_, Ordering::Less) => Decision::Outdated,
        (EntryState::Completed, Ordering::Equal) => Decision::Duplicate,
        (EntryState::Unknown, Ordering::Equal) => Decision::Uncertain,
        (EntryState::Failed, Ordering::Equal) | (_, Ordering::Greater) => Decision::Granted,
    }
}

/// A URI and a key, with a NUL between them, which a URI cannot hold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryKey(Arc<str>);

impl EntryKey {
    pub fn parse(uri: &str, key: &str) -> Result<Self, Refusal> {
        limits::check_size("the URI", uri.len(), limits::LEDGER_NAME_BYTES, "shorten it")?;
        limits::check_size("the key", key.len(), limits::LEDGER_NAME_BYTES, "use a hash of it")?;
        if uri.is_empty() || key.is_empty() || uri.contains(char::is_control) {
            return Err(Refusal::Invalid(
                "an entry needs a URI with no control character, and a key; give both".into(),
            ));
        }
        Ok(Self(format!("{uri}\0{key}").into()))
    }

    pub fn of_subject(subject: &pb::Subject) -> Self {
        let endpoint = subject.endpoint.split_once('/').map_or("", |(_, name)| name);
        Self(format!("{SUBJECTS}{endpoint}\0{}", subject.name).into())
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let is_key = |text: &&str| text.len() <= 2 * limits::LEDGER_NAME_BYTES + 1 && text.contains('\0');
        str::from_utf8(bytes).ok().filter(is_key).map(|text| Self(text.into()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    pub fn parts(&self) -> (&str, &str) {
        self.0.split_once('\0').unwrap_or_default()
    }

    pub fn is_subject(&self) -> bool {
        self.0.starts_with(SUBJECTS)
    }

    pub fn unknown(&self) -> Refusal {
        let (uri, key) = self.parts();
        Refusal::NotFound(format!(
            "the ledger has no entry for {} and {}; see `tierce ledger list`",
            quoted(uri),
            quoted(key)
        ))
    }
}

/// The right to finish one call. It names its entry, so that nothing has to be looked up by ticket.
pub struct Ticket {
    pub key: EntryKey,
    pub number: u64,
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x}.{}", self.number, BASE64_URL_SAFE_NO_PAD.encode(self.key.as_bytes()))
    }
}

impl FromStr for Ticket {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let ticket = text.trim().split_once('.').and_then(|(number, key)| {
            let key =
                EntryKey::from_bytes(&BASE64_URL_SAFE_NO_PAD.decode(key).ok()?).filter(|key| !key.is_subject())?;
            Some(Self { key, number: u64::from_str_radix(number, 16).ok()? })
        });
        ticket.ok_or_else(|| {
            Refusal::Invalid(format!("{} is not a ticket; give the whole word that `prepare` answered", quoted(text)))
        })
    }
}

/// What is known of one URI and key. `ledger.proto` explains the fields. The default is no entry.
#[derive(Clone, Default)]
pub struct Entry {
    pub state: EntryState,
    pub timestamp: Option<Timestamp>,
    pub updated_at: Timestamp,
    pub lease: std::time::Duration,
    pub prepared_by: String,
    pub ticket: u64,
    pub request_id: String,
    pub uncertain: bool,
    pub line: Vec<RunId>,
    pub first_is_released: bool,
    pub newest: Option<Timestamp>,
    pub superseded_by: Option<RunId>,
}

impl Entry {
    /// One that cannot be read is `unknown` for every timestamp, as forgetting it would let a duplicate through.
    pub fn decode(body: &[u8]) -> Self {
        let Ok(stored @ pb::StoredEntry { entry: Some(_), .. }) = pb::StoredEntry::decode(body) else {
            return Self { state: EntryState::Unknown, ..Default::default() };
        };
        let entry = stored.entry.unwrap_or_default();
        Self {
            state: entry.state(),
            timestamp: instant::from_proto(entry.timestamp),
            updated_at: instant::from_proto(entry.updated_at).unwrap_or_default(),
            lease: instant::duration_from_proto(entry.lease).unwrap_or_default(),
            prepared_by: entry.prepared_by,
            ticket: stored.ticket,
            request_id: stored.request_id,
            uncertain: stored.uncertain,
            line: stored.line.chunks(16).filter_map(RunId::from_bytes).collect(),
            first_is_released: stored.first_is_released,
            newest: instant::from_proto(stored.newest),
            superseded_by: RunId::from_bytes(&stored.superseded_by),
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let stored = pb::StoredEntry {
            entry: Some(self.record()),
            ticket: self.ticket,
            request_id: self.request_id.clone(),
            uncertain: self.uncertain,
            line: self.line.iter().flat_map(|id| id.to_array()).collect(),
            first_is_released: self.first_is_released,
            newest: self.newest.and_then(instant::to_proto),
            superseded_by: self.superseded_by.map(RunId::to_bytes).unwrap_or_default(),
        };
        stored.encode_to_vec()
    }

    pub fn describe(&self, app: &AppName, key: &EntryKey) -> pb::LedgerEntry {
        let (uri, key) = key.parts();
        pb::LedgerEntry { app: app.to_string(), uri: uri.to_owned(), key: key.to_owned(), ..self.record() }
    }

    fn record(&self) -> pb::LedgerEntry {
        pb::LedgerEntry {
            state: self.state.into(),
            timestamp: self.timestamp.and_then(instant::to_proto),
            updated_at: instant::to_proto(self.updated_at),
            lease: instant::duration_to_proto(self.lease).filter(|_| !self.lease.is_zero()),
            prepared_by: self.prepared_by.clone(),
            ..Default::default()
        }
    }

    /// Whether a ticket or a callback still depends on it, so that no retention may take it.
    pub fn is_in_use(&self) -> bool {
        self.state == EntryState::Processing || !self.line.is_empty()
    }

    pub fn is_blank(&self) -> bool {
        self.state == EntryState::Unspecified && self.line.is_empty()
    }

    /// Whether an engine has to look at it unasked: to time a lease, or to finish moving a subject's line on.
    pub fn is_unfinished(&self) -> bool {
        self.state == EntryState::Processing
            || self.superseded_by.is_some()
            || !self.line.is_empty() && !self.first_is_released
    }
}
