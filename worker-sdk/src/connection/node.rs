use std::{
    net::IpAddr,
    sync::{Arc, Mutex},
};

use tonic::codegen::http::Uri;

use super::{Line, Patience};
use crate::{Error, lock};

/// One of the center's URLs.
pub(super) struct Node {
    pub url: String,
    pub patience: Patience,
    uri: Uri,
    line: Mutex<Option<Arc<Line>>>,
}

impl Node {
    pub fn parse(text: &str) -> Result<Self, Error> {
        // Not quoted back: what stands before an `@` or in a query may be a secret.
        if text.contains(['@', '?', '#']) {
            let problem = "the center's URL takes no user, password or query; put the token in TIERCE_TOKEN";
            return Err(Error::Invalid(problem.to_owned()));
        }
        let invalid = |problem: &str| {
            Error::Invalid(format!("the center's URL `{text}` {problem}; write it like http://127.0.0.1:7420"))
        };
        let (scheme, authority) = text.split_once("://").unwrap_or(("http", text));
        if !scheme.eq_ignore_ascii_case("http") {
            return Err(invalid("must start with http://, as TLS and other schemes are not supported"));
        }
        let authority = authority.trim_end_matches('/');
        if authority.contains('/') {
            return Err(invalid("has a path"));
        }
        let url = format!("http://{authority}");
        let uri: Uri = url.parse().map_err(|error| invalid(&format!("is malformed ({error})")))?;
        let host = uri.host().filter(|host| !host.is_empty()).ok_or_else(|| invalid("has no host"))?;
        if host != authority && uri.port_u16().is_none() {
            return Err(invalid("has a port that is not a number up to 65535"));
        }
        Ok(Self { url, patience: Patience::CLIENT, uri, line: Mutex::default() })
    }

    /// The same URL, with a line of its own.
    pub fn with(&self, patience: Patience) -> Self {
        Self { url: self.url.clone(), patience, uri: self.uri.clone(), line: Mutex::default() }
    }

    /// Its host, with no brackets around an IPv6 address, and its port.
    pub fn address(&self) -> (&str, u16) {
        (self.uri.host().unwrap_or_default().trim_matches(['[', ']']), self.uri.port_u16().unwrap_or(80))
    }

    pub fn is_loopback(&self) -> bool {
        let (host, _) = self.address();
        host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    }

    pub fn line(&self) -> Arc<Line> {
        lock(&self.line).get_or_insert_with(|| Arc::new(Line::new(self.uri.clone(), self.patience))).clone()
    }

    /// Has later calls dial again, which a load balancer may lead to a better node. Calls under way go on.
    pub fn hang_up(&self, failed: &Arc<Line>) {
        lock(&self.line).take_if(|line| Arc::ptr_eq(line, failed));
    }
}
