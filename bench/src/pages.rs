//! A center with a long history and many tasks, read by people while it prunes and fires.

pub mod reader;

use std::time::{Duration, SystemTime};

use serde_json::json;
use tokio::task::block_in_place;
use tokio::time::sleep;

use crate::Result;
use crate::app::Apps;
use crate::center::BATCH;
use crate::cluster::Cluster;
use crate::figures::{Figures, percentiles, rss_mb};
use crate::pace::until;
use crate::schedules::{daily, every_second};
use reader::{Reader, is_pruned, latest_run};

/// The tasks that fire every second.
const TICKERS: usize = 100;
const SHORTEST_READING: Duration = Duration::from_secs(2);
/// For a restart, and for the tickers to catch up after it.
const SETTLING: Duration = Duration::from_secs(1);
const SETTLING_PER_TASK: Duration = Duration::from_micros(50);

pub async fn pages(cluster: &mut Cluster, apps: &Apps, runs: usize, tasks: usize) -> Result<Figures> {
    // A quarter as many again come first. They are what is pruned, at the pace at which they were made.
    let began = SystemTime::now();
    submit(apps, 1).await?;
    let oldest = latest_run(&cluster.nodes[0])?;
    submit(apps, runs / 4).await?;
    let reading = began.elapsed()?.max(SHORTEST_READING);
    sleep((reading + SETTLING).saturating_sub(began.elapsed()?)).await;

    let of_tasks = apps.create_tasks(tasks, daily).await?.backfill((runs / 2).div_ceil(tasks).max(1)).await?;
    apps.until_entered(of_tasks).await?;
    let middle = SystemTime::now();
    submit(apps, runs.saturating_sub(of_tasks)).await?;
    let filled = began.elapsed()?;
    eprintln!("filled in {filled:.0?}");

    apps.create_tasks(TICKERS.min(tasks), every_second).await?;
    let settling = SETTLING + SETTLING_PER_TASK * tasks as u32;
    let retention = Duration::from_secs((began.elapsed()? + settling).as_secs() + 1);
    // The center prunes as often as its shortest retention.
    block_in_place(|| cluster.restart_with(&format!("--retention {}s --ledger-retention 1s", retention.as_secs())));
    let mut reader = Reader::new(&cluster.nodes[0], middle)?;
    sleep(retention.saturating_sub(began.elapsed()?)).await;

    let first = SystemTime::now();
    while first.elapsed()? < reading {
        block_in_place(|| reader.read_all())?;
    }
    let last = SystemTime::now();
    until("the pruning", async || Ok(is_pruned(&cluster.nodes[0], &oldest))).await?;
    let is_ticker = |task: Option<u32>| task.is_some_and(|task| task as usize >= tasks);
    until("the last slots", async || Ok(apps.entries().iter().any(|it| is_ticker(it.task) && it.slot > last))).await?;

    let lateness = apps.lateness(|entry| is_ticker(entry.task) && (first..=last).contains(&entry.slot));
    let sizes = vec![("tasks", json!(tasks)), ("fill_s", json!(filled.as_secs()))];
    Ok([sizes, reader.figures(), percentiles(lateness), vec![rss_mb(cluster.peak_rss_kib())]].concat())
}

/// Makes `n` runs, of which one in a hundred fails, and waits until they have ended.
async fn submit(apps: &Apps, n: usize) -> Result {
    const ROUND: usize = 20 * BATCH;
    for round in (0..n).step_by(ROUND).map(|made| ROUND.min(n - made)) {
        let failing = round.div_ceil(100);
        apps.submit_failing(failing).await?;
        apps.submit_batches(round - failing, None, 1).await?;
        until("the backlog to shrink", async || Ok(apps.unfinished().await? < ROUND)).await?;
        apps.entries().clear();
    }
    apps.finish().await?;
    apps.entries().clear();
    Ok(())
}
