//! `/metrics`, for Prometheus. It asks nothing of the database or of any app, so it answers when they do not.

use std::{fmt, sync::Arc, time::Duration};

use axum::{
    Extension,
    http::header::CONTENT_TYPE,
    routing::{MethodRouter, get},
};
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, MetricEncoder, NoLabelSet, prometheus_text},
    metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge},
    registry::Registry,
};
use tierce_proto::{self as pb, node::State as NodeState};

use super::Api;
use crate::{
    engine::Levels,
    model::{AttemptState, Histogram, State, Token},
    node::{AppMetrics, Commits},
};

pub const PATH: &str = "/metrics";

/// In milliseconds. Each is a bound of [`Histogram`]'s own.
const LATENESS: &[u64] = &[5, 25, 100, 250, 1000, 5000, 30_000, 300_000, 3_000_000];
const DURATIONS: &[u64] = &[10, 100, 500, 2500, 10_000, 50_000, 300_000, 1_500_000, 7_500_000];
const COMMITS: &[u64] = &[1, 5, 10, 25, 50, 100, 250, 1000, 5000];

type Labels<'a> = Vec<(&'static str, &'a str)>;

pub fn route(api: &Arc<Api>) -> MethodRouter {
    let api = api.clone();
    get(async move |Extension(token): Extension<Arc<Token>>| {
        let mut apps = api.node.app_metrics();
        apps.retain(|metrics| token.reaches(metrics.app.as_str()));
        // These tell of other apps too.
        let node = token.apps.is_empty().then(|| (api.node.commit_metrics(), api.node.nodes()));
        let text = tokio::task::spawn_blocking(|| Scrape { apps, node }.into_text()).await;
        ([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text.expect("writing text does not panic"))
    })
}

struct Scrape {
    apps: Vec<AppMetrics>,
    node: Option<(Commits, Vec<pb::Node>)>,
}

impl Scrape {
    fn into_text(self) -> String {
        let (mut registry, mut text) = (Registry::with_prefix("tierce"), String::new());
        registry.register_collector(Box::new(self));
        prometheus_text::encode(&mut text, &registry).expect("a string takes any text");
        text
    }

    fn counts(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let runs = [State::Succeeded, State::Failed, State::Parked, State::Cancelled, State::Skipped];
        let runs = self.apps.iter().flat_map(|app| {
            runs.map(|it| (by_state(app, it.as_str_name()), ConstCounter::new(app.tally.runs[it as usize])))
        });
        family(out, "runs", "Runs that ended on this node.", runs)?;

        use AttemptState::{Cancelled, Failed, Lost, Snoozed, Succeeded, TimedOut};
        let attempts = self.apps.iter().flat_map(|app| {
            [Succeeded, Failed, Snoozed, TimedOut, Cancelled, Lost]
                .map(|it| (by_state(app, it.as_str_name()), ConstCounter::new(app.tally.attempts[it as usize])))
        });
        family(out, "attempts", "Attempts that ended on this node.", attempts)?;

        let lateness = self.apps.iter().map(|app| (by_app(app), Buckets(&app.tally.lateness, LATENESS)));
        family(out, "run_lateness_seconds", "From when a run fell due until its first attempt began.", lateness)?;
        let durations = self.apps.iter().map(|app| (by_app(app), Buckets(&app.tally.durations, DURATIONS)));
        family(out, "attempt_duration_seconds", "How long attempts took.", durations)
    }

    fn levels(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let scheduled = self.apps.iter().map(|app| (by_app(app), ConstGauge::new(u64::from(app.levels.is_some()))));
        family(out, "app_scheduled", "Whether this node is scheduling the app.", scheduled)?;

        let here = || self.apps.iter().filter_map(|app| Some((app, app.levels?)));
        let live = here().flat_map(|(app, it)| {
            [("waiting", it.waiting_runs), ("running", it.running_runs), ("parked", it.parked_runs)]
                .map(|(state, count)| (by_state(app, state), ConstGauge::new(count)))
        });
        family(out, "live_runs", "Runs that are waiting, running or parked.", live)?;

        let mut gauge = |name, help, level: fn(Levels) -> u64| {
            family(out, name, help, here().map(|(app, levels)| (by_app(app), ConstGauge::new(level(levels)))))
        };
        gauge("workers", "Live workers.", |it| it.workers)?;
        gauge("tasks", "Tasks, paused and broken ones included.", |it| it.tasks)?;
        gauge("paused_tasks", "Tasks that are paused.", |it| it.paused_tasks)?;
        gauge("broken_tasks", "Tasks whose stored definition cannot be used.", |it| it.broken_tasks)?;
        gauge("app_paused", "Whether the app is paused.", |it| it.is_paused.into())?;
        gauge("app_held", "Whether the app is held after a restore.", |it| it.is_held.into())
    }
}

impl Collector for Scrape {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let (out, version) = (&mut out, vec![("version", env!("CARGO_PKG_VERSION"))]);
        family(out, "build_info", "This node's version.", [(version, ConstGauge::new(1))])?;
        self.counts(out)?;
        self.levels(out)?;

        let Some((commits, nodes)) = &self.node else { return Ok(()) };
        let (durations, failures) = (Buckets(&commits.durations, COMMITS), ConstCounter::new(commits.failures));
        family(out, "commit_duration_seconds", "How long this node's commits took.", [(Vec::new(), durations)])?;
        family(out, "commit_failures", "Commits that failed, for one app or all.", [(Vec::new(), failures)])?;
        let states = [NodeState::Live, NodeState::Leaving, NodeState::Lost, NodeState::Skewed].map(|state| {
            let count = nodes.iter().filter(|node| node.state() == state).count();
            (vec![("state", state.as_str_name())], ConstGauge::new(count))
        });
        family(out, "nodes", "The cluster's nodes, as this one sees them.", states)
    }
}

impl fmt::Debug for Scrape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Scrape").finish_non_exhaustive()
    }
}

fn by_app(metrics: &AppMetrics) -> Labels<'_> {
    vec![("app", metrics.app.as_str())]
}

fn by_state<'a>(metrics: &'a AppMetrics, state: &'static str) -> Labels<'a> {
    vec![("app", metrics.app.as_str()), ("state", state)]
}

fn family<'a>(
    out: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    series: impl IntoIterator<Item = (Labels<'a>, impl EncodeMetric)>,
) -> fmt::Result {
    let mut series = series.into_iter().peekable();
    let Some((_, first)) = series.peek() else { return Ok(()) };
    let mut out = out.encode_descriptor(name, help, None, first.metric_type())?;
    series.try_for_each(|(labels, metric)| metric.encode(out.encode_family(&labels)?))
}

/// A histogram, with only these of its bounds.
struct Buckets<'a>(&'a Histogram, &'static [u64]);

impl EncodeMetric for Buckets<'_> {
    fn encode(&self, mut out: MetricEncoder) -> fmt::Result {
        let (Self(histogram, bounds), mut below) = (self, 0);
        let bounds = bounds.iter().map(|&millis| Duration::from_millis(millis));
        let up_to = bounds.map(|bound| (bound.as_secs_f64(), histogram.count_up_to(bound)));
        // The encoder sums them up again.
        let buckets = up_to.chain([(f64::INFINITY, histogram.count())]);
        let buckets =
            Vec::from_iter(buckets.map(|(bound, count)| (bound, count - std::mem::replace(&mut below, count))));
        out.encode_histogram::<NoLabelSet>(histogram.sum.as_secs_f64(), histogram.count(), &buckets, None)
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Histogram
    }
}
