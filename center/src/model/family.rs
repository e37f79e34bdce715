//! What ties a parent to its children. `runs.proto` explains the fields.

use tierce_proto::{self as pb, brood::Sweep};

use super::{Refusal, RunId, State, TaskName, WorkerId, optional};

/// A child's place under its parent.
#[derive(Clone, Debug)]
pub struct Parent {
    pub run: RunId,
    pub index: u32,
    pub total: u32,
    pub task: Option<TaskName>,
    pub worker: Option<WorkerId>,
    pub depth: u32,
}

/// A parent's children. Their ids count on from `first`, so none has to be listed, and no index has to find them.
#[derive(Clone, Debug)]
pub struct Family {
    pub first: RunId,
    pub children: pb::Children,
    pub brood: pb::Brood,
}

/// Runs whose ids count on from the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub first: RunId,
    pub count: u32,
}

impl Parent {
    pub fn from_record(record: pb::Parent) -> Result<Self, Refusal> {
        let pb::Parent { run_id, index, total, task, worker, depth } = record;
        Ok(Self { run: run_id.parse()?, index, total, task: optional(&task)?, worker: optional(&worker)?, depth })
    }

    pub fn record(&self) -> pb::Parent {
        pb::Parent {
            run_id: self.run.to_string(),
            index: self.index,
            total: self.total,
            task: self.task.as_ref().map(TaskName::to_string).unwrap_or_default(),
            worker: self.worker.as_ref().map(WorkerId::to_string).unwrap_or_default(),
            depth: self.depth,
        }
    }

    pub fn reduces(&self) -> bool {
        self.index == self.total
    }
}

impl Family {
    /// Those that are still to be made count as active.
    pub fn new(first: RunId, total: u32, brood: pb::Brood) -> Self {
        let children = pb::Children { total, active: total, first_run_id: first.to_string(), ..Default::default() };
        Self { first, children, brood }
    }

    /// The children, and the run that reduces them once there is one.
    pub fn members(&self) -> Span {
        Span { first: self.first, count: self.children.total + u32::from(!self.children.reduce_run_id.is_empty()) }
    }

    pub fn has_reduce(&self) -> bool {
        !self.brood.reduce.is_empty() || !self.children.reduce_run_id.is_empty()
    }

    /// Moves a child from one standing to another.
    pub fn recount(&mut self, from: State, to: State) {
        for (standing, change) in [(from, -1), (to, 1)] {
            let count = match standing {
                State::Succeeded => &mut self.children.succeeded,
                State::Failed => &mut self.children.failed,
                State::Parked => &mut self.children.parked,
                State::Cancelled => &mut self.children.cancelled,
                State::Skipped => &mut self.children.skipped,
                _ => &mut self.children.active,
            };
            *count = count.saturating_add_signed(change);
        }
    }

    pub fn is_being_made(&self) -> bool {
        self.brood.made < self.children.total || self.brood.chunks_made < self.brood.chunks
    }

    /// Whether children are still to be made or swept. A retry waits until the parent, in `state`, has had its turn.
    pub fn has_chores(&self, state: State) -> bool {
        self.is_being_made()
            || matches!(self.brood.sweep(), Sweep::Cancel | Sweep::WindDown)
            || self.brood.sweep() == Sweep::Retry && state == State::Running
    }

    pub fn is_busy(&self, state: State) -> bool {
        self.children.active > 0 || self.children.reduce_state() == State::Running || self.has_chores(state)
    }

    pub fn begin_sweep(&mut self, sweep: Sweep) {
        (self.brood.sweep, self.brood.swept, self.brood.is_closed) = (sweep.into(), 0, sweep == Sweep::Cancel);
        self.brood.lets_lost_go = sweep != Sweep::Cancel;
    }

    pub fn progress(&self) -> pb::Progress {
        let pb::Children { total, active, .. } = self.children;
        pb::Progress { done: total.saturating_sub(active).into(), total: total.into() }
    }
}

impl Span {
    pub fn of(run: RunId) -> Self {
        Self { first: run, count: 1 }
    }

    /// The first id after it.
    pub fn end(self) -> RunId {
        self.first.plus(self.count)
    }
}
