//! Exports the center's spans by OTLP, as OpenTelemetry's own variables say.

use std::{env, sync::Arc, time::Duration};

use opentelemetry::{
    Context, InstrumentationScope, Key, KeyValue,
    trace::{SpanContext, SpanKind, Status, TraceContextExt, TraceFlags},
};
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::{
    Resource,
    trace::{BatchSpanProcessor, Config, SamplingDecision, ShouldSample, SpanData, SpanProcessor},
};
use tierce_center::{
    engine::{Span, Tracer},
    model::Trace,
};

const PROTOCOL: &str = "http/protobuf";
const LAST_EXPORT: Duration = Duration::from_secs(2);

pub struct Otlp {
    sampler: Box<dyn ShouldSample>,
    /// It has a thread of its own, and drops what its queue has no room for.
    processor: BatchSpanProcessor,
    scope: InstrumentationScope,
}

impl Otlp {
    /// These variables are often set for a whole fleet, so one that cannot be followed does not stop the center.
    pub fn from_env() -> Option<Arc<Self>> {
        let started = is_wanted(variable).and_then(|is_wanted| is_wanted.then(Self::start).transpose());
        started.inspect_err(|cause| tracing::warn!("no spans are exported: {cause}")).ok().flatten().map(Arc::new)
    }

    fn start() -> Result<Self, String> {
        #[allow(deprecated, reason = "ring builds with a C compiler alone")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let exporter = SpanExporter::builder().with_http().build().map_err(|error| error.to_string())?;
        let mut processor = BatchSpanProcessor::builder(exporter).build();
        let name = Resource::builder().build().get(&Key::new("service.name")).map(|name| name.to_string());
        let name = name.filter(|name| !name.starts_with("unknown_service")).unwrap_or_else(|| "tierce".into());
        processor.set_resource(&Resource::builder().with_service_name(name).build());
        let scope = InstrumentationScope::builder("tierce").with_version(env!("CARGO_PKG_VERSION")).build();
        tracing::info!("spans are exported by OTLP");
        Ok(Self { sampler: Config::default().sampler, processor, scope })
    }

    /// Blocks until the spans in the queue have gone, or for a short while.
    pub fn finish(&self) {
        if let Err(error) = self.processor.shutdown_with_timeout(LAST_EXPORT) {
            tracing::warn!("the last spans were not exported: {error}");
        }
    }
}

impl Tracer for Otlp {
    fn samples(&self, trace: &Trace) -> bool {
        let parent = (trace.parent != 0).then(|| Context::new().with_remote_span_context(context(trace, trace.parent)));
        let verdict = self.sampler.should_sample(parent.as_ref(), trace.id.into(), "", &SpanKind::Internal, &[], &[]);
        verdict.decision == SamplingDecision::RecordAndSample
    }

    fn export(&self, span: Span) {
        let attempt = (span.attempt > 0).then(|| KeyValue::new("tierce.attempt.number", i64::from(span.attempt)));
        let attributes = span.attributes.into_iter().map(|(key, value)| KeyValue::new(key, value));
        self.processor.on_end(SpanData {
            span_context: context(&span.trace, span.id),
            parent_span_id: span.trace.parent.into(),
            parent_span_is_remote: attempt.is_none() && span.trace.parent != 0,
            span_kind: if attempt.is_some() { SpanKind::Client } else { SpanKind::Producer },
            name: span.name.into(),
            start_time: span.start.try_into().unwrap_or(std::time::UNIX_EPOCH),
            end_time: span.end.try_into().unwrap_or(std::time::UNIX_EPOCH),
            attributes: attributes.chain(attempt).collect(),
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status: span.error.map_or(Status::Unset, Status::error),
            instrumentation_scope: self.scope.clone(),
        });
    }
}

fn context(trace: &Trace, span: u64) -> SpanContext {
    let state = trace.state.parse().unwrap_or_default();
    SpanContext::new(trace.id.into(), span.into(), TraceFlags::new(trace.flags), true, state)
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_lowercase()).filter(|value| !value.is_empty())
}

/// OpenTelemetry's default is to export to `localhost`, which most machines have no use for, so it takes a variable.
fn is_wanted(variable: impl Fn(&str) -> Option<String>) -> Result<bool, String> {
    let of_otlp = |name| {
        variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
            .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
    };
    let is_wanted = match variable("OTEL_TRACES_EXPORTER").as_deref() {
        _ if variable("OTEL_SDK_DISABLED").as_deref() == Some("true") => false,
        None => of_otlp("ENDPOINT").is_some(),
        Some("none") => false,
        Some(names) if names.split(',').any(|name| name.trim() == "otlp") => true,
        Some(names) => return Err(format!("OTEL_TRACES_EXPORTER is `{names}`; set it to `otlp` or `none`")),
    };
    match of_otlp("PROTOCOL").filter(|protocol| is_wanted && protocol != PROTOCOL) {
        Some(other) => Err(format!(
            "the center does not speak OTLP over `{other}`; set OTEL_EXPORTER_OTLP_PROTOCOL={PROTOCOL}, and name the \
             collector's HTTP port, usually 4318"
        )),
        None => Ok(is_wanted),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn spans_are_exported_only_where_a_variable_asks_for_it() {
        for (variables, is_wanted) in [
            ("", Some(false)),
            ("EXPORTER_OTLP_PROTOCOL=grpc", Some(false)),
            ("EXPORTER_OTLP_ENDPOINT=x", Some(true)),
            ("EXPORTER_OTLP_TRACES_ENDPOINT=x", Some(true)),
            ("TRACES_EXPORTER=console,otlp", Some(true)),
            ("EXPORTER_OTLP_ENDPOINT=x TRACES_EXPORTER=none", Some(false)),
            ("EXPORTER_OTLP_ENDPOINT=x SDK_DISABLED=true", Some(false)),
            ("EXPORTER_OTLP_ENDPOINT=x EXPORTER_OTLP_PROTOCOL=grpc", None),
            ("TRACES_EXPORTER=zipkin", None),
        ] {
            let pairs = || variables.split(' ').filter_map(|pair| pair.split_once('='));
            let variable = |name: &str| pairs().find(|(key, _)| name == format!("OTEL_{key}")).map(|(_, it)| it.into());
            assert_eq!(super::is_wanted(variable).ok(), is_wanted, "{variables}");
        }
    }
}
