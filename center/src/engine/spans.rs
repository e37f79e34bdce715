//! The center's part in a run's trace: a span for the making of the run, and one below it for each attempt.
//!
//! A run may wait for days and be retried after it has ended, so no span lasts for the whole of it.

use jiff::Timestamp;
use tierce_proto as pb;

use super::Engine;
use crate::model::{AttemptState, Run, State, Target, Trace, instant};

/// Where spans go. Neither method may block.
pub trait Tracer: Send + Sync {
    /// Whether the spans of a run that is made at this place are wanted.
    fn samples(&self, trace: &Trace) -> bool;

    /// Is given a span once its turn is committed.
    fn export(&self, span: Span);
}

pub struct Span {
    /// Its place.
    pub trace: Trace,
    pub id: u64,
    pub name: String,
    /// 0 for the making of the run.
    pub attempt: u32,
    pub start: Timestamp,
    pub end: Timestamp,
    pub attributes: Vec<(&'static str, String)>,
    pub error: Option<String>,
}

impl Engine {
    /// Gives a new run its span, in the trace that it came with or else in one of its own.
    pub(super) fn begin_trace(&mut self, run: &mut Run) {
        let Some(tracer) = self.settings.tracer.as_ref().filter(|_| run.state == State::Waiting) else { return };
        let trace = run.trace.get_or_insert_with(|| Trace::begun_by(run.id).into());
        trace.set_sampled(tracer.samples(trace));
        trace.has_spans = true;
        self.turn.spans.extend(self.span(run, run.origin.as_str_name(), 0));
    }

    /// Makes the span of the attempt that a run `held` before a change, if that has let go of it.
    pub(super) fn trace_attempt(&mut self, run: &Run, held: u32) {
        let is_over = |last: &&pb::Attempt| last.number == held && run.held_attempt().is_none();
        let Some(attempt) = run.attempts.last().filter(is_over) else { return };
        let Some(mut span) = self.span(run, "attempt", held) else { return };
        span.trace = span.trace.below(run.id, 0);
        span.start = instant::from_proto(attempt.started_at).unwrap_or(span.end).min(span.end);
        span.attributes.push(("tierce.attempt.state", attempt.state().as_str_name().into()));
        span.attributes.extend((!attempt.worker.is_empty()).then(|| ("tierce.worker", attempt.worker.clone())));
        let has_failed = matches!(attempt.state(), AttemptState::Failed | AttemptState::TimedOut | AttemptState::Lost);
        span.error = has_failed.then(|| attempt.error.clone());
        self.turn.spans.push(span);
    }

    fn span(&self, run: &Run, verb: &str, attempt: u32) -> Option<Span> {
        let trace =
            run.trace.as_deref().filter(|it| it.has_spans && it.is_sampled() && self.settings.tracer.is_some())?;
        let (key, target) = match &run.target {
            Target::Handler(binding) => ("tierce.handler", binding.handler.to_string()),
            Target::Http(http) => ("tierce.endpoint", http.endpoint.to_string()),
        };
        let name = format!("{verb} {}", run.task.as_ref().map_or(target.as_str(), |task| task.as_str()));
        let mut attributes =
            vec![("tierce.app", self.app.to_string()), ("tierce.run.id", run.id.to_string()), (key, target)];
        attributes.extend(run.task.as_ref().map(|task| ("tierce.task", task.to_string())));
        let (id, now) = (Trace::span_id(run.id, attempt), self.now);
        Some(Span { trace: trace.clone(), id, name, attempt, start: now, end: now, attributes, error: None })
    }
}
