//! Defines and describes calendars.

use std::collections::BTreeSet;

use tierce_proto as pb;

use super::Command;
use crate::{
    engine::Engine,
    model::{CalendarName, Caller, Map, NamedCalendar, RecordKey, RecordKind, Refusal, TaskName, limits, with_fields},
};

const NAMED_TASKS: usize = 20;

impl Command for pb::CreateCalendarRequest {
    type Reply = pb::Calendar;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Calendar, Refusal> {
        let calendar = NamedCalendar::parse(self.spec.clone().unwrap_or_default())?;
        let name = calendar.name.clone();
        if engine.calendars.0.contains_key(&name) {
            return Err(Refusal::Exists(format!(
                "calendar `{name}` exists; change it with `tierce calendar edit {name}`"
            )));
        }
        engine.check_room_for(engine.calendars.0.len() + 1, limits::CALENDARS_PER_APP, "calendars")?;
        engine.put_calendar(&name, Some(calendar));
        engine.describe_calendar(&name)
    }
}

impl Command for pb::EditCalendarRequest {
    type Reply = pb::Calendar;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Calendar, Refusal> {
        let new = self.spec.clone().unwrap_or_default();
        let name = new.name.parse()?;
        let spec = with_fields("CalendarSpec", &engine.calendars.find(&name)?.spec, &new, &self.fields)?;
        engine.put_calendar(&name, Some(NamedCalendar::parse(spec)?));
        engine.describe_calendar(&name)
    }
}

impl Command for pb::DeleteCalendar {
    type Reply = pb::Calendar;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Calendar, Refusal> {
        let name = self.name.parse()?;
        let described = engine.describe_calendar(&name)?;
        if let Some(task) = described.tasks.first() {
            return Err(Refusal::Conflict(format!(
                "calendar `{name}` is used by `{task}`; see `tierce calendar show {name}`, and edit its tasks first"
            )));
        }
        engine.put_calendar(&name, None);
        Ok(described)
    }
}

impl Command for pb::GetCalendar {
    type Reply = pb::Calendar;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Calendar, Refusal> {
        engine.describe_calendar(&self.name.parse()?)
    }

    fn is_binding(&self) -> bool {
        false
    }
}

impl Command for pb::ListCalendarsRequest {
    type Reply = pb::ListCalendarsResponse;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        let users = if engine.calendars.0.is_empty() { Map::default() } else { engine.calendar_users() };
        Ok(pb::ListCalendarsResponse {
            calendars: engine.calendars.0.values().map(|it| describe(it, &users)).collect(),
        })
    }

    fn is_binding(&self) -> bool {
        false
    }
}

type Users<'a> = Map<&'a CalendarName, BTreeSet<&'a TaskName>>;

impl Engine {
    pub(super) fn put_calendar(&mut self, name: &CalendarName, calendar: Option<NamedCalendar>) {
        let spec = calendar.as_ref().map(|calendar| &calendar.spec);
        self.turn.changes.put(RecordKey(RecordKind::Calendar, name.to_string()), spec);
        match calendar {
            Some(calendar) => self.calendars.0.insert(name.clone(), calendar),
            None => self.calendars.0.remove(name),
        };
    }

    fn describe_calendar(&self, name: &CalendarName) -> Result<pb::Calendar, Refusal> {
        Ok(describe(self.calendars.find(name)?, &self.calendar_users()))
    }

    fn calendar_users(&self) -> Users<'_> {
        let mut users = Users::default();
        for stored in self.timetable.tasks() {
            for calendar in stored.task.iter().flat_map(|task| task.calendars()) {
                users.entry(calendar).or_default().insert(&stored.name);
            }
        }
        users
    }
}

fn describe(calendar: &NamedCalendar, users: &Users) -> pb::Calendar {
    let tasks = users.get(&calendar.name);
    pb::Calendar {
        spec: Some(calendar.spec.clone()),
        task_count: tasks.map_or(0, BTreeSet::len) as u64,
        tasks: tasks.into_iter().flatten().take(NAMED_TASKS).map(ToString::to_string).collect(),
    }
}
