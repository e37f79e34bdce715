//! The tasks that fire every second, from their creation to the end of all work.

use std::time::Duration;

use tierce_rig::PATIENCE;
use tierce_sdk::Connection;
use tierce_sdk::proto::apps_client::AppsClient;
use tierce_sdk::proto::runs_client::RunsClient;
use tierce_sdk::proto::tasks_client::TasksClient;
use tierce_sdk::proto::{CreateTaskRequest, GetAppRequest, ListRunsRequest, PauseTaskRequest, TaskSpec};
use tokio::time::{sleep, timeout};

use crate::Result;
use crate::journal::{Event, Journal, now};
use crate::stage::APPS;

/// Enough that nothing parks.
pub const TIERS: &str = "1s*100";

/// Each app's tasks: the name, the overlap, and whether some first attempts fail.
const TASKS: [(&str, &str, bool); 3] = [("tick", "allow", false), ("queue", "queue", false), ("flaky", "allow", true)];

/// A task in shards, and one of another app that follows it.
const SHARDED: &str = "shop/sharded";
const FOLLOWER: &str = "farm/follower";
pub const SHARDS: u32 = 3;

/// A task, or one shard of it, by the name under which its handler journals.
pub struct Series {
    name: String,
    first_slot: i64,
}

pub fn shard_name(task: &str, index: u32) -> String {
    format!("{task}#{index}")
}

pub async fn create(center: &Connection) -> Result<Vec<Series>> {
    let mut series = Vec::new();
    for app in APPS {
        eventually(async || match AppsClient::new(center.clone()).get_app(named(app)).await?.into_inner().workers {
            2 => Ok(()),
            workers => Err(format!("`{app}` has {workers} of its 2 workers").into()),
        })
        .await?;
        for (name, overlap, flaky) in TASKS {
            let name = format!("{app}/{name}");
            let args = vec![name.clone(), flaky.to_string()];
            let spec = TaskSpec { args, overlap: overlap.into(), ..every_second(&name, "load.slot") };
            series.push(Series { name, first_slot: store(center, spec).await? });
        }
    }
    let first_slot = store(center, TaskSpec { shards: SHARDS, ..every_second(SHARDED, "load.shard") }).await?;
    series.extend((0..SHARDS).map(|index| Series { name: shard_name(SHARDED, index), first_slot }));
    let follower = TaskSpec { after: vec![SHARDED.into()], ..unscheduled(FOLLOWER, "load.follow") };
    series.push(Series { name: FOLLOWER.into(), first_slot: store(center, follower).await? });
    Ok(series)
}

fn unscheduled(name: &str, call: &str) -> TaskSpec {
    let (args, overlap, tiers) = (vec![name.into()], "allow".into(), TIERS.into());
    TaskSpec { name: name.into(), call: call.into(), args, overlap, tiers, ..Default::default() }
}

fn every_second(name: &str, call: &str) -> TaskSpec {
    TaskSpec { cron: "* * * * * *".into(), catch_up: "all".into(), ..unscheduled(name, call) }
}

/// Returns the first slot that the task has to run. A follower has none of its own, so that is the next second.
async fn store(center: &Connection, spec: TaskSpec) -> Result<i64> {
    let request = CreateTaskRequest { spec: Some(spec), ..Default::default() };
    let task = timeout(PATIENCE, TasksClient::new(center.clone()).create_task(request)).await??.into_inner();
    Ok(task.next_slots.first().map_or(now() / 1000 + 1, |slot| slot.seconds))
}

/// Pauses the tasks, and waits until the center has no run left to do.
pub async fn finish(center: &Connection, series: &[Series], journal: &Journal) -> Result {
    let last = now() / 1000;
    for Series { name, first_slot } in series {
        journal.write(Event::Scheduled { task: name.clone(), first: *first_slot, last });
    }
    let names = APPS.into_iter().flat_map(|app| TASKS.map(|(name, ..)| format!("{app}/{name}")));
    for name in names.chain([SHARDED.into()]) {
        let request = PauseTaskRequest { name, ..Default::default() };
        eventually(async || Ok(TasksClient::new(center.clone()).pause_task(request.clone()).await?)).await?;
    }
    // Until the news of the last slot reaches the follower's app, that app looks as if it were done.
    eventually(async || match latest_slot(center, FOLLOWER).await? == latest_slot(center, SHARDED).await? {
        true => Ok(()),
        false => Err(format!("{FOLLOWER} has no run for the last slot of {SHARDED}").into()),
    })
    .await?;
    for name in APPS {
        eventually(async || {
            let app = AppsClient::new(center.clone()).get_app(named(name)).await?.into_inner();
            match (app.error.as_str(), app.waiting_runs, app.running_runs, app.parked_runs) {
                ("", 0, 0, 0) => Ok(()),
                ("", waiting, running, parked) => {
                    Err(format!("`{name}` has {waiting} waiting, {running} running and {parked} parked runs").into())
                }
                (error, ..) => Err(format!("`{name}` is not scheduled: {error}").into()),
            }
        })
        .await?;
    }
    Ok(())
}

async fn latest_slot(center: &Connection, task: &str) -> Result<Option<i64>> {
    let request = ListRunsRequest { task: task.into(), ..Default::default() };
    let runs = RunsClient::new(center.clone()).list_runs(request).await?.into_inner().runs;
    Ok(runs.iter().filter_map(|run| Some(run.scheduled_at?.seconds)).max())
}

fn named(app: &str) -> GetAppRequest {
    GetAppRequest { name: app.into() }
}

/// Tries until it succeeds, or else gives the last error.
async fn eventually<T>(try_once: impl AsyncFn() -> Result<T>) -> Result<T> {
    let mut last = "no answer came".into();
    let tries = async {
        loop {
            match try_once().await {
                Ok(value) => return value,
                Err(error) => last = error,
            }
            sleep(Duration::from_millis(100)).await;
        }
    };
    let outcome = timeout(PATIENCE, tries).await;
    outcome.map_err(|_| last)
}
