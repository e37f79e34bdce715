//! The probe's handlers that write logs and follow traces, and its subscriber.

use std::time::Duration;
use std::{env, thread};

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tierce_sdk::{Callback, Client, Context, Outcome, Submission, bean};
use tracing::{Instrument, Span, error, info};
use tracing_subscriber::{EnvFilter, filter::LevelFilter, fmt, prelude::*};

use super::journal::Journal;

/// The target of floods, which stay out of the process's own log.
const FLOOD: &str = "flood";

/// With an OTLP endpoint, the worker exports its spans as an app would.
pub fn subscribe() {
    let filter = EnvFilter::new(format!("{},{FLOOD}=off", env::var("RUST_LOG").unwrap_or("info".into())));
    let spans = env::var_os("OTEL_EXPORTER_OTLP_ENDPOINT").map(|_| {
        #[allow(deprecated, reason = "the center uses ring too")]
        rustls::crypto::ring::default_provider().install_default().unwrap();
        let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build().unwrap();
        let tracer = SdkTracerProvider::builder().with_batch_exporter(exporter).build().tracer("probe");
        tracing_opentelemetry::layer().with_tracer(tracer).with_filter(LevelFilter::INFO)
    });
    tracing_subscriber::registry()
        .with(fmt::layer().with_ansi(false).with_filter(filter))
        .with(tierce_sdk::log_layer().with_filter(LevelFilter::INFO))
        .with(spans)
        .init();
}

pub struct Scribe(pub Journal);

#[bean]
impl Scribe {
    /// Logs its text as an error, and fails.
    #[handler]
    async fn fail(&self, cx: &Context, text: String) -> Outcome<()> {
        info!(attempt = cx.attempt(), "starting");
        error!("{text}");
        Err("it could not be done".into())
    }

    /// Logs `line 1` and so on, each padded to `width`. Then it blocks its thread until its gate opens, and logs `done`.
    #[handler]
    async fn write(&self, cx: &Context, lines: u32, width: usize, gate: String) -> Outcome<()> {
        (1..=lines).for_each(|number| info!(target: FLOOD, "{:width$}", format!("line {number}")));
        info!("waiting");
        while !self.0.is_open(&gate, cx.attempt()) {
            thread::sleep(Duration::from_millis(10));
        }
        info!("done");
        Ok(())
    }

    /// Logs from a task and from a thread, and then panics.
    #[handler]
    async fn spread(&self) -> Outcome<()> {
        tokio::spawn(async { info!("from a task") }.in_current_span()).await?;
        let span = Span::current();
        tokio::task::spawn_blocking(move || span.in_scope(|| info!("from a thread"))).await?;
        panic!("the till is empty")
    }

    /// Fails its first attempt, and then sends a callback.
    #[handler]
    async fn relay(&self, cx: &Context, url: String) -> Outcome<()> {
        if cx.attempt() == 1 {
            return Err("not yet".into());
        }
        Ok(Client::new("shop")?.callback(Callback::to(url)).await.map(drop)?)
    }

    /// Has a child relay.
    #[handler]
    async fn delegate(&self, cx: &Context, url: String) -> Outcome<()> {
        Ok(cx.fan_out([Submission::new("scribe.relay").arg(url).tiers("1s")]).await?)
    }
}
