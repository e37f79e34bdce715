use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use super::Shared;
use crate::{
    model::{RunId, instant},
    store,
};

/// What ages out during a rest and the pass after it is disk beyond the retention.
const LONGEST_REST: Duration = Duration::from_secs(10);
/// A step that took longer has mostly waited for turns, and pausing as long again would fall behind them.
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// How long things are kept.
#[derive(Clone, Copy)]
pub struct Retention {
    pub runs: Duration,
    /// By default for ever, since forgetting an entry lets a duplicate through.
    pub ledger: Option<Duration>,
    /// By default for ever.
    pub audit: Option<Duration>,
}

/// Prunes what has aged out, until the node stops. One node does it for all.
pub async fn run(shared: Arc<Shared>, retention: Retention) {
    let rest =
        retention.ledger.into_iter().chain(retention.audit).fold(retention.runs.min(LONGEST_REST), Duration::min);
    // Resting first gives a clock that is wrong at boot the time to be corrected.
    while shared.stop.run_until_cancelled(sleep(rest)).await.is_some() {
        let is_my_job = {
            let view = shared.view.borrow();
            view.failure.is_none() && view.roster.leads()
        };
        if is_my_job && let Err(error) = prune(&shared, retention).await {
            tracing::warn!("history was not pruned: {error}");
        }
    }
}

async fn prune(shared: &Shared, retention: Retention) -> Result<(), store::Error> {
    // Pruning cannot be undone, so both clocks have to agree that it is time.
    let now = shared.store.clock().await?.into_iter().fold(shared.clock.now().wall, Ord::min);
    let kept = shared.store.kept_runs().await?;
    let (mut history, mut keys, mut ledger, mut audit) = (Some(RunId::MIN), true, retention.ledger, retention.audit);
    while (history.is_some() || keys || ledger.or(audit).is_some()) && !shared.stop.is_cancelled() {
        let began = Instant::now();
        if let Some(after) = history {
            history = shared.store.prune_history(after, instant::before(now, retention.runs), &kept).await?;
        }
        keys = keys && shared.store.prune_keys(now).await?;
        if let Some(age) = ledger {
            ledger = shared.store.prune_entries(instant::before(now, age)).await?.then_some(age);
        }
        if let Some(age) = audit {
            audit = shared.store.prune_audit(instant::before(now, age)).await?.then_some(age);
        }
        // Leaves the writer to turns.
        sleep(began.elapsed().min(LONGEST_PAUSE)).await;
    }
    Ok(())
}
