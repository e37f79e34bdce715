//! A worker as `dispatcher.proto` describes it. Its handlers are `job.run(string)`, whose argument is a script, and
//! `job.sum()`, whose script is the worker's own.

use std::{collections::VecDeque, time::Duration};

use jiff::Timestamp;
use tierce_center::{
    engine::{Failure, Request, Response},
    model::instant,
};
use tierce_proto::{self as pb, dispatch_response::Answer, outcome::Kind};

use super::script::Step;

const HEARTBEAT: Duration = Duration::from_secs(3);
const RESEND: Duration = Duration::from_millis(500);

pub struct Worker {
    pub id: String,
    pub address: String,
    pub capacity: usize,
    pub labels: Vec<&'static str>,
    pub sum_script: &'static str,
    pub is_alive: bool,
    pub is_registered: bool,
    pub is_draining: bool,
    /// Calls to it vanish, while its own get through.
    pub is_firewalled: bool,
    pub frozen_until: Duration,
    /// Every entry into the handler, as the worker saw it.
    pub journal: Vec<Entry>,
    /// The entries that it may not yet forget.
    held: Vec<usize>,
    pub highest: (u64, u64),
    pub report_at: Duration,
}

pub struct Entry {
    pub run: String,
    pub attempt: u32,
    pub slot: Timestamp,
    pub began: Duration,
    pub ends: Duration,
    pub kind: Kind,
    pub shard: Option<(u32, u32)>,
    pub step: Step,
    /// The handler cannot return before the center has stored these.
    unstaged: VecDeque<pb::StageRequest>,
    stage_at: Duration,
    has_returned: bool,
}

impl Entry {
    fn stop(&mut self, now: Duration, kind: Kind) {
        (self.ends, self.kind) = (now, kind);
        self.unstaged.clear();
    }
}

impl Worker {
    pub fn new(id: String, address: &str, capacity: usize) -> Self {
        let (is_firewalled, frozen_until, journal, held, highest, report_at) = Default::default();
        let (address, is_alive, is_registered, is_draining) = (address.to_owned(), true, false, false);
        Self {
            id,
            address,
            capacity,
            labels: Vec::new(),
            sum_script: "1s ok returns=42",
            is_alive,
            is_registered,
            is_draining,
            is_firewalled,
            frozen_until,
            journal,
            held,
            highest,
            report_at,
        }
    }

    pub fn registration(&self) -> pb::RegisterRequest {
        let script =
            pb::Parameter { name: "script".into(), r#type: "string".into(), schema: r#"{"type":"string"}"#.into() };
        let handler = |method: &str, parameters| pb::Handler {
            bean: "job".into(),
            method: method.into(),
            parameters,
            doc: String::new(),
        };
        pb::RegisterRequest {
            app: "shop".into(),
            worker_id: self.id.clone(),
            address: self.address.clone(),
            secret: "secret".into(),
            capacity: self.capacity as u32,
            handlers: vec![handler("run", vec![script]), handler("sum", Vec::new())],
            labels: self.labels.iter().map(|&label| label.into()).collect(),
            epoch: self.highest.0,
            sequence: self.highest.1,
            ..Default::default()
        }
    }

    pub fn kill(&mut self, now: Duration) {
        self.is_alive = false;
        self.journal.iter_mut().for_each(|entry| entry.ends = entry.ends.min(now));
    }

    pub fn is_awake(&self, now: Duration) -> bool {
        self.is_alive && now >= self.frozen_until
    }

    pub fn next_event(&self) -> Option<Duration> {
        let next = self.running().map(|entry| if entry.unstaged.is_empty() { entry.ends } else { entry.stage_at });
        let next = next.fold(self.report_at, Duration::min);
        self.is_alive.then_some(next.max(self.frozen_until))
    }

    /// The chunks that are due to be sent, or sent again.
    pub fn stage(&mut self, now: Duration) -> Vec<pb::StageRequest> {
        let (mut chunks, is_awake) = (Vec::new(), self.is_awake(now));
        for &i in &self.held {
            let entry = &mut self.journal[i];
            if let Some(chunk) = entry.unstaged.front().filter(|_| is_awake && entry.stage_at <= now) {
                chunks.push(chunk.clone());
                entry.stage_at = now + RESEND;
            }
        }
        chunks
    }

    /// A refusal fails the handler.
    pub fn staged(&mut self, now: Duration, chunk: &pb::StageRequest, is_stored: bool) {
        let entry = self.journal.iter_mut().rfind(|entry| entry.unstaged.front() == Some(chunk));
        let Some(entry) = entry.filter(|_| self.is_alive) else { return };
        entry.unstaged.pop_front();
        (entry.ends, entry.stage_at) = (entry.ends.max(now), now);
        if !is_stored {
            entry.stop(now, Kind::Failed);
        }
    }

    /// Lets handlers return, and gives the report that is due, if one is.
    pub fn act(&mut self, now: Duration) -> Option<pb::ReportRequest> {
        if !self.is_awake(now) {
            return None;
        }
        for &i in &self.held {
            let entry = &mut self.journal[i];
            if !entry.has_returned && entry.ends <= now && entry.unstaged.is_empty() {
                (entry.has_returned, self.report_at) = (true, now);
            }
        }
        if now < self.report_at {
            return None;
        }
        let outcomes = self.outcomes();
        self.report_at = now + if outcomes.is_empty() && self.is_registered { HEARTBEAT } else { RESEND };
        Some(pb::ReportRequest {
            app: "shop".into(),
            worker_id: self.id.clone(),
            outcomes,
            progress: Vec::new(),
            draining: self.is_draining,
            held: Some(self.held.len() as u32),
            epoch: self.highest.0,
            sequence: self.highest.1,
        })
    }

    pub fn acknowledged(&mut self, report: &pb::ReportRequest, response: pb::ReportResponse) {
        report.outcomes.iter().for_each(|outcome| self.forget(&outcome.run_id, outcome.attempt));
        self.is_alive &= !report.draining || report.held > Some(report.outcomes.len() as u32);
        self.is_registered &= !response.register_again;
    }

    pub fn answer(&mut self, now: Duration, request: Request) -> Result<Response, Failure> {
        let envelope = request.envelope();
        if envelope.worker_id != self.id {
            return Err(Failure::Gone);
        }
        if (envelope.epoch, envelope.sequence) <= self.highest {
            return Err(Failure::Outranked);
        }
        self.highest = (envelope.epoch, envelope.sequence);
        let Request::Dispatch(dispatch) = request else { return Ok(Response::Sync(self.sync(now))) };
        let answers = dispatch.invocations.into_iter().map(|invocation| self.start(now, invocation).into()).collect();
        for &i in &self.held {
            let entry = &mut self.journal[i];
            let is_cancelled = dispatch.cancel.iter().any(|it| (&it.run_id, it.attempt) == (&entry.run, entry.attempt));
            if is_cancelled && !entry.has_returned && !entry.step.has("stubborn") {
                entry.stop(now, Kind::Cancelled);
            }
        }
        dispatch.forget.iter().for_each(|it| self.forget(&it.run_id, it.attempt));
        Ok(Response::Dispatch(pb::DispatchResponse { answers }))
    }

    fn start(&mut self, now: Duration, invocation: pb::Invocation) -> Answer {
        if self.is_draining {
            return Answer::Draining;
        }
        if self.running().count() >= self.capacity {
            return Answer::Busy;
        }
        let script = invocation.args.first().map(|script| serde_json::from_str::<String>(script).unwrap());
        let step = Step::of(script.as_deref().unwrap_or(self.sum_script), &invocation);
        let (mut takes, mut kind, unstaged) =
            (step.takes(), step.kind(&invocation), step.chunks(&self.id, &invocation));
        if let Some(timeout) = instant::duration_from_proto(invocation.timeout).filter(|&timeout| timeout < takes) {
            (takes, kind) = (if step.has("stubborn") { takes } else { timeout }, Kind::TimedOut);
        }
        let (run, attempt, slot) =
            (invocation.run_id, invocation.attempt, instant::from_proto(invocation.scheduled_at).unwrap());
        self.held.push(self.journal.len());
        self.journal.push(Entry {
            run,
            attempt,
            slot,
            began: now,
            ends: now + takes,
            kind,
            shard: invocation.shard.map(|shard| (shard.index, shard.total)),
            step,
            unstaged,
            stage_at: now,
            has_returned: false,
        });
        Answer::Accepted
    }

    fn sync(&self, now: Duration) -> pb::SyncResponse {
        let held = self.held().map(|entry| pb::HeldAttempt {
            run_id: entry.run.clone(),
            attempt: entry.attempt,
            running_for: instant::duration_to_proto(now - entry.began).filter(|_| !entry.has_returned),
        });
        pb::SyncResponse { held: held.collect(), outcomes: self.outcomes(), draining: self.is_draining }
    }

    fn outcomes(&self) -> Vec<pb::Outcome> {
        let outcome = |entry: &Entry| pb::Outcome {
            run_id: entry.run.clone(),
            attempt: entry.attempt,
            kind: entry.kind.into(),
            result: entry.step.number("returns").map(|result| result.to_string()).unwrap_or_default(),
            duration: instant::duration_to_proto(entry.ends - entry.began),
            snooze: instant::duration_to_proto(Duration::from_secs(2)),
            ..Default::default()
        };
        self.held().filter(|entry| entry.has_returned).map(outcome).collect()
    }

    fn forget(&mut self, run: &str, attempt: u32) {
        self.held.retain(|&i| (self.journal[i].run.as_str(), self.journal[i].attempt) != (run, attempt));
    }

    fn held(&self) -> impl Iterator<Item = &Entry> {
        self.held.iter().map(|&i| &self.journal[i])
    }

    fn running(&self) -> impl Iterator<Item = &Entry> {
        self.held().filter(|entry| !entry.has_returned)
    }
}
