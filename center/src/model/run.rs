use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use prost::Message;
use tierce_proto as pb;

use super::{
    AppName, AttemptState, Binding, Caller, EntryKey, HttpTarget, LaneName, Origin, Refusal, RunId, Signature, State,
    Target, TaskName, WorkerId, instant,
};
use crate::schedule::Tiers;

/// One piece of work. `runs.proto` explains the fields.
#[derive(Clone, Debug)]
pub struct Run {
    pub id: RunId,
    pub number: u64,
    pub origin: Origin,
    pub task: Option<TaskName>,
    pub revision: u32,
    pub created_by: Option<Caller>,
    pub key: String,
    pub target: Target,
    pub subject: Option<Box<pb::Subject>>,
    pub note: String,
    pub tiers: Tiers,
    pub tiers_spent: u32,
    pub timeout: Option<Duration>,
    pub state: State,
    pub reason: String,
    pub scheduled_at: Timestamp,
    pub due_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub attempts: Vec<pb::Attempt>,
    pub last_attempt: bool,
    pub result: String,
    pub result_cut: bool,
    pub skipped_slots: u64,
    pub skipped_through: Option<Timestamp>,
    pub progress: Option<pb::Progress>,
}

/// Where a run is kept.
#[derive(Clone, Debug, PartialEq)]
pub enum Shelf {
    /// Live and always in memory: it has a place on a worker, or under its task's overlap policy.
    Resident,
    /// Live, and in memory only while it is near the front of its lane.
    Lane(LaneName),
    /// Live, and in no lane until the earlier callbacks of its subject have ended.
    Behind,
    /// Live, which keeps it from being pruned.
    Parked,
    History,
}

impl Run {
    /// A run that is due at `at`, with no task, tiers or timeout.
    pub fn new(id: RunId, number: u64, origin: Origin, target: Target, at: Timestamp) -> Self {
        Self {
            id,
            number,
            origin,
            task: None,
            revision: 0,
            created_by: None,
            key: String::new(),
            target,
            subject: None,
            note: String::new(),
            tiers: Tiers::none(),
            tiers_spent: 0,
            timeout: None,
            state: State::Waiting,
            reason: String::new(),
            scheduled_at: at,
            due_at: at,
            ended_at: None,
            attempts: Vec::new(),
            last_attempt: false,
            result: String::new(),
            result_cut: false,
            skipped_slots: 0,
            skipped_through: None,
            progress: None,
        }
    }

    /// The attempt whose handler may be running. No other starts until it is gone.
    pub fn held_attempt(&self) -> Option<&pb::Attempt> {
        self.attempts.last().filter(|attempt| attempt.lingering || attempt.state() == AttemptState::Running)
    }

    pub fn is_held_by(&self, worker: &WorkerId, attempt: u32) -> bool {
        self.held_attempt().is_some_and(|held| held.number == attempt && held.worker == worker.as_str())
    }

    /// Whether it counts under its task's overlap policy.
    pub fn is_active(&self) -> bool {
        matches!(self.state, State::Waiting | State::Running) || self.held_attempt().is_some()
    }

    /// Whether anything more may come of it without a retry of an ended run.
    pub fn is_live(&self) -> bool {
        self.is_active() || self.state == State::Parked
    }

    /// Whether it belongs in a lane.
    pub fn is_queued(&self) -> bool {
        self.state == State::Waiting && self.held_attempt().is_none() && !self.is_behind()
    }

    pub fn is_behind(&self) -> bool {
        self.subject.as_ref().is_some_and(|subject| subject.is_behind)
    }

    pub fn set_behind(&mut self, is_behind: bool) {
        self.subject.iter_mut().for_each(|subject| subject.is_behind = is_behind);
    }

    pub fn subject_key(&self) -> Option<EntryKey> {
        self.subject.as_deref().map(EntryKey::of_subject)
    }

    pub fn subject_timestamp(&self) -> Option<Timestamp> {
        instant::from_proto(self.subject.as_ref()?.timestamp)
    }

    pub fn shelf(&self) -> Shelf {
        match self.state {
            _ if self.held_attempt().is_some() => Shelf::Resident,
            State::Waiting if self.task.is_some() => Shelf::Resident,
            State::Waiting if self.is_behind() => Shelf::Behind,
            State::Waiting => Shelf::Lane(self.target.lane()),
            State::Parked => Shelf::Parked,
            _ => Shelf::History,
        }
    }

    /// What it costs to hold or store: one for the run, and one for each KiB of its texts.
    pub fn weight(&self) -> usize {
        let attempts: usize = self.attempts.iter().map(|attempt| 100 + attempt.error.len() + attempt.reply.len()).sum();
        1 + (self.target.bytes() + attempts) / 1024
    }

    /// The run as stored, without what its row's columns hold.
    pub fn encode(&self) -> Vec<u8> {
        pb::Run { request: self.target.http().map(|http| http.request.clone()), ..self.record() }.encode_to_vec()
    }

    pub fn describe(&self, app: &AppName) -> pb::Run {
        pb::Run {
            id: self.id.to_string(),
            app: app.to_string(),
            task: self.task.as_ref().map(TaskName::to_string).unwrap_or_default(),
            progress: self.progress,
            request: self.target.http().map(|http| http.describe()),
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
            ..Default::default()
        }
    }

    pub fn decode(id: RunId, task: &str, body: &[u8]) -> Result<Self, Refusal> {
        let record = pb::Run::decode(body).map_err(|error| Refusal::Invalid(error.to_string()))?;
        let required = |at| instant::from_proto(at).ok_or_else(|| Refusal::Invalid("a time is missing".into()));
        Ok(Self {
            id,
            number: record.number,
            origin: record.origin(),
            state: record.state(),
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
        })
    }
}
