//! What the tests share.

mod flow;
mod journal;
mod nodes;
pub mod probe;
mod records;
mod rpc;
mod scene;
mod scribe;
mod tickers;

use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use tierce_rig::Database;

pub use nodes::{APPS, Nodes, node};
pub use records::{assert_error, second, slots, story};
pub use rpc::{Caller, rpcs_of_the_center, texts};
pub use scene::{Front, Scene, Worker, again_on};
pub use tickers::Tickers;

pub const TIERCE: &str = env!("CARGO_BIN_EXE_tierce");

/// The operation that tests guard with the ledger.
pub const URI: &str = "erp://orders/status";

/// The `--worker-lease` of tests that have to outlast one.
pub const SHORT_LEASE: Duration = Duration::from_secs(2);

pub fn short_lease() -> String {
    format!("--worker-lease {}s", SHORT_LEASE.as_secs())
}

/// Runs a check with the `serve` flags that select this database.
pub fn on(database: Database, check: impl Fn(&str)) {
    check(&format!("--database {}", database.url()));
}

/// The current Unix second.
pub fn now() -> i64 {
    Timestamp::now().as_second()
}

/// Sleeps until `offset` milliseconds from the start of a Unix second, to aim an action at a slot.
pub fn sleep_until(second: i64, offset: i64) {
    let ahead = second * 1000 + offset - Timestamp::now().as_millisecond();
    sleep(Duration::from_millis(ahead.try_into().unwrap_or(0)));
}
