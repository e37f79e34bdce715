use std::time::Duration;

use tierce_proto as pb;

use super::{Command, skips};
use crate::{
    engine::{Engine, Needs, workers::PATIENCE},
    model::{Caller, Decision, Entry, EntryKey, EntryState, Refusal, Ticket, instant, ledger, limits},
    schedule::{parse_duration, parse_time},
};

const DEFAULT_LEASE: Duration = Duration::from_secs(60);

impl Command for pb::PrepareRequest {
    type Reply = pb::PrepareResponse;

    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        EntryKey::parse(&self.uri, &self.key).into_iter().for_each(|key| engine.ledger.need(key, needs));
    }

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<Self::Reply, Refusal> {
        let key = EntryKey::parse(&self.uri, &self.key)?;
        if key.is_subject() {
            return Err(Refusal::Invalid("URIs that start with `tierce:` belong to callbacks; use another".into()));
        }
        let timestamp = parse_time(&self.timestamp, &engine.zone(&self.zone)?)
            .map_err(|invalid| Refusal::from(invalid).at("the timestamp"))?;
        let lease = if self.lease.is_empty() { DEFAULT_LEASE } else { parse_duration(&self.lease)? };
        if !limits::LEASE.contains(&lease) {
            return Err(Refusal::Invalid(
                "the lease is out of range; use 1s to 24h, and renew it for a longer call".into(),
            ));
        }
        limits::check_size("the request's id", self.request_id.len(), 64, "use a UUID")?;

        // A worker that is awaited for longer than that has turned down the first call.
        if engine.held().is_some() || engine.workers.are_awaited(engine.uptime.max(PATIENCE)) {
            return Err(Refusal::Conflict(format!(
                "app `{0}` is held after a restore, as its ledger may lack calls that were made; \
                 check them, then run `tierce app resume {0}`",
                engine.app
            )));
        }
        let entry = engine.ledger.entries.get(&key).cloned().unwrap_or_default();
        let is_repeat = !self.request_id.is_empty()
            && (&entry.request_id, entry.timestamp) == (&self.request_id, Some(timestamp))
            && matches!(entry.state, EntryState::Processing | EntryState::Unknown);
        let decision = match entry.uncertain {
            true if is_repeat => Decision::Uncertain,
            false if is_repeat => Decision::Granted,
            _ if engine.ledger.skips.iter().any(|pattern| skips::matches(pattern, &self.uri)) => Decision::Skipped,
            _ => ledger::decide(entry.state, entry.timestamp, timestamp),
        };
        let mut response = pb::PrepareResponse { decision: decision.into(), ..Default::default() };
        if decision == Decision::Locked {
            let left = engine.ledger.leased_until(&key).map(|until| until.saturating_sub(engine.uptime));
            response.lease = left.and_then(instant::duration_to_proto);
        }
        if matches!(decision, Decision::Granted | Decision::Uncertain) {
            if entry.state != EntryState::Processing {
                engine.check_room_for_ticket()?;
            }
            let number = if is_repeat { entry.ticket } else { engine.entropy.number() };
            let granted = Entry {
                state: EntryState::Processing,
                timestamp: Some(timestamp),
                lease,
                prepared_by: caller.to_string(),
                ticket: number,
                request_id: self.request_id.clone(),
                uncertain: decision == Decision::Uncertain,
                ..entry
            };
            engine.update_entry(&key, |entry| *entry = granted);
            (response.ticket, response.lease) = (Ticket { key, number }.to_string(), instant::duration_to_proto(lease));
        }
        Ok(response)
    }
}
