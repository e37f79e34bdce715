//! Keeps a follower of several parents, or of periods, from recording a slot once for each that tells of it.

use jiff::Timestamp;
use tierce_proto as pb;

use super::Engine;
use crate::model::{After, RecordKey, RecordKind, TaskName, instant};

impl Engine {
    /// Takes in a parent's scheduled slots, and gives those of the follower's that are news: the first, and how many.
    pub(super) fn hear_of(
        &mut self,
        follower: &TaskName,
        after: &After,
        parent: &TaskName,
        notice: &pb::Notice,
    ) -> Option<(Timestamp, u64)> {
        let (from, through) = (instant::from_proto(notice.slot)?, instant::from_proto(notice.last_slot)?);
        let heard = self.heard.entry(follower.clone()).or_default();
        let own = |heard: &pb::Heard| heard.parents.iter().position(|it| it.task == parent.as_str());
        if own(heard).is_some_and(|at| instant::from_proto(heard.parents[at].through) >= Some(from)) {
            if !notice.is_new {
                return None;
            }
            // Its app was brought back from a wrong clock.
            *heard = pb::Heard::default();
        }
        for task in after.parents.iter().map(TaskName::to_string) {
            if !heard.parents.iter().any(|it| it.task == task) {
                heard.parents.push(pb::HeardParent { task, ..Default::default() });
            }
        }
        let own = own(heard)?;
        let (recorded, known) = (instant::from_proto(heard.through), notice.slots.min(heard.parents[own].behind));
        (heard.parents[own].through, heard.parents[own].behind) = (notice.last_slot, heard.parents[own].behind - known);

        let (first, last) = (after.slot(from), after.slot(through));
        let fresh = (recorded < Some(last)).then(|| {
            let first = instant::from_proto(heard.next).filter(|_| recorded >= Some(first)).unwrap_or(first).min(last);
            (first, after.per.map_or((notice.slots - known).max(1), |per| per.count(first, last)))
        });
        if let Some((_, count)) = fresh {
            heard.through = instant::to_proto(last);
            heard.next = after.per.map_or(notice.next_slot, |per| instant::to_proto(per.next(last, &after.zone)));
            heard.parents.iter_mut().filter(|it| it.task != parent.as_str()).for_each(|other| other.behind += count);
        }
        self.turn.changes.put(key(follower), Some(&*heard));
        fresh
    }

    /// Forgets what was heard of any but `parents`.
    pub(super) fn keep_heard_of(&mut self, follower: &TaskName, parents: &[String]) {
        let Some(mut heard) = self.heard.remove(follower) else { return };
        heard.parents.retain(|it| parents.contains(&it.task));
        let heard = Some(heard).filter(|heard| !heard.parents.is_empty());
        self.turn.changes.put(key(follower), heard.as_ref());
        self.heard.extend(heard.map(|heard| (follower.clone(), heard)));
    }
}

fn key(follower: &TaskName) -> RecordKey {
    RecordKey(RecordKind::Heard, follower.to_string())
}
