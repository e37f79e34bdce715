//! One app's decisions. An [`Engine`] does no I/O and reads no clock; its driver repeats a turn:
//!
//! 1. gather [`Needs`] from [`Engine::needs`], each [`Answer`] and each [`Command`], and [`Engine::take_in`] those rows;
//! 2. [`Engine::begin`], and take in the rows that those name in turn, [`Command::further_needs`];
//! 3. [`Engine::hear`] each answer and [`Engine::obey`] each command;
//! 4. [`Engine::advance`], taking in what it needs;
//! 5. [`Engine::finish`], commit its [`Changes`], and only then carry out its [`Effects`] and give the replies.
//!
//! If that commit fails, the engine is ahead of the database. Drop it and [`Engine::load`] another.

mod activity;
mod admit;
mod alarms;
mod audit;
mod brood;
mod call;
mod census;
mod changes;
mod commands;
mod deliver;
mod end_attempt;
mod end_run;
mod endpoints;
mod entropy;
mod families;
mod fire;
mod follow;
mod followers;
mod hear;
mod heard;
mod hold;
mod incidents;
mod lanes;
mod ledger;
mod lines;
mod load;
mod lost;
mod meter;
mod needs;
mod overlap;
mod pauses;
mod post;
mod records;
mod rewind;
mod room;
mod route;
mod runs;
mod sheets;
mod sides;
mod skip;
mod spans;
mod start;
mod subjects;
mod task_row;
mod tell;
mod throttles;
mod timetable;
mod troubles;
mod turn;
mod wait_reason;
mod workers;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;

pub use activity::Levels;
pub use audit::{ACTIONS, Audited};
pub use call::{Call, Request};
pub use changes::{Changes, EntryChange, KeyChange, RunChange, SheetChange, Table};
pub use commands::{Command, DismissWorkers, ReadDirectory, ReadProspects};
pub use deliver::{Delivered, Delivery, Undelivered};
pub use hear::{Answer, Failure, Response};
pub use hold::{EPOCH_LEAP, Hold};
pub use incidents::{Look, Watching};
pub use lanes::Place;
pub use load::Snapshot;
pub use needs::{Loaded, Needs, Page, WantedPage};
pub use post::Posted;
pub use spans::{Span, Tracer};
pub use timetable::{LoadedTask, Mark};
pub use turn::Effects;
use wait_reason::WaitReason;

use crate::{
    model::{
        AppName, Calendars, Catalogue, EntryKey, Map, Pause, RecordKey, RunId, RunIds, Set, TaskName, limits::PerApp,
    },
    schedule::Zone,
};

/// What an operator decides for every app.
#[derive(Clone)]
pub struct Settings {
    /// For tasks that name none.
    pub zone: Zone,
    /// How long a worker may be silent before its attempts are lost.
    pub worker_lease: Duration,
    pub per_app: PerApp,
    pub tracer: Option<Arc<dyn Tracer>>,
}

/// The time, on both clocks.
#[derive(Clone, Copy)]
pub struct Now {
    pub wall: Timestamp,
    /// Since any fixed moment. It never steps.
    pub monotonic: Duration,
}

/// Everything that one app's scheduling keeps in memory.
pub struct Engine {
    app: AppName,
    epoch: u64,
    settings: Settings,

    now: Timestamp,
    monotonic: Duration,
    /// Monotonic time less any stall of this node, so that the node's absence is not held against a worker.
    uptime: Duration,

    timetable: timetable::Timetable,
    catalogue: Catalogue,
    workers: workers::Workers,
    endpoints: endpoints::Endpoints,
    ledger: ledger::Ledger,
    runs: runs::Runs,
    sheets: sheets::Sheets,
    lanes: lanes::Lanes,
    lines: lines::Lines,
    throttles: throttles::Throttles,
    calendars: Calendars,
    followers: followers::Followers,
    heard: Map<TaskName, tierce_proto::Heard>,
    post: post::PostOffice,
    troubles: troubles::Troubles,
    alerts: incidents::Alerts,
    activity: activity::Activity,
    /// Oldest first. The last may be in force.
    pauses: Vec<Pause>,
    first_to_tend: RunId,
    ids: RunIds,
    runs_made: u64,
    entropy: entropy::Entropy,
    /// The latest, which may have ended.
    hold: Option<Hold>,
    is_stopping: bool,
    /// The last turn left slots waiting for the calls to workers.
    is_crowded: bool,

    turn: Turn,
}

/// What lasts for one turn.
#[derive(Default)]
struct Turn {
    changes: Changes,
    deliveries: Vec<Delivery>,
    spans: Vec<Span>,
    /// The subjects whose lines may have to move on, each with the runs that may have left it.
    subjects: BTreeMap<EntryKey, Vec<RunId>>,
    subject_weight: usize,
    tallies: Vec<families::ChildChange>,
    /// Staged children that have been loaded. One that was looked for in vain is empty.
    chunks: Map<RecordKey, Vec<u8>>,
    /// The weight of the children that have been made or swept, and of those that were loaded for that.
    chores_done: usize,
    chores_asked: usize,
    alarms_rung: usize,
    /// Runs that have been looked for, and so need not be again.
    sought_runs: Set<RunId>,
    keys: Map<String, RunId>,
    last_revisions: Map<TaskName, u32>,
    /// Runs that were loaded with an attempt on no known worker. They must not change before the lanes are read.
    orphans: Vec<RunId>,
    /// Due work was left for the next turn.
    cut_short: bool,
}

/// The most that a turn fires, and the most that it starts, in units of [`crate::model::Run::weight`].
/// It keeps a turn near 20 ms, so that commands and other apps get theirs.
pub const TURN_WEIGHT: usize = 2048;
