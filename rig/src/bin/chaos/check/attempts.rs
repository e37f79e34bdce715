//! An attempt is entered once, only a failure or a worker's loss calls for another, and every run comes to an end.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{entries, harms};
use crate::fault::Fault::{CutWorkerToNodes, FreezeWorker, KillWorker, SwallowWorkerToNodes};
use crate::journal::{Ending, Entry, Event, Harm, Line, Millis, app_of};

/// The shortest outage that may cost a worker its lease of 15 s, as it is silent between heartbeats too.
const LOSING_OUTAGE: Millis = 10_000;
/// For how long after a worker's fault the center may still give it attempts that it never enters.
const AFTERMATH: Millis = 20_000;

#[derive(Default, Serialize)]
pub struct Figures {
    entered: usize,
    entered_twice: usize,
    /// Those that a worker's fault cost.
    lost: usize,
    unexplained: usize,
    unfinished_runs: usize,
}

struct Attempt<'a> {
    entry: &'a Entry,
    at: Millis,
    ending: Option<Ending>,
}

/// The attempts that were entered, by number.
type Run<'a> = BTreeMap<u32, Attempt<'a>>;

pub fn check(lines: &[Line], breaches: &mut Vec<String>) -> Figures {
    let mut figures = Figures::default();
    let mut runs: BTreeMap<&str, Run> = BTreeMap::new();
    for (entry, at) in entries(lines) {
        figures.entered += 1;
        if runs.entry(&entry.run).or_default().insert(entry.attempt, Attempt { entry, at, ending: None }).is_some() {
            figures.entered_twice += 1;
            breaches.push(format!("attempt {} of run {} was entered twice", entry.attempt, entry.run));
        }
    }
    for line in lines {
        if let Event::Left { run, attempt, ending } = &line.event
            && let Some(attempt) = runs.get_mut(run.as_str()).and_then(|run| run.get_mut(attempt))
        {
            attempt.ending = Some(*ending);
        }
    }

    let losses: Vec<_> = harms(lines).filter(|&(harm, until)| may_lose_worker(harm, until)).collect();
    let killed = |worker: &str| losses.iter().any(|(harm, _)| harm.fault == KillWorker && harm.victim == worker);
    for (id, run) in &runs {
        let (&last, _) = run.last_key_value().expect("a run is known by an entry");
        for number in (1..last).filter(|number| run.get(number).and_then(|it| it.ending) != Some(Ending::Failed)) {
            if losses.iter().any(|&(harm, until)| explains(harm, until, run, number)) {
                figures.lost += 1;
            } else {
                figures.unexplained += 1;
                breaches.push(format!("attempt {number} of run {id} was followed by another for no reason"));
            }
        }
        let problem = if run.values().any(|attempt| attempt.ending.is_none() && !killed(&attempt.entry.worker)) {
            "was still in its handler at the end"
        } else if run.values().all(|attempt| attempt.ending != Some(Ending::Succeeded)) {
            "never succeeded"
        } else {
            continue;
        };
        figures.unfinished_runs += 1;
        breaches.push(format!("run {id} {problem}"));
    }
    figures
}

/// No fault of a node or of the database may cost an attempt, nor one that leaves a worker a way to the center.
fn may_lose_worker(harm: &Harm, until: Millis) -> bool {
    match harm.fault {
        KillWorker => true,
        FreezeWorker | CutWorkerToNodes | SwallowWorkerToNodes => until - harm.from >= LOSING_OUTAGE,
        _ => false,
    }
}

/// Whether a fault hit the worker that had an attempt, after the attempt was made and before the next was entered.
fn explains(harm: &Harm, until: Millis, run: &Run, number: u32) -> bool {
    let (_, next) = run.range(number + 1..).next().expect("it is not the last attempt");
    let hit = match run.get(&number) {
        // A worker that thaws may enter what it was sent while frozen.
        Some(attempt) => harm.victim == attempt.entry.worker && attempt.at <= until + 2_000,
        // Nobody entered it, so it may have gone to any worker of the app.
        None => {
            let made_after = run.range(..number).next_back().map_or(next.entry.due, |(_, earlier)| earlier.at);
            app_of(&harm.victim) == app_of(&next.entry.worker) && made_after.min(next.at) <= until + AFTERMATH
        }
    };
    hit && harm.from <= next.at
}
