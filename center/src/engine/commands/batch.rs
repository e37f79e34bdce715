//! What submits and callbacks share: a batch is stored all or none, and a key that is taken stores nothing.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tierce_proto as pb;

use crate::{
    engine::{Engine, Needs},
    model::{Caller, Origin, Refusal, Run, Split, Target, Terms, Trace, following::OWN_KEYS, instant, limits},
    schedule::{Tiers, Zone, parse_duration, parse_time},
};

/// One of a batch.
pub trait Item {
    const NAME: &str;

    fn key(&self) -> &String;
}

/// An item, understood.
pub struct Draft {
    pub target: Target,
    pub tiers: Tiers,
    pub timeout: Option<Duration>,
    pub at: Timestamp,
    pub terms: Option<Arc<Terms>>,
    pub subject: Option<pb::Subject>,
    pub supersedes: bool,
    pub trace: Option<Box<Trace>>,
}

pub fn need_keys(items: &[impl Item], needs: &mut Needs) {
    let keys = items.iter().map(Item::key).take(limits::BATCH_RUNS);
    needs.keys.extend(keys.filter(|key| (1..=limits::KEY_BYTES).contains(&key.len())).cloned());
}

/// How many runs one with these terms comes to, as far as is known before it starts.
fn runs_of(terms: Option<&Terms>) -> usize {
    if let Some(Split::Shards(shards)) = terms.and_then(|terms| terms.split) { shards as usize } else { 1 }
}

pub fn tiers(text: &str) -> Result<Tiers, Refusal> {
    Ok(if text.is_empty() { Tiers::standard() } else { text.parse()? })
}

impl Engine {
    /// Gives `None` for an item whose key is taken: a repeat gets the first one's answer, even if it is no longer valid.
    pub(super) fn draft_all<I: Item>(
        &self,
        items: &[I],
        mut draft: impl FnMut(&I) -> Result<Draft, Refusal>,
    ) -> Result<Vec<Option<Draft>>, Refusal> {
        let (count, most) = (items.len(), limits::BATCH_RUNS);
        if count > most {
            return Err(Refusal::Invalid(format!("a batch of {count} runs is over the limit of {most}; split it")));
        }
        let mut one = |item: &I| {
            limits::check_size("the key", item.key().len(), limits::KEY_BYTES, "use a hash of it")?;
            if item.key().starts_with(OWN_KEYS) {
                return Err(Refusal::Invalid(format!(
                    "keys that start with `{OWN_KEYS}` are the center's; use another"
                )));
            }
            (!self.turn.keys.contains_key(item.key())).then(|| draft(item)).transpose()
        };
        let place =
            |i: usize, refusal: Refusal| if count > 1 { refusal.at(format!("{} {}", I::NAME, i + 1)) } else { refusal };
        let drafts = items.iter().enumerate().map(|(i, item)| one(item).map_err(|refusal| place(i, refusal)));
        let drafts: Vec<_> = drafts.collect::<Result<_, _>>()?;
        self.check_room_to_wait(drafts.iter().flatten().map(|draft| runs_of(draft.terms.as_deref())).sum())?;
        Ok(drafts)
    }

    pub(super) fn add_all(
        &mut self,
        items: &[impl Item],
        drafts: Vec<Option<Draft>>,
        origin: Origin,
        caller: &Caller,
    ) -> pb::SubmitResponse {
        let add = |(key, draft): (&String, Option<Draft>)| {
            if let Some(id) = self.turn.keys.get(key) {
                return Some(pb::Submitted { id: id.to_string(), duplicate: true });
            }
            let Draft { target, tiers, timeout, at, terms, subject, supersedes, trace } = draft?;
            let run = Run { trace, ..self.new_run(origin, target) };
            if !key.is_empty() {
                self.turn.keys.insert(key.clone(), run.id);
            }
            let (created_by, subject) = (Some(caller.clone()), subject.map(Box::new));
            let mut run = Run { key: key.clone(), tiers, timeout, scheduled_at: at, terms, created_by, subject, ..run };
            // A time in the past does not jump the lane.
            run.fall_due(at.max(self.now));
            let id = self.add_run(run);
            self.join_line(id, supersedes);
            Some(pb::Submitted { id: id.to_string(), duplicate: false })
        };
        pb::SubmitResponse { runs: items.iter().map(Item::key).zip(drafts).filter_map(add).collect() }
    }

    pub(super) fn start_time(&self, delay: &str, at: &str, zone: &Zone) -> Result<Timestamp, Refusal> {
        match (delay, at) {
            ("", "") => Ok(self.now),
            ("", at) => Ok(parse_time(at, zone)?),
            (delay, "") => Ok(instant::after(self.now, parse_duration(delay)?)),
            _ => Err(Refusal::Invalid("a run starts after a delay or at a time, not both; keep one".into())),
        }
    }

    /// The zone in which a request's local times are read.
    pub(super) fn zone(&self, name: &str) -> Result<Zone, Refusal> {
        Ok(if name.is_empty() { self.settings.zone.clone() } else { name.parse()? })
    }
}
