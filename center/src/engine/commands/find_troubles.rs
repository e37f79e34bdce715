//! Says what is wrong with the app now.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tierce_proto as pb;

use super::Command;
use crate::{
    engine::{Engine, troubles::cause},
    model::{
        AlertRules, Caller, Origin, Refusal, Run, State, instant, optional,
        trouble::{self, Kind, Site, TroubleKey, first_line, key_of, parse_kind},
    },
};

/// What shows a trouble.
enum Sign<'a> {
    Noted(&'a pb::Trouble),
    Run { run: &'a Run, since: Timestamp, count: u64 },
}

impl Command for pb::FindTroubles {
    type Reply = pb::ListTroublesResponse;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        let list = self.list.clone().unwrap_or_default();
        let kinds: Vec<_> = list.kinds.iter().map(|kind| parse_kind(kind)).collect::<Result<_, _>>()?;
        let mut rules: Vec<_> = self.rules.iter().map(|it| AlertRules::parse(&it.rules)).collect::<Result<_, _>>()?;
        let (after, is_for_alerts) = (optional::<TroubleKey>(&list.page)?, !rules.is_empty());
        rules.extend((!is_for_alerts).then(AlertRules::for_lists));
        engine.survey();

        let is_wanted = |TroubleKey(kind, site): &TroubleKey, sign: &Sign| {
            let (lasted, count) = match *sign {
                Sign::Noted(noted) if noted.ended_at.is_some() && !is_for_alerts => return false,
                Sign::Noted(noted) => (trouble::lasted(noted, engine.now), noted.count),
                Sign::Run { since, count, .. } => (instant::between(since, engine.now), count),
            };
            (kinds.is_empty() || kinds.contains(kind))
                && (list.task.is_empty() || site.task() == list.task)
                && !(list.of_tasks && site.task().is_empty())
                && rules.iter().any(|rules| rules.are_met(*kind, engine.app.as_str(), site.task(), lasted, count))
        };
        let noted = engine.troubles.noted.iter().map(|(key, noted)| (key.clone(), Sign::Noted(noted)));
        let mut found = Vec::from_iter(noted.chain(engine.signs_of_runs()).filter(|(key, sign)| is_wanted(key, sign)));
        found.sort_by(|(a, one), (b, other)| a.cmp(b).then_with(|| one.rank().cmp(&other.rank())));
        found.dedup_by(|(a, _), (b, _)| a == b);

        let count = |same: &[(TroubleKey, Sign)]| pb::TroubleCount {
            app: engine.app.to_string(),
            kind: same[0].0.0.into(),
            troubles: same.len() as u64,
        };
        let rest = &found[found.partition_point(|(key, _)| Some(key) <= after.as_ref())..];
        let troubles = Vec::from_iter(rest.iter().take(list.limit as usize).map(|(key, it)| engine.trouble(key, it)));
        Ok(pb::ListTroublesResponse {
            counts: found.chunk_by(|(a, _), (b, _)| a.0 == b.0).map(count).collect(),
            next_page: troubles.last().filter(|_| rest.len() > troubles.len()).map(key_of).unwrap_or_default(),
            troubles,
        })
    }

    fn is_binding(&self) -> bool {
        false
    }
}

impl Sign<'_> {
    /// Of the signs of one trouble the least is shown: one that goes on, and of those the oldest.
    fn rank(&self) -> (bool, Option<Timestamp>) {
        match self {
            Self::Noted(noted) => (noted.ended_at.is_some(), instant::from_proto(noted.since)),
            Self::Run { since, .. } => (false, Some(*since)),
        }
    }
}

impl Engine {
    /// What the runs in memory show: all that are running or belong to a task, and the front of each lane.
    fn signs_of_runs(&self) -> impl Iterator<Item = (TroubleKey, Sign<'_>)> {
        let key = |kind, run| TroubleKey(kind, Site::of(run));
        let running = self.runs.iter().filter(|run| run.state == State::Running);
        let slow = running.filter_map(move |run| {
            let since = instant::from_proto(run.held_attempt()?.started_at)?;
            Some((key(Kind::Slow, run), Sign::Run { run, since, count: 1 }))
        });
        let is_paused = self.pause().is_some();
        let due = move || {
            let active = self.runs.iter().filter(move |run| run.is_active() && !run.is_pending() && !is_paused);
            active.map(|run| (run, wanted_since(run))).filter(|(_, since)| *since <= self.now)
        };
        let overdue = due().filter(|(run, _)| run.task.is_some() && run.origin != Origin::Backfill);
        let overdue = overdue.map(move |(run, since)| (key(Kind::Overdue, run), Sign::Run { run, since, count: 1 }));

        let mut oldest = BTreeMap::new();
        for (run, since) in due().filter(|(run, _)| run.task.is_none()) {
            let Some(endpoint) = run.target.endpoint() else { continue };
            let known = oldest.entry(endpoint).or_insert((since, run));
            *known = std::cmp::min_by_key(*known, (since, run), |(since, run)| (*since, run.id));
        }
        oldest.retain(|&name, _| !self.endpoints.by_name.get(name).is_some_and(|endpoint| endpoint.paused));
        let backlogs = oldest.into_iter().map(move |(name, (since, run))| {
            let count = self.runs_to(name);
            (key(Kind::Backlog, run), Sign::Run { run, since, count })
        });
        slow.chain(overdue).chain(backlogs)
    }

    fn trouble(&self, key: &TroubleKey, sign: &Sign) -> pb::Trouble {
        let (run, since, count) = match *sign {
            Sign::Noted(noted) => return noted.clone(),
            Sign::Run { run, since, count } => (run, since, count),
        };
        let detail = match (cause(run), run.held_attempt()) {
            (cause, _) if !cause.is_empty() && key.0 != Kind::Slow => cause.into(),
            (_, Some(attempt)) => format!("attempt {} is still running", attempt.number),
            _ if run.state == State::Running => "its children are still running".into(),
            _ => self.admit(run).err().map(|reason| reason.to_string()).unwrap_or_default(),
        };
        pb::Trouble { run_id: run.id.to_string(), count, detail: first_line(&detail), ..key.begin(&self.app, since) }
    }
}

/// When the run fell due. Its tiers do not move that; a snooze and a person's retry do.
fn wanted_since(run: &Run) -> Timestamp {
    let tries = run.tiers_spent as usize + usize::from(run.held_attempt().is_some());
    let first = run.attempts.get(run.attempts.len().saturating_sub(tries));
    first.and_then(|first| instant::from_proto(first.started_at)).map_or(run.due_at, |at| at.min(run.due_at))
}
