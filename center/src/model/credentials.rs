//! Hides credentials in URLs and headers. Nobody says which parts those are, so all that could be one is hidden.

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;
use tierce_proto::{EndpointSpec, TaskSpec};
use url::Url;

pub const MASK: &str = "***";
const HARMLESS_HEADERS: [&str; 6] =
    ["accept", "accept-language", "content-encoding", "content-language", "content-type", "user-agent"];
/// Shorter texts, such as `true` or `42`, turn up in replies by chance.
const SHORTEST_ECHO: usize = 6;

/// Hides the user, the password, the values of the query, and path segments that look random, as chat hooks' do.
pub fn hide_in_url(url: &str) -> String {
    let Ok(url) = Url::parse(url) else { return if url.contains([':', '@', '?']) { MASK.into() } else { url.into() } };
    let user = if url.username().is_empty() && url.password().is_none() { "" } else { "***@" };
    let path: Vec<_> =
        url.path().split('/').map(|segment| if looks_random(segment) { MASK } else { segment }).collect();
    let hide = |pair: &str| {
        pair.split_once('=')
            .filter(|(name, _)| !looks_random(name))
            .map_or(MASK.into(), |(name, value)| format!("{name}={}", if value.is_empty() { "" } else { MASK }))
    };
    let query = url.query().map(|query| format!("?{}", query.split('&').map(hide).collect::<Vec<_>>().join("&")));
    let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
    format!("{}://{user}{host}{}{}", url.scheme(), path.join("/"), query.unwrap_or_default())
}

pub fn hide_in_headers(headers: &[String]) -> Vec<String> {
    let hide = |header: &String| match header.split_once(':') {
        Some((name, value)) if is_harmless(name) || value.trim().is_empty() => header.clone(),
        Some((name, _)) => format!("{name}: {MASK}"),
        None => MASK.into(),
    };
    headers.iter().map(hide).collect()
}

pub fn hide_in_task(spec: &TaskSpec) -> TaskSpec {
    TaskSpec { http: hide_in_url(&spec.http), headers: hide_in_headers(&spec.headers), ..spec.clone() }
}

pub fn hide_in_endpoint(spec: &EndpointSpec) -> EndpointSpec {
    EndpointSpec { url: hide_in_url(&spec.url), headers: hide_in_headers(&spec.headers), ..spec.clone() }
}

/// The first `limit` bytes of `reply`, less the request's credentials, which receivers echo in their error pages.
pub fn hide_in_reply<'a>(reply: &[u8], limit: usize, url: &Url, headers: impl Iterator<Item = &'a String>) -> Vec<u8> {
    let mut secrets = if reply.len() < SHORTEST_ECHO { Vec::new() } else { secrets(url, headers) };
    secrets.retain(|secret| secret.len() >= SHORTEST_ECHO && memchr::memmem::find(reply, secret).is_some());
    let (mut kept, mut rest) = (Vec::new(), reply);
    while kept.len() < limit && !rest.is_empty() {
        let echo = secrets.iter().filter(|secret| rest.starts_with(secret)).map(Vec::len).max();
        kept.extend(if echo.is_some() { MASK.as_bytes() } else { &rest[..1] });
        rest = &rest[echo.unwrap_or(1)..];
    }
    kept.truncate(limit);
    kept
}

fn secrets<'a>(url: &Url, headers: impl Iterator<Item = &'a String>) -> Vec<Vec<u8>> {
    let decoded = |text: &str| percent_decode_str(text).collect::<Vec<_>>();
    let password = url.password().unwrap_or_default();
    let values =
        url.query().unwrap_or_default().split('&').map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
    let in_url =
        url.path().split('/').filter(|segment| looks_random(segment)).chain(values).chain([url.username(), password]);
    let mut secrets: Vec<_> = in_url.flat_map(|text| [text.into(), decoded(text)]).collect();
    secrets.push(BASE64_STANDARD.encode([decoded(url.username()), decoded(password)].join(&b':')).into());
    for (_, value) in headers.filter_map(|header| header.split_once(':')).filter(|(name, _)| !is_harmless(name)) {
        // The whole value, and what follows a scheme such as `Bearer` or a cookie's name.
        let parts = value.trim().split([' ', ';', '=']).skip(1);
        secrets.extend(parts.chain([value.trim()]).map(Vec::from));
    }
    // As PHP writes a slash in JSON, and as a form or a link would carry it.
    let spellings = |secret: Vec<u8>| {
        let in_json = String::from_utf8_lossy(&secret).replace('/', "\\/");
        [in_json.into(), url::form_urlencoded::byte_serialize(&secret).collect::<String>().into(), secret]
    };
    secrets.into_iter().flat_map(spellings).collect()
}

fn is_harmless(name: &str) -> bool {
    HARMLESS_HEADERS.iter().any(|harmless| name.trim().eq_ignore_ascii_case(harmless))
}

fn looks_random(text: &str) -> bool {
    text.len() >= 24 || text.len() >= 12 && text.bytes().any(|b| b.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_shows_only_where_it_leads() {
        for (url, shown) in [
            ("https://erp.example/orders/7/updateOrderStatus", "https://erp.example/orders/7/updateOrderStatus"),
            ("http://bob:pw@[::1]:81/a?token=abc&x=1&bare#frag", "http://***@[::1]:81/a?token=***&x=***&***"),
            ("https://chat.example/services/T01/xKqWmZrTbVnLpYcDfGhJsAeU", "https://chat.example/services/T01/***"),
            ("https://chat.example/bot12345:AAbb/send?dG9rZW4xMjM0NQ==", "https://chat.example/***/send?***"),
            ("http://bob:pw@", "***"),
            ("erp", "erp"),
        ] {
            assert_eq!(hide_in_url(url), shown);
        }
    }

    #[test]
    fn an_echo_is_hidden_even_where_the_reply_is_cut() {
        let url = Url::parse("http://bob:p%40ssword@h/hook?key=abcdef&async=true").unwrap();
        let headers = ["Authorization: Bearer t0p/s3cret".to_owned(), "Accept: text/plain".to_owned()];
        let hidden = |reply: &str, limit| {
            String::from_utf8(hide_in_reply(reply.as_bytes(), limit, &url, headers.iter())).unwrap()
        };
        assert_eq!(
            hidden("p@ssword Ym9iOnBAc3N3b3Jk abcdef t0p\\/s3cret true text/plain", 99),
            "*** *** *** *** true text/plain"
        );
        assert_eq!(hidden("bad t0p%2Fs3cret", 8), "bad ***");
        assert_eq!(hide_in_headers(&headers), ["Authorization: ***", "Accept: text/plain"]);
    }
}
