//! What submits and callbacks share: a request stores all of its items or none.

use futures_util::future::join_all;
use tierce_proto::{
    SendRequest, SubmitRequest, SubmitResponse, callbacks_client::CallbacksClient, runs_client::RunsClient,
};
use tonic::{Response, Status};

use super::{
    CALL_DEADLINE, Client,
    combiner::{Call, Combiner},
};
use crate::{Connection, Error, Submitted};

pub(crate) trait Batch: prost::Message + Clone + 'static {
    const ITEMS: &str;

    fn keys(&self) -> impl ExactSizeIterator<Item = &String>;

    fn append(&mut self, other: &Self);

    fn combiner(client: &Client) -> &Combiner<Self>;

    fn request(self, connection: Connection) -> impl Future<Output = Result<Response<SubmitResponse>, Status>> + Send;
}

impl<B: Batch> Call for B {
    type Reply = Vec<Submitted>;

    fn combiner(client: &Client) -> &Combiner<Self> {
        <B as Batch>::combiner(client)
    }

    async fn send(client: &Client, batches: Vec<Self>) -> Vec<Result<Self::Reply, Error>> {
        let mut all = batches[0].clone();
        batches[1..].iter().for_each(|batch| all.append(batch));
        match store(client, all).await {
            Ok(runs) => {
                let mut runs = runs.into_iter();
                batches.iter().map(|batch| Ok(runs.by_ref().take(batch.keys().len()).collect())).collect()
            }
            // More requests would only add to the load.
            Err(error) if error.is_passing_refusal() => vec![Err(error); batches.len()],
            // Nothing was stored, and one caller's mistake must not fail the others.
            Err(Error::Refused { .. }) if batches.len() > 1 => {
                join_all(batches.into_iter().map(|batch| store(client, batch))).await
            }
            Err(error) => vec![Err(error); batches.len()],
        }
    }
}

pub(crate) async fn store<B: Batch>(client: &Client, batch: B) -> Result<Vec<Submitted>, Error> {
    let asked = batch.keys().len();
    let stored = client.connection.within(CALL_DEADLINE, batch.request(client.connection.clone())).await?.runs;
    if stored.len() != asked {
        return Err(Error::OutcomeUnknown(format!("it named {} runs for {asked} {}", stored.len(), B::ITEMS)));
    }
    Ok(stored)
}

impl Batch for SubmitRequest {
    const ITEMS: &str = "submissions";

    fn keys(&self) -> impl ExactSizeIterator<Item = &String> {
        self.runs.iter().map(|run| &run.key)
    }

    fn append(&mut self, other: &Self) {
        self.runs.extend_from_slice(&other.runs);
    }

    fn combiner(client: &Client) -> &Combiner<Self> {
        &client.combiners.submits
    }

    async fn request(self, connection: Connection) -> Result<Response<SubmitResponse>, Status> {
        RunsClient::new(connection).submit(self).await
    }
}

impl Batch for SendRequest {
    const ITEMS: &str = "callbacks";

    fn keys(&self) -> impl ExactSizeIterator<Item = &String> {
        self.callbacks.iter().map(|callback| &callback.key)
    }

    fn append(&mut self, other: &Self) {
        self.callbacks.extend_from_slice(&other.callbacks);
    }

    fn combiner(client: &Client) -> &Combiner<Self> {
        &client.combiners.callbacks
    }

    async fn request(self, connection: Connection) -> Result<Response<SubmitResponse>, Status> {
        CallbacksClient::new(connection).send(self).await
    }
}
