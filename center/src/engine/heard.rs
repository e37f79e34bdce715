//! Remembers the stretches of slots that a follower's parents skipped.
//!
//! A slot that any parent has a run for gets a run of the follower's own. Only what they all skipped is one skip.

use jiff::Timestamp;
use tierce_proto as pb;

use super::Engine;
use crate::model::{After, RecordKey, RecordKind, TaskName, instant};

/// Of one parent. A parent that follows others may tell of a stretch long after later slots, so none is out of date.
const STRETCHES_KEPT: usize = 50;

impl Engine {
    /// Takes in a parent's next slots, of which it `skipped` a stretch, and gives the parts of that which the others
    /// have skipped too.
    pub(super) fn hear_of(
        &mut self,
        follower: &TaskName,
        after: &After,
        parent: &TaskName,
        notice: &pb::Notice,
        mut skipped: Option<pb::Stretch>,
    ) -> Vec<pb::Stretch> {
        if after.parents.len() == 1 {
            return Vec::from_iter(skipped);
        }
        let heard = self.heard.entry(follower.clone()).or_default();
        let mut take = |task: &TaskName| match heard.parents.iter().position(|it| it.task == task.as_str()) {
            Some(at) => heard.parents.swap_remove(at),
            None => pb::HeardParent { task: task.to_string(), ..Default::default() },
        };
        let (mut own, mut others) =
            (take(parent), Vec::from_iter(after.parents.iter().filter(|it| *it != parent).map(take)));
        // Parents that have reached the same slot have passed as many, whenever each was first heard of.
        let level = others.iter().find(|other| other.through == notice.last_slot).map(|other| other.passed);
        (own.through, own.passed) = (notice.last_slot, level.unwrap_or(own.passed + notice.slots));
        skipped.iter_mut().for_each(|stretch| stretch.passed = own.passed);
        let shared = others.iter().fold(Vec::from_iter(skipped.clone()), |shared, other| {
            shared.iter().flat_map(|one| other.skipped.iter().filter_map(|other| overlap(one, other))).collect()
        });
        own.skipped.extend(skipped);
        others.push(own);
        for parent in &mut others {
            parent
                .skipped
                .retain(|stretch| !shared.iter().any(|all| (all.first, all.last) == (stretch.first, stretch.last)));
            parent.skipped.drain(..parent.skipped.len().saturating_sub(STRETCHES_KEPT));
        }
        heard.parents = others;
        self.turn.changes.put(key(follower), Some(&*heard));
        shared
    }

    /// The parents that are known to have skipped `slot`, each with its skip.
    pub(super) fn skips_over(&self, follower: &TaskName, slot: Timestamp) -> Vec<(String, String)> {
        let covers = |stretch: &&pb::Stretch| (time(stretch.first)..=time(stretch.last)).contains(&slot);
        let parents = self.heard.get(follower).into_iter().flat_map(|heard| &heard.parents);
        parents.filter_map(|it| Some((it.task.clone(), it.skipped.iter().find(covers)?.run_id.clone()))).collect()
    }

    pub(super) fn forget_heard(&mut self, follower: &TaskName) {
        if self.heard.remove(follower).is_some() {
            self.turn.changes.remove(key(follower));
        }
    }
}

fn overlap(one: &pb::Stretch, other: &pb::Stretch) -> Option<pb::Stretch> {
    let (first, last) = (time(one.first).max(time(other.first)), time(one.last).min(time(other.last)));
    let before = |stretch: &pb::Stretch| stretch.passed.saturating_sub(stretch.slots);
    let passed = one.passed.min(other.passed);
    let whole = [one, other].into_iter().find(|stretch| (time(stretch.first), time(stretch.last)) == (first, last));
    let slots = whole.map_or(passed.saturating_sub(before(one).max(before(other))).max(1), |whole| whole.slots);
    let (run_id, is_some) = (one.run_id.clone(), first <= last);
    is_some.then(|| pb::Stretch {
        first: instant::to_proto(first),
        last: instant::to_proto(last),
        slots,
        passed,
        run_id,
    })
}

fn time(at: Option<prost_types::Timestamp>) -> Timestamp {
    instant::from_proto(at).unwrap_or_default()
}

fn key(follower: &TaskName) -> RecordKey {
    RecordKey(RecordKind::Heard, follower.to_string())
}
