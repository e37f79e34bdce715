//! What every page is made from, and what it comes to.

use axum::http::StatusCode;
use jiff::Timestamp;
use maud::{Markup, html};
use tierce_proto as pb;
use tonic::{Code, Status};

use super::{
    Console, defence,
    fields::Fields,
    request::{Request, SESSION_COOKIE},
    time::Clock,
    widgets::problem,
};
use crate::api::{Session, http_status};

/// The script sets it to the reader's zone.
const ZONE_COOKIE: &str = "tierce_zone";
/// How many rows a page of a list has.
pub const ROWS: u32 = 50;

pub struct Page<'a> {
    pub request: &'a Request,
    pub api: Session,
    /// The session's.
    pub secret: String,
    pub clock: Clock,
    /// What was posted.
    pub form: Fields,
}

pub struct View {
    pub title: String,
    pub body: Markup,
    pub status: StatusCode,
    /// The script keeps it up to date.
    pub is_live: bool,
}

impl<'a> Page<'a> {
    /// `None` if the browser is not signed in.
    pub async fn open(console: &Console, request: &'a Request) -> Result<Option<Self>, Status> {
        let Some(secret) = request.cookie(SESSION_COOKIE) else { return Ok(None) };
        let api = match console.entrance.session(&request.visitor, &secret).await {
            Err(status) if status.code() == Code::Unauthenticated => return Ok(None),
            session => session?,
        };
        let zone = request.cookie(ZONE_COOKIE).and_then(|name| name.parse().ok());
        let clock = Clock { now: Timestamp::now(), zone: zone.unwrap_or_else(|| console.zone.clone()) };
        Ok(Some(Self { request, api, secret, clock, form: Fields::default() }))
    }

    /// A value of the query.
    pub fn asked(&self, name: &str) -> String {
        self.request.query.text(name)
    }

    /// This page, from its first rows, with one value of its query changed.
    pub fn link_with(&self, name: &str, value: &str) -> String {
        self.request.query.clone().with("page", "").with(name, value).link(&self.request.path)
    }

    /// The fields that every posted form needs.
    pub fn form_key(&self) -> Markup {
        html! { input type="hidden" name="csrf" value=(defence::form_key(&self.secret)); }
    }

    /// With their names alone, so that no page waits for an app that it does not show.
    pub async fn apps(&self) -> Result<Vec<pb::App>, Status> {
        Ok(self.api.apps().list_apps(pb::ListAppsRequest { names_only: true }).await?.into_inner().apps)
    }
}

impl View {
    pub fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), body, status: StatusCode::OK, is_live: false }
    }

    pub fn live(title: impl Into<String>, body: Markup) -> Self {
        Self { is_live: true, ..Self::new(title, body) }
    }

    pub fn of_problem(status: &Status) -> Self {
        let title = match status.code() {
            Code::NotFound => "Not found",
            Code::PermissionDenied => "Not allowed",
            Code::InvalidArgument => "That cannot be read",
            _ => "The center could not answer",
        };
        let body = html! {
            header.heading { h1 { (title) } }
            (problem(status.message()))
            p { a href="./" { "Go to the overview" } }
        };
        Self::new(title, body).refused(Some(status))
    }

    pub fn refused(self, refusal: Option<&Status>) -> Self {
        Self { status: refusal.map_or(self.status, |status| http_status(status.code())), ..self }
    }

    /// Adds a list, or why there is none, so that its filters stay there to be mended.
    pub fn and(self, rest: Result<Markup, Status>) -> Self {
        let body = html! {
            (self.body)
            @match &rest {
                Ok(rest) => (rest),
                Err(status) => (problem(status.message())),
            }
        };
        Self { body, ..self }.refused(rest.err().as_ref())
    }
}
