//! Sends the ledger calls of concurrent callers together.

use tierce_proto::{Step, StepResult, StepsRequest, ledger_client::LedgerClient, step_result::Answer};
use tonic::Status;

use crate::{
    Client, Error,
    client::{
        CALL_DEADLINE,
        combiner::{Call, Combiner},
    },
};

impl Call for Step {
    type Reply = Answer;

    fn combiner(client: &Client) -> &Combiner<Self> {
        &client.combiners.steps
    }

    async fn send(client: &Client, steps: Vec<Self>) -> Vec<Result<Answer, Error>> {
        let (count, mut ledger) = (steps.len(), LedgerClient::new(client.connection.clone()));
        let read =
            |result: StepResult| result.answer.ok_or_else(|| Status::new(result.code.into(), result.message).into());
        match client.connection.within(CALL_DEADLINE, ledger.take_steps(StepsRequest { steps })).await {
            Ok(response) => response.results.into_iter().map(read).collect(),
            Err(error) => vec![Err(error); count],
        }
    }
}
