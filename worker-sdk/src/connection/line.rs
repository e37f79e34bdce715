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

use super::Patience;
use crate::{error::root_cause, lock};

const CONNECT_DEADLINE: Duration = Duration::from_secs(3);
/// Needs no token, and unlike the health check does not wait for the database.
const PROBE_PATH: &str = "/healthz";

/// One HTTP/2 connection to a node. It is dialled at its first use, and closes once dropped and its calls have ended.
pub(super) struct Line {
    endpoint: Endpoint,
    patience: Patience,
    channel: OnceCell<Channel>,
    last_answer: Mutex<Option<Instant>>,
}

impl Line {
    pub fn new(uri: Uri, patience: Patience) -> Self {
        let endpoint = Endpoint::from(uri)
            .connect_timeout(CONNECT_DEADLINE)
            .tcp_nodelay(true)
            .http2_keep_alive_interval(patience.ping_after)
            .keep_alive_timeout(patience.ping_deadline)
            .keep_alive_while_idle(true);
        Self { endpoint, patience, channel: OnceCell::new(), last_answer: Mutex::new(None) }
    }

    /// Proves that the node answers, which connecting does not: a frozen process's kernel still accepts. Any answer
    /// will do, and a recent one saves the request. The error is the cause.
    pub async fn probe(&self) -> Result<(), String> {
        let Patience { trust_for, probe_deadline, .. } = self.patience;
        if lock(&self.last_answer).is_some_and(|at| at.elapsed() < trust_for) {
            return Ok(());
        }
        // Dialling has its own deadline.
        self.channel().await.map_err(|error| root_cause(&error))?;
        let request = Request::head(PROBE_PATH).body(Body::empty()).expect("the path is valid");
        match tokio::time::timeout(probe_deadline, self.send(request)).await {
            Ok(answer) => answer.map(drop).map_err(|error| root_cause(&error)),
            Err(_) => Err(format!("it took the connection, but was silent for {probe_deadline:?}")),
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
        self.channel.get_or_try_init(|| self.endpoint.connect()).await.cloned()
    }
}
