//! Makes a channel's messages, each a run.
//!
//! A channel has one under way at a time, and news gathers meanwhile. So messages arrive in order, and a channel that
//! is down comes back to a digest and not to a flood.

use std::{sync::Arc, time::Duration};

use tierce_proto::{self as pb, incident::Stage};

use super::Engine;
use crate::{
    model::{Alert, EndpointName, HttpTarget, News, Origin, Run, RunId, Target, instant},
    schedule::Tiers,
};

/// Short waits for six hours, since later news waits too.
const TIERS: &str = "10s*3,30s*2,1m*10,5m*70";
/// News is sent once a look has added none to it, or it is this old.
const GATHERING: Duration = Duration::from_secs(10);
/// The least time after a message, by how many more there were of late. DingTalk and WeCom take 20 a minute.
const RESTS: [u64; 5] = [5, 10, 20, 40, 60];
const OF_LATE: Duration = Duration::from_mins(10);

impl Engine {
    /// Makes the channel's next message, if it has news and is ready for that.
    pub(super) fn tell(&mut self, channel: &EndpointName, public_url: &str) -> Option<()> {
        let (now, uptime, is_idle) = (self.now, self.uptime, self.runs_to(channel) == 0);
        let watch = self.alerts.watches.get_mut(channel).filter(|_| is_idle)?;
        watch.sent.retain(|&at| uptime < at + OF_LATE);
        let rest = RESTS.iter().take(watch.sent.len()).next_back().map(|&seconds| Duration::from_secs(seconds));
        if watch.sent.back().zip(rest).is_some_and(|(&last, rest)| uptime < last + rest) {
            return None;
        }
        let at_stage = |stage| watch.incidents.iter().filter(move |(_, incident)| incident.stage() == stage);
        let ripe_since = |stage| {
            let times = || at_stage(stage).filter_map(|(_, incident)| instant::from_proto(incident.staged_at));
            times().min().filter(|&oldest| times().all(|at| at != now) || instant::between(oldest, now) >= GATHERING)
        };
        let steps = [(Stage::Noticed, Stage::Alerted, News::Alert), (Stage::Recovered, Stage::Closed, News::Recovery)];
        let ripe = steps.into_iter().filter_map(|step| Some((ripe_since(step.0)?, step)));
        let (_, (stage, next, news)) = ripe.min_by_key(|(since, _)| *since)?;

        let mut told = Vec::from_iter(at_stage(stage).map(|(key, incident)| (key.clone(), incident.clone())));
        told.sort_by_key(|(_, incident)| incident.trouble.as_ref().map(|trouble| trouble.kind));
        let incidents = Vec::from_iter(told.iter().map(|(_, incident)| incident));
        let alert = Alert::new(news, &incidents, public_url, &self.settings.zone, now);
        let run = self.add_message(channel, &alert, TIERS.parse().expect("these tiers are valid"));

        let watch = self.alerts.watches.get_mut(channel)?;
        watch.sent.push_back(uptime);
        for (key, mut incident) in told {
            (incident.stage, incident.staged_at) = (next.into(), instant::to_proto(now));
            if news == News::Alert {
                incident.alert_run_id = run.to_string();
            }
            watch.put(key, Some(incident), &mut self.turn.changes);
        }
        Some(())
    }

    /// Notes that the incidents which a parked run tells of have not been told.
    pub(super) fn untell(&mut self, channel: &EndpointName, parked: RunId) {
        let id = parked.to_string();
        self.change_alerted(channel, &id, |incident| incident.alert_run_id.clear());
    }

    /// Has those told again that are still open.
    pub(super) fn tell_again(&mut self, channel: &EndpointName) {
        self.change_alerted(channel, "", |incident| incident.set_stage(Stage::Noticed));
    }

    fn change_alerted(&mut self, channel: &EndpointName, run_id: &str, change: fn(&mut pb::Incident)) {
        let Some(watch) = self.alerts.watches.get_mut(channel) else { return };
        let own = watch.incidents.iter().filter(|(_, it)| it.stage() == Stage::Alerted && it.alert_run_id == run_id);
        for (key, mut incident) in Vec::from_iter(own.map(|(key, incident)| (key.clone(), incident.clone()))) {
            change(&mut incident);
            watch.put(key, Some(incident), &mut self.turn.changes);
        }
    }

    pub(super) fn add_message(&mut self, channel: &EndpointName, alert: &Alert, tiers: Tiers) -> RunId {
        let body = serde_json::to_vec(alert).expect("it is plain data");
        let request = pb::HttpRequest { method: "POST".into(), body, ..Default::default() };
        let run =
            self.new_run(Origin::Alert, Target::Http(Arc::new(HttpTarget { endpoint: channel.clone(), request })));
        self.add_run(Run { tiers, note: alert.title.clone(), ..run })
    }
}
