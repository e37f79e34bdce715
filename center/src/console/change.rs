//! Does what a button asks, and sends the browser on with a notice of how that went.

use axum::response::Response;
use futures_util::FutureExt;
use tierce_proto as pb;
use tonic::{Code, Status};

use super::{alerts, layout, page::Page, runs, tasks};
use crate::model::limits::cut;

/// A cookie holds 4 KiB, and a byte may take three there.
const NOTICE_BYTES: usize = 1000;

pub struct Done {
    pub notice: String,
    pub is_whole: bool,
    /// By default, the page that had the button.
    pub next: Option<String>,
}

impl Done {
    pub fn saying(notice: impl Into<String>) -> Self {
        Self { notice: notice.into(), is_whole: true, next: None }
    }

    pub fn then(self, link: impl Into<String>) -> Self {
        Self { next: Some(link.into()), ..self }
    }
}

pub async fn make(page: &Page<'_>) -> Result<Response, Status> {
    let done = match page.form.get("do").split_once('/').unwrap_or_default() {
        ("Alerts", "CreateChannel") => return Ok(layout::framed(page, alerts::create(page).boxed().await?)),
        ("Alerts", rpc) => alerts::change(page, rpc).boxed(),
        ("Runs", rpc) => runs::change(page, rpc).boxed(),
        ("Tasks", rpc) => tasks::change(page, rpc).boxed(),
        (_, rpc) => change_other(page, rpc).boxed(),
    };
    let Done { notice, is_whole, next } = match done.await {
        Ok(done) => done,
        Err(status) if matches!(status.code(), Code::PermissionDenied | Code::Unauthenticated) => return Err(status),
        Err(status) => Done { is_whole: false, ..Done::saying(status.message()) },
    };
    let notice = format!("{}{}", if is_whole { '+' } else { '-' }, cut(&notice, NOTICE_BYTES, 0));
    let response = page.request.redirect(next.as_deref().unwrap_or(page.form.get("back")));
    Ok(page.request.set_notice(response, &notice))
}

async fn change_other(page: &Page<'_>, rpc: &str) -> Result<Done, Status> {
    let (api, form, name) = (&page.api, &page.form, page.form.text("name"));
    let did = match rpc {
        "PauseApp" => {
            let (name, until, zone) = (name.clone(), form.text("until"), page.clock.zone.to_string());
            api.apps().pause_app(pb::PauseAppRequest { name, until, zone }).await.map(|_| "Paused")
        }
        "ResumeApp" => api.apps().resume_app(pb::ResumeAppRequest { name: name.clone() }).await.map(|_| "Resumed"),
        "PauseEndpoint" => {
            api.callbacks().pause_endpoint(pb::EndpointRequest { name: name.clone() }).await.map(|_| "Paused")
        }
        "ResumeEndpoint" => {
            api.callbacks().resume_endpoint(pb::EndpointRequest { name: name.clone() }).await.map(|_| "Resumed")
        }
        "Release" => {
            // A key is any bytes, so it travels as a query, of which a form changes nothing.
            let entry = url::form_urlencoded::parse(form.get("entry").as_bytes());
            let [app, uri, key] = ["app", "uri", "key"].map(|part| {
                { entry }.find(|(name, _)| name == part).map(|(_, value)| value.into()).unwrap_or_default()
            });
            api.ledger().release(pb::EntryRequest { app, uri, key }).await.map(|_| "Released")
        }
        _ => Err(unknown()),
    };
    Ok(Done::saying(format!("{} `{name}`.", did?)))
}

pub fn unknown() -> Status {
    Status::invalid_argument("the console has no such button; reload the page")
}
