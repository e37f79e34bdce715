//! The web pages. They know the center only as a [`Session`](crate::api::Session)'s clients show it.

mod action;
mod alerts;
mod assets;
mod audit;
mod change;
mod chart;
mod defence;
mod endpoints;
mod fields;
mod form;
mod layout;
mod ledger;
mod nodes;
mod overview;
mod page;
mod request;
mod runs;
mod sign_in;
mod tasks;
mod time;
mod timeline;
mod troubles;
mod widgets;
mod workers;

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    http::{Method, StatusCode, Version, header},
    response::{IntoResponse, Response},
};
use futures_util::FutureExt;
use tonic::{Code, Status};

use crate::{
    api::Entrance,
    model::{PublicUrl, limits},
    schedule::Zone,
};
use fields::Fields;
use page::{Page, View};
use request::Request;

pub struct Console {
    pub entrance: Entrance,
    pub public_url: PublicUrl,
    /// For a reader whose own is not known.
    pub zone: Zone,
}

impl Console {
    /// Each request must bring its connection's [`Visitor`](crate::api::Visitor).
    pub fn routes(self) -> Router {
        let console = Arc::new(self);
        Router::new().fallback(async move |request: axum::extract::Request| {
            let (head, body) = request.into_parts();
            let Some(request) = Request::read(head, &console.public_url) else {
                return StatusCode::INTERNAL_SERVER_ERROR.into_response();
            };
            let answer = console.answer(&request, body).boxed().await;
            defence::with_headers(answer.unwrap_or_else(|status| layout::bare(&request, View::of_problem(&status))))
        })
    }

    async fn answer(&self, request: &Request, body: Body) -> Result<Response, Status> {
        // One connection could otherwise keep thousands of requests waiting. This is nothing to one that is trusted.
        if request.head.version == Version::HTTP_2 {
            request.visitor.note_stranger();
        }
        if ![Method::GET, Method::HEAD, Method::POST].contains(&request.head.method) {
            return Ok((StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD, POST")]).into_response());
        }
        if let ["assets", version, name] = request.segments()[..] {
            return Ok(assets::serve(version, name));
        }
        request.visitor.check_private()?;
        if request.is_post() {
            defence::check_origin(request, &self.public_url)?;
        }
        if request.path == "sign-in" {
            return sign_in::answer(self, request, body).await;
        }
        let Some(mut page) = Page::open(self, request).await? else { return Ok(sign_in::send_there(request)) };
        if request.is_post() {
            page.api.make_room(Fields::most_bytes(&body))?;
            page.form = Fields::read(body, limits::FORM_BYTES).await?;
            defence::check_form(&page)?;
        }
        let response = match self.route(&page).await {
            Ok(response) => response,
            Err(status) if status.code() == Code::Unauthenticated => sign_in::send_there(request),
            Err(status) => layout::framed(&page, View::of_problem(&status)),
        };
        Ok(page.api.until_taken(response))
    }

    async fn route(&self, page: &Page<'_>) -> Result<Response, Status> {
        let view = match (page.request.is_post(), &page.request.segments()[..]) {
            (true, ["sign-out"]) => return sign_in::out(self, page).boxed().await,
            (true, ["change"]) => return change::make(page).boxed().await,
            (_, ["tasks", "new"]) => return form::answer(page, None).boxed().await,
            (_, ["tasks", app, name, "edit"]) => {
                return form::answer(page, Some(format!("{app}/{name}"))).boxed().await;
            }
            (false, ["runs", id, "log"]) => return runs::tail(page, id).boxed().await,
            (false, []) => overview::show(page).boxed(),
            (false, ["tasks"]) => tasks::list(page).boxed(),
            (false, ["tasks", app, name]) => tasks::show(page, format!("{app}/{name}")).boxed(),
            (false, ["timeline"]) => timeline::show(page).boxed(),
            (false, ["runs"]) => runs::list(page).boxed(),
            (false, ["runs", id]) => runs::show(page, id.to_string()).boxed(),
            (false, ["endpoints"]) => endpoints::list(page).boxed(),
            (false, ["ledger"]) => ledger::list(page).boxed(),
            (false, ["workers"]) => workers::list(page).boxed(),
            (false, ["nodes"]) => nodes::list(page).boxed(),
            (false, ["alerts"]) => alerts::list(page).boxed(),
            (false, ["audit"]) => audit::list(page).boxed(),
            _ => return Err(Status::not_found("there is no such page; check the address")),
        };
        Ok(layout::framed(page, view.await?))
    }
}
