use std::{future::poll_fn, net::IpAddr, sync::OnceLock, time::Duration};

use tonic::{
    body::Body,
    codegen::{
        Service,
        http::{Request, Response, Uri},
    },
    transport::{self, Channel, Endpoint},
};

use crate::Error;

const CONNECT_DEADLINE: Duration = Duration::from_secs(3);
/// A connection that has been quiet this long is pinged, and is closed if the ping takes as long again.
const KEEPALIVE: Duration = Duration::from_secs(5);

/// One of the center's URLs.
pub(super) struct Node {
    pub url: String,
    endpoint: Endpoint,
    /// Made at the first call, because that needs a runtime.
    channel: OnceLock<Channel>,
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
        let endpoint = Endpoint::from(uri)
            .connect_timeout(CONNECT_DEADLINE)
            .tcp_nodelay(true)
            .http2_keep_alive_interval(KEEPALIVE)
            .keep_alive_timeout(KEEPALIVE)
            .keep_alive_while_idle(true);
        Ok(Self { url, endpoint, channel: OnceLock::new() })
    }

    /// Its host, with no brackets around an IPv6 address, and its port.
    pub fn address(&self) -> (&str, u16) {
        let uri = self.endpoint.uri();
        (uri.host().unwrap_or_default().trim_matches(['[', ']']), uri.port_u16().unwrap_or(80))
    }

    pub fn is_loopback(&self) -> bool {
        let (host, _) = self.address();
        host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    }

    pub async fn send(&self, request: Request<Body>) -> Result<Response<Body>, transport::Error> {
        let mut channel = self.channel.get_or_init(|| self.endpoint.connect_lazy()).clone();
        poll_fn(|cx| channel.poll_ready(cx)).await?;
        channel.call(request).await
    }
}
