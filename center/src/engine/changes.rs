use jiff::Timestamp;
use prost::Message;
use tierce_proto as pb;

use super::Mark;
use crate::model::{
    EndpointName, EntryKey, EntryState, Map, RecordKey, Run, RunId, Shelf, Signature, State, TaskName, WorkerId,
};

/// What one turn asks the store to write, all or none.
#[derive(Default)]
pub struct Changes {
    pub mark: Mark,
    pub runs_made: u64,
    pub runs: Vec<RunChange>,
    /// By the least id on each. `None` deletes the sheet.
    pub sheets: Map<RunId, Option<SheetChange>>,
    pub keys: Map<String, KeyChange>,
    /// `None` deletes the task.
    pub tasks: Map<TaskName, Option<pb::Task>>,
    pub revisions: Vec<(TaskName, pb::Task)>,
    /// `None` deletes the worker.
    pub workers: Map<WorkerId, Option<pb::RegisterRequest>>,
    /// `None` deletes the handler.
    pub handlers: Map<Signature, Option<pb::OfferedHandler>>,
    /// `None` deletes the endpoint.
    pub endpoints: Map<EndpointName, Option<pb::StoredEndpoint>>,
    /// `None` deletes the entry.
    pub entries: Vec<(EntryKey, Option<EntryChange>)>,
    /// `None` deletes the record.
    pub records: Map<RecordKey, Option<Vec<u8>>>,
    pub skips: Option<pb::SkipPatterns>,
    /// Each with an id that sorts by time.
    pub audit: Vec<(RunId, pb::AuditEntry)>,
    pub hold: Option<pb::Hold>,
    /// The engine has leapt to this epoch.
    pub epoch: Option<u64>,
}

/// A run as it now is.
pub struct RunChange {
    pub id: RunId,
    pub number: u64,
    pub task: Option<TaskName>,
    pub endpoint: Option<EndpointName>,
    pub state: State,
    /// The time by which its lane orders it.
    pub place: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub body: Vec<u8>,
    pub shelf: Shelf,
    /// Whether it keeps other runs from being pruned.
    pub keeps_runs: bool,
    /// Where its row is until this is committed, if it has one.
    pub old_row: Option<Table>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Table {
    Live,
    History,
}

impl Table {
    pub fn of(shelf: &Shelf) -> Self {
        if *shelf == Shelf::History { Self::History } else { Self::Live }
    }
}

impl RunChange {
    pub(super) fn of(run: &Run, shelf: Shelf, old_row: Option<Table>) -> Self {
        Self {
            id: run.id,
            number: run.number,
            task: run.task.clone(),
            endpoint: run.target.endpoint().cloned(),
            state: run.state,
            place: run.place(),
            ended_at: run.ended_at,
            body: run.encode(),
            shelf,
            keeps_runs: run.family.is_some() || run.following.is_some(),
            old_row,
        }
    }
}

/// A new sheet.
pub struct SheetChange {
    /// The greatest id on it.
    pub last: RunId,
    /// A `StoredSheet`.
    pub body: Vec<u8>,
}

/// Whose an idempotency key is, and until when.
pub struct KeyChange {
    pub run: RunId,
    pub expires_at: Option<Timestamp>,
}

/// A ledger entry as it now is.
pub struct EntryChange {
    /// `Processing` for every entry that a load must find.
    pub state: EntryState,
    /// Since when nothing has depended on it.
    pub settled_at: Option<Timestamp>,
    pub body: Vec<u8>,
}

impl Changes {
    /// Stores a record, or with `None` deletes it.
    pub fn put(&mut self, key: RecordKey, record: Option<&impl Message>) {
        self.records.insert(key, record.map(Message::encode_to_vec));
    }

    pub fn remove(&mut self, key: RecordKey) {
        self.records.insert(key, None);
    }

    /// The rows to write, with a large run counting for several. The mark only moves together with one.
    pub fn weight(&self) -> usize {
        let runs: usize = self.runs.iter().map(|run| 1 + run.body.len() / 1024).sum();
        let definitions = self.endpoints.len() + usize::from(self.skips.is_some() || self.hold.is_some());
        let records: usize = self.records.values().map(|body| 1 + body.as_ref().map_or(0, Vec::len) / 1024).sum();
        let sheets: usize = self.sheets.values().map(|it| 1 + it.as_ref().map_or(0, |it| it.body.len() / 1024)).sum();
        runs + definitions
            + sheets
            + records
            + self.entries.len()
            + self.audit.len()
            + self.keys.len()
            + self.tasks.len()
            + self.revisions.len()
            + self.workers.len()
            + self.handlers.len()
    }
}
