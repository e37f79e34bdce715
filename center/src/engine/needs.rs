use super::Place;
use crate::model::{Map, Run, RunId, Signature, TaskName};

/// The rows that a turn's events name and the engine does not keep.
#[derive(Default)]
pub struct Needs {
    pub runs: Vec<RunId>,
    pub keys: Vec<String>,
    /// Tasks whose last revision number is wanted, as it outlasts a deletion.
    pub revisions: Vec<TaskName>,
    /// Lanes whose next runs are wanted, each after a place.
    pub pages: Vec<(Signature, Place)>,
}

impl Needs {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.keys.is_empty() && self.revisions.is_empty() && self.pages.is_empty()
    }
}

/// Those of the [`Needs`] that exist.
#[derive(Default)]
pub struct Loaded {
    pub runs: Vec<Run>,
    /// Keys that have not expired.
    pub keys: Map<String, RunId>,
    pub revisions: Map<TaskName, u32>,
    pub pages: Vec<Page>,
}

/// The next runs of a lane, in order.
pub struct Page {
    pub lane: Signature,
    pub runs: Vec<Run>,
    /// The place of the last row that was read, if there may be more.
    pub more_after: Option<Place>,
}
