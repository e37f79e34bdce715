//! Takes in an app's small records as it loads.

use prost::Message;
use tierce_proto as pb;

use super::{Engine, meter::Meter};
use crate::model::{Limit, Lookback, NamedCalendar, Pause, RecordKey, RecordKind, Scope};

impl Engine {
    /// Letters must come in order of their names. Gives `None` for one that cannot be read.
    pub(super) fn load_record(&mut self, key @ RecordKey(kind, name): &RecordKey, body: &[u8]) -> Option<()> {
        match kind {
            RecordKind::Limit => {
                let limit = Limit::parse(&pb::LimitSpec::decode(body).ok()?).ok()?;
                self.throttles.limits.insert(Scope::from_key(name)?, limit);
            }
            RecordKind::Meter => {
                self.throttles.load_meter(Scope::from_key(name)?, Meter::from_record(Message::decode(body).ok()?));
            }
            RecordKind::Calendar => {
                let calendar = NamedCalendar::parse(Message::decode(body).ok()?).ok()?;
                self.calendars.0.insert(calendar.name.clone(), calendar);
            }
            RecordKind::Pauses => {
                self.pauses = pb::StoredPauses::decode(body).ok()?.pauses.into_iter().map(Pause::from_record).collect();
            }
            RecordKind::Follower => {
                let (parent, follower) = name.split_once(' ')?;
                let (parent, follower) = (parent.parse().ok()?, follower.parse().ok()?);
                self.followers.entry(parent).or_default().insert(follower);
            }
            RecordKind::Heard => drop(self.heard.insert(name.parse().ok()?, Message::decode(body).ok()?)),
            RecordKind::Letter => self.post.keep(Message::decode(body).ok()?),
            RecordKind::Read => {
                let last = pb::Letter::decode(body).ok()?;
                self.post.read.insert(name.clone(), (last.epoch, last.number));
            }
            RecordKind::Trouble => drop(self.troubles.noted.insert(name.parse().ok()?, Message::decode(body).ok()?)),
            RecordKind::Channel | RecordKind::Incident => self.alerts.load(key, body)?,
            RecordKind::Activity => {
                self.activity.by_lookback.insert(Lookback::parse(name).ok()?.name, Message::decode(body).ok()?);
            }
            RecordKind::Chunk => {}
        }
        Some(())
    }
}
