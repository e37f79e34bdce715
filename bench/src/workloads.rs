//! What is timed.

use std::time::{Duration, SystemTime};

use clap::ValueEnum;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::Result;
use crate::app::{App, BATCH};
use crate::pace::{next_second, until};

const WARM_UP: Duration = Duration::from_secs(5);
const HOLD: Duration = Duration::from_secs(20);
/// A slot that has not started this long after the hold is missed.
const GRACE: Duration = Duration::from_secs(10);
const WARM_UP_SUBMITS: usize = 500;

type Figures = Vec<(&'static str, Value)>;

#[derive(Clone, Copy, ValueEnum)]
pub enum Workload {
    /// N stored runs are due at one instant: from then until all are recorded as finished
    Burst,
    /// N tasks are due every second, for 20 s after 5 s of warm-up: from slot to handler
    Cron,
    /// 64 callers each submit one run at a time, with the worker running
    Submit,
    /// One caller submits 1,000 runs at a time, with the worker running
    Batch,
    /// One submit every 10 ms on an idle system: from the call to the handler
    Latency,
}

impl Workload {
    pub async fn run(self, app: &App, n: usize) -> Result<Figures> {
        match self {
            Self::Burst => burst(app, n).await,
            Self::Cron => cron(app, n).await,
            Self::Submit => submits(app, n, async |count| app.submit_singly(count).await).await,
            Self::Batch => submits(app, n, async |count| app.submit_batches(count, None).await).await,
            Self::Latency => latency(app, n).await,
        }
    }
}

async fn burst(app: &App, n: usize) -> Result<Figures> {
    // Runs for tomorrow show how long storing takes, and so how far ahead the instant has to be.
    let sample = n.min(2 * BATCH);
    let began = SystemTime::now();
    app.submit_for_tomorrow(sample).await?;
    let storing = began.elapsed()?.mul_f64(n as f64 / sample as f64);
    let due = next_second(SystemTime::now() + storing.mul_f64(1.5) + Duration::from_secs(3));

    app.submit_batches(n, Some(due)).await?;
    sleep(due.duration_since(SystemTime::now()).or(Err("storing ran past the instant; run it again"))?).await;
    until("every run to finish", async || Ok(app.entered() >= n && app.unfinished().await? == 0)).await?;
    Ok(vec![("runs_per_s", per_second_since(due, n)?)])
}

/// The percentiles cover the slots that started.
async fn cron(app: &App, n: usize) -> Result<Figures> {
    app.create_tasks(n).await?;
    let first = next_second(SystemTime::now()) + WARM_UP;
    let slots = n * HOLD.as_secs() as usize;

    let (mut lateness, mut read) = (Vec::with_capacity(slots), 0);
    while lateness.len() < slots && SystemTime::now() < first + HOLD + GRACE {
        sleep(Duration::from_millis(100)).await;
        let entries = app.entries();
        for entry in entries[read..].iter().filter(|entry| (first..first + HOLD).contains(&entry.slot)) {
            lateness.push(entry.at.duration_since(entry.slot).or(Err("a run started before its slot"))?);
        }
        read = entries.len();
    }
    let missed = slots.checked_sub(lateness.len()).ok_or("there were more runs than slots")?;
    Ok([vec![("missed", json!(missed))], percentiles(lateness)].concat())
}

/// `handled_per_s` would expose a center that acknowledges faster than it works.
async fn submits(app: &App, n: usize, submit: impl AsyncFn(usize) -> Result) -> Result<Figures> {
    submit(WARM_UP_SUBMITS).await?;
    until("the warm-up", async || Ok(app.entered() >= WARM_UP_SUBMITS)).await?;
    let began = SystemTime::now();
    submit(n).await?;
    let submits_per_s = per_second_since(began, n)?;
    until("every run to start", async || Ok(app.entered() >= WARM_UP_SUBMITS + n)).await?;
    Ok(vec![("submits_per_s", submits_per_s), ("handled_per_s", per_second_since(began, n)?)])
}

async fn latency(app: &App, n: usize) -> Result<Figures> {
    let mut samples = Vec::new();
    for index in 0..WARM_UP_SUBMITS + n {
        sleep(Duration::from_millis(10)).await;
        let began = SystemTime::now();
        app.submit_one().await?;
        until("the run to start", async || Ok(app.entered() > index)).await?;
        samples.push(app.entries()[index].at.duration_since(began)?);
    }
    Ok(percentiles(samples.split_off(WARM_UP_SUBMITS)))
}

fn per_second_since(began: SystemTime, n: usize) -> Result<Value> {
    Ok(json!((n as f64 / began.elapsed()?.as_secs_f64()).round() as u64))
}

/// By nearest rank, in milliseconds to two places; null if there are no samples.
fn percentiles(mut samples: Vec<Duration>) -> Figures {
    samples.sort_unstable();
    let at = |percent: usize| {
        let rank = (samples.len() * percent).div_ceil(100).checked_sub(1);
        json!(rank.map(|rank| (samples[rank].as_secs_f64() * 1e5).round() / 100.0))
    };
    vec![("p50_ms", at(50)), ("p99_ms", at(99))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_take_the_nearest_rank() {
        let samples = (1..=201).rev().map(|n| Duration::from_micros(n * 1001)).collect();
        assert_eq!(percentiles(samples), [("p50_ms", json!(101.1)), ("p99_ms", json!(199.2))]);
        assert_eq!(percentiles(Vec::new()), [("p50_ms", Value::Null), ("p99_ms", Value::Null)]);
    }
}
