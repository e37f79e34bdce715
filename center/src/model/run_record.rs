//! A run as the database holds it, and as callers see it.

use std::sync::Arc;

use prost::Message;
use tierce_proto as pb;

use super::{
    AppName, Binding, Caller, Family, HttpTarget, Level, Parent, Refusal, Run, RunId, Side, Signature, Target,
    TaskName, Terms, Trace, instant,
};
use crate::schedule::Tiers;

impl Run {
    /// The run as stored, without what its row's columns hold.
    pub fn encode(&self) -> Vec<u8> {
        let brood = self.family.as_ref().map(|family| &family.brood).or(self.staged.as_deref()).cloned();
        let has_notes =
            brood.is_some() || self.side != Side::default() || !self.logs.is_empty() || self.trace.is_some();
        let notes = has_notes.then(|| pb::RunNotes {
            side_lane: self.side.tag,
            side_level: self.side.level as u32,
            brood,
            logs: self.logs.clone(),
            trace: self.trace.as_ref().map(|trace| trace.record()),
            has_spans: self.trace.as_ref().is_some_and(|trace| trace.has_spans),
        });
        pb::Run { request: self.target.http().map(|http| http.request.clone()), notes, ..self.record() }.encode_to_vec()
    }

    pub fn describe(&self, app: &AppName) -> pb::Run {
        pb::Run {
            id: self.id.to_string(),
            app: app.to_string(),
            task: self.task.as_ref().map(TaskName::to_string).unwrap_or_default(),
            progress: self.family.as_ref().map(|family| family.progress()).or(self.progress),
            request: self.target.http().map(|http| http.describe()),
            trace_id: self.trace.as_ref().map(|trace| format!("{:032x}", trace.id)).unwrap_or_default(),
            ..self.record()
        }
    }

    fn record(&self) -> pb::Run {
        pb::Run {
            number: self.number,
            origin: self.origin.into(),
            revision: self.revision,
            created_by: self.created_by.as_ref().map_or("", Caller::as_str).to_owned(),
            key: self.key.clone(),
            handler: self.target.handler().map_or("", Signature::as_str).to_owned(),
            args: self.target.binding().map(|binding| binding.args.clone()).unwrap_or_default(),
            endpoint: self.target.endpoint().map(ToString::to_string).unwrap_or_default(),
            subject: self.subject.as_deref().cloned(),
            note: self.note.clone(),
            tiers: self.tiers.as_str().to_owned(),
            tiers_spent: self.tiers_spent,
            timeout: self.timeout.and_then(instant::duration_to_proto),
            state: self.state.into(),
            reason: self.reason.clone(),
            scheduled_at: instant::to_proto(self.scheduled_at),
            due_at: instant::to_proto(self.due_at),
            ended_at: self.ended_at.and_then(instant::to_proto),
            attempts: self.attempts.clone(),
            last_attempt: self.last_attempt,
            result: self.result.clone(),
            result_cut: self.result_cut,
            skipped_slots: self.skipped_slots,
            skipped_through: self.skipped_through.and_then(instant::to_proto),
            terms: self.terms.as_ref().map(|terms| terms.record()),
            expires_at: self.expires_at.and_then(instant::to_proto),
            parent: self.parent.as_ref().map(|parent| parent.record()),
            children: self.family.as_ref().map(|family| family.children.clone()),
            following: self.following.as_deref().cloned(),
            pending: self.pending.into(),
            ..Default::default()
        }
    }

    pub fn decode(id: RunId, task: &str, body: &[u8]) -> Result<Self, Refusal> {
        let record = pb::Run::decode(body).map_err(|error| Refusal::Invalid(error.to_string()))?;
        let required = |at| instant::from_proto(at).ok_or_else(|| Refusal::Invalid("a time is missing".into()));
        let (origin, state, pending) = (record.origin(), record.state(), record.pending());
        let pb::RunNotes { side_lane, side_level, brood, logs, trace, has_spans } = record.notes.unwrap_or_default();
        let (family, staged) = match (record.children, brood) {
            (Some(children), Some(brood)) => {
                (Some(Box::new(Family { first: children.first_run_id.parse()?, children, brood })), None)
            }
            (_, staged) => (None, staged.map(Box::new)),
        };
        Ok(Self {
            id,
            number: record.number,
            origin,
            state,
            task: (!task.is_empty()).then(|| task.parse()).transpose()?,
            revision: record.revision,
            created_by: (!record.created_by.is_empty()).then(|| Caller::new(&record.created_by)),
            key: record.key,
            target: match record.request {
                Some(request) => Target::Http(Arc::new(HttpTarget { endpoint: record.endpoint.parse()?, request })),
                None => {
                    Target::Handler(Binding { handler: Signature::parse(&record.handler, &[])?, args: record.args })
                }
            },
            subject: record.subject.map(Box::new),
            note: record.note,
            tiers: if record.tiers.is_empty() { Tiers::none() } else { record.tiers.parse()? },
            tiers_spent: record.tiers_spent,
            timeout: instant::duration_from_proto(record.timeout),
            reason: record.reason,
            scheduled_at: required(record.scheduled_at)?,
            due_at: required(record.due_at)?,
            ended_at: instant::from_proto(record.ended_at),
            attempts: record.attempts,
            last_attempt: record.last_attempt,
            result: record.result,
            result_cut: record.result_cut,
            skipped_slots: record.skipped_slots,
            skipped_through: instant::from_proto(record.skipped_through),
            progress: None,
            terms: record.terms.as_ref().map(Terms::parse).transpose()?.flatten(),
            expires_at: instant::from_proto(record.expires_at),
            side: Side { level: Level::try_from(side_level as i32).unwrap_or_default(), tag: side_lane },
            parent: record.parent.map(Parent::from_record).transpose()?.map(Box::new),
            staged,
            family,
            following: record.following.map(Box::new),
            pending,
            logs,
            trace: trace.and_then(|trace| Trace::parse(&trace, has_spans)),
        })
    }
}
