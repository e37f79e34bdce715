use std::{collections::BTreeSet, time::Duration};

use super::{Engine, EntryChange, Needs, TURN_WEIGHT};
use crate::model::{Entry, EntryKey, EntryState, Map, Set};

/// The entries that tickets hold, and for one turn those that its events name.
#[derive(Default)]
pub struct Ledger {
    pub entries: Map<EntryKey, Entry>,
    /// When each ticket's lease runs out, on the engine's uptime. A load starts them all again.
    leases: Map<EntryKey, Duration>,
    expiries: BTreeSet<(Duration, EntryKey)>,
    borrowed: Vec<EntryKey>,
    changed: Set<EntryKey>,
    /// The patterns of URIs that are answered `skipped`.
    pub skips: Vec<String>,
}

impl Ledger {
    pub fn borrow(&mut self, key: EntryKey, entry: Entry) {
        self.borrowed.push(key.clone());
        self.entries.entry(key).or_insert(entry);
    }

    pub fn need(&self, key: EntryKey, needs: &mut Needs) {
        needs.entries.extend((!self.entries.contains_key(&key)).then_some(key));
    }

    /// Sets when the entry's lease runs out, or with `None` that it has none.
    pub fn lease(&mut self, key: &EntryKey, until: Option<Duration>) {
        if let Some(old) = self.leases.remove(key) {
            self.expiries.remove(&(old, key.clone()));
        }
        if let Some(until) = until {
            self.leases.insert(key.clone(), until);
            self.expiries.insert((until, key.clone()));
        }
    }

    pub fn leased_until(&self, key: &EntryKey) -> Option<Duration> {
        self.leases.get(key).copied()
    }

    pub fn tickets(&self) -> usize {
        self.leases.len()
    }

    pub fn next_expiry(&self) -> Option<Duration> {
        self.expiries.first().map(|(at, _)| *at)
    }
}

impl Engine {
    /// The only way to change an entry, which must have been loaded.
    pub(super) fn update_entry(&mut self, key: &EntryKey, change: impl FnOnce(&mut Entry)) {
        let Some(entry) = self.ledger.entries.get_mut(key) else { return };
        change(entry);
        entry.updated_at = self.now;
        let until = (entry.state == EntryState::Processing).then(|| self.uptime + entry.lease);
        self.ledger.lease(key, until);
        self.ledger.changed.insert(key.clone());
    }

    /// The call of a holder that has gone quiet may or may not have gone through.
    pub(super) fn expire_tickets(&mut self) {
        let expired = self.ledger.expiries.iter().take_while(|(at, _)| *at <= self.uptime).take(TURN_WEIGHT);
        for key in expired.map(|(_, key)| key.clone()).collect::<Vec<_>>() {
            self.update_entry(&key, |entry| entry.state = EntryState::Unknown);
        }
    }

    /// Adds the turn's entries to its changes, and forgets those that no ticket holds.
    pub(super) fn shelve_entries(&mut self) {
        let Ledger { entries, leases, borrowed, changed, .. } = &mut self.ledger;
        for key in std::mem::take(changed) {
            let change = entries.get(&key).filter(|entry| !entry.is_blank()).map(|entry| EntryChange {
                state: if entry.is_unfinished() { EntryState::Processing } else { entry.state },
                settled_at: (!entry.is_in_use()).then_some(entry.updated_at),
                body: entry.encode(),
            });
            self.turn.changes.entries.push((key.clone(), change));
            borrowed.push(key);
        }
        for key in borrowed.drain(..).filter(|key| !leases.contains_key(key)) {
            entries.remove(&key);
        }
    }
}
