//! HTTP requests as senders give them. No message here quotes a URL or a header's value, as it may hold a credential.

use std::time::Duration;

use ::http::{HeaderName, HeaderValue, Method};
use tierce_proto as pb;
use url::Url;

use super::{AppName, EndpointName, Expectation, Refusal, credentials, limits, parse_timeout};
use crate::schedule::{format_duration, quoted};

/// The center sets these, or they belong to the connection and not the request.
const RESERVED_HEADERS: [&str; 10] = [
    "connection",
    "content-length",
    "host",
    "transfer-encoding",
    "upgrade",
    "webhook-id",
    "webhook-signature",
    "webhook-timestamp",
    "tierce-attempt",
    "tierce-timestamp",
];

/// A request that has been checked. Its `to` is a URL, or empty for the endpoint's own.
#[derive(Clone)]
pub struct HttpTarget {
    pub endpoint: EndpointName,
    pub request: pb::HttpRequest,
}

impl HttpTarget {
    pub fn parse(app: &AppName, mut request: pb::HttpRequest) -> Result<Self, Refusal> {
        let endpoint;
        (endpoint, request.to) = Self::destination(app, &request.to)?;
        limits::check_size("the method", request.method.len(), limits::METHOD_BYTES, "try POST or PUT")?;
        request.method =
            if request.method.is_empty() { "POST".into() } else { request.method.trim().to_ascii_uppercase() };
        if !request.method.parse::<Method>().is_ok_and(|method| method != Method::CONNECT) {
            return Err(Refusal::Invalid(format!(
                "{} is not a method that a callback can use; try POST or PUT",
                quoted(&request.method)
            )));
        }
        check_headers(&request.headers)?;
        limits::check_size(
            "the body",
            request.body.len(),
            limits::BODY_BYTES,
            "keep the data elsewhere and send a reference to it",
        )?;
        Expectation::parse(&request.expect_text, &request.expect_json)?;
        Ok(Self { endpoint, request })
    }

    /// The endpoint that `to` stands for, and its URL if it is one.
    pub fn destination(app: &AppName, to: &str) -> Result<(EndpointName, String), Refusal> {
        check_url_size(to)?;
        let to = to.trim();
        let name = to.strip_prefix(app.as_str()).and_then(|rest| rest.strip_prefix('/')).unwrap_or(to);
        if name.contains([':', '/']) || name.is_empty() {
            let url = parse_url(name)?;
            return Ok((EndpointName::of_origin(app, &url)?, url.into()));
        }
        let invalid = |_| Refusal::Invalid("the callback goes nowhere; give a URL or the name of an endpoint".into());
        Ok((format!("{app}/{name}").parse().map_err(invalid)?, String::new()))
    }

    /// The request as answers show it.
    pub fn describe(&self) -> pb::HttpRequest {
        let (to, headers) =
            (credentials::hide_in_url(&self.request.to), credentials::hide_in_headers(&self.request.headers));
        pb::HttpRequest { to, headers, ..self.request.clone() }
    }
}

impl std::fmt::Debug for HttpTarget {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.describe().fmt(f)
    }
}

pub fn parse_url(text: &str) -> Result<Url, Refusal> {
    check_url_size(text)?;
    match Url::parse(text) {
        // It is stored encoded, and must parse again in that form.
        Ok(url) if matches!(url.scheme(), "http" | "https") => {
            check_url_size(url.as_str()).map_err(|refusal| refusal.at("once percent-encoded")).map(|()| url)
        }
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err(Refusal::Invalid("the URL must start with http:// or https://; add that".into()))
        }
        Err(cause) => Err(Refusal::Invalid(format!("the URL is malformed ({cause}); write it as https://HOST/PATH"))),
    }
}

fn check_url_size(text: &str) -> Result<(), Refusal> {
    limits::check_size("the URL", text.len(), limits::URL_BYTES, "move the data into the body")
}

pub fn check_headers(headers: &[String]) -> Result<(), Refusal> {
    let bytes = headers.iter().map(|header| header.len() + 2).sum();
    limits::check_size("the headers", bytes, limits::HEADER_BYTES, "move the data into the body")?;
    let check = |(i, header): (usize, &String)| {
        parse_header(header).map(drop).map_err(|refusal| refusal.at(format!("header {}", i + 1)))
    };
    headers.iter().enumerate().try_for_each(check)
}

pub fn parse_header(header: &str) -> Result<(HeaderName, HeaderValue), Refusal> {
    let malformed = || Refusal::Invalid("it is not `Name: value` on one line; write it so".into());
    let (name, value) = header.split_once(':').ok_or_else(malformed)?;
    let name: HeaderName = name.trim().parse().map_err(|_| malformed())?;
    if RESERVED_HEADERS.contains(&name.as_str()) {
        return Err(Refusal::Invalid(format!("the center sets `{name}` itself; leave it out")));
    }
    Ok((name, HeaderValue::from_bytes(value.trim_ascii().as_bytes()).map_err(|_| malformed())?))
}

/// Reads the deadline of one exchange. Empty leaves it to the endpoint.
pub fn parse_exchange_timeout(text: &str) -> Result<Option<Duration>, Refusal> {
    let timeout = parse_timeout(text)?;
    if timeout.is_some_and(|timeout| timeout > limits::EXCHANGE) {
        let most = format_duration(limits::EXCHANGE);
        return Err(Refusal::Invalid(format!("an HTTP request may take {most} at most; give a shorter timeout")));
    }
    Ok(timeout)
}
