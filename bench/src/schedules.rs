//! Schedules that several workloads give their tasks, by each one's index.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tierce_proto::TaskSpec;

/// How many periods the tickers have. So many of them enter a handler about every 30 ms.
pub const PERIODS: usize = 50;

/// From 1 s to 2 s. No period is shorter, and all count from a whole second, so equal ones would fire together.
pub fn period(index: usize) -> Duration {
    Duration::from_millis((1000 + index % PERIODS * 1000 / PERIODS) as u64)
}

pub fn ticker(index: usize) -> TaskSpec {
    TaskSpec { every: format!("{}ms", period(index).as_millis()), overlap: "allow".into(), ..TaskSpec::default() }
}

pub fn every_second(_: usize) -> TaskSpec {
    TaskSpec { cron: "* * * * * *".into(), ..TaskSpec::default() }
}

/// Daily, and not due within two hours from now.
pub fn dormant(index: usize) -> TaskSpec {
    let hour = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as usize / 3600;
    TaskSpec { cron: format!("{} {} * * *", index % 60, (hour + 3 + index / 60 % 20) % 24), ..daily(index) }
}

/// At any minute of the day.
pub fn daily(index: usize) -> TaskSpec {
    TaskSpec {
        description: format!("Settles the accounts of customer {index}"),
        cron: format!("{} {} * * *", index % 60, index / 60 % 24),
        overlap: "allow".into(),
        ..TaskSpec::default()
    }
}
