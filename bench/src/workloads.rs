//! What can be measured.

use clap::{Args, ValueEnum, value_parser};
use tracing_subscriber::{filter::LevelFilter, prelude::*};

use crate::app::Apps;
use crate::apply::apply;
use crate::callbacks::{self, Endpoints, Sending};
use crate::cluster::{Cluster, Layout};
use crate::figures::{Figures, rss_mb};
use crate::pages::pages;
use crate::runs::{burst, cron, fan_out, latency, submits};
use crate::scrape::while_scraping;
use crate::takeover::{Faults, takeovers};
use crate::{Result, audit, ledger};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Workload {
    /// N stored runs are due at one instant: from then until all are recorded as finished
    Burst,
    /// One handler fans out N children, and another counts their results: from its submit to the last child's
    /// handler, and to the parent's end
    FanOut,
    /// N tasks are due every second, for 20 s after 5 s of warm-up: from slot to handler
    Cron,
    /// 64 callers each submit one run at a time, with the worker running
    Submit,
    /// One caller submits 1,000 runs at a time, with the worker running
    Batch,
    /// One submit every 10 ms on an idle system: from the call to the handler
    Latency,
    /// An app has N tasks, 50 due every 1 to 2 s and the rest daily: from a fault of its owner to the next handler
    Takeover,
    /// `tierce apply` creates N tasks, then finds them unchanged, while another app has 50 due every second: each
    /// command's time, and that app's worst lateness
    Apply,
    /// One caller sends 1,000 callbacks at a time to a receiver on loopback: from the first send until all are recorded
    Callbacks,
    /// As `callbacks`, but 64 callers each send one at a time
    CallbacksSingle,
    /// 64 callers each guard one call at a time, on keys of its own: a prepare, then a complete
    Ledger,
    /// N callbacks, each of its own subject, wait on a receiver that is down: memory, through a kill and a restart
    Backlog,
    /// N ended runs and --tasks tasks, while it prunes and 100 tasks fire every second: the slowest call, command and
    /// page of the console, and from slot to handler
    Pages,
}

/// What only some workloads take.
#[derive(Args, Clone, Copy)]
pub struct Options {
    /// For `burst`, `submit`, `batch` and `pages`: how many apps, each with a worker, the runs are spread over [default: 1]
    #[arg(long, value_name = "K", value_parser = value_parser!(u16).range(1..))]
    pub apps: Option<u16>,
    /// For workloads with a handler: installs the SDK's log layer, and has the handler write this many lines
    #[arg(long, value_name = "N")]
    pub log_lines: Option<u16>,
    /// For `burst`: read every node's /metrics each second
    #[arg(long)]
    scrape: bool,
    /// For `pages`: how many daily tasks, which have half the runs [default: N / 50]
    #[arg(long, value_name = "M", value_parser = value_parser!(u32).range(1..))]
    tasks: Option<u32>,
    #[command(flatten)]
    endpoints: Endpoints,
    #[command(flatten)]
    faults: Faults,
}

impl Workload {
    /// Starts the nodes that the workload is to run on.
    pub fn cluster(self, layout: Layout, options: Options) -> Result<Cluster> {
        let spreads = matches!(self, Self::Burst | Self::Submit | Self::Batch);
        if !spreads && self != Self::Pages && options.apps > Some(1) {
            return Err("--apps is for `burst`, `submit`, `batch` and `pages`".into());
        }
        if options.scrape && self != Self::Burst || options.tasks.is_some() && self != Self::Pages {
            return Err("--scrape is for `burst`, and --tasks for `pages`".into());
        }
        if !spreads && self != Self::Takeover && layout.nodes > Some(1) {
            return Err("--nodes is for `burst`, `submit`, `batch` and `takeover`".into());
        }
        Cluster::start(layout, if self == Self::Takeover { 2 } else { 1 })
    }

    pub async fn run(self, cluster: &mut Cluster, n: usize, options: Options) -> Result<Figures> {
        let Options { apps, scrape, tasks, endpoints, faults, .. } = options;
        let center = &mut cluster.nodes[0];
        match self {
            Self::Burst if scrape => {
                with_workers(cluster, options, async |cluster, apps| {
                    while_scraping(&cluster.nodes, burst(apps, n)).await
                })
                .await
            }
            Self::Burst => with_workers(cluster, options, async |_, apps| burst(apps, n).await).await,
            Self::FanOut => with_workers(cluster, options, async |_, apps| fan_out(apps, n).await).await,
            Self::Cron => with_workers(cluster, options, async |_, apps| cron(apps, n).await).await,
            Self::Submit => {
                with_workers(cluster, options, async |_, apps| {
                    submits(apps, n, async |count| apps.submit_singly(count).await).await
                })
                .await
            }
            Self::Batch => {
                with_workers(cluster, options, async |_, apps| {
                    submits(apps, n, async |count| apps.submit_batches(count, None).await).await
                })
                .await
            }
            Self::Latency => with_workers(cluster, options, async |_, apps| latency(apps, n).await).await,
            Self::Takeover => {
                with_workers(cluster, options, async |cluster, apps| takeovers(cluster, apps, n, faults).await).await
            }
            Self::Apply => {
                with_workers(cluster, Options { apps: Some(2), ..options }, async |cluster, apps| {
                    apply(cluster.nodes[0].cli(), apps, n).await
                })
                .await
            }
            Self::Callbacks => callbacks::deliver(center, n, endpoints, Sending::InBatches).await,
            Self::CallbacksSingle => callbacks::deliver(center, n, endpoints, Sending::Singly).await,
            Self::Pages => {
                let apps = Apps::start(cluster, apps.unwrap_or(1).into(), 0).await?;
                pages(cluster, &apps, n, tasks.map_or(n.div_ceil(50), |tasks| tasks as usize)).await
            }
            Self::Ledger => ledger::pairs(center, n).await,
            Self::Backlog => callbacks::backlog(center, n, endpoints).await,
        }
    }
}

/// Starts the workers, times `workload`, and checks its work.
async fn with_workers(
    cluster: &mut Cluster,
    Options { apps, log_lines, .. }: Options,
    workload: impl AsyncFnOnce(&mut Cluster, &Apps) -> Result<Figures>,
) -> Result<Figures> {
    if log_lines.is_some() {
        tracing_subscriber::registry().with(LevelFilter::INFO).with(tierce_sdk::log_layer()).try_init()?;
    }
    let apps = Apps::start(cluster, apps.unwrap_or(1).into(), log_lines.unwrap_or(0)).await?;
    let mut figures = workload(cluster, &apps).await?;
    figures.push(rss_mb(cluster.peak_rss_kib()));
    audit::check(&apps).await?;
    if let Some(lines) = log_lines {
        audit::check_logs(&apps, lines).await?;
    }
    Ok(figures)
}
