//! Signing in, by a link or with a token, and out.

use axum::{body::Body, http::Method, response::Response};
use maud::html;
use tonic::{Code, Status};

use super::{
    Console,
    fields::{Fields, link},
    layout,
    page::{Page, View},
    request::Request,
    widgets::{command, problem},
};
use crate::model::limits::REQUEST_HEADER_BYTES;

/// The sign-in page, which then leads on to what was asked for.
pub fn send_there(request: &Request) -> Response {
    let next = if request.is_post() || request.path.is_empty() { String::new() } else { request.here() };
    request.redirect(&link("sign-in", &[("next", &next)]))
}

pub async fn answer(console: &Console, request: &Request, body: Body) -> Result<Response, Status> {
    let given = if request.is_post() { Fields::read(body, REQUEST_HEADER_BYTES).await? } else { request.query.clone() };
    let (entrance, next) = (&console.entrance, given.get("next"));
    // A page, which may be anyone's, must not swap the reader's session for another unasked.
    let is_led_here = request.header("sec-fetch-site").is_some_and(|site| site != "none");
    let tried = match request.head.method {
        Method::GET if given.has("code") && is_led_here => return Ok(layout::bare(request, question(&given))),
        Method::GET | Method::POST if given.has("code") => {
            Some(entrance.by_link(&request.visitor, given.get("code")).await)
        }
        Method::POST => Some(entrance.by_token(&request.visitor, given.get("token")).await),
        _ => None,
    };
    let refusal = match tried {
        Some(Ok(secret)) => return Ok(request.set_session(request.redirect(next), &secret)),
        Some(Err(status)) if status.code() != Code::Unauthenticated => return Err(status),
        tried => tried.and_then(Result::err),
    };
    if !request.is_post() && Page::open(console, request).await?.is_some() {
        return Ok(request.redirect(next));
    }
    Ok(layout::bare(request, form(next, refusal.as_ref())))
}

pub async fn out(console: &Console, page: &Page<'_>) -> Result<Response, Status> {
    console.entrance.sign_out(&page.secret).await?;
    Ok(page.request.set_session(page.request.redirect("sign-in"), ""))
}

fn question(link: &Fields) -> View {
    let body = html! {
        h1 { "Sign in" }
        p { "Use this link only if you asked for it." }
        form.stack method="post" action="sign-in" {
            @for name in ["code", "next"] { input type="hidden" name=(name) value=(link.get(name)); }
            button.primary autofocus { "Sign in with this link" }
        }
    };
    View::new("Sign in", body)
}

fn form(next: &str, refusal: Option<&Status>) -> View {
    let body = html! {
        h1 { "Sign in" }
        @if let Some(refusal) = refusal { (problem(refusal.message())) }
        form #sign-in.stack method="post" action="sign-in" {
            input type="hidden" name="next" value=(next);
            // For password managers, which keep a secret under a name.
            input hidden autocomplete="username" value="tierce";
            label.field {
                span { "Token" }
                input type="password" name="token" autocomplete="current-password" placeholder="tierce_…" required
                    autofocus;
            }
            button.primary { "Sign in" }
        }
        p.or { "or get a one-time link" }
        (command("tierce console"))
        @if !next.is_empty() { p.hint { "Open that link, then come back to this tab." } }
    };
    View::new("Sign in", body).refused(refusal)
}
