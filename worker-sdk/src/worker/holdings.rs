//! Every attempt that the worker has accepted and may not yet forget, under one lock.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::{Arc, Mutex, MutexGuard},
};

use prost::Message;
use tierce_proto::{
    AttemptProgress, Envelope, HeldAttempt, Outcome, ReportRequest, SyncResponse, dispatch_response::Answer,
};
use tokio::sync::Notify;
use tonic::Status;

use super::outcome::{outcome_of, wire_duration};
use crate::{
    Context,
    attempt::Ending,
    context::{AttemptId, Signals, Stop},
    lock,
};

const OUTCOME_BATCH_BYTES: usize = 2 << 20;
const MAX_SYNC_BYTES: usize = (4 << 20) - 1024;
/// Running and finished together. Naming this many still fits in a Sync, beside the largest outcome.
const MAX_HELD: usize = 60_000;

/// This many unsent outcomes are worth a second report while the first is under way.
const CROWD: u64 = 512;

pub(super) struct Holdings {
    state: Mutex<State>,
    /// Wakes the reporter.
    changed: Notify,
    crowded: Notify,
    pub signals: Arc<Signals>,
}

#[derive(Default)]
pub(super) struct State {
    capacity: usize,
    /// The highest (epoch, sequence) accepted.
    highest: (u64, u64),
    draining: bool,
    running: HashMap<AttemptId, Context>,
    /// Each finished attempt's key in `outcomes`.
    finished: HashMap<AttemptId, u64>,
    /// In the order that they came about.
    outcomes: BTreeMap<u64, (AttemptId, Outcome)>,
    outcomes_made: u64,
    /// Those up to this key are in reports that are under way.
    reported: u64,
}

/// The keys of the outcomes in one report.
pub(super) type Receipt = Range<u64>;

impl Holdings {
    pub fn new(capacity: usize) -> Self {
        let state = Mutex::new(State { capacity, ..State::default() });
        Self { state, changed: Notify::new(), crowded: Notify::new(), signals: Arc::default() }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Accepts a call only if it is above every one before, and keeps the lock for its effect.
    pub fn lock_for(&self, envelope: &Envelope) -> Result<MutexGuard<'_, State>, Status> {
        let mut state = self.lock();
        let position = (envelope.epoch, envelope.sequence);
        if position <= state.highest {
            return Err(Status::aborted(format!("call {position:?} is not above {:?}", state.highest)));
        }
        state.highest = position;
        Ok(state)
    }

    pub fn finish(&self, cx: &Context, ending: Ending<String>) {
        let outcome = outcome_of(cx, ending);
        let mut state = self.lock();
        state.finish(cx.id(), outcome);
        let is_crowded = state.is_crowded();
        drop(state);
        self.changed.notify_one();
        if is_crowded {
            self.crowded.notify_one();
        }
    }

    /// Lets go of a report's outcomes if the center has them, and else has them sent again.
    pub fn settle(&self, receipt: Receipt, is_acknowledged: bool) {
        let mut state = self.lock();
        if is_acknowledged {
            let State { outcomes, finished, .. } = &mut *state;
            outcomes.extract_if(receipt, |_, _| true).for_each(|(_, (id, _))| _ = finished.remove(&id));
        } else {
            state.reported = 0;
            self.changed.notify_one();
        }
    }

    /// Completes once outcomes come faster than one report at a time takes them.
    pub async fn crowd(&self) {
        while !self.lock().is_crowded() {
            self.crowded.notified().await;
        }
    }

    pub fn start_draining(&self) {
        self.lock().draining = true;
        self.signals.draining.cancel();
        self.changed.notify_one();
    }

    /// Completes once every handler has returned. Only for when the reporter has ended, as it takes its wake-ups.
    pub async fn none_running(&self) {
        while !self.lock().running.is_empty() {
            self.changed.notified().await;
        }
    }

    /// Completes once there is something that the center should hear at once.
    pub async fn news(&self, told_draining: bool) {
        while !self.lock().has_news(told_draining) {
            self.changed.notified().await;
        }
    }
}

impl State {
    pub fn highest(&self) -> (u64, u64) {
        self.highest
    }

    pub fn len(&self) -> usize {
        self.running.len() + self.finished.len()
    }

    /// The answer to an invocation that must not be started; `None` if it may be.
    pub fn reason_not_to_start(&self, id: &AttemptId) -> Option<Answer> {
        if self.running.contains_key(id) || self.finished.contains_key(id) {
            Some(Answer::Accepted)
        } else if self.draining {
            Some(Answer::Draining)
        } else if self.running.len() >= self.capacity || self.len() >= MAX_HELD {
            Some(Answer::Busy)
        } else {
            None
        }
    }

    pub fn start(&mut self, cx: Context) {
        self.running.insert(cx.id().clone(), cx);
    }

    pub fn cancel(&self, id: &AttemptId) {
        if let Some(cx) = self.running.get(id) {
            cx.stop(Stop::Cancel);
        }
    }

    pub fn stop_all(&self) {
        self.running.values().for_each(|cx| cx.stop(Stop::Shutdown));
    }

    fn finish(&mut self, id: &AttemptId, outcome: Outcome) {
        if let Some((id, _)) = self.running.remove_entry(id) {
            self.outcomes_made += 1;
            self.finished.insert(id.clone(), self.outcomes_made);
            self.outcomes.insert(self.outcomes_made, (id, outcome));
        }
    }

    pub fn forget(&mut self, id: &AttemptId) {
        if let Some(key) = self.finished.remove(id) {
            self.outcomes.remove(&key);
        }
    }

    fn is_crowded(&self) -> bool {
        !self.draining && self.outcomes_made - self.reported >= CROWD && self.has_unsent()
    }

    fn has_unsent(&self) -> bool {
        self.outcomes.last_key_value().is_some_and(|(&key, _)| key >= self.first_unsent())
    }

    /// The last report has to bring all that is held, so a worker that drains counts none as sent.
    fn first_unsent(&self) -> u64 {
        if self.draining { 0 } else { self.reported + 1 }
    }

    fn has_news(&self, told_draining: bool) -> bool {
        self.has_unsent() || (self.draining && (!told_draining || self.running.is_empty()))
    }

    /// The next report, but for the worker's names.
    pub fn report(&mut self, with_progress: bool) -> (ReportRequest, Receipt) {
        let (outcomes, receipt) = self.outcomes_from(self.first_unsent(), OUTCOME_BATCH_BYTES);
        self.reported = receipt.end.saturating_sub(1);
        let progress_of = |cx: &Context| {
            let progress = Some(cx.latest_progress()?);
            Some(AttemptProgress { run_id: cx.run_id().to_owned(), attempt: cx.attempt(), progress })
        };
        let report = ReportRequest {
            progress: if with_progress { self.running.values().filter_map(progress_of).collect() } else { Vec::new() },
            draining: self.draining,
            held: Some(self.len() as u32),
            outcomes,
            epoch: self.highest.0,
            sequence: self.highest.1,
            ..Default::default()
        };
        (report, receipt)
    }

    pub fn sync(&self) -> SyncResponse {
        let running = self.running.iter().map(|(id, cx)| (id, Some(wire_duration(cx.running_for()))));
        let held = running
            .chain(self.finished.keys().map(|id| (id, None)))
            .map(|(id, running_for)| HeldAttempt { run_id: id.run_id.to_string(), attempt: id.attempt, running_for })
            .collect();
        let mut response = SyncResponse { held, outcomes: Vec::new(), draining: self.draining };
        let room = MAX_SYNC_BYTES.saturating_sub(response.encoded_len());
        response.outcomes = self.outcomes_from(0, room.min(OUTCOME_BATCH_BYTES)).0;
        response
    }

    fn outcomes_from(&self, first: u64, mut room: usize) -> (Vec<Outcome>, Receipt) {
        let (mut outcomes, mut end) = (Vec::new(), first);
        for (key, (_, outcome)) in self.outcomes.range(first..) {
            // Its tag and length take at most 4 bytes more.
            let Some(left) = room.checked_sub(outcome.encoded_len() + 4) else { break };
            (room, end) = (left, key + 1);
            outcomes.push(outcome.clone());
        }
        (outcomes, first..end)
    }
}
