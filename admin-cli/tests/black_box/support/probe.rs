//! The app `shop`, whose workers are this test binary run again.

use std::path::Path;
use std::process::{self, Command};
use std::time::{Duration, UNIX_EPOCH};
use std::{env, thread};

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;
use tierce_rig::Cli;
use tierce_sdk::{Client, Context, Failure, Guarded, Handler, Outcome, Worker, bean};

use super::flow::Flow;
use super::journal::{Journal, POLL};
use super::scribe::{self, Scribe};
use super::{TIERCE, URI};

/// The variable that makes the test binary a worker, and names the folder of its journal.
const JOURNAL: &str = "PROBE_JOURNAL";
/// Names another app than `shop`.
pub const APP: &str = "PROBE_APP";
pub const CAPACITY: &str = "PROBE_CAPACITY";
pub const DRAIN_SECONDS: &str = "PROBE_DRAIN_SECONDS";
/// When set, `report.send` has a second parameter.
pub const NEXT_RELEASE: &str = "PROBE_NEXT_RELEASE";

/// What `probe.flood` repeats: characters of every width, and those that SQL or JSON would trip on.
pub const FLOOD: &str = "🔥\"'\\\0é→";

/// The lease under which `probe.guarded` makes its call.
pub const TICKET_LEASE: Duration = Duration::from_secs(3);

pub fn command(cli: &Cli, journal: &Path) -> Command {
    let mut command = cli.command(env::current_exe().unwrap());
    command.args(["--exact", "support::probe::the_binary_prints_its_version", "--nocapture"]).env(JOURNAL, journal);
    command
}

/// A test binary can be entered only through a test, so this one is also the workers' `main`.
#[test]
fn the_binary_prints_its_version() {
    if let Some(journal) = env::var_os(JOURNAL) {
        let outcome = work(journal.as_ref()).inspect_err(|error| eprintln!("error: {error}"));
        process::exit(outcome.is_err().into());
    }
    let stdout = Command::new(TIERCE).arg("--version").output().unwrap().stdout;
    assert_eq!(String::from_utf8(stdout).unwrap(), format!("tierce {}\n", env!("CARGO_PKG_VERSION")));
}

#[tokio::main(worker_threads = 2)]
async fn work(journal: &Path) -> Result<(), tierce_sdk::Error> {
    scribe::subscribe();
    let report = match env::var_os(NEXT_RELEASE) {
        None => Handler::new("report.send", |day: Date| async move { Ok(format!("{day}")) }),
        Some(_) => Handler::new("report.send", |day: Date, to: String| async move { Ok(format!("{day} to {to}")) }),
    };
    let mut worker = Worker::new(env::var(APP).unwrap_or("shop".into()))
        .bean(Probe(Journal::at(journal)))
        .bean(Flow(Journal::at(journal)))
        .bean(Pick)
        .bean(Scribe(Journal::at(journal)))
        .handler(report);
    if let Ok(capacity) = env::var(CAPACITY) {
        worker = worker.capacity(capacity.parse().unwrap());
    }
    if let Ok(seconds) = env::var(DRAIN_SECONDS) {
        worker = worker.drain_timeout(Duration::from_secs(seconds.parse().unwrap()));
    }
    worker.run().await
}

/// Handlers that journal their visits.
struct Probe(Journal);

#[bean]
impl Probe {
    /// Returns its text.
    #[handler]
    async fn echo(&self, cx: &Context, text: String) -> Outcome<String> {
        let _visit = self.0.visit(cx, &text);
        Ok(text)
    }

    /// Fails the first `failures` attempts.
    #[handler]
    async fn flaky(&self, cx: &Context, failures: u32) -> Outcome<u32> {
        let _visit = self.0.visit(cx, failures);
        if cx.attempt() <= failures {
            "not yet".parse::<u32>()?;
        }
        Ok(cx.attempt())
    }

    #[handler]
    async fn panic(&self, cx: &Context) -> Outcome<()> {
        let _visit = self.0.visit(cx, "");
        panic!("the till is empty")
    }

    #[handler]
    async fn give_up(&self, cx: &Context) -> Outcome<()> {
        let _visit = self.0.visit(cx, "");
        Err(Failure::permanent("no such account"))
    }

    /// Fails with its text.
    #[handler]
    async fn refuse(&self, text: String) -> Outcome<()> {
        Err(Failure::permanent(text))
    }

    /// Snoozes the first `times` attempts.
    #[handler]
    async fn snooze(&self, cx: &Context, times: u32) -> Outcome<()> {
        let _visit = self.0.visit(cx, times);
        if cx.attempt() <= times { Err(Failure::snooze(POLL)) } else { Ok(()) }
    }

    /// Waits for its gate, or to be cancelled. Either way it returns its attempt's number.
    #[handler]
    async fn hold(&self, cx: &Context, gate: String) -> Outcome<u32> {
        let _visit = self.0.visit(cx, &gate);
        cx.progress(3, 7);
        self.0.pass(cx, &gate).await;
        Ok(cx.attempt())
    }

    /// Holds, then fails with about `bytes` of text.
    #[handler]
    async fn flood(&self, cx: &Context, gate: String, bytes: usize) -> Outcome<()> {
        self.hold(cx, gate).await?;
        Err(std::io::Error::other(FLOOD.repeat(bytes.div_ceil(FLOOD.len()))).into())
    }

    /// Returns about `bytes` of text.
    #[handler]
    async fn gush(&self, cx: &Context, bytes: usize) -> Outcome<String> {
        let _visit = self.0.visit(cx, bytes);
        Ok(FLOOD.repeat(bytes.div_ceil(FLOOD.len())))
    }

    /// Blocks its thread until its gate opens, whatever it is told.
    #[handler]
    async fn block(&self, cx: &Context, gate: String) -> Outcome<()> {
        let _visit = self.0.visit(cx, &gate);
        while !self.0.is_open(&gate, cx.attempt()) {
            thread::sleep(POLL);
        }
        Ok(())
    }

    /// Holds inside a call that the ledger guards, with the gate as its key. It says whether it made the call.
    #[handler]
    async fn guarded(&self, cx: &Context, gate: String) -> Outcome<bool> {
        let ledger = Client::new("shop")?.ledger().lease(TICKET_LEASE);
        match ledger.guard(URI, &gate, UNIX_EPOCH).run(self.hold(cx, gate.clone())).await? {
            Guarded::Completed(_) => Ok(true),
            Guarded::Duplicate => Ok(false),
            Guarded::Locked(locked) => Err(locked)?,
            other => Err(Failure::permanent(format!("{other:?}"))),
        }
    }

    /// Hands its first attempt back when the worker drains.
    #[handler]
    async fn hand_back(&self, cx: &Context) -> Outcome<()> {
        let _visit = self.0.visit(cx, "");
        if cx.attempt() == 1 {
            cx.draining().await;
            return Err(Failure::snooze(Duration::ZERO));
        }
        Ok(())
    }
}

/// Overloads of `pick.one`, each of which says that it was the one called.
struct Pick;

#[derive(Deserialize, JsonSchema)]
struct Order {
    item: String,
    count: u8,
}

#[bean]
impl Pick {
    #[handler(name = "one")]
    async fn int32(&self, n: i32) -> Outcome<String> {
        Ok(format!("int32 {n}"))
    }

    #[handler(name = "one")]
    async fn int64(&self, n: i64) -> Outcome<String> {
        Ok(format!("int64 {n}"))
    }

    #[handler(name = "one")]
    async fn list(&self, items: Vec<String>) -> Outcome<String> {
        Ok(format!("list {}", items.join("+")))
    }

    #[handler(name = "one")]
    async fn order(&self, order: Order) -> Outcome<String> {
        Ok(format!("order {} {}", order.count, order.item))
    }

    #[handler(name = "one")]
    async fn day(&self, day: Date, account: i64) -> Outcome<String> {
        Ok(format!("date {day} {account}"))
    }

    #[handler(name = "one")]
    async fn flag(&self, name: String, on: bool) -> Outcome<String> {
        Ok(format!("string {name} {on}"))
    }
}
