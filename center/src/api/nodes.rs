use tierce_proto::{self as pb, nodes_server::Nodes};
use tonic::{Request, Response, Status};

use super::{Api, Reply};
use crate::dispatch;

#[tonic::async_trait]
impl Nodes for Api {
    async fn greet(&self, _: Request<pb::GreetRequest>) -> Reply<pb::GreetResponse> {
        Ok(Response::new(pb::GreetResponse {}))
    }

    async fn forward(&self, request: Request<pb::ForwardRequest>) -> Reply<pb::ForwardResponse> {
        Ok(Response::new(pb::ForwardResponse { reply: self.node.take_forwarded(request.into_inner()).await? }))
    }

    async fn dial(&self, request: Request<pb::RegisterRequest>) -> Reply<pb::PingResponse> {
        let pb::RegisterRequest { address, worker_id, secret, .. } = request.get_ref();
        let pinged = dispatch::ping(address, worker_id, secret).await;
        pinged.map_err(|_| Status::failed_precondition("this node cannot reach the worker either"))?;
        Ok(Response::new(pb::PingResponse {}))
    }
}
