//! A run's place in a trace: taken where the run is made, and given to its handler.

use std::pin::pin;

use tierce_proto::TraceContext;
use tracing::Instrument;

use crate::{Context, Handler};

/// The place of a run that is made now: OpenTelemetry's current span, or else that of the attempt being polled.
pub(crate) fn current() -> Option<TraceContext> {
    #[cfg(feature = "opentelemetry")]
    if let Some(own) = link::current() {
        return Some(own);
    }
    Context::current()?.trace().cloned()
}

/// Does an attempt's work in its span.
pub(crate) async fn in_span<T>(handler: &Handler, cx: &Context, work: impl Future<Output = T>) -> T {
    // The span finds its parent and its log when it is made, which is why that waits for the first poll.
    let work = pin!(async {
        let (name, run_id, attempt) = (handler.name(), cx.run_id(), cx.attempt());
        work.instrument(tracing::info_span!("handler", name, run_id, attempt)).await
    });
    #[cfg(feature = "opentelemetry")]
    if let Some(parent) = cx.trace().and_then(link::parent) {
        return cx.as_current(opentelemetry::context::FutureExt::with_context(work, parent)).await;
    }
    cx.as_current(work).await
}

#[cfg(feature = "opentelemetry")]
mod link {
    use opentelemetry::{
        Context,
        trace::{SpanContext, SpanId, TraceContextExt, TraceFlags, TraceId},
    };
    use tierce_proto::TraceContext;

    pub fn current() -> Option<TraceContext> {
        Context::map_current(|current| {
            let span = current.span();
            let span = Some(span.span_context()).filter(|span| span.is_valid())?;
            let traceparent = format!("00-{}-{}-{:02x}", span.trace_id(), span.span_id(), span.trace_flags());
            Some(TraceContext { traceparent, tracestate: span.trace_state().header() })
        })
    }

    /// The center writes only version `00`.
    pub fn parent(TraceContext { traceparent, tracestate }: &TraceContext) -> Option<Context> {
        let mut parts = traceparent.split('-').skip(1);
        let (trace, span) = (TraceId::from_hex(parts.next()?).ok()?, SpanId::from_hex(parts.next()?).ok()?);
        let flags = TraceFlags::new(u8::from_str_radix(parts.next()?, 16).ok()?);
        let span = SpanContext::new(trace, span, flags, true, tracestate.parse().unwrap_or_default());
        Some(Context::new().with_remote_span_context(span))
    }
}
