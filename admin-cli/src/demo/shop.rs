//! The demo's sample app: its beans and its tasks.

use std::time::Duration;

use jiff::civil::Date;
use tierce_proto::{CreateTaskRequest, ListHandlersRequest, TaskSpec};
use tierce_sdk::{Client, Context, Outcome, Shard, Worker, bean};
use tokio::time::sleep;
use tonic::Code;

use super::orders::Orders;
use crate::{
    api::Api,
    error::{Error, Result},
    output::count,
};

pub const APP: &str = "shop";
/// Stands in for real work, and is long enough to be seen running.
pub const WORK: Duration = Duration::from_millis(600);
const ACCOUNTS: u64 = 12;

struct Billing;

#[bean]
impl Billing {
    /// Settles every account for one day.
    #[handler]
    async fn settle(&self, cx: &Context, day: Date) -> Outcome<String> {
        tracing::info!(accounts = ACCOUNTS, "settling {day}");
        for account in 1..=ACCOUNTS {
            sleep(WORK / 6).await;
            tracing::info!(account, "settled an account");
            cx.progress(account, ACCOUNTS);
        }
        Ok(format!("settled {day}"))
    }

    /// Settles one account for one day.
    #[handler(name = "settle")]
    async fn settle_one(&self, day: Date, account: i64) -> Outcome<String> {
        tracing::info!(account, "settling {day}");
        sleep(WORK).await;
        Ok(format!("settled {day}, account {account}"))
    }

    /// Settles this shard's share of the accounts for one day, and returns their numbers.
    #[handler]
    async fn settle_shard(&self, cx: &Context, day: Date) -> Outcome<Vec<u64>> {
        let Shard { index, total } = cx.shard();
        let accounts: Vec<_> = (1..=ACCOUNTS).skip(index as usize).step_by(total as usize).collect();
        for account in &accounts {
            tracing::info!(account, shard = index, "settling {day}");
            sleep(WORK / 3).await;
        }
        Ok(accounts)
    }

    /// Sums up the shards that it follows or reduces.
    #[handler]
    async fn report(&self, cx: &Context) -> Outcome<String> {
        let shards: Vec<Vec<u64>> = cx.results().await?;
        Ok(format!("{} accounts settled by {}", shards.concat().len(), count(shards.len(), "shard")))
    }
}

struct Stock;

#[bean]
impl Stock {
    /// Syncs with a warehouse that answers only the fourth attempt.
    #[handler]
    async fn sync(&self, cx: &Context) -> Outcome<String> {
        tracing::info!(warehouse = "rotterdam", "asking for the stock levels");
        sleep(WORK / 2).await;
        if cx.attempt() < 4 {
            tracing::warn!(warehouse = "rotterdam", "the warehouse is slow to answer");
            tracing::error!(status = 503, "the stock table is locked by a stocktaking");
            return Err("the warehouse is busy".into());
        }
        tracing::info!(warehouse = "rotterdam", "the stock levels are stored");
        Ok(format!("in sync at attempt {}", cx.attempt()))
    }
}

pub fn worker(client: Client) -> Worker {
    Worker::new(APP).bean(Billing).bean(Stock).bean(Orders { client })
}

pub fn failed(error: tierce_sdk::Error) -> Error {
    Error::Failed(format!("the sample app failed: {error}"))
}

/// Waits for a worker of the app, and creates the tasks that are missing.
pub async fn define_tasks(api: &Api) -> Result {
    while !has_handlers(api).await? {
        sleep(Duration::from_millis(20)).await;
    }
    for spec in tasks() {
        let create = async {
            match api.tasks().create_task(CreateTaskRequest { spec: Some(spec), ..Default::default() }).await {
                Err(status) if status.code() == Code::AlreadyExists => Ok(tonic::Response::new(Default::default())),
                answer => answer,
            }
        };
        api.ask(create).await?;
    }
    Ok(())
}

async fn has_handlers(api: &Api) -> Result<bool> {
    let handlers = api.ask(api.apps().list_handlers(ListHandlersRequest::default())).await?.handlers;
    Ok(handlers.iter().any(|handler| handler.app == APP && handler.workers > 0))
}

/// Each stands after those that it follows.
pub fn tasks() -> [TaskSpec; 5] {
    let task = |name: &str, description: &str, call: &str, args: &[&str]| TaskSpec {
        name: format!("{APP}/{name}"),
        description: description.into(),
        call: call.into(),
        args: args.iter().map(|&arg| arg.into()).collect(),
        // A demo that is started again should not begin with the slots that it missed.
        catch_up: "none".into(),
        ..TaskSpec::default()
    };
    [
        TaskSpec {
            cron: "*/5 * * * * *".into(),
            ..task("settle", "Settles the day before its slot.", "billing.settle", &["{{slot-1d}}"])
        },
        TaskSpec {
            every: "8s".into(),
            ..task("settle-vip", "Calls the other overload.", "billing.settle", &["{{slot}}", "42"])
        },
        TaskSpec {
            every: "15s".into(),
            tiers: "1s*2,3s,10s".into(),
            ..task("sync-stock", "Climbs its tiers, then succeeds.", "stock.sync", &[])
        },
        TaskSpec {
            every: "20s".into(),
            shards: 4,
            ..task("settlement", "Splits the accounts among its shards.", "billing.settle_shard", &["{{slot-1d}}"])
        },
        TaskSpec {
            after: vec![format!("{APP}/settlement")],
            ..task("report", "Reads the results of the settlement's shards.", "billing.report", &[])
        },
    ]
}
