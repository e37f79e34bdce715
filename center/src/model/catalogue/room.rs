//! Keeps a catalogue within its limits, however many deploys change its handlers.

use std::cmp::Reverse;

use jiff::Timestamp;
use tierce_proto as pb;

use super::{Catalogue, Offer};
use crate::model::{Map, Refusal, Set, Signature, limits};

/// What some handlers take up.
#[derive(Clone, Default)]
struct Tally {
    handlers: usize,
    bytes: usize,
    patterns: usize,
    overloads: Map<String, usize>,
}

impl Tally {
    /// Leaves out one that does not fit.
    fn add(&mut self, offer: &Offer) -> Result<(), Refusal> {
        let name = offer.signature.name();
        let overloads = self.overloads.entry(name.to_owned()).or_default();
        let (bytes, patterns) = (self.bytes + offer.bytes, self.patterns + offer.patterns);
        let totals = [
            (self.handlers + 1, limits::HANDLERS_PER_APP, "handlers"),
            (*overloads + 1, limits::OVERLOADS, "overloads of one method"),
            (bytes, limits::HANDLER_BYTES_PER_APP, "bytes of handlers"),
            (patterns, limits::PATTERNS_PER_APP, "patterns in schemas"),
        ];
        if let Some((_, most, what)) = totals.into_iter().find(|(total, most, _)| total > most) {
            return Err(Refusal::Invalid(format!(
                "with `{name}`, the app's workers would be over the limit of {most} {what}; offer fewer"
            )));
        }
        (self.handlers, self.bytes, self.patterns, *overloads) = (self.handlers + 1, bytes, patterns, *overloads + 1);
        Ok(())
    }
}

impl Catalogue {
    /// Parses a worker's handlers. Returns them, and those to forget for their room: the longest retired.
    /// `live` gives what the other workers offer, which is slow to gather and matters only when room is short.
    pub fn make_room<'a>(
        &self,
        handlers: &[pb::Handler],
        now: Timestamp,
        live: impl FnOnce() -> Set<&'a Signature>,
    ) -> Result<(Vec<Offer>, Vec<Signature>), Refusal> {
        let (mut offers, mut tally) = (Vec::new(), Tally::default());
        for handler in handlers {
            let offer = self.offer(handler, now)?;
            tally.add(&offer)?;
            offers.push(offer);
        }
        let offered: Set<_> = offers.iter().map(|offer| &offer.signature).collect();
        let mut others: Vec<_> = self.offers().filter(|known| !offered.contains(&known.signature)).collect();
        let mut trial = tally.clone();
        if others.iter().all(|known| trial.add(known).is_ok()) {
            return Ok((offers, Vec::new()));
        }

        let (live, mut forgotten) = (live(), Vec::new());
        others.sort_by_key(|known| Reverse((live.contains(&known.signature), known.offered_at)));
        for known in others {
            match tally.add(known) {
                Err(refusal) if live.contains(&known.signature) => return Err(refusal),
                Err(_) => forgotten.push(known.signature.clone()),
                Ok(()) => {}
            }
        }
        Ok((offers, forgotten))
    }

    pub fn remove(&mut self, signature: &Signature) {
        let Some(overloads) = self.by_name.get_mut(signature.name()) else { return };
        overloads.retain(|offer| offer.signature != *signature);
        if overloads.is_empty() {
            self.by_name.remove(signature.name());
        }
    }

    /// Most workers offer what others have, and schemas are slow to compile.
    fn offer(&self, handler: &pb::Handler, now: Timestamp) -> Result<Offer, Refusal> {
        match self.overloads(&Offer::signature_of(handler)?).iter().find(|known| known.handler == *handler) {
            Some(known) => Ok(Offer { offered_at: now, ..known.clone() }),
            None => Offer::parse(handler.clone(), now),
        }
    }
}
