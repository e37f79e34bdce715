//! The tasks that fire every second, from their creation to the end of all work.

use std::time::Duration;

use tierce_rig::PATIENCE;
use tierce_sdk::Connection;
use tierce_sdk::proto::apps_client::AppsClient;
use tierce_sdk::proto::tasks_client::TasksClient;
use tierce_sdk::proto::{CreateTaskRequest, GetAppRequest, TaskRequest, TaskSpec};
use tokio::time::{sleep, timeout};

use crate::Result;
use crate::journal::{Event, Journal, now};
use crate::stage::APPS;

/// Enough that nothing parks.
pub const TIERS: &str = "1s*100";

/// Each app's tasks: the name, the overlap, and whether some first attempts fail.
const TASKS: [(&str, &str, bool); 3] = [("tick", "allow", false), ("queue", "queue", false), ("flaky", "allow", true)];

pub struct Task {
    name: String,
    first_slot: i64,
}

pub async fn create(center: &Connection) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for app in APPS {
        eventually(async || match AppsClient::new(center.clone()).get_app(named(app)).await?.into_inner().workers {
            2 => Ok(()),
            workers => Err(format!("`{app}` has {workers} of its 2 workers").into()),
        })
        .await?;
        for (name, overlap, flaky) in TASKS {
            let name = format!("{app}/{name}");
            let spec = TaskSpec {
                name: name.clone(),
                call: "load.slot".into(),
                args: vec![name.clone(), flaky.to_string()],
                cron: "* * * * * *".into(),
                overlap: overlap.into(),
                catch_up: "all".into(),
                tiers: TIERS.into(),
                ..Default::default()
            };
            let request = CreateTaskRequest { spec: Some(spec), ..Default::default() };
            let task = timeout(PATIENCE, TasksClient::new(center.clone()).create_task(request)).await??.into_inner();
            tasks.push(Task { name, first_slot: task.next_slots.first().ok_or("a new task has no slot")?.seconds });
        }
    }
    Ok(tasks)
}

/// Pauses the tasks, and waits until the center has no run left to do.
pub async fn finish(center: &Connection, tasks: &[Task], journal: &Journal) -> Result {
    let last = now() / 1000;
    for task in tasks {
        journal.write(Event::Scheduled { task: task.name.clone(), first: task.first_slot, last });
    }
    for task in tasks {
        let request = TaskRequest { name: task.name.clone() };
        eventually(async || Ok(TasksClient::new(center.clone()).pause_task(request.clone()).await?)).await?;
    }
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
