use tierce_proto::{
    ListResultsRequest, ListResultsResponse, RegisterRequest, StageRequest, runs_client::RunsClient,
    workers_client::WorkersClient,
};

use crate::{Connection, Error, MAX_ANSWER_BYTES, client::CALL_DEADLINE, context::Link};

/// Makes the handlers' own calls to the center, in the worker's name.
pub(super) struct CenterLink {
    app: String,
    worker_id: String,
    connection: Connection,
}

impl CenterLink {
    pub fn new(worker: &RegisterRequest, connection: Connection) -> Self {
        Self { app: worker.app.clone(), worker_id: worker.worker_id.clone(), connection }
    }
}

#[tonic::async_trait]
impl Link for CenterLink {
    async fn stage(&self, chunk: StageRequest) -> Result<(), Error> {
        let request = StageRequest { app: self.app.clone(), worker_id: self.worker_id.clone(), ..chunk };
        let mut center = WorkersClient::new(self.connection.clone());
        self.connection.within(CALL_DEADLINE, center.stage(request)).await.map(drop)
    }

    async fn list_results(&self, request: ListResultsRequest) -> Result<ListResultsResponse, Error> {
        let mut center = RunsClient::new(self.connection.clone()).max_decoding_message_size(MAX_ANSWER_BYTES);
        self.connection.within(CALL_DEADLINE, center.list_results(request)).await
    }

    fn may_heal(&self, error: &Error) -> bool {
        self.connection.may_heal(error)
    }
}
