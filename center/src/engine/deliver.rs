//! Attempts over HTTP: what the node is asked to send, and what its account means for the run.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{Command, Engine};
use crate::model::{
    AttemptState, Caller, Channel, Endpoint, HttpTarget, Refusal, RunId, State, Trace, instant, limits,
};

/// A request to make once the turn is committed. It must get exactly one [`Delivered`].
pub struct Delivery {
    pub epoch: u64,
    pub run: RunId,
    pub attempt: u32,
    pub endpoint: Arc<Endpoint>,
    /// Set for an alert.
    pub channel: Option<Arc<Channel>>,
    pub target: Arc<HttpTarget>,
    pub timeout: Duration,
    /// An operator chose where it goes, in an endpoint or a task, so it may go into the center's own network.
    pub is_operators: bool,
    pub subject_timestamp: Option<Timestamp>,
    pub sent_at: Timestamp,
    pub trace: Option<Trace>,
}

/// How a [`Delivery`] went.
#[derive(Debug)]
pub struct Delivered {
    pub epoch: u64,
    pub run: RunId,
    pub attempt: u32,
    pub took: Duration,
    /// 0 if there was no reply.
    pub status: u16,
    pub reply: Vec<u8>,
    pub result: Result<(), Undelivered>,
}

#[derive(Debug, PartialEq)]
pub enum Undelivered {
    Failed {
        cause: String,
        retry_after: Option<Duration>,
    },
    TimedOut(String),
    /// Trying again cannot help.
    Permanent(String),
}

impl Engine {
    /// The request of a run whose attempt has just been started.
    pub(super) fn delivery(&self, id: RunId) -> Option<Delivery> {
        let run = self.runs.get(id)?;
        let target = run.target.http()?.clone();
        let endpoint = self.endpoint(&target.endpoint)?.clone();
        Some(Delivery {
            epoch: self.epoch,
            run: id,
            attempt: run.held_attempt()?.number,
            timeout: run.timeout.unwrap_or(endpoint.timeout),
            is_operators: run.task.is_some() || endpoint.name.origin().is_none(),
            subject_timestamp: run.subject_timestamp(),
            sent_at: self.now,
            trace: run.trace_below(),
            channel: self.alerts.watches.get(&target.endpoint).map(|watch| watch.channel.clone()),
            endpoint,
            target,
        })
    }

    /// Deals with a request that was under way when the app was loaded. It goes again, at no cost to its run.
    pub(super) fn forget_request(&mut self, id: RunId) {
        match self.runs.get(id).is_some_and(|run| run.state == State::Running && !run.last_attempt) {
            true => self.withdraw_attempt(id),
            // Nothing will follow it, so the record has to say that it may have arrived.
            false => self.lose_attempt(id, "the center stopped during the request, which may have arrived"),
        }
    }

    /// Starts no more requests, so that a node can stop without cutting one off.
    pub fn stop_delivering(&mut self) {
        self.is_stopping = true;
    }
}

impl Command for Delivered {
    type Reply = ();

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<(), Refusal> {
        let id = self.run;
        let attempt = engine.runs.get(id).and_then(|run| run.held_attempt());
        let Some(attempt) = attempt.filter(|attempt| (attempt.number, engine.epoch) == (self.attempt, self.epoch))
        else {
            return Ok(());
        };
        let was_cancelled = attempt.lingering;
        let (state, cause) = match &self.result {
            Ok(()) => (AttemptState::Succeeded, ""),
            Err(Undelivered::TimedOut(cause)) => (AttemptState::TimedOut, cause.as_str()),
            Err(Undelivered::Failed { cause, .. } | Undelivered::Permanent(cause)) => {
                (AttemptState::Failed, cause.as_str())
            }
        };
        let cause = limits::cut(cause, limits::ERROR_BYTES, 0);
        if !was_cancelled {
            engine.activity.tally.count_attempt(state, self.took);
        }
        engine.update_run(id, |run| {
            let Some(attempt) = run.attempts.last_mut() else { return };
            (attempt.http_status, attempt.reply) = (self.status.into(), self.reply.clone());
            (attempt.lingering, attempt.duration) = (false, instant::duration_to_proto(self.took));
            match was_cancelled {
                true if cause.is_empty() => attempt.late_outcome = state.as_str_name().into(),
                true => attempt.late_outcome = format!("{}: {cause}", state.as_str_name()),
                false => (attempt.state, attempt.error) = (state.into(), cause),
            }
        });
        match &self.result {
            _ if was_cancelled => {}
            Ok(()) => engine.end_run(id, State::Succeeded, String::new()),
            Err(Undelivered::Permanent(_)) => engine.give_up(id, "trying again cannot help"),
            Err(Undelivered::TimedOut(_)) => engine.follow_tiers(id, Duration::ZERO),
            Err(Undelivered::Failed { retry_after, .. }) => {
                engine.follow_tiers(id, retry_after.unwrap_or_default().min(limits::RETRY_AFTER))
            }
        }
        Ok(())
    }

    fn is_binding(&self) -> bool {
        false
    }
}
