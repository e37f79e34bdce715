use std::time::Duration;

use tierce_proto as pb;

use super::{
    Call, Changes, Delivery, Engine, Levels, Loaded, Needs, Now, Span, Turn, hold::LOST_IN_RESTORE, workers::PATIENCE,
};
use crate::model::{AppName, RunId, Tally, WorkerId, instant};

/// What a turn does and tells once it is committed.
pub struct Effects {
    pub calls: Vec<Call>,
    pub deliveries: Vec<Delivery>,
    /// Each must get exactly one [`super::Posted`].
    pub post: Vec<(AppName, pb::Post)>,
    pub spans: Vec<Span>,
    pub counts: (Tally, Levels),
}

impl Engine {
    pub fn app(&self) -> &AppName {
        &self.app
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn has_worker(&self, id: &WorkerId) -> bool {
        self.workers.by_id.contains_key(id)
    }

    /// What the next turn needs whatever its events.
    pub fn needs(&self) -> Needs {
        Needs { pages: self.lanes.wanted_pages().collect(), ..Default::default() }
    }

    /// Adds the run to `needs`, unless it is in memory or `id` is malformed.
    pub(super) fn need_run(&self, id: &str, needs: &mut Needs) {
        if let Ok(id) = id.parse() {
            self.need_run_by_id(id, needs);
        }
    }

    pub(super) fn need_run_by_id(&self, id: RunId, needs: &mut Needs) {
        if self.runs.get(id).is_none() && !self.turn.sought_runs.contains(&id) {
            needs.runs.push(id);
        }
    }

    pub fn begin(&mut self, now: Now) {
        // A turn comes at least every pulse, so a longer gap is this node's own stall.
        self.uptime += now.monotonic.saturating_sub(self.monotonic).min(2 * self.pulse());
        (self.now, self.monotonic) = (now.wall, now.monotonic);
        self.lanes.begin_turn();
        for id in std::mem::take(&mut self.turn.orphans) {
            match self.runs.get(id).is_some_and(|run| run.target.http().is_some()) {
                _ if self.held().is_some() => self.lose_attempt(id, LOST_IN_RESTORE),
                true => self.forget_request(id),
                false => self.lose_attempt(id, "its worker's registration cannot be read"),
            }
        }
    }

    pub fn take_in(&mut self, loaded: Loaded) {
        self.turn.cut_short |= !loaded.pages.is_empty();
        for page in loaded.pages {
            self.lanes.extend(&page);
            page.runs.into_iter().for_each(|run| self.runs.keep(run));
        }
        loaded.runs.into_iter().for_each(|run| self.runs.borrow(run));
        loaded.entries.into_iter().for_each(|(key, entry)| self.ledger.borrow(key, entry));
        self.turn.chunks.extend(loaded.chunks);
        self.turn.sought_runs.extend(loaded.sought_runs);
        self.turn.keys.extend(loaded.keys);
        self.turn.last_revisions.extend(loaded.revisions);
    }

    /// Does what follows from the turn's events, as far as the rows in memory allow, and names the rows that it lacks.
    /// Load them and call it again, until it needs nothing. What is too much for one turn is left for the next.
    pub fn advance(&mut self) -> Needs {
        self.ring_alarms();
        let mut needs = self.advance_subjects();
        self.tend_families(&mut needs);
        self.tally_children(&mut needs);
        needs
    }

    /// Does what time has made due. It comes after the turn's events, so that a slot finds ended the runs that have.
    pub fn finish(&mut self) -> (Changes, Effects) {
        self.turn.cut_short = !self.turn.subjects.is_empty();
        self.expire_tickets();
        self.lose_absent_workers();
        self.tally_children(&mut Needs::default());
        self.fire_due_slots();
        self.feed_backfills();
        self.start_due_runs();
        let calls = self.make_calls();
        self.is_crowded = self.workers.crowded_until(self.uptime).is_some();
        // A parent that ends now frees its task's line.
        self.turn.cut_short |= !self.turn.tallies.is_empty();
        self.tally_children(&mut Needs::default());
        self.rotate_families();
        self.sweep_troubles();
        // So that a handler which loses its workers again has not lacked them since the first time.
        if !self.turn.changes.workers.is_empty() && self.surveyed().next().is_some() {
            self.survey();
        }
        self.shelve_runs();
        self.sheets.shelve(&mut self.turn.changes, self.uptime, self.lanes.take_exposure());
        self.throttles.shelve(self.now, &mut self.turn.changes);
        self.shelve_entries();
        self.shelve_activity();
        let Turn { changes, deliveries, spans, cut_short, subjects, .. } = std::mem::take(&mut self.turn);
        (self.turn.cut_short, self.turn.subjects) = (cut_short, subjects);
        let changes = Changes { mark: self.timetable.mark.clone(), runs_made: self.runs_made, ..changes };
        (changes, Effects { calls, deliveries, post: self.take_post(), spans, counts: self.take_counts() })
    }

    /// What later turns will need, to be read while others go on. What was read for an earlier call is then void.
    pub fn needs_ahead(&mut self) -> Needs {
        Needs { pages: self.lanes.pages_ahead(), ..Default::default() }
    }

    /// Takes in, between turns, what is still true of that.
    pub fn take_ahead(&mut self, Loaded { mut pages, .. }: Loaded) {
        pages.retain(|page| self.lanes.awaits(page));
        self.take_in(Loaded { pages, ..Default::default() });
    }

    /// How long from `now` the next turn can wait if no event comes.
    pub fn idle_for(&self, now: Now) -> Duration {
        if self.turn.cut_short || !self.runs.with_chores.is_empty() || self.lanes.wanted_pages().next().is_some() {
            return Duration::ZERO;
        }
        let due = self.next_to_fire().map(|(slot, _)| *slot).into_iter().chain(self.lanes.next_due(self.now));
        let due = due.chain(self.runs.next_alarm().map(|(at, _)| at)).chain(self.throttles.free_at);
        let due = due.chain(self.pause().and_then(|pause| pause.until));
        let idle_workers = self.workers.by_id.values().filter(|worker| worker.in_flight.is_none());
        let worker_times = idle_workers.flat_map(|worker| {
            worker.sync_at.into_iter().chain(Some(worker.busy_until).filter(|&until| until > self.uptime))
        });
        let worker_times = worker_times.chain(Some(PATIENCE).filter(|&awaited| awaited > self.uptime));
        let uptime = self.uptime + now.monotonic.saturating_sub(self.monotonic);
        let waits = due.map(|at| instant::between(now.wall, at)).chain(
            worker_times
                .chain(self.workers.crowded_until(self.uptime))
                .chain(self.ledger.next_expiry())
                .chain(self.post.next_try())
                .map(|at| at.saturating_sub(uptime)),
        );
        waits.fold(self.pulse(), Duration::min)
    }

    /// The longest between turns. It bounds how late a silent worker or a step of the clock is noticed.
    fn pulse(&self) -> Duration {
        (self.settings.worker_lease / 15).min(Duration::from_secs(1))
    }
}
