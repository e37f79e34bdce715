//! Moves a run to a side lane when it waits for something that those behind it need not.

use super::{Engine, WaitReason, admit::Placement};
use crate::model::{LaneName, Level, Run, Side, digest};

impl Engine {
    /// The lane that a run at the front of its own has to move to, if any.
    ///
    /// It also joins others like it that have stepped aside, which it must not overtake.
    /// It never moves to a shallower level, so it cannot go to and fro between two things that it waits for.
    pub(super) fn side_for(&self, run: &Run, admitted: &Result<Placement, WaitReason>) -> Option<Side> {
        let (is_early, current) = (run.side == Side::EARLY, run.side.level);
        let blocked = match admitted {
            Err(WaitReason::NotDue { .. }) => return (!is_early && run.place() <= self.now).then_some(Side::EARLY),
            _ if is_early => return (run.due_at <= self.now).then(Side::default),
            Ok(Placement::Children) => return None,
            _ if current == Level::Group => return None,
            // A limit on its group is there to keep the group in order, also when its worker changes.
            Err(WaitReason::StickyBusy(_)) if self.throttles.limits_group_of(run) => Level::Group,
            Ok(_) if self.lanes.has_sides() => Level::Main,
            Err(reason) if reason.level() != Level::Main => reason.level(),
            _ => return None,
        };
        let levels = [Level::Kind, Level::Worker, Level::Group].into_iter().filter(|&level| level >= current);
        levels.filter_map(|level| self.side(run, level)).filter(|&side| side != run.side).find(|side| {
            let is_in_use = self.lanes.len(&LaneName { side: side.tag, ..run.lane() }) > 0;
            if side.level == blocked {
                is_in_use || self.lanes.has_room_for_side()
            } else {
                is_in_use && side.level > current
            }
        })
    }

    /// Where a run goes back to whose attempt never started: ahead of the later runs of its group.
    pub(super) fn side_after_withdrawal(&self, run: &Run) -> Side {
        let keeps_order = self.throttles.limits_group_of(run) && self.lanes.has_room_for_side();
        keeps_order.then(|| self.side(run, Level::Group)).flatten().unwrap_or_default()
    }

    /// The run's side lane at `level`, unless it has nothing of its own there.
    fn side(&self, run: &Run, level: Level) -> Option<Side> {
        let terms = run.terms();
        let task = run.root_task().map_or("", |task| task.as_str());
        let only = run.parent.as_ref().and_then(|parent| parent.worker.as_ref()).map_or("", |worker| worker.as_str());
        let (sticky, group) = match level {
            Level::Kind if !(task.is_empty() && only.is_empty() && terms.labels.is_empty()) => ("", ""),
            Level::Worker => (self.sticky_worker(run)?.0.as_str(), ""),
            Level::Group if !terms.group.is_empty() => ("", &*terms.group),
            _ => return None,
        };
        let tag = digest([task, only, sticky, group].into_iter().chain(terms.labels.iter().map(String::as_str)));
        Some(Side { level, tag: tag.max(Side::EARLY.tag + 1) })
    }
}
