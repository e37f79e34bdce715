//! Asks for a ticket in such a way that a caller who stops waiting leaves no entry locked.

use futures_util::future::BoxFuture;
use tierce_proto::{PrepareRequest, Step, step::Call, step_result::Answer};
use tokio::runtime::Handle;

use super::{Decision, ticket::Finish};
use crate::{Client, Error, client::combiner};

/// Every try has the request's id, so one that follows a lost reply gets the same ticket.
pub(super) async fn prepare(client: &Client, request: PrepareRequest) -> Result<Decision, Error> {
    client.retrying(true, || try_once(client.clone(), request.clone())).await
}

async fn try_once(client: Client, request: PrepareRequest) -> Result<Decision, Error> {
    let call = async move {
        match combiner::call(&client, Step { call: Some(Call::Prepare(request)) }).await? {
            Answer::Prepared(response) => Decision::read(client, response),
            Answer::Entry(_) => Err(Error::OutcomeUnknown("it answered `prepare` with no decision".to_owned())),
        }
    };
    let mut under_way = UnderWay { call: None, runtime: Handle::current() };
    let decision = under_way.call.insert(Box::pin(call)).await;
    under_way.call = None;
    decision
}

/// Hears a call out if its caller has gone, since the center may grant it all the same.
struct UnderWay {
    call: Option<BoxFuture<'static, Result<Decision, Error>>>,
    runtime: Handle,
}

impl Drop for UnderWay {
    fn drop(&mut self) {
        let Some(call) = self.call.take() else { return };
        self.runtime.spawn(async {
            match call.await {
                // Nobody was told to make the call, so it is known not to have gone through.
                Ok(Decision::Granted(ticket)) => ticket.leave(Finish::Fail),
                Ok(Decision::Uncertain(ticket)) => ticket.leave(Finish::Abandon),
                _ => {}
            }
        });
    }
}
