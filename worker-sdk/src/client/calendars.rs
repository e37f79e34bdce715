use tierce_proto::{
    Calendar, CalendarRequest, CalendarSpec, CreateCalendarRequest, EditCalendarRequest, ListCalendarsRequest,
    calendars_client::CalendarsClient,
};

use super::{Client, ONCE, REPEATABLE};
use crate::Error;

/// Calendars, each named `app/name`. Changing them takes an operator's token.
impl Client {
    /// Stores a new calendar. It is refused with `AlreadyExists` if the name is taken.
    pub async fn create_calendar(&self, spec: CalendarSpec) -> Result<Calendar, Error> {
        ask!(self, ONCE, CalendarsClient::create_calendar, CreateCalendarRequest { spec: Some(spec) })
    }

    /// Changes the fields that the request names, for every slot that fires afterwards.
    pub async fn edit_calendar(&self, request: EditCalendarRequest) -> Result<Calendar, Error> {
        ask!(self, REPEATABLE, CalendarsClient::edit_calendar, request)
    }

    /// Reads one calendar.
    pub async fn calendar(&self, name: &str) -> Result<Calendar, Error> {
        ask!(self, REPEATABLE, CalendarsClient::get_calendar, CalendarRequest { name: name.into() })
    }

    /// Lists the app's calendars by name.
    pub async fn calendars(&self) -> Result<Vec<Calendar>, Error> {
        let request = ListCalendarsRequest { app: self.app.to_string() };
        Ok(ask!(self, REPEATABLE, CalendarsClient::list_calendars, request)?.calendars)
    }

    /// Removes a calendar, and returns what it was. It is refused if a task uses it.
    pub async fn delete_calendar(&self, name: &str) -> Result<Calendar, Error> {
        ask!(self, ONCE, CalendarsClient::delete_calendar, CalendarRequest { name: name.into() })
    }
}
