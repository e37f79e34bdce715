//! Checks a call's envelope in its first bytes, so that nothing more of a stranger's call is read or decoded.

use std::{
    convert::Infallible,
    fmt,
    sync::Arc,
    task::{Context, Poll},
};

use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::Frame;
use prost::Message;
use tierce_proto::{
    Envelope,
    task_dispatcher_server::{SERVICE_NAME, TaskDispatcherServer},
};
use tonic::{
    Status,
    body::Body,
    codegen::{
        BoxFuture, Bytes, Service,
        http::{Request, Response},
    },
    server::NamedService,
};

use super::{
    Dispatcher,
    port::{STRANGER_TIME, Standing},
};
use crate::MAX_MESSAGE_BYTES;

/// gRPC's flag and length, ahead of the message.
const PREFIX_BYTES: usize = 5;
/// Field 1, with a length. Every call has its envelope there, and the center writes fields in order.
const ENVELOPE_TAG: u8 = 0x0a;
/// Room for any envelope that the center writes.
const OPENING_BYTES: usize = 512;

/// The gRPC service that the center calls, for the app's own tonic server; see [`Worker::mount`](crate::Worker::mount).
#[derive(Clone)]
pub struct WorkerService(Arc<Dispatcher>);

impl WorkerService {
    pub(super) fn new(dispatcher: Arc<Dispatcher>) -> Self {
        Self(dispatcher)
    }

    /// Gives the request back whole if it is the center's.
    async fn admit(&self, request: Request<Body>) -> Result<Request<Body>, Status> {
        let (head, mut body) = request.into_parts();
        let opening = tokio::time::timeout(STRANGER_TIME, read_opening(&mut body)).await;
        let opening = opening.map_err(|_| Status::deadline_exceeded("the call's envelope did not come in time"))??;
        let envelope = envelope_in(&opening).ok_or_else(|| Status::unauthenticated("the call has no envelope"))?;
        self.0.authenticate(Some(envelope))?;
        head.extensions.get().into_iter().for_each(Standing::trust);
        let whole = stream::iter([Ok(Frame::data(opening))]).chain(BodyStream::new(body));
        Ok(Request::from_parts(head, Body::new(StreamBody::new(whole))))
    }
}

/// Reads until it has enough for an envelope, or the body ends.
async fn read_opening(body: &mut Body) -> Result<Bytes, Status> {
    let mut opening = Vec::new();
    while opening.len() < OPENING_BYTES
        && let Some(frame) = body.frame().await
    {
        opening.extend_from_slice(&frame?.into_data().unwrap_or_default());
    }
    Ok(opening.into())
}

fn envelope_in(opening: &[u8]) -> Option<Envelope> {
    Envelope::decode_length_delimited(opening.get(PREFIX_BYTES..)?.strip_prefix(&[ENVELOPE_TAG])?).ok()
}

impl Service<Request<Body>> for WorkerService {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let service = self.clone();
        Box::pin(async move {
            match service.admit(request).await {
                Ok(request) => {
                    let server = TaskDispatcherServer::from_arc(service.0);
                    server.max_decoding_message_size(MAX_MESSAGE_BYTES).call(request).await
                }
                Err(refusal) => Ok(refusal.into_http()),
            }
        })
    }
}

impl NamedService for WorkerService {
    const NAME: &str = SERVICE_NAME;
}

impl fmt::Debug for WorkerService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorkerService").finish_non_exhaustive()
    }
}
