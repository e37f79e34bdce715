//! The workload in which an app loses its owner.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use clap::{Args, ValueEnum, value_parser};
use serde_json::json;
use tierce_proto::apps_client::AppsClient;
use tierce_proto::{GetAppRequest, TaskSpec};
use tierce_rig::{Database, Process};
use tokio::time::sleep;

use crate::Result;
use crate::app::Apps;
use crate::center::APP;
use crate::cluster::Cluster;
use crate::figures::Figures;
use crate::handlers::Entry;
use crate::pace::until;
use crate::schedules::{PERIODS, period, ticker};

const ZONES: [&str; 5] = ["UTC", "Asia/Shanghai", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe"];
/// How long the app runs undisturbed before a fault, and after its takeover.
const CALM: Duration = Duration::from_secs(1);

#[derive(Args, Clone, Copy)]
pub struct Faults {
    /// For `takeover`: what befalls the app's owner
    #[arg(long, default_value = "kill")]
    fault: Fault,
    /// For `takeover`: how many times
    #[arg(long, value_name = "K", default_value_t = 5, value_parser = value_parser!(u8).range(1..))]
    repeats: u8,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Fault {
    /// SIGKILL
    Kill,
    /// SIGSTOP, at any moment
    Freeze,
    /// SIGSTOP, while the node holds the lock on the app's row
    FreezeInTransaction,
    /// SIGTERM
    Term,
}

/// `takeover_ms` is the median; the other two figures are the worst of all repeats.
pub async fn takeovers(cluster: &mut Cluster, apps: &Apps, n: usize, faults: Faults) -> Result<Figures> {
    if cluster.nodes.len() < 2 {
        return Err("a takeover needs --nodes 2 or more".into());
    }
    let dailies = n.saturating_sub(PERIODS);
    let tasks = apps.create_tasks(n, |index| if index < dailies { daily(index) } else { ticker(index) }).await?;

    let (mut takeovers, mut longest_gap) = (Vec::new(), Duration::ZERO);
    for _ in 0..faults.repeats {
        let (takeover, gap) = take_over(cluster, apps, faults.fault).await?;
        eprintln!("taken over in {takeover:.2?}; the longest gap was {gap:.2?}");
        takeovers.push(takeover.as_millis() as u64);
        longest_gap = longest_gap.max(gap);
    }
    cluster.settled().await?;
    let end = SystemTime::now();
    tasks.pause().await?;
    apps.finish().await?;
    check_no_slot_is_missed(&apps.entries(), dailies..n, end)?;

    takeovers.sort_unstable();
    Ok(vec![
        ("fault", json!(faults.fault.to_possible_value().expect("no fault is hidden").get_name())),
        ("takeover_ms", json!(takeovers[takeovers.len() / 2])),
        ("max_takeover_ms", json!(takeovers.last())),
        ("max_gap_ms", json!(longest_gap.as_millis() as u64)),
    ])
}

fn daily(index: usize) -> TaskSpec {
    let cron = format!("{} {} * * *", index % 60, index / 60 % 24);
    TaskSpec { cron, zone: ZONES[index / 7 % ZONES.len()].into(), ..TaskSpec::default() }
}

/// Returns the time from the fault to the first handler under the new owner, and the longest gap between handlers.
async fn take_over(cluster: &mut Cluster, apps: &Apps, fault: Fault) -> Result<(Duration, Duration)> {
    until("a task to fire", async || Ok(apps.entered() > 0)).await?;
    cluster.settled().await?;
    sleep(CALM).await;
    let status = cluster.settled().await?;
    let owner = status.nodes.iter().find(|node| node.id == status.apps[0].owner).ok_or("the app has no owner")?;
    let index = cluster.nodes.iter().position(|node| node.address().to_string() == owner.address);
    let index = index.ok_or("the app's owner is not one of the benchmark's nodes")?;
    let mut survivor = AppsClient::new(cluster.connect(index + 1)?);

    let before = apps.entered() - 1;
    let struck = fault.strike(&mut cluster.nodes[index].process, cluster.database.as_ref()).await?;
    let mut silenced = struck;
    if fault == Fault::Term {
        // A node that is leaving may fire once more, so only what follows the sight of a new owner counts.
        until("a new owner", async || {
            let app = survivor.get_app(GetAppRequest { name: APP.into() }).await?.into_inner();
            Ok(app.error.is_empty() && app.owner != owner.id)
        })
        .await?;
        silenced = SystemTime::now();
    }
    let is_new = |entry: &&Entry| entry.slot > struck && entry.at > silenced;
    let first = || apps.entries()[before..].iter().find(is_new).map(|entry| entry.at);
    until("a handler under the new owner", async || Ok(first().is_some())).await?;
    let takeover = first().unwrap_or(struck).duration_since(struck)?;
    sleep(CALM).await;
    let gap = longest_gap(&apps.entries()[before..]);

    let node = &mut cluster.nodes[index];
    match fault {
        Fault::Kill | Fault::Term => node.restart(),
        Fault::Freeze | Fault::FreezeInTransaction => node.process.thaw(),
    }
    node.until_ready();
    Ok((takeover, gap))
}

impl Fault {
    /// Returns the moment of the signal.
    async fn strike(self, node: &mut Process, database: Option<&Database>) -> Result<SystemTime> {
        let mut struck = SystemTime::now();
        match self {
            Self::Kill => node.kill(),
            Self::Term => node.terminate(),
            Self::Freeze => node.freeze(),
            Self::FreezeInTransaction => {
                let mut session =
                    database.ok_or("this fault needs a throwaway database, such as `postgres`")?.session();
                until("a freeze inside a transaction", async || {
                    struck = SystemTime::now();
                    node.freeze();
                    // Time for a COMMIT that was already sent to release its lock.
                    sleep(Duration::from_millis(20)).await;
                    let is_locked = session.sql("SELECT name FROM tierce_apps FOR UPDATE SKIP LOCKED").is_empty();
                    if !is_locked {
                        node.thaw();
                    }
                    Ok(is_locked)
                })
                .await?;
            }
        }
        Ok(struck)
    }
}

fn longest_gap(entries: &[Entry]) -> Duration {
    entries.windows(2).filter_map(|pair| pair[1].at.duration_since(pair[0].at).ok()).max().unwrap_or_default()
}

/// Each of the `tickers` has to have fired from its first slot until `end`.
fn check_no_slot_is_missed(entries: &[Entry], tickers: Range<usize>, end: SystemTime) -> Result<(), String> {
    for task in tickers {
        let slots = entries.iter().filter(|entry| entry.task == Some(task as u32)).map(|entry| entry.slot);
        let mut slots = Vec::from_iter(slots.chain([end]));
        slots.sort_unstable();
        if slots.len() == 1 || slots.windows(2).any(|pair| pair[0] + period(task) < pair[1]) {
            return Err(format!("task {task} missed a slot"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use super::*;

    /// Each entry is a task and its slot, in milliseconds, and is on time.
    fn entries(entries: &[(u32, u64)]) -> Vec<Entry> {
        let entry = |&(task, slot)| {
            let slot = UNIX_EPOCH + Duration::from_millis(slot);
            Entry { run: Default::default(), task: Some(task), slot, at: slot }
        };
        entries.iter().map(entry).collect()
    }

    #[test]
    fn gaps_and_missed_slots_are_found() {
        let whole = entries(&[(0, 0), (1, 10), (1, 1030), (1, 2050), (0, 9000)]);
        assert_eq!(longest_gap(&whole), Duration::from_millis(6950));
        let end = |millis| UNIX_EPOCH + Duration::from_millis(millis);
        assert_eq!(check_no_slot_is_missed(&whole, 1..2, end(3000)), Ok(()));
        assert!(check_no_slot_is_missed(&entries(&[(1, 10), (2, 1030), (1, 2050)]), 1..2, end(3000)).is_err());
        assert!(check_no_slot_is_missed(&whole, 1..2, end(4000)).is_err(), "one that stops firing");
        assert!(check_no_slot_is_missed(&whole, 1..3, end(3000)).is_err(), "one that never fires");
    }
}
