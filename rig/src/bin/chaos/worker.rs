//! This program as a worker, whose handlers journal every entry and every ending.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use tierce_sdk::{Client, Context, Decision, Error, Failure, Outcome, Worker, bean};
use tokio::time::sleep;

use crate::Result;
use crate::journal::{Ending, Entry, Event, Journal, Millis, Origin, app_of, millis, now};
use crate::tasks::{SHARDS, shard_name};

/// The variable that makes this program a worker, and names it. Its journal goes in the working folder.
pub const NAME: &str = "CHAOS_WORKER";

const TICKET_LEASE: Duration = Duration::from_secs(3);
const GUARDED_CALL: Duration = Duration::from_millis(700);

#[tokio::main(flavor = "current_thread")]
pub async fn work(name: &str) -> Result {
    tracing_subscriber::fmt().with_ansi(false).init();
    let app = app_of(name);
    let journal = Journal::create(Path::new("."), name)?;
    let load = Arc::new(Load { worker: name.into(), journal, client: Client::new(app)? });
    loop {
        match Worker::new(app).bean(load.clone()).run().await {
            // A first registration is refused while no node can dial the worker, as under a fault of that link.
            Err(Error::Refused { message, .. }) if message.contains("TIERCE_WORKER_PULL") => {
                sleep(Duration::from_secs(1)).await;
            }
            outcome => return Ok(outcome?),
        }
    }
}

struct Load {
    worker: String,
    journal: Journal,
    client: Client,
}

#[bean]
impl Load {
    #[handler]
    async fn slot(&self, cx: &Context, task: String, flaky: bool) -> Outcome {
        let every_fifth = millis(cx.scheduled_at()) % 5000 == 0;
        self.visit(cx, Origin::Task(task), async { fail_once(cx, flaky && every_fifth) }).await
    }

    /// The first shard fails now and then, so that the others end before it.
    #[handler]
    async fn shard(&self, cx: &Context, task: String) -> Outcome<(Millis, u32)> {
        let index = cx.shard().index;
        self.slot(cx, shard_name(&task, index), index == 0).await?;
        Ok((millis(cx.scheduled_at()), index))
    }

    /// Each shard of its own slot has to have succeeded.
    #[handler]
    async fn follow(&self, cx: &Context, task: String) -> Outcome {
        let read = async {
            let (slot, results) = (millis(cx.scheduled_at()), cx.results::<(Millis, u32)>().await?);
            if results != Vec::from_iter((0..SHARDS).map(|index| (slot, index))) {
                self.journal.broke(format!("the slot {slot} of {task} read the results {results:?}"));
            }
            Ok(())
        };
        self.visit(cx, Origin::Task(task.clone()), read).await
    }

    #[handler]
    async fn work(&self, cx: &Context, millis: u64, flaky: bool, key: String) -> Outcome {
        let work = async {
            // A repeat is quick, so that the trial's end does not wait for it.
            sleep(Duration::from_millis(if cx.attempt() == 1 { millis } else { 0 })).await;
            fail_once(cx, flaky)
        };
        self.visit(cx, Origin::Key(key), work).await
    }

    #[handler]
    async fn guarded(&self, cx: &Context, order: String, key: String) -> Outcome {
        self.visit(cx, Origin::Key(key), self.call_once(order)).await
    }
}

impl Load {
    async fn visit(&self, cx: &Context, origin: Origin, work: impl Future<Output = Outcome>) -> Outcome {
        let (run, attempt, due) = (cx.run_id().to_owned(), cx.attempt(), millis(cx.scheduled_at()));
        self.journal.write(Event::Entered(Entry { worker: self.worker.clone(), run, attempt, due, origin }));
        let mut visit = Visit { journal: &self.journal, cx, ending: Ending::Dropped };
        let outcome = work.await;
        visit.ending = if outcome.is_ok() { Ending::Succeeded } else { Ending::Failed };
        drop(visit);
        outcome
    }

    /// A key has one timestamp, and no ticket is failed, so the ledger may grant it only once.
    async fn call_once(&self, key: String) -> Outcome {
        let asked = now();
        let ledger = self.client.ledger().lease(TICKET_LEASE);
        let (ticket, uncertain) =
            match ledger.prepare("erp://orders", &key, UNIX_EPOCH + Duration::from_secs(1)).await? {
                Decision::Granted(ticket) => (ticket, false),
                Decision::Uncertain(ticket) => (ticket, true),
                Decision::Locked(locked) => return Err(locked.into()),
                Decision::Duplicate => {
                    self.journal.write(Event::Duplicate { key });
                    return Ok(());
                }
                decision => {
                    self.journal.broke(format!("the ledger answered {decision:?} for {key}"));
                    return Ok(());
                }
            };
        self.journal.write(Event::Ticket { key: key.clone(), asked, uncertain });
        sleep(GUARDED_CALL).await;
        ticket.complete().await?;
        self.journal.write(Event::Completed { key });
        Ok(())
    }
}

fn fail_once(cx: &Context, fails: bool) -> Outcome {
    if fails && cx.attempt() == 1 { Err(Failure::new("a planned failure")) } else { Ok(()) }
}

/// Journals a handler's ending on drop, so also when it is cancelled.
struct Visit<'a> {
    journal: &'a Journal,
    cx: &'a Context,
    ending: Ending,
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        let (run, attempt) = (self.cx.run_id().to_owned(), self.cx.attempt());
        self.journal.write(Event::Left { run, attempt, ending: self.ending });
    }
}
