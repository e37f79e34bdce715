use std::sync::Arc;

use prost::Message;
use tierce_proto as pb;

use super::{
    Command,
    batch::{self, Draft, Item},
};
use crate::{
    engine::{Engine, Needs},
    model::{
        Caller, EntryKey, HttpTarget, Map, Origin, Refusal, Target, Terms, Trace, instant, limits,
        parse_exchange_timeout,
    },
    schedule::{Zone, parse_time},
};

impl Command for pb::SendRequest {
    type Reply = pb::SubmitResponse;

    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        batch::need_keys(&self.callbacks, needs);
        let has_subject = |callback: &&pb::Callback| (1..=limits::LEDGER_NAME_BYTES).contains(&callback.subject.len());
        for callback in self.callbacks.iter().take(limits::BATCH_RUNS).filter(has_subject) {
            let to = callback.request.as_ref().map_or("", |request| &request.to);
            if let Ok((endpoint, _)) = HttpTarget::destination(&engine.app, to) {
                let subject = pb::Subject {
                    name: callback.subject.clone(),
                    endpoint: endpoint.to_string(),
                    ..Default::default()
                };
                engine.ledger.need(EntryKey::of_subject(&subject), needs);
            }
        }
    }

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<Self::Reply, Refusal> {
        let zone = engine.zone(&self.zone)?;
        let drafts = engine.draft_all(&self.callbacks, |callback| draft(engine, callback, &zone))?;
        let mut joining = Map::<_, usize>::default();
        for subject in
            drafts.iter().flatten().filter(|draft| !draft.supersedes).filter_map(|draft| draft.subject.as_ref())
        {
            *joining.entry(EntryKey::of_subject(subject)).or_default() += 1;
        }
        joining.iter().try_for_each(|(key, &more)| engine.check_room_in_subject(key, more))?;
        engine.provide_endpoints(drafts.iter().flatten().filter_map(|draft| draft.target.endpoint()))?;
        Ok(engine.add_all(&self.callbacks, drafts, Origin::Callback, caller))
    }

    fn brings_runs(&self) -> bool {
        true
    }

    fn weight(&self) -> usize {
        self.callbacks.len() + self.encoded_len() / 1024
    }
}

impl Item for pb::Callback {
    const NAME: &str = "callback";

    fn key(&self) -> &String {
        &self.key
    }
}

fn draft(engine: &Engine, callback: &pb::Callback, zone: &Zone) -> Result<Draft, Refusal> {
    let http = HttpTarget::parse(&engine.app, callback.request.clone().unwrap_or_default())?;
    limits::check_size("the subject", callback.subject.len(), limits::LEDGER_NAME_BYTES, "use a hash of it")?;
    if callback.subject.is_empty() && (callback.latest || !callback.timestamp.is_empty()) {
        return Err(Refusal::Invalid(
            "--latest and --timestamp compare the callbacks of one subject; give --subject too".into(),
        ));
    }
    let timestamp = (!callback.timestamp.is_empty()).then(|| parse_time(&callback.timestamp, zone)).transpose()?;
    let subject = (!callback.subject.is_empty()).then(|| pb::Subject {
        name: callback.subject.clone(),
        endpoint: http.endpoint.to_string(),
        timestamp: timestamp.and_then(instant::to_proto),
        is_behind: false,
    });
    let (group, priority, expire) = (callback.group.clone(), callback.priority.clone(), callback.expire.clone());
    Ok(Draft {
        terms: Terms::parse(&pb::Terms { group, priority, expire, ..Default::default() })?,
        target: Target::Http(Arc::new(http)),
        tiers: batch::tiers(&callback.tiers)?,
        timeout: parse_exchange_timeout(&callback.timeout)?,
        at: engine.start_time(&callback.delay, &callback.at, zone)?,
        subject,
        supersedes: callback.latest,
        trace: Trace::given(callback.trace.as_ref()),
    })
}
