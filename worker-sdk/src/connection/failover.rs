//! Finds the node that takes a request. Probes may overlap, but the request is with one node at a time, and goes on to
//! another only if it certainly changed nothing.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tierce_proto::TRY_ANOTHER_NODE;
use tokio::time::timeout;
use tonic::{
    Code, Status,
    body::Body,
    codegen::{
        Bytes,
        http::{Request, Response},
    },
    metadata::MetadataValue,
    transport,
};

use super::{Connection, Inner, Line, trust::Distrust};
use crate::error::{UNTRUSTED, chain, changed_nothing, never_connected, root_cause};

/// How long a node has to answer its probe before the next is probed too.
const HEAD_START: Duration = Duration::from_millis(500);

/// What came of giving a node the request.
enum Reply {
    Clear(Response<Body>),
    /// The node failed, and may have acted.
    Unclear(Result<Response<Body>, Status>),
    Missed(Miss),
}

/// Why a node did not act.
#[derive(Clone)]
pub(super) enum Miss {
    Silent,
    Unreachable(String),
    Untrusted(String),
    Declined(String),
}

impl Connection {
    pub(super) async fn send(&self, request: &Request<Bytes>) -> Result<Response<Body>, Status> {
        let Inner { nodes, current, .. } = &*self.0;
        let mut first = current.load(Ordering::Relaxed);
        let mut untried = (0..nodes.len()).map(move |step| (first + step) % nodes.len());
        // Says where later calls start, unless another call has since: what that one saw is as new.
        let mut start_at = |index| {
            let _ = current.compare_exchange(first, index, Ordering::Relaxed, Ordering::Relaxed);
            first = index;
        };
        let mut probes = FuturesUnordered::new();
        let mut misses = vec![Miss::Silent; nodes.len()];
        loop {
            probes.extend(untried.next().map(|index| self.probe(index)));
            let (index, line, probed) = match timeout(HEAD_START, probes.next()).await {
                Ok(Some(ended)) => ended,
                // A node that declined may soon be able, so the caller is not kept waiting for a silent one.
                Err(_) if untried.len() > 0 || !misses.iter().any(Miss::is_declined) => continue,
                Ok(None) | Err(_) => return Err(self.nobody_took_it(&misses)),
            };
            let reply = match probed {
                Ok(()) => {
                    start_at(index);
                    Reply::from(self.send_to(&nodes[index], &line, request).await)
                }
                Err(miss) => Reply::Missed(miss),
            };
            match reply {
                Reply::Clear(response) => return Ok(response),
                Reply::Unclear(failure) => {
                    nodes[index].hang_up(&line);
                    start_at((index + 1) % nodes.len());
                    return failure;
                }
                Reply::Missed(miss) => {
                    nodes[index].hang_up(&line);
                    misses[index] = miss;
                }
            }
        }
    }

    async fn probe(&self, index: usize) -> (usize, Arc<Line>, Result<(), Miss>) {
        let node = &self.0.nodes[index];
        let line = node.line();
        let probed = if self.0.nodes.len() > 1 || node.patience.probes_lone_url { line.probe().await } else { Ok(()) };
        (index, line, probed)
    }

    fn nobody_took_it(&self, misses: &[Miss]) -> Status {
        let causes = self.0.nodes.iter().zip(misses).map(|(node, miss)| format!("{} ({})", node.url, miss.cause()));
        let causes = causes.collect::<Vec<_>>().join(" or ");
        // While any node is merely away, waiting may help.
        let (mut status, mark) = if misses.iter().all(|miss| matches!(miss, Miss::Untrusted(_))) {
            (Status::failed_precondition(format!("cannot trust the center at {causes}")), UNTRUSTED)
        } else if misses.iter().any(Miss::is_declined) {
            let text =
                format!("nothing was changed, as the center cannot take the call at {causes}; try again shortly");
            (Status::unavailable(text), TRY_ANOTHER_NODE)
        } else {
            let text = format!("cannot reach the center at {causes}; start it with `tierce serve`, or set TIERCE_URL");
            (Status::unavailable(text), TRY_ANOTHER_NODE)
        };
        status.metadata_mut().insert(mark, MetadataValue::from_static("1"));
        status
    }
}

impl From<Result<Response<Body>, transport::Error>> for Reply {
    fn from(sent: Result<Response<Body>, transport::Error>) -> Self {
        let response = match sent {
            Ok(response) => response,
            Err(error) if never_connected(&error) => return Self::Missed(error.into()),
            Err(error) => return Self::Unclear(Err(Status::from_error(error.into()))),
        };
        match Status::from_header_map(response.headers()) {
            Some(status) if changed_nothing(&status) => Self::Missed(Miss::Declined(status.message().to_owned())),
            Some(status) if status.code() == Code::Unavailable => Self::Unclear(Ok(response)),
            // A proxy's way to say that its node failed. Its body is for a browser.
            None if response.status().is_server_error() => Self::Unclear(Err(Status::unavailable(format!(
                "the proxy in front of the center answered {}; \
                 the request may have taken effect, so check before repeating it",
                response.status()
            )))),
            _ => Self::Clear(response),
        }
    }
}

impl From<transport::Error> for Miss {
    fn from(error: transport::Error) -> Self {
        let kind = if chain(&error).any(|cause| cause.is::<Distrust>()) { Self::Untrusted } else { Self::Unreachable };
        kind(root_cause(&error))
    }
}

impl Miss {
    fn is_declined(&self) -> bool {
        matches!(self, Self::Declined(_))
    }

    fn cause(&self) -> &str {
        match self {
            Self::Silent => "no answer",
            Self::Unreachable(cause) | Self::Untrusted(cause) | Self::Declined(cause) => cause,
        }
    }
}
