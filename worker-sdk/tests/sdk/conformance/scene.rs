//! A registered worker's process, and the center's side of it, which a scenario plays.

use serde_json::{Value, json};
use tierce_sdk::proto::{dispatch_response::Answer, task_dispatcher_client::TaskDispatcherClient, *};
use tokio::net::{TcpListener, TcpStream};
use tonic::{Code, transport::Channel};

use super::{
    cable::Cable,
    probe::{Language, Process},
};
use crate::{
    center::{Call, Center},
    harness::{NO_HEARTBEAT, envelope, invoke, is_last, registered, starting},
};

pub struct Scene {
    pub center: Center,
    pub cable: Cable,
    pub process: Process,
    pub worker: RegisterRequest,
    pub dispatcher: TaskDispatcherClient<Channel>,
    pub epoch: u64,
    pub sequence: u64,
}

impl Scene {
    /// It asks for no heartbeat, so a worker must report whatever a scenario awaits because it is news.
    pub async fn start(language: Language) -> Self {
        let mut center = Center::start();
        let cable = Cable::to(&center.url).await;
        let process = Process::start(language, &cable.url, false);
        let call = center.registers.next().await;
        let mut dispatcher = TaskDispatcherClient::connect(format!("http://{}", call.request.address)).await.unwrap();
        dispatcher.ping(PingRequest { envelope: Some(envelope(&call.request, 0, 0)) }).await.unwrap();
        let worker = call.answer(registered(NO_HEARTBEAT));
        Self { center, cable, process, worker, dispatcher, epoch: 1, sequence: 0 }
    }

    pub fn next_envelope(&mut self) -> Envelope {
        self.sequence += 1;
        envelope(&self.worker, self.epoch, self.sequence)
    }

    pub async fn send_in(&mut self, envelope: &Envelope, call: DispatchRequest) -> Result<Vec<Answer>, Code> {
        let answer = self.dispatcher.dispatch(DispatchRequest { envelope: Some(envelope.clone()), ..call }).await;
        Ok(answer.map_err(|status| status.code())?.get_ref().answers().collect())
    }

    pub async fn send(&mut self, call: DispatchRequest) -> Vec<Answer> {
        let envelope = self.next_envelope();
        self.send_in(&envelope, call).await.unwrap()
    }

    pub async fn dispatch(&mut self, invocations: impl IntoIterator<Item = Invocation>) -> Vec<Answer> {
        self.send(starting(invocations)).await
    }

    pub async fn sync_in(&mut self, envelope: &Envelope) -> Result<SyncResponse, Code> {
        let answer = self.dispatcher.sync(SyncRequest { envelope: Some(envelope.clone()) }).await;
        Ok(answer.map_err(|status| status.code())?.into_inner())
    }

    pub async fn sync(&mut self) -> SyncResponse {
        let envelope = self.next_envelope();
        self.sync_in(&envelope).await.unwrap()
    }

    /// What a Sync names, such as `a running, b finished`.
    pub async fn held(&mut self) -> String {
        let state = |held: &HeldAttempt| if held.running_for.is_some() { "running" } else { "finished" };
        listed(self.sync().await.held.iter().map(|held| format!("{} {}", held.run_id, state(held))))
    }

    /// For when reports cannot tell.
    pub async fn until_running(&mut self, count: usize) {
        while self.sync().await.held.iter().filter(|held| held.running_for.is_some()).count() != count {}
    }

    /// An acknowledgement and the next call take different connections, so either may arrive first.
    pub async fn until_it_holds_nothing(&mut self) {
        while !self.sync().await.held.is_empty() {}
    }

    /// Starts a run of `wait`, which returns once the connection is dropped.
    pub async fn start_waiting(&mut self, run_id: &str) -> TcpStream {
        let gate = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = gate.local_addr().unwrap().port();
        assert_eq!(self.dispatch([call(run_id, "wait", [json!(port)])]).await, [Answer::Accepted]);
        gate.accept().await.unwrap().0
    }

    /// The next report that is wanted, unanswered. Those before it must have no outcomes.
    pub async fn report_that(&mut self, is_wanted: fn(&ReportRequest) -> bool) -> Call<ReportRequest, ReportResponse> {
        loop {
            let report = self.center.reports.next().await;
            assert_eq!((&*report.request.app, &report.request.worker_id), ("shop", &self.worker.worker_id));
            if is_wanted(&report.request) {
                return report;
            }
            assert_eq!(told(&report.answer(ReportResponse::default()).outcomes), "");
        }
    }

    pub async fn report_with_outcomes(&mut self) -> Call<ReportRequest, ReportResponse> {
        self.report_that(|report| !report.outcomes.is_empty()).await
    }

    /// Acknowledges reports until they have brought this many outcomes.
    pub async fn outcomes(&mut self, count: usize) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        while outcomes.len() < count {
            outcomes.extend(self.report_with_outcomes().await.answer(ReportResponse::default()).outcomes);
        }
        outcomes
    }

    /// Drains the worker, which proves that it has started nothing else and has nothing more to tell.
    pub async fn end(mut self) {
        self.process.terminate();
        let last = self.report_that(is_last).await.answer(ReportResponse::default());
        assert_eq!(told(&last.outcomes), "");
        assert_eq!(self.process.exit_code().await, Some(0));
    }
}

/// The first attempt of a run of the probe's method, in the overload for these strings and numbers.
pub fn call<const N: usize>(run_id: impl ToString, method: &str, args: [Value; N]) -> Invocation {
    let parameter_types = args.iter().map(|arg| if arg.is_string() { "string" } else { "int64" }.into()).collect();
    Invocation { parameter_types, args: args.map(|arg| arg.to_string()).into(), ..invoke(run_id, method) }
}

/// Such as `a succeeded 1, b cancelled`. Results are written anew, since JSON has several spellings.
pub fn told(outcomes: &[Outcome]) -> String {
    listed(outcomes.iter().map(|outcome| {
        let result = serde_json::from_str(&outcome.result).ok().filter(|result: &Value| !result.is_null());
        let result = result.map(|result| format!(" {result}")).unwrap_or_default();
        format!("{} {}{result}", outcome.run_id, outcome.kind().as_str_name())
    }))
}

fn listed(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<_> = items.collect();
    items.sort();
    items.join(", ")
}
