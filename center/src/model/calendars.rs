use std::collections::BTreeMap;

use jiff::Timestamp;
use tierce_proto::CalendarSpec;

use super::{CalendarName, Refusal, Task, instant, limits, optional};
use crate::schedule::{Calendar, Schedule, Zone};

/// How many excluded stretches are passed in the search for a slot that is not.
const STRETCHES_SEARCHED: usize = 1000;

/// An app's calendars.
#[derive(Clone, Default)]
pub struct Calendars(pub BTreeMap<CalendarName, NamedCalendar>);

#[derive(Clone)]
pub struct NamedCalendar {
    pub name: CalendarName,
    pub spec: CalendarSpec,
    calendar: Calendar,
    zone: Option<Zone>,
}

impl NamedCalendar {
    pub fn parse(mut spec: CalendarSpec) -> Result<Self, Refusal> {
        limits::check_size("the description", spec.description.len(), limits::NOTE_BYTES, "shorten it")?;
        let (name, zone) = (spec.name.parse()?, optional::<Zone>(&spec.zone)?);
        let calendar = Calendar::parse(&mut spec.exclude, &mut spec.include, &mut spec.windows)?;
        spec.zone = zone.as_ref().map(Zone::to_string).unwrap_or_default();
        Ok(Self { name, spec, calendar, zone })
    }

    fn zone<'a>(&'a self, task: &'a Task) -> &'a Zone {
        self.zone.as_ref().unwrap_or(&task.zone)
    }
}

impl Calendars {
    pub fn find(&self, name: &CalendarName) -> Result<&NamedCalendar, Refusal> {
        self.0.get(name).ok_or_else(|| {
            let (known, advice) = (self.0.keys().map(CalendarName::as_str), "see `tierce calendar list`");
            Refusal::unknown(format!("there is no calendar `{name}`"), name.as_str(), known, advice)
        })
    }

    /// The first of the task's calendars that excludes `slot`. One that cannot be read excludes everything.
    pub fn excluding<'a>(&self, task: &'a Task, slot: Timestamp) -> Option<&'a CalendarName> {
        let excludes = |named: &NamedCalendar| named.calendar.excludes(slot, named.zone(task));
        task.calendars().iter().find(|name| self.0.get(*name).is_none_or(excludes))
    }

    /// Whether the named ones all let a slot at `at` fire, and the next instant at which that may change.
    pub fn stretch(&self, names: &[CalendarName], zone: &Zone, at: Timestamp) -> (bool, Timestamp) {
        names.iter().fold((true, Timestamp::MAX), |(is_open, change), name| {
            let Some(NamedCalendar { calendar, zone: own, .. }) = self.0.get(name) else { return (false, change) };
            let zone = own.as_ref().unwrap_or(zone);
            (is_open && !calendar.excludes(at, zone), calendar.next_change(at, zone).into_iter().fold(change, Ord::min))
        })
    }

    /// The first slot after `after` that no calendar of the task excludes.
    pub fn next_slot(&self, task: &Task, schedule: &Schedule, mut after: Timestamp) -> Option<Timestamp> {
        for _ in 0..STRETCHES_SEARCHED {
            let slot = schedule.next_after(after)?;
            let Some(name) = self.excluding(task, slot) else { return Some(slot) };
            let named = self.0.get(name)?;
            after = slot.max(instant::before(named.calendar.next_change(slot, named.zone(task))?, instant::TICK));
        }
        None
    }
}
