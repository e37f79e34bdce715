use tierce_proto::TraceContext;
use tonic::Request;

use crate::model::{Trace, limits};

/// Puts the runs that name no trace in the one that the request's headers name, as instrumented clients send them.
pub fn inherit<T>(request: &mut Request<T>, traces: impl FnOnce(&mut T) -> Vec<&mut Option<TraceContext>>) {
    let header =
        |name| Vec::from_iter(request.metadata().get_all(name).iter().filter_map(|it| it.to_str().ok())).join(",");
    let context = TraceContext { traceparent: header("traceparent"), tracestate: header("tracestate") };
    // Parsing bounds what is copied to each run.
    if let Some(trace) = Trace::given(Some(&context)) {
        traces(request.get_mut())
            .into_iter()
            .take(limits::BATCH_RUNS)
            .for_each(|own| _ = own.get_or_insert_with(|| trace.record()));
    }
}
