use tracing::{
    Event, Subscriber,
    span::{Attributes, Id},
};
use tracing_subscriber::{Layer, layer, registry::LookupSpan};

use super::Line;
use crate::Context;

/// The layer that [`log_layer`] gives.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LogLayer;

/// A layer for the app's `tracing` subscriber, which sends what handlers write to their attempts' logs in the center.
///
/// It takes the events that the subscriber's filters let through: those of the handler's own task, and those of other
/// tasks and threads that are in one of its spans. An event with `parent: None` is left out. It never waits.
///
/// ```
/// use tracing_subscriber::{filter::LevelFilter, fmt, prelude::*};
///
/// tracing_subscriber::registry()
///     .with(fmt::layer().with_filter(LevelFilter::WARN))
///     .with(tierce_sdk::log_layer().with_filter(LevelFilter::INFO))
///     .init();
/// ```
pub fn log_layer() -> LogLayer {
    LogLayer
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for LogLayer {
    /// Any span that a handler makes will do, since a filter may leave out the SDK's own.
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, spans: layer::Context<'_, S>) {
        if !attributes.is_root()
            && let Some(cx) = Context::current()
            && let Some(span) = spans.span(id)
        {
            span.extensions_mut().replace(cx);
        }
    }

    fn on_event(&self, event: &Event<'_>, spans: layer::Context<'_, S>) {
        let of_a_span = || spans.event_scope(event)?.find_map(|span| span.extensions().get::<Context>().cloned());
        if !event.is_root()
            && let Some(cx) = Context::current().or_else(of_a_span)
        {
            // The app's `Debug` may log or panic, so no lock is held for this.
            let mut line = Line::new(*event.metadata().level(), event.metadata().target());
            event.record(&mut line);
            cx.write_line(line);
        }
    }
}
