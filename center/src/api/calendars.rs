use tierce_proto::{self as pb, calendars_server::Calendars};
use tonic::{Request, Response};

use super::{Api, Reply, scope::open};
use crate::model::{AppName, CalendarName, Refusal};

#[tonic::async_trait]
impl Calendars for Api {
    async fn create_calendar(&self, request: Request<pb::CreateCalendarRequest>) -> Reply<pb::Calendar> {
        let (token, request) = open(request)?;
        self.ask_or_create(&token, &app_of(request.spec.as_ref().map_or("", |spec| &spec.name))?, request).await
    }

    async fn edit_calendar(&self, request: Request<pb::EditCalendarRequest>) -> Reply<pb::Calendar> {
        let (token, request) = open(request)?;
        self.ask(&token, &app_of(request.spec.as_ref().map_or("", |spec| &spec.name))?, request).await
    }

    async fn get_calendar(&self, request: Request<pb::CalendarRequest>) -> Reply<pb::Calendar> {
        let (token, pb::CalendarRequest { name }) = open(request)?;
        self.ask(&token, &app_of(&name)?, pb::GetCalendar { name }).await
    }

    async fn list_calendars(&self, request: Request<pb::ListCalendarsRequest>) -> Reply<pb::ListCalendarsResponse> {
        let (token, request) = open(request)?;
        let calendars = self.gather(&request.app, &token, &request).await?.flat_map(|list| list.calendars).collect();
        Ok(Response::new(pb::ListCalendarsResponse { calendars }))
    }

    async fn delete_calendar(&self, request: Request<pb::CalendarRequest>) -> Reply<pb::Calendar> {
        let (token, pb::CalendarRequest { name }) = open(request)?;
        self.ask(&token, &app_of(&name)?, pb::DeleteCalendar { name }).await
    }
}

fn app_of(calendar: &str) -> Result<AppName, Refusal> {
    Ok(calendar.parse::<CalendarName>()?.app())
}
