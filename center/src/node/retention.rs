use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use super::Shared;
use crate::{
    model::{RunId, instant},
    store,
};

const LONGEST_REST: Duration = Duration::from_secs(60);

/// Prunes runs that ended more than `retention` ago, and expired keys, until the node stops.
pub async fn run(shared: Arc<Shared>, retention: Duration) {
    // Resting first gives a clock that is wrong at boot the time to be corrected.
    while shared.stop.run_until_cancelled(sleep(retention.min(LONGEST_REST))).await.is_some() {
        if let Err(error) = prune(&shared, retention).await {
            tracing::warn!("history was not pruned: {error}");
        }
    }
}

async fn prune(shared: &Shared, retention: Duration) -> Result<(), store::Error> {
    let now = shared.clock.now().wall;
    let (mut history, mut keys) = (Some(RunId::MIN), true);
    while (history.is_some() || keys) && !shared.stop.is_cancelled() {
        let began = Instant::now();
        if let Some(after) = history {
            history = shared.store.prune_history(after, instant::before(now, retention)).await?;
        }
        keys = keys && shared.store.prune_keys(now).await?;
        // Leaves the writer to turns at least half of the time.
        sleep(began.elapsed()).await;
    }
    Ok(())
}
