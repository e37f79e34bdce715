//! Stops an app whose database has gone back in time, so that it repeats nothing before a person has looked.

use jiff::Timestamp;
use tierce_proto as pb;

use super::Engine;
use crate::model::{Refusal, RunId, TaskName, instant};

/// How far a restore raises the epoch: past any that workers can have seen since the backup.
pub const EPOCH_LEAP: u64 = 1_000_000;
/// Leaves room in a signed column, and fits a JSON number.
const HIGHEST_EPOCH: u64 = 1 << 52;

pub const LOST_IN_RESTORE: &str = "the database was restored, and does not know how it ended";

pub struct Hold {
    reason: String,
    since: Timestamp,
    /// When a person ended it.
    pub(super) until: Option<Timestamp>,
}

impl Hold {
    pub fn new(reason: String, since: Timestamp) -> Self {
        Self { reason, since, until: None }
    }

    pub fn from_record(record: pb::Hold) -> Option<Self> {
        let (since, until) = (instant::from_proto(record.since)?, instant::from_proto(record.until));
        Some(Self { reason: record.reason, since, until })
    }

    pub fn record(&self) -> pb::Hold {
        let (since, until) = (instant::to_proto(self.since), self.until.and_then(instant::to_proto));
        pb::Hold { reason: self.reason.clone(), since, until }
    }
}

/// Where the calls of an engine that loads at `now` are counted from. A restored database issues an epoch a second
/// time, so the later load starts far lower, and a worker that served the earlier one shows a pair beyond its reach.
pub fn first_sequence(now: Timestamp) -> u64 {
    (1_u64 << 43).saturating_sub(now.as_millisecond().max(0) as u64) << 18
}

impl Engine {
    /// The hold that is in force, if one is.
    pub(super) fn held(&self) -> Option<&Hold> {
        self.hold.as_ref().filter(|hold| hold.until.is_none())
    }

    /// Holds the app if a worker has accepted a call that this database knows nothing of.
    /// An engine that has merely lost the app comes here too, but its commit fails.
    pub(super) fn check_issued(&mut self, worker: &str, epoch: u64, sequence: u64) -> Result<(), Refusal> {
        if (epoch, sequence) <= (self.epoch, self.workers.sequence) {
            return Ok(());
        }
        if epoch > HIGHEST_EPOCH {
            return Err(Refusal::Invalid(format!(
                "no center issues epoch {epoch}; send the highest that was accepted"
            )));
        }
        if self.held().is_none() {
            let reason = format!(
                "worker {worker} has served epoch {epoch} in calls that this database never issued, \
                 so the database was restored or replaced"
            );
            self.hold = Some(Hold::new(reason, self.now));
        }
        self.epoch = epoch + EPOCH_LEAP;
        (self.turn.changes.epoch, self.turn.changes.hold) = (Some(self.epoch), self.hold.as_ref().map(Hold::record));

        for worker in Vec::from_iter(self.workers.by_id.keys().cloned()) {
            self.lose_worker(&worker, LOST_IN_RESTORE);
        }
        let requests = self.runs.iter().filter(|run| run.held_attempt().is_some()).map(|run| run.id);
        requests.collect::<Vec<_>>().into_iter().for_each(|run| self.lose_attempt(run, LOST_IN_RESTORE));
        Ok(())
    }

    /// Ends the hold, or moves its end back to the present.
    pub(super) fn end_hold(&mut self) {
        let present = self.present();
        if let Some(hold) = self.hold.as_mut().filter(|hold| hold.until.is_none_or(|until| until > present)) {
            hold.until = Some(present);
            self.turn.changes.hold = Some(hold.record());
        }
    }

    /// Records one skip for the task's slots from `first` to the end of a hold, if `first` may have run already.
    pub(super) fn skip_held_slots(&mut self, name: &TaskName, first: Timestamp) -> Option<RunId> {
        let hold = self.hold.as_ref()?;
        let reason = "the app was held after a restore, and slots since the backup may have run already";
        self.skip_stop(name, first, (hold.since, hold.until.unwrap_or(self.present())), reason)
    }
}
