//! The sample app's work orders, of which it tells the ERP by callback and the CRM by a guarded call.

use std::convert::Infallible;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tierce_proto::{CreateEndpointRequest, EditEndpointRequest, EndpointSpec};
use tierce_sdk::{Callback, Client, Failure, Guarded, Outcome, Submission, bean};
use tokio::time::sleep;
use tonic::Code;

use super::{
    erp::REFUSED_ATTEMPTS,
    shop::{WORK, failed},
};
use crate::{api::Api, error::Result, run};

const ENDPOINT: &str = "shop/erp";

pub struct Orders {
    pub client: Client,
}

#[bean]
impl Orders {
    /// Tells the CRM of an order's status, unless it has heard of this change or a later one.
    #[handler]
    async fn notify(&self, order: String, status: String, changed_at: String) -> Outcome<String> {
        let changed_at: Timestamp = changed_at.parse().map_err(Failure::permanent)?;
        let call = async {
            sleep(WORK).await;
            Ok::<_, Infallible>(())
        };
        let guard = self.client.ledger().guard("crm://orders/status", &order, changed_at);
        Ok(match guard.repeat_if_uncertain().run(call).await? {
            Guarded::Completed(()) => format!("told the CRM: {order} is {status}"),
            Guarded::Duplicate => format!("duplicate: the CRM knows that {order} is {status}"),
            Guarded::Outdated => format!("outdated: {order} is no longer {status}"),
            Guarded::Skipped => "skipped: calls to the CRM are switched off".into(),
            Guarded::Locked(locked) => Err(locked)?,
            Guarded::Uncertain(_) => Err("an earlier call may have gone through; ask the CRM")?,
        })
    }
}

/// Points the endpoint at `url`, which is new at every start.
pub async fn define_endpoint(api: &Api, url: &str) -> Result {
    let (name, url, expect_json) = (ENDPOINT.into(), url.into(), "code=0".into());
    let spec = Some(EndpointSpec { name, url, expect_json, ..Default::default() });
    let define = async {
        let mut callbacks = api.callbacks();
        match callbacks.create_endpoint(CreateEndpointRequest { spec: spec.clone(), ..Default::default() }).await {
            Err(status) if status.code() == Code::AlreadyExists => {
                callbacks.edit_endpoint(EditEndpointRequest { spec, fields: vec!["url".into()] }).await
            }
            answer => answer,
        }
    };
    api.ask(define).await.map(drop)
}

/// Sends a callback whose tiers outlast the ERP's refusals, and one whose tiers end one attempt too soon.
pub async fn call_back(client: &Client) -> Result {
    let too_few = format!("1s*{}", REFUSED_ATTEMPTS - 1);
    for (order, status, tiers) in [("order-7", "shipped", "1s*2,2s,5s"), ("order-8", "returned", &too_few)] {
        let callback = Callback::to(ENDPOINT).json(json!({ "order": order, "status": status })).tiers(tiers);
        // As the latest, it does not wait behind one that an earlier start left parked.
        client.callback(callback.subject(order).timestamp(Timestamp::now()).latest()).await.map_err(failed)?;
    }
    Ok(())
}

/// Hands the app a message, then the same one again, then an older one, as a queue might.
pub async fn deliver_messages(api: &Api, client: &Client) -> Result {
    let now = Timestamp::now();
    for (status, changed_at) in [("shipped", now), ("shipped", now), ("packed", now - SignedDuration::from_mins(5))] {
        let message = Submission::new("orders.notify").arg("order-7").arg(status).arg(changed_at.to_string());
        run::wait(api, &client.submit(message).await.map_err(failed)?.id).await?;
    }
    Ok(())
}
