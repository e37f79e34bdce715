//! Where and when a run may start. `runs.proto` explains the fields.

use std::{sync::Arc, time::Duration};

use tierce_proto as pb;

use super::{OnLost, Refusal, Route, Signature, limits, optional};
use crate::schedule::{format_duration, parse_duration, quoted};

#[derive(Clone, Debug, PartialEq)]
pub struct Terms {
    pub route: Route,
    /// Sorted.
    pub labels: Vec<String>,
    pub group: String,
    pub priority: Duration,
    pub expire: Option<Duration>,
    pub on_lost: OnLost,
    pub split: Option<Split>,
    pub reduce: Option<Signature>,
}

/// How a run becomes children, in the place of an attempt of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Split {
    Shards(u32),
    Broadcast,
}

pub static USUAL_TERMS: Terms = Terms {
    route: Route::LeastBusy,
    labels: Vec::new(),
    group: String::new(),
    priority: Duration::ZERO,
    expire: None,
    on_lost: OnLost::Tiers,
    split: None,
    reduce: None,
};

/// The terms among the fields of a `TaskSpec` or a `Submission`.
macro_rules! terms_of {
    ($flat:expr) => {
        tierce_proto::Terms {
            route: $flat.route.clone(),
            labels: $flat.labels.clone(),
            group: $flat.group.clone(),
            priority: $flat.priority.clone(),
            expire: $flat.expire.clone(),
            on_lost: $flat.on_lost.clone(),
            shards: $flat.shards,
            broadcast: $flat.broadcast,
            reduce: $flat.reduce.clone(),
        }
    };
}
pub(crate) use terms_of;

impl Terms {
    /// Gives `None` for the usual terms, which most runs have, and which then cost them nothing.
    pub fn parse(typed: &pb::Terms) -> Result<Option<Arc<Self>>, Refusal> {
        limits::check_size("the group", typed.group.len(), limits::KEY_BYTES, "use a hash of it")?;
        if typed.group == "*" {
            return Err(Refusal::Invalid(
                "in a limit `*` stands for each group, so none has that name; use another".into(),
            ));
        }
        let terms = Self {
            route: optional(&typed.route)?.unwrap_or(Route::LeastBusy),
            labels: parse_labels(&typed.labels)?,
            group: typed.group.clone(),
            priority: parse_priority(&typed.priority)?,
            expire: parse_span("expire", &typed.expire)?,
            on_lost: optional(&typed.on_lost)?.unwrap_or(OnLost::Tiers),
            split: parse_split(typed)?,
            reduce: parse_reduce(typed)?,
        };
        Ok(terms.shared())
    }

    /// As [`Self::parse`], for a run that no worker gets.
    pub fn parse_for_http(typed: &pb::Terms) -> Result<Option<Arc<Self>>, Refusal> {
        let terms = Self::parse(typed)?;
        let is_for_workers = |terms: &Arc<Self>| {
            terms.route != Route::LeastBusy
                || terms.on_lost != OnLost::Tiers
                || !terms.labels.is_empty()
                || terms.split.is_some()
        };
        if terms.as_ref().is_some_and(is_for_workers) {
            return Err(Refusal::Invalid(
                "no worker gets an HTTP request; leave out --route, --label, --on-lost, --shards and --broadcast"
                    .into(),
            ));
        }
        Ok(terms)
    }

    pub fn shared(self) -> Option<Arc<Self>> {
        (self != USUAL_TERMS).then(|| Arc::new(self))
    }

    /// What a child has unless it says otherwise.
    pub fn for_children(&self) -> Self {
        Self { expire: None, split: None, reduce: None, ..self.clone() }
    }

    pub fn record(&self) -> pb::Terms {
        let unless = |is_usual: bool, text: &dyn ToString| if is_usual { String::new() } else { text.to_string() };
        pb::Terms {
            route: unless(self.route == Route::LeastBusy, &self.route),
            labels: self.labels.clone(),
            group: self.group.clone(),
            priority: if self.priority.is_zero() { String::new() } else { format_duration(self.priority) },
            expire: self.expire.map(format_duration).unwrap_or_default(),
            on_lost: unless(self.on_lost == OnLost::Tiers, &self.on_lost),
            shards: if let Some(Split::Shards(shards)) = self.split { shards } else { 0 },
            broadcast: self.split == Some(Split::Broadcast),
            reduce: self.reduce.as_ref().map(Signature::to_string).unwrap_or_default(),
        }
    }
}

/// Sorts them, and takes apart any that have commas between them.
pub fn parse_labels(typed: &[String]) -> Result<Vec<String>, Refusal> {
    let (most, longest, mut labels) = (limits::LABELS, limits::LONG_NAME_BYTES, Vec::new());
    for typed in typed.iter().flat_map(|list| list.split(',')).map(str::trim).filter(|label| !label.is_empty()) {
        let label = Vec::from_iter(typed.split('=').map(str::trim)).join("=");
        if label.len() > longest || !label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.:/=".contains(&b)) {
            return Err(Refusal::Invalid(format!(
                "{} is not a label; use up to {longest} ASCII letters, digits, `-`, `_`, `.`, `:`, `/` and `=`",
                quoted(typed)
            )));
        }
        if let Err(at) = labels.binary_search(&label) {
            labels.insert(at, label);
        }
        if labels.len() > most {
            return Err(Refusal::Invalid(format!("the labels are over the limit of {most}; use fewer")));
        }
    }
    Ok(labels)
}

/// Reads a duration for which empty, zero and `none` all mean that there is none.
pub fn parse_span(field: &str, text: &str) -> Result<Option<Duration>, Refusal> {
    if text.is_empty() || text.trim().eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    let span = parse_duration(text).map_err(|invalid| Refusal::from(invalid).at(field))?;
    Ok(Some(span).filter(|span| !span.is_zero()))
}

fn parse_priority(text: &str) -> Result<Duration, Refusal> {
    let priority = parse_span("priority, which is a head start", text)?.unwrap_or_default();
    if priority > limits::PRIORITY {
        let most = format_duration(limits::PRIORITY);
        return Err(Refusal::Invalid(format!("the priority is over the limit of {most}; use a shorter head start")));
    }
    Ok(priority)
}

fn parse_split(typed: &pb::Terms) -> Result<Option<Split>, Refusal> {
    let refuse = |why: &str| Err(Refusal::Invalid(why.into()));
    match (typed.shards, typed.broadcast) {
        (0, false) => Ok(None),
        (0, true) => Ok(Some(Split::Broadcast)),
        (_, true) => refuse("a broadcast has one shard for each worker; keep --shards or --broadcast"),
        (shards @ ..=limits::SHARDS, false) => Ok(Some(Split::Shards(shards))),
        (shards, false) => {
            refuse(&format!("{shards} shards are over the limit of {}; fan out instead", limits::SHARDS))
        }
    }
}

fn parse_reduce(typed: &pb::Terms) -> Result<Option<Signature>, Refusal> {
    if typed.reduce.is_empty() {
        return Ok(None);
    }
    let reduce = Signature::parse(&typed.reduce, &[]).map_err(|refusal| refusal.at("reduce"))?;
    if typed.shards == 0 && !typed.broadcast {
        return Err(Refusal::Invalid("--reduce runs after shards; give --shards or --broadcast too".into()));
    }
    if reduce.types().next().is_some() {
        return Err(Refusal::Invalid(format!(
            "--reduce gives no arguments, so `{reduce}` cannot be it; name one with none"
        )));
    }
    Signature::parse(&format!("{}()", reduce.name()), &[]).map(Some)
}
