//! The numbers that a workload reports.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::Result;

pub type Figure = (&'static str, Value);
pub type Figures = Vec<Figure>;

pub fn rss_mb(kib: u64) -> Figure {
    ("rss_mb", json!((kib + 512) / 1024))
}

pub fn per_second_since(began: SystemTime, n: usize) -> Result<Value> {
    Ok(per_second(began.elapsed()?, n))
}

pub fn per_second(span: Duration, n: usize) -> Value {
    json!((n as f64 / span.as_secs_f64()).round() as u64)
}

/// By nearest rank, in milliseconds to two places; null if there are no samples.
pub fn percentiles(mut samples: Vec<Duration>) -> Figures {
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
