use std::time::Duration;

use jiff::Timestamp;
use prost::Message;
use tierce_proto as pb;

use super::Command;
use crate::{
    engine::{Engine, Needs},
    model::{Caller, Origin, Reading, Refusal, Run, Signature, Target, instant, limits, parse_timeout},
    schedule::{Tiers, Zone, parse_duration, parse_time},
};

/// A submission, understood.
struct Parsed {
    target: Target,
    tiers: Tiers,
    timeout: Option<Duration>,
    at: Timestamp,
}

impl Command for pb::SubmitRequest {
    type Reply = pb::SubmitResponse;

    fn needs(&self, _: &Engine, needs: &mut Needs) {
        let keys = self.runs.iter().map(|submission| &submission.key).take(limits::BATCH_RUNS);
        needs.keys.extend(keys.filter(|key| (1..=limits::KEY_BYTES).contains(&key.len())).cloned());
    }

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<Self::Reply, Refusal> {
        let (count, most) = (self.runs.len(), limits::BATCH_RUNS);
        if count > most {
            return Err(Refusal::Invalid(format!("a batch of {count} runs is over the limit of {most}; split it")));
        }
        let zone = if self.zone.is_empty() { engine.settings.zone.clone() } else { self.zone.parse()? };
        let reading = if self.bare_strings { Reading::Typed } else { Reading::Json };
        let parse = |(i, submission): (usize, &pb::Submission)| {
            // A repeat gets the answer that the first got, even if its handler has been retired since.
            let parsed =
                (!engine.turn.keys.contains_key(&submission.key)).then(|| parse(engine, submission, reading, &zone));
            parsed
                .transpose()
                .map_err(|refusal| if count > 1 { refusal.at(format!("submission {}", i + 1)) } else { refusal })
        };
        let parsed: Vec<_> = self.runs.iter().enumerate().map(parse).collect::<Result<_, _>>()?;

        let add = |(submission, parsed): (&pb::Submission, Option<Parsed>)| {
            let key = submission.key.clone();
            if let Some(id) = engine.turn.keys.get(&key) {
                return Some(pb::Submitted { id: id.to_string(), duplicate: true });
            }
            let Parsed { target, tiers, timeout, at } = parsed?;
            let run = engine.new_run(Origin::Submit, target);
            if !key.is_empty() {
                engine.turn.keys.insert(key.clone(), run.id);
            }
            // A time in the past does not jump the lane.
            let (due_at, created_by) = (at.max(engine.now), Some(caller.clone()));
            let id = engine.add_run(Run { key, tiers, timeout, scheduled_at: at, due_at, created_by, ..run });
            Some(pb::Submitted { id: id.to_string(), duplicate: false })
        };
        Ok(pb::SubmitResponse { runs: self.runs.iter().zip(parsed).filter_map(add).collect() })
    }

    fn weight(&self) -> usize {
        self.runs.len() + self.encoded_len() / 1024
    }
}

fn parse(engine: &Engine, submission: &pb::Submission, reading: Reading, zone: &Zone) -> Result<Parsed, Refusal> {
    limits::check_size("the key", submission.key.len(), limits::KEY_BYTES, "use a hash of it")?;
    let at = match (submission.delay.as_str(), submission.at.as_str()) {
        ("", "") => engine.now,
        ("", at) => parse_time(at, zone)?,
        (delay, "") => instant::after(engine.now, parse_duration(delay)?),
        _ => return Err(Refusal::Invalid("a run starts after a delay or at a time, not both; keep one".into())),
    };
    Ok(Parsed {
        target: engine.bind(&Signature::parse(&submission.call, &submission.types)?, &submission.args, reading)?,
        tiers: if submission.tiers.is_empty() { Tiers::standard() } else { submission.tiers.parse()? },
        timeout: parse_timeout(&submission.timeout)?,
        at,
    })
}
