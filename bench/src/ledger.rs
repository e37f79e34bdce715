//! The workload of the ledger.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use tierce_proto::ListEntriesRequest;
use tierce_proto::ledger_client::LedgerClient;
use tierce_rig::Center;
use tierce_sdk::{Client, Connection, Guarded};

use crate::Result;
use crate::center::{APP, connect};
use crate::figures::{Figures, per_second_since, rss_mb};
use crate::pace::from_callers;

const URI: &str = "erp://orders/status";

pub async fn pairs(center: &Center, n: usize) -> Result<Figures> {
    let (connection, calls) = (connect(center)?, Arc::new(AtomicUsize::new(0)));
    let shared = (Client::with_connection(APP, connection.clone()).ledger(), calls.clone());

    let began = SystemTime::now();
    from_callers(n, move |index| {
        let (ledger, calls) = shared.clone();
        async move {
            let call = async { Ok::<_, Infallible>(calls.fetch_add(1, Ordering::Relaxed)) };
            match ledger.guard(URI, format!("order-{index}"), began).run(call).await? {
                Guarded::Completed(_) => Ok(()),
                other => Err(format!("call {index} ended as {other:?}").into()),
            }
        }
    })
    .await?;
    let figures = vec![("pairs_per_s", per_second_since(began, n)?), rss_mb(center.process.peak_rss_kib())];

    let (made, completed) = (calls.load(Ordering::Relaxed), completed(connection).await?);
    if (made, completed) != (n, n) {
        return Err(format!("of {n} calls, {made} were made and the ledger has {completed} as completed").into());
    }
    eprintln!("checked: {n} calls were made, and the ledger has each as completed");
    Ok(figures)
}

async fn completed(connection: Connection) -> Result<usize> {
    let (mut ledger, mut count) = (LedgerClient::new(connection), 0);
    let mut request =
        ListEntriesRequest { app: APP.into(), state: "completed".into(), limit: 1000, ..Default::default() };
    loop {
        let page = ledger.list_entries(request.clone()).await?.into_inner();
        count += page.entries.len();
        request.page = page.next_page;
        if request.page.is_empty() {
            return Ok(count);
        }
    }
}
