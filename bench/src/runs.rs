//! The workloads whose runs call a handler.

use std::time::{Duration, SystemTime};

use serde_json::json;
use tokio::time::sleep;

use crate::Result;
use crate::app::Apps;
use crate::center::BATCH;
use crate::figures::{Figures, per_second, per_second_since, percentiles, rate};
use crate::pace::{CALLERS, next_second, phase, until};
use crate::schedules::every_second;

const WARM_UP: Duration = Duration::from_secs(5);
const HOLD: Duration = Duration::from_secs(20);
/// A slot that has not started this long after the hold is missed.
const GRACE: Duration = Duration::from_secs(10);
const WARM_UP_SUBMITS: usize = 500;
const SAMPLE: usize = 2 * BATCH;
/// With fewer, the sample would time requests and not runs.
const SAMPLE_OF_AN_APP: usize = 40;

pub async fn burst(apps: &Apps, n: usize) -> Result<Figures> {
    Ok(vec![("runs_per_s", json!(burst_rate(apps, n).await?))])
}

pub async fn burst_rate(apps: &Apps, n: usize) -> Result<u64> {
    let callers = apps.count().min(CALLERS);
    let store = async |count, due| match due {
        Some(_) => apps.submit_batches(count, due, callers).await,
        None => apps.submit_for_tomorrow(count, callers).await,
    };
    burst_of(apps, n, store).await
}

/// `store` brings about a number of runs, at an instant or else tomorrow. Returns the runs a second.
pub async fn burst_of(apps: &Apps, n: usize, store: impl AsyncFn(usize, Option<SystemTime>) -> Result) -> Result<u64> {
    // Runs for tomorrow show how long storing takes, and so how far ahead the instant has to be.
    let sample = n.min(SAMPLE.max(SAMPLE_OF_AN_APP * apps.count()));
    let began = SystemTime::now();
    store(sample, None).await?;
    let storing = began.elapsed()?.mul_f64(n as f64 / sample as f64);
    let due = next_second(SystemTime::now() + storing.mul_f64(1.5) + Duration::from_secs(3));

    let entered = apps.entered();
    phase("storing the burst", store(n, Some(due))).await?;
    let lead = due.duration_since(SystemTime::now()).or(Err("storing ran past the instant; run it again"))?;
    phase("waiting for its instant", sleep(lead)).await;
    phase("the burst", async {
        apps.until_entered(entered + n).await?;
        apps.finish().await
    })
    .await?;
    Ok(rate(due.elapsed()?, n))
}

pub async fn fan_out(apps: &Apps, n: usize) -> Result<Figures> {
    let began = SystemTime::now();
    let parent = apps.submit_fan_out(n).await?;
    // The parent's own entry comes first.
    until("every child to start", async || Ok(apps.entered() > n)).await?;
    until("the parent to end", async || Ok(apps.run(&parent).await?.ended_at.is_some())).await?;
    let reduced_per_s = per_second_since(began, n)?;

    let parent = apps.run(&parent).await?;
    if parent.result != n.to_string() {
        return Err(format!("the parent did not count {n} results: {parent:?}").into());
    }
    // The reducer starts only once every child is recorded as finished.
    let reducer = apps.run(&parent.children.unwrap_or_default().reduce_run_id).await?;
    let reduced_from = reducer.attempts.first().and_then(|attempt| attempt.started_at);
    let children_took = SystemTime::try_from(reduced_from.ok_or("the reducer has no start")?)?.duration_since(began)?;
    Ok(vec![("children_per_s", per_second(children_took, n)), ("reduced_per_s", reduced_per_s)])
}

/// The percentiles cover the slots that started.
pub async fn cron(apps: &Apps, n: usize) -> Result<Figures> {
    let tasks = apps.create_tasks(n, every_second).await?;
    let first = next_second(SystemTime::now()) + WARM_UP;
    let slots = n * HOLD.as_secs() as usize;

    let (mut lateness, mut read) = (Vec::with_capacity(slots), 0);
    while lateness.len() < slots && SystemTime::now() < first + HOLD + GRACE {
        sleep(Duration::from_millis(100)).await;
        let entries = apps.entries();
        for entry in entries[read..].iter().filter(|entry| (first..first + HOLD).contains(&entry.slot)) {
            lateness.push(entry.at.duration_since(entry.slot).or(Err("a run started before its slot"))?);
        }
        read = entries.len();
    }
    tasks.pause().await?;
    let missed = slots.checked_sub(lateness.len()).ok_or("there were more runs than slots")?;
    Ok([vec![("missed", json!(missed))], percentiles(lateness)].concat())
}

/// `handled_per_s` would expose a center that acknowledges faster than it works.
pub async fn submits(apps: &Apps, n: usize, submit: impl AsyncFn(usize) -> Result) -> Result<Figures> {
    submit(WARM_UP_SUBMITS).await?;
    apps.until_entered(WARM_UP_SUBMITS).await?;
    let began = SystemTime::now();
    submit(n).await?;
    let submits_per_s = per_second_since(began, n)?;
    apps.until_entered(WARM_UP_SUBMITS + n).await?;
    Ok(vec![("submits_per_s", submits_per_s), ("handled_per_s", per_second_since(began, n)?)])
}

pub async fn latency(apps: &Apps, n: usize) -> Result<Figures> {
    let mut samples = Vec::new();
    for index in 0..WARM_UP_SUBMITS + n {
        sleep(Duration::from_millis(10)).await;
        let began = SystemTime::now();
        apps.submit_one().await?;
        until("the run to start", async || Ok(apps.entered() > index)).await?;
        samples.push(apps.entries()[index].at.duration_since(began)?);
    }
    Ok(percentiles(samples.split_off(WARM_UP_SUBMITS)))
}
