mod builder;
mod dialler;
mod failover;
mod line;
mod node;
mod patience;
mod token;
mod trust;

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    task::{Context, Poll},
    time::Duration,
};

use http_body_util::{BodyExt, Full};
use tonic::{
    Code, Status,
    body::Body,
    codegen::{
        BoxFuture, Bytes, Service,
        http::{HeaderValue, Request, Response, header::AUTHORIZATION},
    },
    transport,
};

pub use self::builder::ConnectionBuilder;
use self::{line::Line, node::Node, patience::Patience, token::Token, trust::Trust};
use crate::Error;

/// The way to the center: its URLs, and a token. Cheap to clone; it connects at the first call, and again as needed.
///
/// # Several nodes
///
/// Calls stay with one URL until its node fails:
///
/// | the node | this call | later calls |
/// |---|---|---|
/// | cannot be connected to | goes to the next URL | stay there |
/// | is frozen before the call is sent | goes to the next URL after 0.5 s | stay there |
/// | answers that it changed nothing: it is stopping, or has lost the database | goes to the next URL | stay there |
/// | breaks the connection, lets the deadline pass, or answers any other `UNAVAILABLE` | fails with `OutcomeUnknown` | start at the next URL |
/// | freezes under a client's call | fails with `OutcomeUnknown` within 10 s | start at the next URL |
/// | freezes under a worker's call | is repeated at the next URL within 3 s | stay there |
///
/// A node that [cannot be trusted](ConnectionBuilder::tls_ca) is passed over too. If none takes a call, it fails with
/// [`Error::Unreachable`], which gives each URL's reason, or with [`Error::Untrusted`] if that is true of them all. Each
/// of these failures drops the connection, so that a load balancer can choose another node.
///
/// With several URLs, a client sends `HEAD /healthz` ahead of a call unless the node has answered in the last second. If
/// no answer comes in 0.5 s the next URL is asked too, and the first to answer gets the call.
///
/// A worker has connections of its own. It asks `/healthz` on each new one, even with one URL, and dials again if no
/// answer comes in 1 s. It finds a node that freezes under a call by HTTP/2 pings, which a TCP balancer leaves to the
/// node, and one that speaks HTTP/2 answers itself.
///
/// # Other calls
///
/// It is also a transport for the generated clients, which set their own deadlines:
///
/// ```
/// use tierce_sdk::{Connection, proto::runs_client::RunsClient};
///
/// let connection = Connection::builder().url("https://10.0.0.5:7420").token("secret").build()?;
/// let runs = RunsClient::new(connection.clone());
/// # Ok::<(), tierce_sdk::Error>(())
/// ```
#[derive(Clone)]
pub struct Connection(Arc<Inner>);

struct Inner {
    /// Never empty.
    nodes: Vec<Node>,
    current: AtomicUsize,
    token: Arc<Token>,
    allows_cleartext: bool,
}

impl Connection {
    /// The connection that `TIERCE_URL`, `TIERCE_TOKEN` and the other variables of [`ConnectionBuilder`] describe.
    pub fn from_env() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// A connection with some settings given in code.
    pub fn builder() -> ConnectionBuilder {
        ConnectionBuilder::default()
    }

    /// The center's URL. Of several, the one that the next call tries first.
    pub fn url(&self) -> &str {
        &self.node().url
    }

    /// Where the token came from and what to do about it, to show when the center refuses it. Never the token itself.
    pub fn token_advice(&self) -> String {
        self.0.token.advice(self.node())
    }

    /// The same URLs and token, on lines of their own that soon give up a silent node. Only for calls that are safe to
    /// repeat.
    pub(crate) fn for_worker(&self) -> Self {
        let Inner { nodes, current, token, allows_cleartext } = &*self.0;
        let nodes = nodes.iter().map(|node| node.with(Patience::WORKER)).collect();
        let current = current.load(Ordering::Relaxed).into();
        Self(Arc::new(Inner { nodes, current, token: token.clone(), allows_cleartext: *allows_cleartext }))
    }

    fn node(&self) -> &Node {
        &self.0.nodes[self.0.current.load(Ordering::Relaxed)]
    }

    /// The host and port of each URL.
    pub(crate) fn addresses(&self) -> impl Iterator<Item = (&str, u16)> {
        self.0.nodes.iter().map(Node::address)
    }

    pub(crate) fn uses_tls(&self) -> bool {
        self.0.nodes.iter().any(Node::uses_tls)
    }

    pub(crate) fn is_loopback(&self) -> bool {
        self.0.nodes.iter().all(Node::is_loopback)
    }

    pub(crate) fn allows_cleartext(&self) -> bool {
        self.0.allows_cleartext
    }

    /// Whether the error says that the token will never do. One from `admin.token` may, once a local center has
    /// written that again.
    pub(crate) fn is_locked_out(&self, error: &Error) -> bool {
        match error {
            Error::Refused { code: Code::Unauthenticated, .. } => self.0.token.file_for(self.node()).is_none(),
            Error::Refused { code, .. } => *code == Code::PermissionDenied,
            _ => false,
        }
    }

    /// Whether a worker's call that failed so may succeed if it is made again later.
    pub(crate) fn may_heal(&self, error: &Error) -> bool {
        match error {
            Error::Refused { code: Code::Unauthenticated, .. } => !self.is_locked_out(error),
            Error::Refused { .. } => error.is_passing_refusal(),
            _ => true,
        }
    }

    /// Gives a call its deadline, and sorts its failure. A node that lets the deadline pass is left.
    pub(crate) async fn within<T>(
        &self,
        deadline: Duration,
        call: impl Future<Output = Result<tonic::Response<T>, Status>>,
    ) -> Result<T, Error> {
        let Inner { nodes, current, .. } = &*self.0;
        let first = current.load(Ordering::Relaxed);
        match tokio::time::timeout(deadline, call).await {
            Ok(Ok(response)) => Ok(response.into_inner()),
            Ok(Err(status)) if status.code() == Code::Unauthenticated => Err(Error::Refused {
                code: status.code(),
                message: format!("{} ({})", status.message(), self.token_advice()),
            }),
            Ok(Err(status)) => Err(status.into()),
            Err(_) => {
                let next = (first + 1) % nodes.len();
                if current.compare_exchange(first, next, Ordering::Relaxed, Ordering::Relaxed).is_ok() {
                    nodes[first].hang_up(&nodes[first].line());
                }
                // The call may have gone on to any of them.
                let urls: Vec<_> = nodes.iter().map(|node| node.url.as_str()).collect();
                Err(Error::OutcomeUnknown(format!("{} was silent for {deadline:?}", urls.join(" or "))))
            }
        }
    }

    /// Sends the request, and once more if its token was refused and the file now holds another.
    async fn send_to(
        &self,
        node: &Node,
        line: &Line,
        request: &Request<Bytes>,
    ) -> Result<Response<Body>, transport::Error> {
        let shown = self.0.token.header_for(node);
        let response = line.send(authorized(request, shown.clone())).await?;
        if Status::from_header_map(response.headers()).is_some_and(|status| status.code() == Code::Unauthenticated) {
            self.0.token.forget();
            if let Some(fresh) = self.0.token.header_for(node).filter(|fresh| Some(fresh) != shown.as_ref()) {
                return line.send(authorized(request, Some(fresh))).await;
            }
        }
        Ok(response)
    }
}

fn authorized(request: &Request<Bytes>, token: Option<HeaderValue>) -> Request<Body> {
    let mut request = request.clone().map(|bytes| Body::new(Full::new(bytes)));
    request.headers_mut().extend(token.map(|token| (AUTHORIZATION, token)));
    request
}

impl Service<Request<Body>> for Connection {
    type Response = Response<Body>;
    type Error = Status;
    type Future = BoxFuture<Self::Response, Status>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let connection = self.clone();
        Box::pin(async move {
            // Every RPC is unary, so a request can be kept whole and offered to the next node.
            let (head, body) = request.into_parts();
            connection.send(&Request::from_parts(head, body.collect().await?.to_bytes())).await
        })
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("url", &self.url()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    #[tokio::test]
    async fn calls_that_outlast_their_deadline_together_move_later_ones_on_by_one_url() {
        let connection = Connection::builder().url("a.test:1,b.test:1,c.test:1").token("t").build().unwrap();
        let call = || connection.within::<()>(Duration::from_millis(100), pending());
        let (first, _) = tokio::join!(call(), call());
        assert!(matches!(first, Err(Error::OutcomeUnknown(text)) if text.contains("a.test")));
        assert_eq!(connection.url(), "https://b.test:1");
    }
}
