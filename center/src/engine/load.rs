use std::time::Duration;

use tierce_proto as pb;

use super::{Engine, Mark, Now, Settings, Turn, fire::ON_TIME, timetable::Timetable, workers::Worker};
use crate::model::{AppName, Catalogue, Offer, Run, RunIds, Signature, StoredTask, instant};

/// What the database holds of an app, read just after raising its epoch.
pub struct Snapshot {
    pub app: AppName,
    pub epoch: u64,
    pub mark: Mark,
    pub runs_made: u64,
    pub tasks: Vec<StoredTask>,
    pub handlers: Vec<Offer>,
    pub workers: Vec<pb::RegisterRequest>,
    pub resident_runs: Vec<Run>,
    /// The length of each lane that is not empty.
    pub lanes: Vec<(Signature, u64)>,
    pub parked_runs: u64,
}

impl Snapshot {
    /// An app as it is created.
    pub fn empty(app: AppName) -> Self {
        Self {
            app,
            epoch: 1,
            mark: Mark::default(),
            runs_made: 0,
            tasks: Vec::new(),
            handlers: Vec::new(),
            workers: Vec::new(),
            resident_runs: Vec::new(),
            lanes: Vec::new(),
            parked_runs: 0,
        }
    }
}

impl Engine {
    /// `seed` makes the random part of run ids.
    pub fn load(snapshot: Snapshot, settings: Settings, now: Now, seed: u64) -> Self {
        let mut engine = Self {
            catalogue: Catalogue::new(snapshot.app.clone()),
            app: snapshot.app,
            epoch: snapshot.epoch,
            settings,
            now: now.wall,
            monotonic: now.monotonic,
            uptime: Duration::ZERO,
            // Runs that ended in the meantime look active until their workers have been asked.
            timetable: Timetable::new(snapshot.mark, instant::after(now.wall, ON_TIME)),
            workers: Default::default(),
            runs: Default::default(),
            lanes: Default::default(),
            lines: Default::default(),
            ids: RunIds::new(seed),
            runs_made: snapshot.runs_made,
            turn: Turn { cut_short: true, ..Default::default() },
        };
        snapshot.tasks.into_iter().for_each(|task| engine.timetable.insert(task));
        snapshot.handlers.into_iter().for_each(|offer| engine.catalogue.insert(offer));
        for registration in snapshot.workers {
            if let (Ok(id), Ok(worker)) = (registration.worker_id.parse(), Worker::new(&registration, Duration::ZERO)) {
                engine.workers.by_id.insert(id, worker);
            }
        }
        engine.runs.counts.parked = snapshot.parked_runs;
        for (handler, length) in snapshot.lanes {
            engine.runs.counts.waiting += length;
            engine.lanes.open(handler, length);
        }
        for run in snapshot.resident_runs {
            if run.held_attempt().is_some_and(|attempt| !engine.workers.by_id.contains_key(&*attempt.worker)) {
                engine.turn.orphans.push(run.id);
            }
            engine.index(&run);
            engine.runs.keep(run);
        }
        engine
    }
}
