//! Makes, cancels and retries a parent's children, a bounded number in each turn.

use prost::Message;
use tierce_proto::{self as pb, brood::Sweep};

use super::{Engine, Needs, TURN_WEIGHT, WaitReason};
use crate::model::{Binding, Origin, Parent, RecordKey, RecordKind, Run, RunId, State, Target, instant, limits};

/// How many children a sweep loads at a time.
const SWEPT_AT_ONCE: u32 = 512;

pub fn chunk_key(parent: RunId, chunk: u32) -> RecordKey {
    RecordKey(RecordKind::Chunk, format!("{parent} {chunk}"))
}

impl Engine {
    /// Does what the rows in memory allow, and names those that it lacks.
    pub(super) fn tend_families(&mut self, needs: &mut Needs) {
        // Each turn starts one parent further on, so that a large family holds up no other.
        let (all, first) = (&self.runs.with_chores, self.first_to_tend);
        for id in Vec::from_iter(all.range(first..).chain(all.range(..first)).take(TURN_WEIGHT).copied()) {
            while self.turn.chores_done < TURN_WEIGHT && self.runs.with_chores.contains(&id) && self.tend(id, needs) {}
            self.tally_children(needs);
            self.settle_parent(id);
        }
    }

    pub(super) fn rotate_families(&mut self) {
        let all = &self.runs.with_chores;
        self.first_to_tend =
            all.range(self.first_to_tend..).chain(all).next().map_or(RunId::MIN, |first| first.plus(1));
    }

    /// Takes one step, and says whether it could.
    fn tend(&mut self, id: RunId, needs: &mut Needs) -> bool {
        let Some(family) = self.family(id) else { return false };
        let (brood, can_ask) = (&family.brood, self.turn.chores_asked < TURN_WEIGHT);
        if !family.is_being_made() {
            let (members, from) = (family.members(), brood.swept);
            let ids = Vec::from_iter((from..members.count.min(from + SWEPT_AT_ONCE)).map(|i| members.first.plus(i)));
            let mut lacking = Needs::default();
            ids.iter().for_each(|&child| self.need_run_by_id(child, &mut lacking));
            if lacking.is_empty() {
                self.sweep(id, &ids);
            } else if can_ask {
                self.turn.chores_asked += lacking.runs.len();
                needs.runs.append(&mut lacking.runs);
                return false;
            }
            return lacking.is_empty();
        }
        if brood.chunks == 0 {
            return self.make_shard(id).is_some();
        }
        let (key, left) = (chunk_key(id, brood.chunks_made), family.children.total.saturating_sub(brood.made));
        let Some(body) = self.turn.chunks.remove(&key) else {
            self.turn.chores_asked += (left as usize).clamp(1, limits::CHUNK_CHILDREN);
            needs.chunks.extend(can_ask.then_some(key));
            return false;
        };
        self.make_chunk(id, &body);
        self.turn.changes.remove(key);
        true
    }

    fn sweep(&mut self, id: RunId, children: &[RunId]) {
        let Some((sweep, lets_lost_go)) = self.family(id).map(|it| (it.brood.sweep(), it.brood.lets_lost_go)) else {
            return;
        };
        for &child in children {
            self.turn.chores_done += self.runs.get(child).map_or(1, Run::weight);
            match (sweep, self.runs.get(child).map(|run| run.state)) {
                (Sweep::WindDown, _) => self.wind_down(child, "its task was deleted"),
                (Sweep::Cancel, _) => self.cancel_run(child, WaitReason::Abandoned.to_string()),
                (_, Some(State::Parked | State::Failed | State::Cancelled | State::Skipped)) => self.reopen(child),
                _ => {}
            }
            if lets_lost_go {
                self.let_lost_attempt_go(child);
            }
        }
        self.update_family(id, |family| {
            family.brood.swept += children.len() as u32;
            if family.brood.swept >= family.members().count {
                family.brood.set_sweep(Sweep::Unspecified);
            }
        });
    }

    fn make_shard(&mut self, id: RunId) -> Option<()> {
        let parent = self.runs.get(id)?;
        let (shard, index) = (child_of(parent, parent.target.clone()), parent.family.as_ref()?.brood.made);
        self.adopt(id, index, shard);
        self.update_family(id, |family| {
            family.brood.workers.pop();
            family.brood.made += 1;
        });
        Some(())
    }

    /// Children whose chunk cannot be read count as failed, so that their parent ends.
    fn make_chunk(&mut self, id: RunId, body: &[u8]) {
        let Some(mut made) = self.family(id).map(|family| family.brood.made) else { return };
        for body in pb::StoredChunk::decode(body).unwrap_or_default().runs {
            if let Ok(child) = Run::decode(RunId::MIN, "", &body) {
                self.adopt(id, made, child);
                made += 1;
            }
        }
        self.turn.chores_done += 1;
        self.update_family(id, |family| {
            (family.brood.made, family.brood.chunks_made) = (made, family.brood.chunks_made + 1);
            if family.brood.chunks_made >= family.brood.chunks {
                (made..family.children.total).for_each(|_| family.recount(State::Running, State::Failed));
                family.brood.made = family.children.total;
            }
        });
    }

    pub(super) fn make_reduce(&mut self, id: RunId) {
        let Some(family) = self.family(id) else { return };
        let (total, reduce_id) = (family.children.total, family.first.plus(family.children.total));
        let Ok(reduce) = Run::decode(RunId::MIN, "", &family.brood.reduce) else {
            return self.end_run(id, State::Failed, "the record of its reduction cannot be read".into());
        };
        self.update_family(id, |family| {
            (family.brood.reduce, family.children.reduce_run_id) = (Vec::new(), reduce_id.to_string());
            family.children.set_reduce_state(State::Running);
        });
        self.adopt(id, total, reduce);
        // This may come after the turn's starts.
        self.turn.cut_short = true;
    }

    pub(super) fn reduction_of_shards(&self, parent: &Run) -> Option<Vec<u8>> {
        let binding = Binding { handler: parent.terms().reduce.clone()?, args: Vec::new() };
        Some(child_of(parent, Target::Handler(binding)).encode())
    }

    /// Adds `child` in the place that is set aside for it.
    fn adopt(&mut self, id: RunId, index: u32, child: Run) {
        let Some(above @ Run { family: Some(family), .. }) = self.runs.get(id) else { return };
        let parent = Parent {
            run: id,
            index,
            total: family.children.total,
            task: above.root_task().cloned(),
            worker: family.brood.workers.last().and_then(|worker| worker.parse().ok()),
            depth: above.depth() + 1,
        };
        let (number, is_closed) = (family.brood.first_number + u64::from(index), above.abandons_children());
        let mut child = Run { id: family.first.plus(index), number, parent: Some(parent.into()), ..child };
        child.fall_due(child.due_at.max(self.now));
        self.turn.chores_done += child.weight();
        let child = self.add_run(child);
        if is_closed {
            self.cancel_run(child, WaitReason::Abandoned.to_string());
        }
    }

    /// Drops the children that an attempt staged and did not live to have made.
    pub(super) fn drop_staged(&mut self, id: RunId, staged: &pb::Brood) {
        (0..staged.chunks).for_each(|chunk| self.turn.changes.remove(chunk_key(id, chunk)));
    }
}

/// A child that takes all else from its parent, before it has its place.
pub fn child_of(parent: &Run, target: Target) -> Run {
    Run {
        tiers: parent.tiers.clone(),
        timeout: parent.timeout,
        scheduled_at: parent.scheduled_at,
        terms: parent.terms().for_children().shared(),
        trace: parent.trace_below().map(Box::new),
        ..Run::new(RunId::MIN, 0, Origin::Child, target, instant::from_micros(0))
    }
}
