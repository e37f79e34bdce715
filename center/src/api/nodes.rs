use tierce_proto::{self as pb, nodes_server::Nodes};
use tonic::{Request, Response, Status, metadata::MetadataValue};

use super::{Api, Reply};
use crate::dispatch;

#[tonic::async_trait]
impl Nodes for Api {
    async fn greet(&self, request: Request<pb::GreetRequest>) -> Reply<pb::GreetResponse> {
        if request.get_ref().has_released {
            self.node.catch_up().await;
        }
        Ok(Response::new(pb::GreetResponse {}))
    }

    async fn forward(&self, request: Request<pb::ForwardRequest>) -> Reply<pb::ForwardResponse> {
        let reply = self.node.take_forwarded(request.into_inner()).await.map_err(|error| {
            let mut status = Status::from(error);
            status.metadata_mut().insert(dispatch::FROM_OWNER, MetadataValue::from_static("1"));
            status
        })?;
        Ok(Response::new(pb::ForwardResponse { reply }))
    }

    async fn dial(&self, request: Request<pb::RegisterRequest>) -> Reply<pb::PingResponse> {
        let pinged = self.node.dialler().ping(request.get_ref()).await;
        pinged.map_err(|_| Status::failed_precondition("this node cannot reach the worker either"))?;
        Ok(Response::new(pb::PingResponse {}))
    }
}
