//! A real worker on the mock center, and a bean that behaves as a test tells it.

use std::{
    future::pending,
    sync::{Arc, Condvar, Mutex},
    time::Duration,
};

use tierce_sdk::{
    Context, Error, Failure, Handler, Worker, bean,
    proto::{dispatch_response::Answer, task_dispatcher_client::TaskDispatcherClient, *},
};
use tokio::sync::{Semaphore, watch};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tonic::{Status, transport::Channel};

use crate::center::{Center, soon};

/// So long that a report within a test is never a heartbeat.
pub const NO_HEARTBEAT: Duration = Duration::from_secs(3600);

pub struct Probe {
    entered: watch::Sender<usize>,
    gate: Semaphore,
    thread_gate: (Mutex<bool>, Condvar),
}

#[bean]
impl Probe {
    #[handler]
    async fn quick(&self) -> tierce_sdk::Outcome {
        self.enter();
        Ok(())
    }

    #[handler]
    async fn wait(&self) -> tierce_sdk::Outcome {
        self.enter();
        let _ = self.gate.acquire().await;
        Ok(())
    }

    #[handler]
    async fn block(&self) -> tierce_sdk::Outcome {
        self.enter();
        let (open, opened) = &self.thread_gate;
        drop(opened.wait_while(open.lock().unwrap(), |open| !*open).map_err(Failure::local)?);
        Ok(())
    }

    #[handler]
    async fn hand_back(&self, cx: &Context) -> tierce_sdk::Outcome {
        self.enter();
        cx.draining().await;
        Err(Failure::snooze(Duration::ZERO))
    }

    #[handler]
    async fn advance(&self, cx: &Context) -> tierce_sdk::Outcome {
        (0..=1000).for_each(|done| cx.progress(done, 2000));
        pending().await
    }

    #[handler]
    async fn repeat(&self, text: String, times: usize, fail: bool) -> tierce_sdk::Outcome<String> {
        if fail { Err(text.repeat(times).into()) } else { Ok(text.repeat(times)) }
    }
}

impl Probe {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { entered: watch::Sender::new(0), gate: Semaphore::new(0), thread_gate: Default::default() })
    }

    fn enter(&self) {
        self.entered.send_modify(|entered| *entered += 1);
    }

    pub fn entries(&self) -> usize {
        *self.entered.borrow()
    }

    pub async fn entered(&self, times: usize) {
        soon(self.entered.subscribe().wait_for(|&entered| entered >= times)).await.unwrap();
    }

    /// Lets every `wait` and `block` return.
    pub fn release(&self) {
        self.gate.close();
        *self.thread_gate.0.lock().unwrap() = true;
        self.thread_gate.1.notify_all();
    }
}

/// A worker that runs until told to stop.
pub struct Running {
    pub shutdown: CancellationToken,
    task: AbortOnDropHandle<Result<(), Error>>,
}

impl Running {
    pub fn start(worker: Worker) -> Self {
        let shutdown = CancellationToken::new();
        let task = AbortOnDropHandle::new(tokio::spawn(worker.run_until(shutdown.clone().cancelled_owned())));
        Self { shutdown, task }
    }

    pub async fn ended(self) -> Result<(), Error> {
        soon(self.task).await.unwrap()
    }
}

/// A registered worker, and the center's side of it.
pub struct Pair {
    pub center: Center,
    pub worker: Running,
    pub probe: Arc<Probe>,
    pub registration: RegisterRequest,
    pub dispatcher: TaskDispatcherClient<Channel>,
    sequence: u64,
}

impl Pair {
    pub async fn start() -> Self {
        Self::with(NO_HEARTBEAT, |worker| worker).await
    }

    /// A worker that has been given run `a` of this handler.
    pub async fn running<F>(handler: impl Fn(Context) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = tierce_sdk::Outcome<String>> + Send + 'static,
    {
        let mut pair =
            Self::with(NO_HEARTBEAT, |worker| worker.handler(Handler::with_context("probe.given", handler))).await;
        pair.dispatch([invoke("a", "given")]).await;
        pair
    }

    pub async fn with(heartbeat: Duration, configure: impl FnOnce(Worker) -> Worker) -> Self {
        let (mut center, probe) = (Center::start(), Probe::new());
        let worker = Running::start(configure(Worker::new("shop").bean(probe.clone()).connection(center.connection())));
        let registration = center.registers.next().await.answer(registered(heartbeat));
        center.reports.next().await.answer(ReportResponse::default());
        let dispatcher = TaskDispatcherClient::connect(format!("http://{}", registration.address)).await.unwrap();
        Self { center, worker, probe, registration, dispatcher, sequence: 0 }
    }

    pub fn next_envelope(&mut self) -> Envelope {
        self.sequence += 1;
        envelope(&self.registration, 1, self.sequence)
    }

    pub async fn send_in(&mut self, envelope: Envelope, request: DispatchRequest) -> Result<Vec<Answer>, Status> {
        let response = self.dispatcher.dispatch(DispatchRequest { envelope: Some(envelope), ..request }).await?;
        Ok(response.get_ref().answers().collect())
    }

    pub async fn send(&mut self, request: DispatchRequest) -> Vec<Answer> {
        let envelope = self.next_envelope();
        self.send_in(envelope, request).await.unwrap()
    }

    pub async fn dispatch(&mut self, invocations: impl IntoIterator<Item = Invocation>) -> Vec<Answer> {
        self.send(starting(invocations)).await
    }

    pub async fn sync(&mut self) -> SyncResponse {
        let envelope = Some(self.next_envelope());
        self.dispatcher.sync(SyncRequest { envelope }).await.unwrap().into_inner()
    }

    pub async fn report(&mut self) -> ReportRequest {
        self.center.reports.next().await.answer(ReportResponse::default())
    }

    /// The next outcome's kind, and its result or its error.
    pub async fn ending(&mut self) -> (outcome::Kind, String) {
        let outcome = self.outcomes(1).await.remove(0);
        (outcome.kind(), outcome.result + &outcome.error)
    }

    /// Answers reports until they have brought this many outcomes, and sorts those by run id.
    pub async fn outcomes(&mut self, count: usize) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        while outcomes.len() < count {
            outcomes.extend(self.report().await.outcomes);
        }
        outcomes.sort_by(|a, b| a.run_id.cmp(&b.run_id));
        outcomes
    }
}

/// Whether the center takes the worker to have left.
pub fn is_last(report: &ReportRequest) -> bool {
    report.draining && report.held == Some(report.outcomes.len() as u32)
}

pub fn registered(heartbeat: Duration) -> RegisterResponse {
    RegisterResponse { heartbeat: Some(heartbeat.try_into().unwrap()) }
}

pub fn envelope(worker: &RegisterRequest, epoch: u64, sequence: u64) -> Envelope {
    Envelope { worker_id: worker.worker_id.clone(), secret: worker.secret.clone(), epoch, sequence }
}

pub fn starting(invocations: impl IntoIterator<Item = Invocation>) -> DispatchRequest {
    DispatchRequest { invocations: invocations.into_iter().collect(), ..Default::default() }
}

/// The first attempt of a run of one of the probe's methods.
pub fn invoke(run_id: impl ToString, method: &str) -> Invocation {
    Invocation {
        run_id: run_id.to_string(),
        attempt: 1,
        app_name: "shop".into(),
        bean_name: "probe".into(),
        method_name: method.into(),
        ..Default::default()
    }
}

pub fn repeat(run_id: impl ToString, text: &str, times: usize, fail: bool) -> Invocation {
    Invocation {
        parameter_types: ["string", "uint64", "bool"].map(String::from).into(),
        args: vec![serde_json::to_string(text).unwrap(), times.to_string(), fail.to_string()],
        ..invoke(run_id, "repeat")
    }
}

pub fn first_attempt(run_id: &str) -> Vec<AttemptRef> {
    vec![AttemptRef { run_id: run_id.into(), attempt: 1 }]
}
