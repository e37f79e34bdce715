//! What a browser asked for, and where the console's root lies from there. No link or redirect needs to know the
//! prefix of a proxy, as all of them are relative.

use std::{sync::Arc, time::Duration};

use axum::{
    http::{HeaderValue, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{fields::Fields, layout};
use crate::{
    api::Visitor,
    model::{PublicUrl, limits::SESSION_TIME},
};

pub const SESSION_COOKIE: &str = "tierce_session";
pub const NOTICE_COOKIE: &str = "tierce_notice";
const NOTICE_TIME: Duration = Duration::from_secs(60);
const NOT_IN_COOKIES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub struct Request {
    pub head: Parts,
    pub visitor: Arc<Visitor>,
    /// From the root, with no slash at either end.
    pub path: String,
    pub query: Fields,
    /// The way from the browser's address to the root, such as `../`.
    pub root: String,
    /// The browser came over TLS, to this node or to a proxy.
    is_secure: bool,
}

impl Request {
    pub fn read(mut head: Parts, public_url: &PublicUrl) -> Option<Self> {
        let visitor = head.extensions.remove::<Arc<Visitor>>()?;
        let (path, root) = locate(head.uri.path(), public_url.prefix());
        let query = Fields::parse(head.uri.query().unwrap_or_default().as_bytes());
        let is_forwarded_securely = head.headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
        let is_secure = visitor.is_encrypted || is_forwarded_securely || public_url.is_https();
        Some(Self { head, visitor, path, query, root, is_secure })
    }

    pub fn is_post(&self) -> bool {
        self.head.method == "POST"
    }

    /// The page's script asked, to bring up to date what is shown.
    pub fn is_refresh(&self) -> bool {
        self.header("tierce-refresh").is_some()
    }

    pub fn segments(&self) -> Vec<&str> {
        self.path.split_terminator('/').collect()
    }

    /// A link to this same page, which stays relative whatever its path looks like.
    pub fn here(&self) -> String {
        self.query.link(&format!("./{}", self.path))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name).map(|value| value.to_str().unwrap_or_default())
    }

    pub fn cookie(&self, name: &str) -> Option<String> {
        // Other programs on the same host may have set cookies that are not ASCII.
        self.head.headers.get_all(header::COOKIE).iter().find_map(|line| {
            let line = String::from_utf8_lossy(line.as_bytes());
            let value = line.split(';').find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))?;
            Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
        })
    }

    /// An empty secret ends it. It names no path, so a browser keeps it to the folder of the page that sets it.
    pub fn set_session(&self, response: Response, secret: &str) -> Response {
        self.set_cookie(response, SESSION_COOKIE, secret, SESSION_TIME, "")
    }

    /// For the next page to show. That then sets an empty one, from whatever folder.
    pub fn set_notice(&self, response: Response, notice: &str) -> Response {
        self.set_cookie(response, NOTICE_COOKIE, notice, NOTICE_TIME, "; Path=/")
    }

    fn set_cookie(&self, mut response: Response, name: &str, value: &str, life: Duration, path: &str) -> Response {
        let (life, secure) =
            (if value.is_empty() { 0 } else { life.as_secs() }, if self.is_secure { "; Secure" } else { "" });
        let value = utf8_percent_encode(value, NOT_IN_COOKIES);
        let cookie = format!("{name}={value}; Max-Age={life}; HttpOnly; SameSite=Lax{secure}{path}");
        response.headers_mut().append(header::SET_COOKIE, HeaderValue::try_from(cookie).expect("it is all ASCII"));
        response
    }

    /// `link` may come from anyone. Unless it is to one of the console's own pages, the overview takes its place.
    pub fn redirect(&self, link: &str) -> Response {
        let location = format!("{}{}", self.root, own_page(link).unwrap_or_default());
        (StatusCode::SEE_OTHER, [(header::LOCATION, location)]).into_response()
    }
}

/// The path from the root, and the way back there, whether or not a proxy has stripped `prefix`.
fn locate(path: &str, prefix: &str) -> (String, String) {
    let inside = match path.strip_prefix(prefix) {
        Some("") if !prefix.is_empty() => {
            return (String::new(), format!("./{}/", prefix.rsplit('/').next().unwrap_or_default()));
        }
        rest => rest.filter(|rest| rest.starts_with('/')).unwrap_or(path),
    };
    let depth = inside.matches('/').count().saturating_sub(1);
    (inside.trim_matches('/').into(), if depth == 0 { "./".into() } else { "../".repeat(depth) })
}

fn own_page(link: &str) -> Option<&str> {
    let link = link.strip_prefix("./").unwrap_or(link);
    let path = link.split(['?', '#']).next()?;
    let is_a_name = |segment: &str| {
        segment.starts_with(|c: char| c.is_ascii_alphanumeric())
            && segment.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
    };
    let section = path.split('/').next()?;
    let is_known = section == "sign-in" || layout::SECTIONS.iter().any(|known| known.path == section);
    let is_plain = path.is_empty() || path.split('/').all(is_a_name);
    (is_known && is_plain && link.bytes().all(|b| b.is_ascii_graphic())).then_some(link)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_is_found_with_and_without_a_prefix() {
        for (path, prefix, inside, root) in [
            ("/", "", "", "./"),
            ("/runs/", "", "runs", "../"),
            ("/tasks/shop/a", "/ops/tierce", "tasks/shop/a", "../../"),
            ("/ops/tierce/tasks/shop/a", "/ops/tierce", "tasks/shop/a", "../../"),
            ("/ops/tierce", "/ops/tierce", "", "./tierce/"),
            ("/tasks", "/t", "tasks", "./"),
        ] {
            assert_eq!(locate(path, prefix), (inside.into(), root.into()), "{path}");
        }
    }

    #[test]
    fn only_the_consoles_own_pages_are_redirected_to() {
        for link in ["runs?task=shop%2Fa", "tasks/shop/a.b/edit", "?period=day", "runs/1#failing"] {
            assert_eq!(own_page(link), Some(link));
        }
        for link in ["//a.example", "https://a.example", "/\\a", "runs/../..", "runs/%2e%2e", "runs?\r\nx", "other"] {
            assert_eq!(own_page(link), None, "{link}");
        }
    }
}
