//! What the holder of a ticket, or a person in their place, can say of a call.

use tierce_proto as pb;

use super::Command;
use crate::{
    engine::{Engine, Needs},
    model::{Caller, Entry, EntryKey, EntryState, Refusal, Ticket},
};

impl Command for pb::FinishTicket {
    type Reply = pb::LedgerEntry;

    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        engine.need_entry_of(&self.ticket, needs);
    }

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        let (ticket, wanted) = (&self.ticket.parse()?, self.state());
        match engine.entry_of(ticket)?.state {
            state if state == wanted => {}
            EntryState::Processing | EntryState::Unknown => {
                engine.update_entry(&ticket.key, |entry| entry.state = wanted)
            }
            _ if wanted == EntryState::Unknown => {}
            state => return Err(already(state, "prepare the call again")),
        }
        engine.describe_entry(&ticket.key)
    }
}

impl Command for pb::RenewTicket {
    type Reply = pb::LedgerEntry;

    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        engine.need_entry_of(&self.ticket, needs);
    }

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        let ticket = self.ticket.parse()?;
        let &Entry { state, lease, .. } = engine.entry_of(&ticket)?;
        if state != EntryState::Processing {
            return Err(already(state, "it has no lease to renew"));
        }
        // Nothing is written, since a load starts every lease again.
        engine.ledger.lease(&ticket.key, Some(engine.uptime + lease));
        engine.describe_entry(&ticket.key)
    }
}

impl Command for pb::ReleaseEntry {
    type Reply = pb::LedgerEntry;

    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        EntryKey::parse(&self.uri, &self.key).into_iter().for_each(|key| engine.ledger.need(key, needs));
    }

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        let key = EntryKey::parse(&self.uri, &self.key)?;
        let before = engine.describe_entry(&key)?;
        match before.state() {
            // The way out for a subject that was given a timestamp far in the future.
            _ if key.is_subject() => {
                engine.update_entry(&key, |entry| {
                    (entry.state, entry.timestamp, entry.newest) = (EntryState::Unknown, None, None)
                });
            }
            EntryState::Processing => engine.update_entry(&key, |entry| entry.state = EntryState::Unknown),
            EntryState::Unknown => {}
            state => return Err(already(state, "no ticket holds it")),
        }
        engine.describe_entry(&key)
    }
}

impl Engine {
    fn need_entry_of(&self, ticket: &str, needs: &mut Needs) {
        ticket.parse().into_iter().for_each(|ticket: Ticket| self.ledger.need(ticket.key, needs));
    }

    fn entry_of(&self, ticket: &Ticket) -> Result<&Entry, Refusal> {
        let entry = self.ledger.entries.get(&ticket.key).filter(|entry| entry.state != EntryState::Unspecified);
        entry.filter(|entry| entry.ticket == ticket.number).ok_or_else(|| {
            Refusal::Conflict(format!(
                "this ticket is not current in app `{}`; see `tierce ledger show` for its entry",
                self.app
            ))
        })
    }

    fn describe_entry(&self, key: &EntryKey) -> Result<pb::LedgerEntry, Refusal> {
        let entry = self.ledger.entries.get(key).filter(|entry| entry.state != EntryState::Unspecified);
        Ok(entry.ok_or_else(|| key.unknown())?.describe(&self.app, key))
    }
}

fn already(state: EntryState, advice: &str) -> Refusal {
    Refusal::Conflict(format!("the entry is already `{}`; {advice}", state.as_str_name()))
}
