//! Which troubles are worth telling.

use std::{collections::BTreeMap, time::Duration};

use tierce_proto as pb;

use super::{
    AppName, Refusal, TaskName, limits,
    trouble::{KINDS, Kind, parse_kind},
};
use crate::schedule::{format_duration, parse_duration};

/// For each kind, the rule of each scope: an app, a task, or with an empty name all apps.
#[derive(Clone, Default)]
pub struct AlertRules(BTreeMap<Kind, BTreeMap<String, Rule>>);

/// `None` is off.
type Rule = Option<Threshold>;

#[derive(Clone, Copy)]
struct Threshold {
    after: Duration,
    count: u64,
}

/// Long enough for a deploy, a takeover or a few retries to pass in silence.
fn default_after(kind: Kind) -> Duration {
    Duration::from_mins(match kind {
        Kind::Failed | Kind::Parked | Kind::Unspecified => 0,
        Kind::Stopped | Kind::NoWorker => 1,
        Kind::Skipping => 5,
        Kind::Backlog => 10,
        Kind::Slow | Kind::Overdue => 60,
    })
}

impl AlertRules {
    pub fn parse(typed: &[pb::AlertRule]) -> Result<Self, Refusal> {
        let mut rules = Self::default();
        typed.iter().try_for_each(|rule| rules.set(rule)).map(|()| rules)
    }

    /// What lists show: the defaults, but with no wait for what has stopped.
    pub fn for_lists() -> Self {
        let after = |kind| if kind <= Kind::NoWorker { Duration::ZERO } else { default_after(kind) };
        Self(
            KINDS.map(|kind| (kind, [(String::new(), Some(Threshold { after: after(kind), count: 1 }))].into())).into(),
        )
    }

    pub fn set(&mut self, typed: &pb::AlertRule) -> Result<(), Refusal> {
        let refuse = |why: &str| Err(Refusal::Invalid(why.into()));
        let after = (!typed.after.is_empty()).then(|| parse_duration(&typed.after)).transpose();
        let (after, count) = (after.map_err(|invalid| Refusal::from(invalid).at("after"))?, typed.count.max(1));
        if typed.off && (after.is_some() || count > 1) {
            return refuse("a rule that is off has no threshold; leave out --after and --count");
        }
        for kind in kinds(typed)? {
            match kind {
                Kind::Stopped | Kind::Slow | Kind::Overdue if count > 1 => {
                    return refuse(&format!("`{}` counts nothing; give it --after alone", kind.as_str_name()));
                }
                Kind::Failed | Kind::Skipping if count > limits::STREAK => {
                    return refuse(&format!("{count} in a row is over the limit of {}; use --after", limits::STREAK));
                }
                _ => {}
            }
            let threshold = Threshold { after: after.unwrap_or(default_after(kind)), count };
            self.0.entry(kind).or_default().insert(typed.scope.clone(), (!typed.off).then_some(threshold));
        }
        let most = limits::RULES_PER_CHANNEL;
        match self.0.values().map(BTreeMap::len).sum::<usize>() > most {
            true => refuse(&format!("the channel would be over the limit of {most} rules; use rules for whole apps")),
            false => Ok(()),
        }
    }

    /// Says whether there was any such rule.
    pub fn remove(&mut self, typed: &pb::AlertRule) -> Result<bool, Refusal> {
        let removed = kinds(typed)?.into_iter().filter_map(|kind| self.0.get_mut(&kind)?.remove(&typed.scope));
        Ok(removed.count() > 0)
    }

    /// `task` may be empty.
    pub fn are_met(&self, kind: Kind, app: &str, task: &str, lasted: Duration, count: u64) -> bool {
        let mut scopes = [task, app].into_iter().filter(|scope| !scope.is_empty()).chain([""]);
        let rule = self.0.get(&kind).and_then(|rules| scopes.find_map(|scope| rules.get(scope)));
        rule.copied().flatten().is_some_and(|threshold| lasted >= threshold.after && count >= threshold.count)
    }

    pub fn record(&self) -> Vec<pb::AlertRule> {
        let rules = self.0.iter().flat_map(|(kind, rules)| rules.iter().map(move |rule| (kind, rule)));
        let record = |(kind, (scope, rule)): (&Kind, (&String, &Rule))| pb::AlertRule {
            kind: kind.as_str_name().into(),
            scope: scope.clone(),
            after: rule.map(|threshold| format_duration(threshold.after)).unwrap_or_default(),
            count: rule.map_or(0, |threshold| threshold.count),
            off: rule.is_none(),
        };
        rules.map(record).collect()
    }
}

/// The app of a rule's scope, and its task if it is one. `None` for all apps.
pub fn parse_scope(scope: &str) -> Result<Option<(AppName, Option<TaskName>)>, Refusal> {
    Ok(match scope {
        "" => None,
        task if task.contains('/') => Some(task.parse().map(|task: TaskName| (task.app(), Some(task)))?),
        app => Some((app.parse()?, None)),
    })
}

fn kinds(typed: &pb::AlertRule) -> Result<Vec<Kind>, Refusal> {
    let is_task = parse_scope(&typed.scope)?.is_some_and(|(_, task)| task.is_some());
    let fits = |kind: &Kind| !is_task || !matches!(kind, Kind::NoWorker | Kind::Backlog);
    if typed.kind.trim().eq_ignore_ascii_case("all") {
        return Ok(KINDS.into_iter().filter(fits).collect());
    }
    match parse_kind(&typed.kind)? {
        kind if fits(&kind) => Ok(vec![kind]),
        kind => Err(Refusal::Invalid(format!(
            "no task has the trouble `{}`; set the rule for its app, or use `overdue`",
            kind.as_str_name()
        ))),
    }
}
