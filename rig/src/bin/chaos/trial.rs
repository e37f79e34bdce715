//! One trial from start to end: set up, harm in rounds, let the cluster finish its work.

use std::path::Path;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};
use std::{env, fs};

use fastrand::Rng;
use tierce_rig::{Folder, PATIENCE};
use tierce_sdk::{Client, Connection};
use tokio::runtime::Builder;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::callers::Caller;
use crate::harm::harm;
use crate::journal::{Event, Journal, now};
use crate::plan::{Blow, Plan, Victim};
use crate::stage::{APPS, Stage, urls};
use crate::{Arguments, Result, receiver, tasks};

/// Tries `program`, and leaves the journals and logs in `folder`.
pub fn run(arguments: &Arguments, program: &Path, folder: &Path) -> Result {
    // Processes start all through the trial, and a build meanwhile must not change what they run.
    let copies = Folder::create();
    let (tierce, chaos) = (copies.join("tierce"), copies.join("chaos"));
    fs::copy(program, &tierce)?;
    fs::copy(env::current_exe()?, &chaos)?;

    let journal = Journal::create(folder, "trial")?;
    let stage = Stage::start(arguments.database, &tierce, &chaos, folder);
    stage.nodes.iter().try_for_each(|node| node.lock().unwrap().center.ready())?;

    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let _context = runtime.enter();
    let connect =
        |first| Connection::builder().url(urls(stage.addresses.iter().copied(), first)).token(&stage.token).build();
    let center = connect(0)?;
    let tasks = runtime.block_on(tasks::create(&center))?;

    let (mut rng, end) =
        (Rng::with_seed(arguments.seed), Instant::now() + Duration::from_secs_f64(arguments.minutes * 60.0));
    let (mut receivers, mut callers) = (Vec::new(), JoinSet::new());
    for (index, app) in APPS.into_iter().enumerate() {
        let receiver = receiver::start(Journal::create(folder, &format!("{app}/receiver"))?, rng.fork());
        let client = Client::with_connection(app, connect(index)?);
        let journal = Journal::create(folder, &format!("{app}/caller"))?;
        Caller { app, client, receiver: receiver.url("/"), journal, end }.start(&mut callers, &mut rng);
        receivers.push(receiver);
    }

    let mut plan = Plan::new(arguments.seed, arguments.at_once.into());
    while Instant::now() < end {
        let round = plan.round();
        sleep(round.rest);
        strike(&stage, &round.blows, end, &journal);
        recover(&stage, &round.blows, &journal);
    }

    if runtime.block_on(timeout(PATIENCE, callers.join_all())).is_err() {
        journal.broke(format!("callers still had no answer {PATIENCE:?} after the last fault"));
    }
    if let Err(error) = runtime.block_on(tasks::finish(&center, &tasks, &journal)) {
        journal.broke(format!("the work did not end: {error}"));
    }
    recover(&stage, &[], &journal);
    Ok(())
}

/// Returns once every fault is over. None goes on past `end`.
fn strike(stage: &Stage, blows: &[Blow], end: Instant, journal: &Journal) {
    thread::scope(|scope| {
        for blow in blows.iter().filter(|blow| Instant::now() + blow.after < end) {
            scope.spawn(|| {
                sleep(blow.after);
                let lasts = blow.lasts.min(end.saturating_duration_since(Instant::now()));
                if let Some(harm) = harm(stage, blow.victim, blow.fault, lasts) {
                    eprintln!("{}: {:?} of {} for {} ms", harm.from, harm.fault, harm.victim, now() - harm.from);
                    journal.write(Event::Harmed(harm));
                }
            });
        }
    });
}

/// Waits until every node is ready again. Like a supervisor, it restarts what has exited, which is a breach.
fn recover(stage: &Stage, blows: &[Blow], journal: &Journal) {
    let struck = |victim| blows.iter().any(|blow| blow.victim == victim);
    for (index, node) in stage.nodes.iter().enumerate() {
        let node = &mut *node.lock().unwrap();
        // A node may refuse to start while its database is away.
        let mut excused = struck(Victim::Node(index)) && struck(Victim::Database);
        let ready = within(PATIENCE, || {
            if let Some(exit) = node.center.process.exit_status() {
                if !excused || node.center.process.log().contains("listening") {
                    journal.broke(format!("{} ended with {exit}", node.name));
                }
                excused = false;
                node.start_again();
            }
            node.center.get("/readyz") == Some(200)
        });
        if !ready {
            journal.broke(format!("{} was not ready {PATIENCE:?} after the faults had ended", node.name));
        }
    }
    for worker in &stage.workers {
        let mut worker = worker.lock().unwrap();
        if let Some(exit) = worker.process.exit_status() {
            journal.broke(format!("the worker {} ended with {exit}", worker.name()));
            worker.start_again();
        }
    }
}

/// Whether something comes to hold within a time.
pub fn within(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !holds() {
        if began.elapsed() > limit {
            return false;
        }
        sleep(Duration::from_millis(50));
    }
    true
}
