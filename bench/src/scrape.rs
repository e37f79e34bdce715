//! Reads `/metrics` beside a workload, far more often than Prometheus would.

use std::convert::Infallible;
use std::time::Duration;

use tierce_rig::{Center, fetch};
use tokio::task::spawn_blocking;
use tokio::time::interval;

use crate::Result;

/// Runs `work`, and meanwhile scrapes each node every second.
pub async fn while_scraping<T>(nodes: &[Center], work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        done = work => done,
        Err(error) = scrape(nodes) => Err(error),
    }
}

async fn scrape(nodes: &[Center]) -> Result<Infallible> {
    let mut seconds = interval(Duration::from_secs(1));
    loop {
        seconds.tick().await;
        for node in nodes {
            let (address, bearer) = (node.address(), format!("authorization: Bearer {}", node.token()));
            let answer = spawn_blocking(move || fetch(address, "GET /metrics", &[&bearer], "")).await?;
            answer.filter(|answer| answer.body.contains("tierce_runs_total")).ok_or("a scrape failed")?;
        }
    }
}
