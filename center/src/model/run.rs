use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tierce_proto as pb;

use super::{
    AttemptState, Caller, EntryKey, Family, LaneName, Level, Origin, Parent, Pending, RunId, Side, Span, State, Target,
    TaskName, Terms, Trace, USUAL_TERMS, WorkerId, following, instant,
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
    pub terms: Option<Arc<Terms>>,
    pub expires_at: Option<Timestamp>,
    pub side: Side,
    pub parent: Option<Box<Parent>>,
    /// The children that its held attempt has staged.
    pub staged: Option<Box<pb::Brood>>,
    pub family: Option<Box<Family>>,
    pub following: Option<Box<pb::Following>>,
    pub pending: Pending,
    pub logs: Vec<pb::LogEnd>,
    pub trace: Option<Box<Trace>>,
}

/// Where a run is kept.
#[derive(Clone, Debug, PartialEq)]
pub enum Shelf {
    /// Live and always in memory: it has a place on a worker or under its task's overlap policy, or has children.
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
            terms: None,
            expires_at: None,
            side: Side::default(),
            parent: None,
            staged: None,
            family: None,
            following: None,
            pending: Pending::Unspecified,
            logs: Vec::new(),
            trace: None,
        }
    }

    /// The attempt whose handler may be running. No other starts until it is gone.
    pub fn held_attempt(&self) -> Option<&pb::Attempt> {
        self.attempts.last().filter(|attempt| attempt.lingering || attempt.state() == AttemptState::Running)
    }

    pub fn is_held_by(&self, worker: &WorkerId, attempt: u32) -> bool {
        self.held_attempt().is_some_and(|held| held.number == attempt && held.worker == worker.as_str())
    }

    pub fn set_lingering(&mut self, lingering: bool) {
        self.attempts.last_mut().into_iter().for_each(|attempt| attempt.lingering = lingering);
    }

    pub fn next_attempt(&self) -> u32 {
        self.attempts.last().map_or(1, |last| last.number.saturating_add(1))
    }

    /// The place in its trace of what its latest attempt does, or without one of its children.
    pub fn trace_below(&self) -> Option<Trace> {
        Some(self.trace.as_ref()?.below(self.id, self.next_attempt() - 1))
    }

    /// Whether no more of its children may start.
    pub fn abandons_children(&self) -> bool {
        self.family.as_ref().is_some_and(|family| family.brood.is_closed || self.last_attempt)
    }

    /// How many runs are above it.
    pub fn depth(&self) -> u32 {
        self.parent.as_ref().map_or(0, |parent| parent.depth)
    }

    pub fn terms(&self) -> &Terms {
        self.terms.as_deref().unwrap_or(&USUAL_TERMS)
    }

    /// Sets when it first falls due, from which its expiry counts.
    pub fn fall_due(&mut self, at: Timestamp) {
        (self.due_at, self.expires_at) = (at, self.terms().expire.map(|expire| instant::after(at, expire)));
    }

    /// When it expires, if it has yet to start.
    pub fn expiry(&self) -> Option<Timestamp> {
        self.expires_at.filter(|_| self.state == State::Waiting && self.attempts.is_empty() && self.family.is_none())
    }

    /// When it has to be looked at, wherever it stands.
    pub fn alarm(&self) -> Option<Timestamp> {
        if self.pending == Pending::Jitter { Some(self.due_at) } else { self.expiry() }
    }

    /// Its own task, or the one that it descends from.
    pub fn root_task(&self) -> Option<&TaskName> {
        self.task.as_ref().or_else(|| self.parent.as_ref()?.task.as_ref())
    }

    /// Whether a handler may be running for it or its children.
    pub fn is_at_work(&self) -> bool {
        self.held_attempt().is_some() || self.family.as_ref().is_some_and(|family| family.is_busy(self.state))
    }

    pub fn is_active(&self) -> bool {
        matches!(self.state, State::Waiting | State::Running) || self.is_at_work()
    }

    /// Its state as its parent and its followers count it: running for as long as it is active.
    pub fn standing(&self) -> State {
        if self.is_active() { State::Running } else { self.state }
    }

    pub fn is_pending(&self) -> bool {
        self.pending != Pending::Unspecified
    }

    /// Whether anything more may come of it without a retry of an ended run.
    pub fn is_live(&self) -> bool {
        self.is_active() || self.state == State::Parked
    }

    /// Whether it belongs in a lane.
    pub fn is_queued(&self) -> bool {
        self.state == State::Waiting && self.held_attempt().is_none() && !self.is_behind() && !self.is_pending()
    }

    pub fn lane(&self) -> LaneName {
        LaneName { to: self.target.destination(), side: self.side.tag }
    }

    /// The time by which its lane orders it.
    pub fn place(&self) -> Timestamp {
        match &self.terms {
            Some(terms) if self.side.level != Level::Early => instant::before(self.due_at, terms.priority),
            _ => self.due_at,
        }
    }

    /// Whether it stays in memory while it waits.
    pub fn waits_in_memory(&self) -> bool {
        self.task.is_some() || self.family.is_some()
    }

    /// The runs whose results stand for its own.
    pub fn results(&self) -> Span {
        self.family.as_ref().filter(|family| !family.has_reduce()).map_or(Span::of(self.id), |family| family.members())
    }

    /// The runs whose results it may read, which are not pruned while it is live.
    pub fn kept_runs(&self) -> impl Iterator<Item = Span> {
        let followed = self.following.iter().flat_map(|following| &following.parents).filter_map(following::results_of);
        self.family.iter().map(|family| family.members()).chain(followed)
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
            _ if self.is_at_work() => Shelf::Resident,
            State::Running => Shelf::Resident,
            State::Waiting if self.waits_in_memory() => Shelf::Resident,
            State::Waiting if self.is_behind() => Shelf::Behind,
            State::Waiting => Shelf::Lane(self.lane()),
            State::Parked => Shelf::Parked,
            _ => Shelf::History,
        }
    }

    /// What it costs to hold or store: one for the run, and one for each KiB of its texts.
    pub fn weight(&self) -> usize {
        let attempts: usize = self.attempts.iter().map(|attempt| 100 + attempt.error.len() + attempt.reply.len()).sum();
        let logs: usize = self.logs.iter().map(|end| end.lines.len()).sum();
        1 + (self.target.bytes() + attempts + logs) / 1024
    }
}
