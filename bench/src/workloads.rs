//! What can be measured.

use clap::ValueEnum;
use tierce_rig::Center;

use crate::callbacks::{self, Endpoints, Sending};
use crate::figures::Figures;
use crate::runs::{burst, cron, latency, submits, with_worker};
use crate::{Result, ledger};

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
    /// One caller sends 1,000 callbacks at a time to a receiver on loopback: from the first send until all are recorded
    Callbacks,
    /// As `callbacks`, but 64 callers each send one at a time
    CallbacksSingle,
    /// 64 callers each guard one call at a time, on keys of its own: a prepare, then a complete
    Ledger,
    /// N callbacks, each of its own subject, wait on a receiver that is down: memory, through a kill and a restart
    Backlog,
}

impl Workload {
    pub async fn run(self, center: &mut Center, n: usize, endpoints: Endpoints) -> Result<Figures> {
        match self {
            Self::Burst => with_worker(center, async |app| burst(app, n).await).await,
            Self::Cron => with_worker(center, async |app| cron(app, n).await).await,
            Self::Submit => {
                with_worker(center, async |app| submits(app, n, async |count| app.submit_singly(count).await).await)
                    .await
            }
            Self::Batch => {
                with_worker(center, async |app| {
                    submits(app, n, async |count| app.submit_batches(count, None).await).await
                })
                .await
            }
            Self::Latency => with_worker(center, async |app| latency(app, n).await).await,
            Self::Callbacks => callbacks::deliver(center, n, endpoints, Sending::InBatches).await,
            Self::CallbacksSingle => callbacks::deliver(center, n, endpoints, Sending::Singly).await,
            Self::Ledger => ledger::pairs(center, n).await,
            Self::Backlog => callbacks::backlog(center, n, endpoints).await,
        }
    }
}
