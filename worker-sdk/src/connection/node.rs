use std::sync::{Arc, Mutex};

use tonic::codegen::http::Uri;

use super::{Line, Patience, Trust};
use crate::{Error, lock, settings::is_loopback};

/// One of the center's URLs.
pub(super) struct Node {
    pub url: String,
    pub patience: Patience,
    uri: Uri,
    /// `None` is clear text.
    trust: Option<Trust>,
    line: Mutex<Option<Arc<Line>>>,
}

impl Node {
    pub fn parse(text: &str, trust: &Trust) -> Result<Self, Error> {
        // Not quoted back: what stands before an `@` or in a query may be a secret.
        if text.contains(['@', '?', '#']) {
            let problem = "the center's URL takes no user, password or query; put the token in TIERCE_TOKEN";
            return Err(Error::Invalid(problem.to_owned()));
        }
        let invalid = |problem: &str| {
            Error::Invalid(format!("the center's URL `{text}` {problem}; write it like https://tierce.internal:7420"))
        };
        let (scheme, authority) = text.split_once("://").map_or((None, text), |(scheme, rest)| (Some(scheme), rest));
        let authority = authority.trim_end_matches('/');
        if authority.contains('/') {
            return Err(invalid("has a path"));
        }
        let parse = |url: &str| url.parse::<Uri>().map_err(|error| invalid(&format!("is malformed ({error})")));
        let uri = parse(&format!("http://{authority}"))?;
        let host = uri.host().filter(|host| !host.is_empty()).ok_or_else(|| invalid("has no host"))?;
        if host != authority && uri.port_u16().is_none() {
            return Err(invalid("has a port that is not a number up to 65535"));
        }
        let uses_tls = match scheme.map(str::to_ascii_lowercase).as_deref() {
            Some("https") => true,
            Some("http") => false,
            Some(_) => return Err(invalid("must start with https:// or http://")),
            None => !is_loopback(host),
        };
        let url = format!("{}://{authority}", if uses_tls { "https" } else { "http" });
        let (uri, trust) = (parse(&url)?, uses_tls.then(|| trust.clone()));
        Ok(Self { url, patience: Patience::CLIENT, uri, trust, line: Mutex::default() })
    }

    /// The same URL, with a line of its own.
    pub fn with(&self, patience: Patience) -> Self {
        Self {
            url: self.url.clone(),
            patience,
            uri: self.uri.clone(),
            trust: self.trust.clone(),
            line: Mutex::default(),
        }
    }

    /// Its host, with no brackets around an IPv6 address, and its port.
    pub fn address(&self) -> (&str, u16) {
        let port = self.uri.port_u16().unwrap_or(if self.uses_tls() { 443 } else { 80 });
        (self.uri.host().unwrap_or_default().trim_matches(['[', ']']), port)
    }

    pub fn uses_tls(&self) -> bool {
        self.trust.is_some()
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(self.address().0)
    }

    pub fn line(&self) -> Arc<Line> {
        let new = || Arc::new(Line::new(self.uri.clone(), self.trust.clone(), self.patience));
        lock(&self.line).get_or_insert_with(new).clone()
    }

    /// Has later calls dial again, which a load balancer may lead to a better node. Calls under way go on.
    pub fn hang_up(&self, failed: &Arc<Line>) {
        lock(&self.line).take_if(|line| Arc::ptr_eq(line, failed));
    }
}
