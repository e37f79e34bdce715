use std::{
    future::poll_fn,
    sync::Mutex,
    time::{Duration, Instant},
};

use tokio::sync::OnceCell;
use tonic::{
    body::Body,
    codegen::{
        Service,
        http::{Request, Response, Uri},
    },
    transport::{self, Channel, Endpoint},
};

use super::{Patience, Trust, dialler::Dialler, failover::Miss};
use crate::lock;

pub(super) const CONNECT_DEADLINE: Duration = Duration::from_secs(3);
/// Needs no token, and unlike the health check does not wait for the database.
const PROBE_PATH: &str = "/healthz";

/// One HTTP/2 connection to a node. It is dialled at its first use, and closes once dropped and its calls have ended.
pub(super) struct Line {
    endpoint: Endpoint,
    /// `None` is clear text.
    tls: Option<Dialler>,
    patience: Patience,
    channel: OnceCell<Channel>,
    last_answer: Mutex<Option<Instant>>,
    /// Calls share a probe, since a node closes a connection that makes many requests with no token.
    probing: tokio::sync::Mutex<()>,
}

impl Line {
    pub fn new(uri: Uri, trust: Option<Trust>, patience: Patience) -> Self {
        // A frozen node stalls the handshake just as it would the probe.
        let tls = trust.map(|trust| Dialler { uri: uri.clone(), trust, handshake_deadline: patience.probe_deadline });
        let endpoint = match tls {
            // tonic dials nothing here, but would want to add TLS of its own for an https:// target.
            Some(_) => Endpoint::from_static("http://unused").origin(uri),
            None => Endpoint::from(uri).connect_timeout(CONNECT_DEADLINE).tcp_nodelay(true),
        };
        let endpoint = endpoint
            .http2_keep_alive_interval(patience.ping_after)
            .keep_alive_timeout(patience.ping_deadline)
            .keep_alive_while_idle(true);
        Self {
            endpoint,
            tls,
            patience,
            channel: OnceCell::new(),
            last_answer: Mutex::new(None),
            probing: Default::default(),
        }
    }

    /// Proves that the node answers, which connecting does not: a frozen process's kernel still accepts. Any answer
    /// will do, and a recent one saves the request.
    pub async fn probe(&self) -> Result<(), Miss> {
        let Patience { trust_for, probe_deadline, .. } = self.patience;
        let asked = Instant::now();
        let has_answered = || lock(&self.last_answer).is_some_and(|at| at + trust_for > asked);
        if has_answered() {
            return Ok(());
        }
        // Dialling has its own deadline.
        self.channel().await.map_err(Miss::from)?;
        let probe = async {
            let _alone = self.probing.lock().await;
            if !has_answered() {
                self.send(Request::head(PROBE_PATH).body(Body::empty()).expect("the path is valid")).await?;
            }
            Ok::<_, transport::Error>(())
        };
        match tokio::time::timeout(probe_deadline, probe).await {
            Ok(answer) => answer.map_err(Miss::from),
            Err(_) => Err(Miss::Unreachable(silent_for(probe_deadline))),
        }
    }

    pub async fn send(&self, request: Request<Body>) -> Result<Response<Body>, transport::Error> {
        let mut channel = self.channel().await?;
        poll_fn(|cx| channel.poll_ready(cx)).await?;
        let response = channel.call(request).await?;
        *lock(&self.last_answer) = Some(Instant::now());
        Ok(response)
    }

    async fn channel(&self) -> Result<Channel, transport::Error> {
        let connect = || async {
            match &self.tls {
                Some(dialler) => self.endpoint.connect_with_connector(dialler.clone()).await,
                None => self.endpoint.connect().await,
            }
        };
        self.channel.get_or_try_init(connect).await.cloned()
    }
}

pub(super) fn silent_for(deadline: Duration) -> String {
    format!("it took the connection, but was silent for {deadline:?}")
}
