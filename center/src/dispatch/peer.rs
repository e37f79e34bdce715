//! Calls another node.

use std::time::Duration;

use tierce_proto::{self as pb, NODE_TLS_NAME, TRY_ANOTHER_NODE, nodes_client::NodesClient};
use tonic::{
    Code, Request, Status,
    metadata::{Ascii, MetadataValue},
    transport::Channel,
};

use super::rpc;

/// The metadata key that tells the owner's own refusal from a failure on the way.
pub const FROM_OWNER: &str = "tierce-from-owner";

const GREETING_DEADLINE: Duration = Duration::from_secs(2);
/// Longer than the other node's own ping.
const DIAL_DEADLINE: Duration = Duration::from_secs(6);

/// Cheap to clone. It connects at the first call, and again as needed.
#[derive(Clone)]
pub struct Peer {
    client: NodesClient<Channel>,
    authorization: MetadataValue<Ascii>,
}

/// Why a forwarded command has no reply.
pub enum Unforwarded {
    /// The owner's own answer, which the caller gets as it is.
    Answered(Status),
    /// The node did nothing, and says why.
    Declined(String),
    NotSent(String),
    Unclear(String),
}

impl Peer {
    pub fn new(address: &str, secret: &str, certificate: &str) -> Result<Self, String> {
        // A connection whose packets vanish would otherwise hold its calls for as long as TCP tries.
        let endpoint = rpc::endpoint(address, Some((NODE_TLS_NAME, certificate)))?
            .http2_keep_alive_interval(Duration::from_secs(1));
        let channel = endpoint.keep_alive_timeout(Duration::from_secs(5)).connect_lazy();
        Ok(Self {
            // Only nodes answer, and each bounds what it sends.
            client: NodesClient::new(channel).max_decoding_message_size(usize::MAX),
            authorization: format!("Bearer {secret}").parse().map_err(|_| "its secret cannot be read")?,
        })
    }

    pub async fn greet(mut self, greeting: pb::GreetRequest) -> Result<(), String> {
        let request = self.request(greeting);
        match tokio::time::timeout(GREETING_DEADLINE, self.client.greet(request)).await {
            Ok(answer) => answer.map(drop).map_err(|status| cause(&status)),
            Err(_) => Err(format!("it did not answer within {GREETING_DEADLINE:?}")),
        }
    }

    /// Whether that node can reach the worker.
    pub async fn can_dial(mut self, worker: &pb::RegisterRequest) -> bool {
        let request = self.request(pb::RegisterRequest { handlers: Vec::new(), ..worker.clone() });
        matches!(tokio::time::timeout(DIAL_DEADLINE, self.client.dial(request)).await, Ok(Ok(_)))
    }

    /// It has no deadline of its own.
    pub async fn forward(mut self, command: pb::ForwardRequest) -> Result<Vec<u8>, Unforwarded> {
        let request = self.request(command);
        self.client.forward(request).await.map(|answer| answer.into_inner().reply).map_err(|status| match status {
            _ if rpc::never_left(&status) || status.code() == Code::Unauthenticated => {
                Unforwarded::NotSent(cause(&status))
            }
            _ if status.metadata().contains_key(TRY_ANOTHER_NODE) => Unforwarded::Declined(status.message().into()),
            _ if status.metadata().contains_key(FROM_OWNER) => {
                Unforwarded::Answered(Status::new(status.code(), status.message()))
            }
            _ => Unforwarded::Unclear(cause(&status)),
        })
    }

    fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request.metadata_mut().insert("authorization", self.authorization.clone());
        request
    }
}

fn cause(status: &Status) -> String {
    match status.code() {
        Code::Unauthenticated => "another node answers there".into(),
        _ => match rpc::root_cause(status) {
            cause if cause.contains("invalid peer certificate") => "another node answers there".into(),
            cause => cause,
        },
    }
}
