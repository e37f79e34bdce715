//! Holds the apps' troubles against each channel's incidents. Only the app `tierce` has any.
//!
//! An incident changes in the transaction that makes its message, so a crash neither loses nor repeats one.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use prost::Message;
use tierce_proto::{self as pb, incident::Stage};

use super::{Changes, Command, Engine};
use crate::model::{
    AlertRules, AppName, Caller, Channel, EndpointName, Map, RecordKey, RecordKind, Refusal, Set, instant,
    trouble::{self, Kind},
};

/// A trouble that is back within this of its recovery is flapping.
const REMEMBERED: Duration = Duration::from_mins(15);

#[derive(Default)]
pub struct Alerts {
    pub watches: BTreeMap<EndpointName, Watch>,
    /// Since when each app has not answered.
    silences: Map<AppName, Timestamp>,
}

/// A channel, and what it has been told.
pub struct Watch {
    pub channel: Arc<Channel>,
    pub rules: AlertRules,
    pub incidents: BTreeMap<String, pb::Incident>,
    /// When its latest messages were made, on the engine's uptime.
    pub sent: VecDeque<Duration>,
}

/// Asks for each channel's rules.
pub struct Watching;

/// What each app has just answered to a [`pb::FindTroubles`] with those rules, or why it has not.
pub struct Look {
    pub apps: Vec<(AppName, Result<pb::ListTroublesResponse, String>)>,
    pub public_url: String,
}

impl Command for Watching {
    type Reply = Vec<pb::AlertRules>;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        Ok(engine.alerts.watches.values().map(|watch| pb::AlertRules { rules: watch.rules.record() }).collect())
    }

    fn is_binding(&self) -> bool {
        false
    }
}

impl Command for Look {
    type Reply = ();

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<(), Refusal> {
        let (now, before) = (engine.now, std::mem::take(&mut engine.alerts.silences));
        let (mut troubles, mut silent, mut known) = (Vec::new(), Vec::new(), Set::default());
        for (app, answer) in &self.apps {
            match answer {
                Ok(found) => {
                    troubles.extend(&found.troubles);
                    known.extend(found.next_page.is_empty().then_some(app.as_str()));
                }
                Err(cause) => {
                    let since = before.get(app).copied().unwrap_or(now);
                    engine.alerts.silences.insert(app.clone(), since);
                    silent.push(trouble::of_silent_app(app, since, cause));
                }
            }
        }
        troubles.extend(&silent);
        for watch in engine.alerts.watches.values_mut() {
            watch.compare(&troubles, &known, now, &mut engine.turn.changes);
        }
        for channel in Vec::from_iter(engine.alerts.watches.keys().cloned()) {
            engine.tell(&channel, &self.public_url);
        }
        Ok(())
    }

    fn is_binding(&self) -> bool {
        false
    }
}

impl Alerts {
    /// Channels must come first.
    pub fn load(&mut self, RecordKey(kind, name): &RecordKey, body: &[u8]) -> Option<()> {
        if *kind == RecordKind::Channel {
            let stored = pb::Channel::decode(body).ok()?;
            let channel = Channel::parse(stored.spec?, instant::from_proto(stored.created_at)?).ok()?;
            let watch = Watch::new(channel, AlertRules::parse(&stored.rules).ok()?);
            self.watches.insert(watch.channel.endpoint.name.clone(), watch);
        } else {
            let (channel, key) = name.split_once(' ')?;
            let watch = self.watches.get_mut(&Channel::endpoint_name(channel).ok()?)?;
            watch.incidents.insert(key.into(), Message::decode(body).ok()?);
        }
        Some(())
    }
}

impl Watch {
    pub fn new(channel: Channel, rules: AlertRules) -> Self {
        Self { channel: channel.into(), rules, incidents: BTreeMap::new(), sent: VecDeque::new() }
    }

    pub fn open(&self) -> impl Iterator<Item = &pb::Incident> {
        self.incidents.values().filter(|incident| matches!(incident.stage(), Stage::Noticed | Stage::Alerted))
    }

    /// The only way to change an incident. `None` forgets it.
    pub fn put(&mut self, key: String, incident: Option<pb::Incident>, changes: &mut Changes) {
        changes.put(RecordKey(RecordKind::Incident, format!("{} {key}", self.channel.spec.name)), incident.as_ref());
        match incident {
            Some(incident) => self.incidents.insert(key, incident),
            None => self.incidents.remove(&key),
        };
    }

    /// Only of the `known` apps is it sure that they have no other troubles.
    fn compare(&mut self, troubles: &[&pb::Trouble], known: &Set<&str>, now: Timestamp, changes: &mut Changes) {
        let mut by_key = BTreeMap::<_, Vec<_>>::from_iter(self.incidents.keys().map(|key| (key.clone(), Vec::new())));
        for &trouble in troubles.iter().filter(|trouble| self.cares(trouble, now)) {
            by_key.entry(key_of(trouble)).or_default().push(trouble);
        }
        for (key, troubles) in &by_key {
            let old = self.incidents.get(key);
            let covered = old.and_then(|old| instant::from_proto(old.covered_through));
            let is_news = |it: &&pb::Trouble| it.ended_at.is_none() || instant::from_proto(it.ended_at) > covered;
            let news = Vec::from_iter(troubles.iter().copied().filter(is_news));
            let is_known = |old: &&pb::Incident| old.trouble.as_ref().is_none_or(|it| known.contains(&*it.app));
            let new = match old.filter(is_known) {
                _ if !news.is_empty() => self.troubled(old, &news, now),
                Some(old) => {
                    let parked = by_key.get(&format!("{key}{}", Kind::Parked.as_str_name()));
                    self.calm(old, troubles.is_empty(), parked.into_iter().flatten().next().copied(), now)
                }
                None => continue,
            };
            if new.as_ref() != old {
                self.put(key.clone(), new, changes);
            }
        }
    }

    /// A channel that fails is not told so itself, nor of what was over before it was made.
    fn cares(&self, trouble: &pb::Trouble, now: Timestamp) -> bool {
        let (own, lasted) = (&self.channel.endpoint, trouble::lasted(trouble, now));
        trouble.endpoint != own.name.as_str()
            && instant::from_proto(trouble.ended_at).is_none_or(|at| at > own.created_at)
            && self.rules.are_met(trouble.kind(), &trouble.app, &trouble.task, lasted, trouble.count)
    }

    /// What an incident becomes on `news`: troubles that go on or have ended since the last look, the gravest first.
    fn troubled(&self, old: Option<&pb::Incident>, news: &[&pb::Trouble], now: Timestamp) -> Option<pb::Incident> {
        let shown = news.iter().min_by_key(|trouble| trouble.ended_at.is_some())?;
        let mut incident = match old.filter(|old| old.stage() != Stage::Closed) {
            Some(open) => open.clone(),
            None => {
                // Twice the calm that proved too short, so that a slow flap makes no third alert.
                let is_recent = |old: &&pb::Incident| between(old.staged_at, instant::to_proto(now)) < REMEMBERED;
                let was_calm = old.filter(is_recent).and_then(|old| instant::from_proto(old.calm_since));
                pb::Incident {
                    channel: self.channel.spec.name.clone(),
                    trouble: Some((*shown).clone()),
                    stage: Stage::Noticed.into(),
                    staged_at: instant::to_proto(now),
                    calm_seconds: was_calm.map_or(0, |since| 2 * instant::between(since, now).as_secs()),
                    covered_through: old.and_then(|old| old.covered_through),
                    ..Default::default()
                }
            }
        };
        if incident.stage() == Stage::Recovered {
            incident.set_stage(Stage::Alerted);
        }
        // Parked runs may be left for days, and one that parks after a lull is news all the same.
        if let Some(known) = incident.trouble.as_mut().filter(|known| known.kind() == Kind::Parked) {
            if between(known.last_at, shown.last_at) > REMEMBERED {
                *known = (*shown).clone();
                (incident.stage, incident.staged_at) = (Stage::Noticed.into(), instant::to_proto(now));
            } else {
                known.last_at = shown.last_at;
            }
        }
        let ends = news.iter().map(|trouble| trouble.ended_at).chain([incident.covered_through]);
        incident.covered_through = ends.filter_map(instant::from_proto).max().and_then(instant::to_proto);
        incident.calm_since = shown.ended_at.and(instant::to_proto(now));
        Some(incident)
    }

    /// What it becomes with no news. `is_gone` if its app no longer tells even of the troubles that it has covered.
    /// `parked` is the parked runs of its site.
    fn calm(
        &self,
        old: &pb::Incident,
        is_gone: bool,
        parked: Option<&pb::Trouble>,
        now: Timestamp,
    ) -> Option<pb::Incident> {
        let (trouble, age) =
            (old.trouble.as_ref()?, |at| instant::between(instant::from_proto(at).unwrap_or(now), now));
        let mut incident = pb::Incident { calm_since: old.calm_since.or(instant::to_proto(now)), ..old.clone() };
        let calm = self.channel.calm.max(Duration::from_secs(old.calm_seconds));
        match old.stage() {
            Stage::Closed if is_gone && age(old.staged_at) >= REMEMBERED => return None,
            // Its rule was taken away, which is no recovery.
            _ if !self.rules.are_met(trouble.kind(), &trouble.app, &trouble.task, Duration::MAX, u64::MAX) => {
                return None;
            }
            Stage::Alerted if age(incident.calm_since) >= calm => {
                // A run that was late and has parked has not recovered. The incident of parked runs takes over.
                let has_parked =
                    parked.is_some_and(|it| it.ended_at.is_none() && between(it.last_at, trouble.since).is_zero());
                incident.set_stage(if has_parked { Stage::Closed } else { Stage::Recovered });
                incident.staged_at = instant::to_proto(now);
            }
            _ => {}
        }
        Some(incident)
    }
}

fn between(earlier: Option<prost_types::Timestamp>, later: Option<prost_types::Timestamp>) -> Duration {
    instant::between(instant::from_proto(earlier).unwrap_or_default(), instant::from_proto(later).unwrap_or_default())
}

/// A site's troubles are one incident, since one brings on the next. But parked runs and a handler's lack of workers
/// may last for days, and must hide nothing else.
fn key_of(trouble: &pb::Trouble) -> String {
    let apart = Some(trouble.kind()).filter(|kind| matches!(kind, Kind::Parked | Kind::NoWorker));
    format!("{} {} {}", trouble.app, trouble::site_of(trouble), apart.map_or("", |kind| kind.as_str_name()))
}
