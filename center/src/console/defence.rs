//! What keeps other sites, and users' text, from acting in a reader's name.

use axum::{http::HeaderValue, response::Response};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use tonic::Status;

use super::{page::Page, request::Request};
use crate::model::{PublicUrl, hash_token};

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'self'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
    ("x-robots-tag", "noindex"),
];

pub fn with_headers(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Refuses a form that a browser says is another site's. This alone guards the sign-in form, which has no session.
pub fn check_origin(request: &Request, public_url: &PublicUrl) -> Result<(), Status> {
    // Browsers send the first header only to https:// and loopback addresses.
    let is_own = match (request.header("sec-fetch-site"), request.header("origin")) {
        (Some(site), _) => ["same-origin", "none"].contains(&site),
        (None, Some(origin)) => {
            let hosts =
                [request.header("host"), request.header("x-forwarded-host"), public_url.as_str().split('/').nth(2)];
            origin.split_once("://").is_some_and(|(_, host)| hosts.contains(&Some(host)))
        }
        (None, None) => true,
    };
    let refusal = "that form came from another site, so nothing was changed; behind a proxy, set --public-url";
    if is_own { Ok(()) } else { Err(Status::permission_denied(refusal)) }
}

/// What every form of a session carries. Only who has the session's secret can make it.
pub fn form_key(session: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(hash_token(&format!("form {session}")))
}

pub fn check_form(page: &Page) -> Result<(), Status> {
    // Hashes are compared, so the time that it takes says nothing of the key.
    match hash_token(page.form.get("csrf")) == hash_token(&form_key(&page.secret)) {
        true => Ok(()),
        false => Err(Status::permission_denied("that form is not this session's, so nothing was changed; reload it")),
    }
}
