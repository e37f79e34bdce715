use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{Changes, TURN_WEIGHT, WaitReason, meter::Meter};
use crate::model::{Limit, Map, RecordKey, RecordKind, Run, Scope, Set, Target, instant, limits};

/// An app's limits, and what they count.
#[derive(Default)]
pub struct Throttles {
    pub limits: BTreeMap<Scope, Limit>,
    /// The held attempts of each scope that has a limit.
    running: Map<Scope, u32>,
    meters: Map<Scope, Meter>,
    /// When to see whether each meter has run empty.
    reviews: BTreeSet<(Timestamp, Scope)>,
    changed: Set<Scope>,
    /// When a rate next lets go of a run that it is holding up.
    pub free_at: Option<Timestamp>,
}

impl Throttles {
    pub fn check(&self, run: &Run, now: Timestamp) -> Result<(), WaitReason> {
        for (scope, limit) in self.over(run) {
            if let Some(most) = limit.concurrency.filter(|most| self.running.get(&scope) >= Some(most)) {
                return Err(WaitReason::Concurrency { scope, most });
            }
            let Some(rate) = limit.rate else { continue };
            match self.meters.get(&scope).map(|meter| meter.free_at(rate)) {
                Some(Some(until)) if until > now => return Err(WaitReason::Rate { scope, rate, until }),
                None if self.meters.len() >= limits::METERS && !self.limits.contains_key(&scope) => {
                    return Err(WaitReason::NoMeter);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Counts a run that has a held attempt in, or out.
    pub fn count_held(&mut self, run: &Run, change: i32) {
        for (scope, _) in self.over(run) {
            match self.running.get(&scope).unwrap_or(&0).saturating_add_signed(change) {
                0 => self.running.remove(&scope),
                running => self.running.insert(scope, running),
            };
        }
    }

    /// Follows a change of the limits.
    pub fn recount<'a>(&mut self, runs: impl Iterator<Item = &'a Run>) {
        self.running.clear();
        runs.filter(|run| run.held_attempt().is_some()).for_each(|run| self.count_held(run, 1));
    }

    pub fn count_start(&mut self, run: &Run, now: Timestamp) {
        for (scope, limit) in self.over(run) {
            let Some(rate) = limit.rate else { continue };
            if !self.meters.contains_key(&scope) {
                self.reviews.insert((instant::after(now, rate.period), scope.clone()));
            }
            self.meters.entry(scope.clone()).or_default().count(rate, now);
            self.changed.insert(scope);
        }
    }

    pub fn load_meter(&mut self, scope: Scope, meter: Meter) {
        self.reviews.insert((Timestamp::MIN, scope.clone()));
        self.meters.insert(scope, meter);
    }

    pub fn rewind(&mut self, now: Timestamp) {
        for (scope, meter) in self.meters.iter_mut().filter(|(_, meter)| meter.last() > now) {
            meter.rewind(now);
            self.changed.insert(scope.clone());
        }
    }

    /// Adds the turn's meters to its changes, and drops those that have run empty.
    pub fn shelve(&mut self, now: Timestamp, changes: &mut Changes) {
        for _ in 0..TURN_WEIGHT {
            let is_due = self.reviews.first().is_some_and(|(at, _)| *at <= now);
            let Some((_, scope)) = is_due.then(|| self.reviews.pop_first()).flatten() else { break };
            let rate = self.limit(&scope).and_then(|limit| limit.rate);
            match rate.zip(self.meters.get(&scope)).map(|(rate, meter)| instant::after(meter.last(), rate.period)) {
                Some(empty_at) if empty_at > now => drop(self.reviews.insert((empty_at, scope))),
                _ => {
                    self.meters.remove(&scope);
                    self.changed.insert(scope);
                }
            }
        }
        for scope in std::mem::take(&mut self.changed) {
            changes.put(RecordKey(RecordKind::Meter, scope.key()), self.meters.get(&scope).map(Meter::record).as_ref());
        }
    }

    /// The attempts that are running under a limit, and the starts that it counts. For `*`, the most of any group.
    pub fn usage(&self, scope: &Scope, limit: Limit, now: Timestamp) -> (u32, u32) {
        let started = |meter: &Meter| limit.rate.map_or(0, |rate| meter.started(rate, now));
        if *scope != each_group() {
            return (self.running.get(scope).copied().unwrap_or(0), self.meters.get(scope).map_or(0, started));
        }
        let is_under_it = |scope: &Scope| matches!(scope, Scope::Group(_)) && !self.limits.contains_key(scope);
        let running = self.running.iter().filter(|(scope, _)| is_under_it(scope)).map(|(_, running)| *running);
        let meters = self.meters.iter().filter(|(scope, _)| is_under_it(scope));
        (running.max().unwrap_or(0), meters.map(|(_, meter)| started(meter)).max().unwrap_or(0))
    }

    pub fn limits_group_of(&self, run: &Run) -> bool {
        self.over(run).iter().any(|(scope, _)| matches!(scope, Scope::Group(_)))
    }

    fn limit(&self, scope: &Scope) -> Option<Limit> {
        let shared = || matches!(scope, Scope::Group(_)).then(|| self.limits.get(&each_group())).flatten();
        self.limits.get(scope).or_else(shared).copied()
    }

    /// The limits over a run, the widest first.
    fn over(&self, run: &Run) -> Vec<(Scope, Limit)> {
        if self.limits.is_empty() {
            return Vec::new();
        }
        let target = match &run.target {
            Target::Handler(binding) => Scope::Handler(binding.handler.name().into()),
            Target::Http(http) => Scope::Endpoint(http.endpoint.clone()),
        };
        let group = Some(&run.terms().group).filter(|group| !group.is_empty()).cloned().map(Scope::Group);
        let scopes = [Some(Scope::App), Some(target), run.root_task().cloned().map(Scope::Task), group];
        scopes.into_iter().flatten().filter_map(|scope| self.limit(&scope).map(|limit| (scope, limit))).collect()
    }
}

fn each_group() -> Scope {
    Scope::Group(Scope::EACH_GROUP.into())
}
