//! The workloads of callbacks.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use clap::{Args, value_parser};
use serde_json::json;
use tierce_proto::callbacks_client::CallbacksClient;
use tierce_proto::{CreateEndpointRequest, EndpointRequest, EndpointSpec};
use tierce_rig::{Center, Port};
use tierce_sdk::{Callback, Client, Connection};
use tokio::time::sleep;
use uuid::Uuid;

use crate::Result;
use crate::audit::same_runs;
use crate::center::{APP, BATCH, connect, crash, live_runs, run_ids};
use crate::figures::{Figures, per_second_since, rss_mb};
use crate::pace::{from_callers, until};
use crate::receiver::Receiver;

const BODY: &[u8] = &[b'7'; 200];
/// How long a restarted center works on its backlog before its memory is read.
const HOLD: Duration = Duration::from_secs(2);

/// The endpoints that callbacks go to in turn. All have the default settings and one URL.
#[derive(Args, Clone, Copy)]
pub struct Endpoints {
    /// How many endpoints the callbacks are spread over
    #[arg(long = "endpoints", value_name = "K", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    count: u32,
    /// For `backlog`: the endpoints are paused, so no attempt is made
    #[arg(long)]
    paused: bool,
}

pub enum Sending {
    InBatches,
    Singly,
}

pub async fn deliver(center: &Center, n: usize, endpoints: Endpoints, sending: Sending) -> Result<Figures> {
    if endpoints.paused {
        return Err("a paused endpoint is delivered nothing; use --paused with `backlog`".into());
    }
    let (connection, receiver) = (connect(center)?, Receiver::start(BODY).await?);
    endpoints.create(&connection, &receiver.url).await?;
    let client = Client::with_connection(APP, connection.clone());

    let began = SystemTime::now();
    let sent = match sending {
        Sending::InBatches => send_batches(&client, n, |index| endpoints.callback(index)).await?,
        Sending::Singly => send_singly(&client, n, endpoints).await?,
    };
    until("every callback to be recorded", async || Ok(live_runs(&connection, APP).await? == 0)).await?;
    let figures = vec![("callbacks_per_s", per_second_since(began, n)?), rss_mb(center.process.peak_rss_kib())];

    same_runs(&sent, &run_ids(&connection, "succeeded", None).await?, "in the history")?;
    same_runs(&sent, &receiver.ids(), "received")?;
    eprintln!("checked: each of {} callbacks was received once and is in the history", sent.len());
    Ok(figures)
}

/// `restart_ms` runs from the kill until the center counts its backlog again.
pub async fn backlog(center: &mut Center, n: usize, endpoints: Endpoints) -> Result<Figures> {
    let (connection, refusing) = (connect(center)?, Port::reserve());
    endpoints.create(&connection, &format!("http://{}/hook", refusing.address())).await?;
    let client = Client::with_connection(APP, connection.clone());
    let sent = send_batches(&client, n, |index| endpoints.callback(index).subject(format!("order-{index}"))).await?;
    if !endpoints.paused {
        let last = sent[n - 1].to_string();
        until("the last callback to be tried", async || Ok(client.run(&last).await?.tiers_spent > 0)).await?;
    }
    let before = center.process.peak_rss_kib();

    let restart_ms = crash(center).await?.as_millis();
    let connection = connect(center)?;
    sleep(HOLD).await;
    let after = center.process.peak_rss_kib();
    eprintln!("peak memory: {} MB before the kill, {} MB after", before / 1024, after / 1024);

    // Runs that go on changing state would slip between the pages of the list.
    endpoints.pause(&connection).await?;
    until("the attempts to end", async || Ok(run_ids(&connection, "running", None).await?.is_empty())).await?;
    same_runs(&sent, &run_ids(&connection, "waiting", None).await?, "waiting")?;
    eprintln!("checked: each of {n} callbacks is still waiting");
    Ok(vec![("restart_ms", json!(restart_ms)), rss_mb(before.max(after))])
}

impl Endpoints {
    fn name(self, index: usize) -> String {
        format!("{APP}/receiver-{}", index % self.count as usize)
    }

    fn callback(self, index: usize) -> Callback {
        Callback::to(self.name(index)).body(BODY)
    }

    async fn create(self, connection: &Connection, url: &str) -> Result {
        let (callbacks, url) = (CallbacksClient::new(connection.clone()), url.to_owned());
        from_callers(self.count as usize, move |index| {
            let spec = Some(EndpointSpec { name: self.name(index), url: url.clone(), ..Default::default() });
            let request = CreateEndpointRequest { spec, paused: self.paused, ..Default::default() };
            let mut callbacks = callbacks.clone();
            async move { Ok(callbacks.create_endpoint(request).await.map(drop)?) }
        })
        .await
    }

    async fn pause(self, connection: &Connection) -> Result {
        let callbacks = CallbacksClient::new(connection.clone());
        from_callers(self.count as usize, move |index| {
            let mut callbacks = callbacks.clone();
            async move { Ok(callbacks.pause_endpoint(EndpointRequest { name: self.name(index) }).await.map(drop)?) }
        })
        .await
    }
}

async fn send_batches(client: &Client, n: usize, callback: impl Fn(usize) -> Callback) -> Result<Vec<Uuid>> {
    let mut sent = Vec::with_capacity(n);
    for start in (0..n).step_by(BATCH) {
        for run in client.callback_batch((start..n).take(BATCH).map(&callback)).await? {
            sent.push(run.id.parse()?);
        }
    }
    Ok(sent)
}

async fn send_singly(client: &Client, n: usize, endpoints: Endpoints) -> Result<Vec<Uuid>> {
    let sent = Arc::new(Mutex::new(Vec::with_capacity(n)));
    let shared = (client.clone(), sent.clone());
    from_callers(n, move |index| {
        let (client, sent) = shared.clone();
        async move {
            let id = client.callback(endpoints.callback(index)).await?.id.parse()?;
            sent.lock().unwrap().push(id);
            Ok(())
        }
    })
    .await?;
    Ok(std::mem::take(&mut sent.lock().unwrap()))
}
