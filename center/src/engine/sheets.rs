//! Spares most runs a row that says `running`, which costs as much as their row in history and is gone at once.
//!
//! The runs that start in one turn are stored together, on a **sheet**. That stands for their rows, which still say
//! `waiting` or were never written. Once one of its runs changes, the sheet is deleted in the same commit, and the
//! others move to the next sheet, or get rows if they are taking long.

use std::time::Duration;

use prost::{Message, encoding};
use tierce_proto as pb;

use super::{Changes, RunChange, SheetChange, TURN_WEIGHT, Table};
use crate::model::{Map, RunId, State};

/// These bound what readers have to go through, and how often a run is copied.
const SHEET_RUNS: usize = 2 * TURN_WEIGHT;
const RUN_BYTES: usize = 1024;
const LONGEST_STAY: Duration = Duration::from_millis(200);
const MOST_MOVES: u8 = 3;

/// The number of `runs` in a `StoredSheet`.
const RUNS_FIELD: u32 = 1;

#[derive(Default)]
pub struct Sheets {
    /// By the least id on each.
    sheets: Map<RunId, Sheet>,
    starts: Map<RunId, Start>,
}

struct Sheet {
    runs: Vec<RunId>,
    /// When its oldest run started, on the engine's uptime.
    since: Duration,
}

struct Start {
    run: RunChange,
    sheet: RunId,
    since: Duration,
    moves: u8,
}

impl Sheets {
    /// Takes the turn's starts out of `changes`, and puts sheets in their place.
    /// If the lanes `are_exposed`, no run stays on a sheet that has an older row.
    pub fn shelve(&mut self, changes: &mut Changes, uptime: Duration, are_exposed: bool) {
        for run in &mut changes.runs {
            if let Some(start) = self.starts.remove(&run.id) {
                run.old_row = start.run.old_row;
                changes.sheets.insert(start.sheet, None);
            }
        }
        let is_old = |since| uptime >= since + LONGEST_STAY;
        let ended = self.sheets.iter().filter(|(_, sheet)| are_exposed || is_old(sheet.since));
        changes.sheets.extend(ended.map(|(&id, _)| (id, None)));

        let mut next = Vec::new();
        let may_join =
            |run: &RunChange, next: &[Start]| next.len() < SHEET_RUNS && !(are_exposed && run.old_row.is_some());
        for run in std::mem::take(&mut changes.runs) {
            match is_start(&run) && may_join(&run, &next) {
                true => next.push(Start { run, sheet: RunId::MIN, since: uptime, moves: 0 }),
                false => changes.runs.push(run),
            }
        }
        let left = changes.sheets.keys().filter_map(|id| self.sheets.remove(id)).flat_map(|sheet| sheet.runs);
        for start in left.filter_map(|id| self.starts.remove(&id)) {
            match start.moves < MOST_MOVES && !is_old(start.since) && may_join(&start.run, &next) {
                true => next.push(Start { moves: start.moves + 1, ..start }),
                false => changes.runs.push(start.run),
            }
        }
        self.write(next, changes);
    }

    fn write(&mut self, mut starts: Vec<Start>, changes: &mut Changes) {
        starts.sort_unstable_by_key(|start| start.run.id);
        let (Some(first), Some(last)) = (starts.first(), starts.last()) else { return };
        let (id, last) = (first.run.id, last.run.id);
        let since = starts.iter().map(|start| start.since).min().unwrap_or_default();
        changes.sheets.insert(id, Some(SheetChange { last, body: encode(&starts) }));
        self.sheets.insert(id, Sheet { runs: starts.iter().map(|start| start.run.id).collect(), since });
        self.starts.extend(starts.into_iter().map(|start| (start.run.id, Start { sheet: id, ..start })));
    }
}

/// Pruning looks for the runs that keep others among rows alone, and so do readers for one that has left history.
fn is_start(run: &RunChange) -> bool {
    run.state == State::Running && !run.keeps_runs && run.old_row != Some(Table::History) && run.body.len() <= RUN_BYTES
}

/// One run at a time, through the same buffers.
fn encode(starts: &[Start]) -> Vec<u8> {
    let mut body = Vec::with_capacity(starts.iter().map(|start| 64 + start.run.body.len()).sum());
    let mut stored = pb::StoredStart::default();
    for Start { run, .. } in starts {
        stored.clear();
        stored.id.extend(run.id.to_array());
        stored.task.extend(run.task.as_ref().map(|task| task.as_str()));
        stored.endpoint.extend(run.endpoint.as_ref().map(|endpoint| endpoint.as_str()));
        stored.body.extend(&run.body);
        encoding::message::encode(RUNS_FIELD, &stored, &mut body);
    }
    body
}
