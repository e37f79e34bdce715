use std::collections::BTreeMap;

use tierce_proto::{self as pb, runs_server::Runs};
use tonic::{Request, Response, Status};

use super::{Api, Reply, access::open, optional, page_size};
use crate::{
    model::{AppName, Caller, EndpointName, Refusal, RunId, State, TaskName, instant},
    node,
    schedule::{parse_duration, parse_time, quoted},
    store::RunFilter,
};

#[tonic::async_trait]
impl Runs for Api {
    async fn submit(&self, request: Request<pb::SubmitRequest>) -> Reply<pb::SubmitResponse> {
        let (caller, request) = open(request)?;
        Ok(Response::new(self.node.ask(&request.app.parse()?, &caller, request).await?))
    }

    async fn get_run(&self, request: Request<pb::GetRunRequest>) -> Reply<pb::GetRunResponse> {
        let (caller, request) = open(request)?;
        let read = || async {
            let mut run = self.stored_run(&request.id).await?;
            self.explain(&caller, std::slice::from_mut(&mut run)).await;
            Ok(run)
        };
        let (run, cursor) = self.long_poll(&request.cursor, read).await?;
        Ok(Response::new(pb::GetRunResponse { run: Some(run), cursor }))
    }

    async fn list_runs(&self, request: Request<pb::ListRunsRequest>) -> Reply<pb::ListRunsResponse> {
        let (caller, request) = open(request)?;
        let (filter, limit) = (self.run_filter(&request)?, page_size(request.limit, 50)?);
        self.check_filter(filter.app.as_ref()).await?;
        let read = || async {
            let (mut runs, next) = self.node.store().list_runs(&filter, limit).await?;
            runs.retain(|run| request.error.is_empty() || has_error(run, &request.error.to_lowercase()));
            self.explain(&caller, &mut runs).await;
            runs.retain(|run| filter.state.is_none_or(|state| run.state() == state));
            Ok(pb::ListRunsResponse {
                runs,
                next_page: next.map(|page| page.to_string()).unwrap_or_default(),
                cursor: String::new(),
            })
        };
        let (list, cursor) = self.long_poll(&request.cursor, read).await?;
        Ok(Response::new(pb::ListRunsResponse { cursor, ..list }))
    }

    async fn retry_run(&self, request: Request<pb::RetryRunRequest>) -> Reply<pb::Run> {
        self.ask_of_run(request, |request| &request.id).await
    }

    async fn cancel_run(&self, request: Request<pb::CancelRunRequest>) -> Reply<pb::Run> {
        self.ask_of_run(request, |request| &request.id).await
    }

    async fn resolve_run(&self, request: Request<pb::ResolveRunRequest>) -> Reply<pb::Run> {
        self.ask_of_run(request, |request| &request.id).await
    }
}

impl Api {
    async fn stored_run(&self, id: &str) -> Result<pb::Run, Status> {
        let id: RunId = id.parse()?;
        Ok(self.node.store().run(id).await?.ok_or_else(|| id.unknown())?)
    }

    async fn ask_of_run<C: node::Request>(&self, request: Request<C>, id: fn(&C) -> &String) -> Reply<C::Reply> {
        let (caller, command) = open(request)?;
        let app = self.stored_run(id(&command)).await?.app.parse()?;
        Ok(Response::new(self.node.ask(&app, &caller, command).await?))
    }

    /// Replaces each waiting or running run with its engine's account of it.
    async fn explain(&self, caller: &Caller, runs: &mut [pb::Run]) {
        let mut by_app = BTreeMap::<AppName, BTreeMap<String, &mut pb::Run>>::new();
        for run in runs.iter_mut().filter(|run| matches!(run.state(), State::Waiting | State::Running)) {
            if let Ok(app) = run.app.parse() {
                by_app.entry(app).or_default().insert(run.id.clone(), run);
            }
        }
        let explained = by_app.into_iter().map(async |(app, mut runs)| {
            match self.node.ask(&app, caller, pb::ExplainRuns { ids: runs.keys().cloned().collect() }).await {
                Ok(explained) => {
                    for run in explained.runs {
                        if let Some(stored) = runs.remove(&run.id) {
                            *stored = run;
                        }
                    }
                }
                Err(_) => runs
                    .into_values()
                    .for_each(|run| run.reason = "its app does not answer; see `tierce status`".into()),
            }
        });
        futures_util::future::join_all(explained).await;
    }

    fn run_filter(&self, request: &pb::ListRunsRequest) -> Result<RunFilter, Refusal> {
        let task = optional::<TaskName>(&request.task)?;
        let endpoint = optional::<EndpointName>(&request.endpoint)?;
        let app =
            optional(&request.app)?.or(task.as_ref().map(TaskName::app)).or(endpoint.as_ref().map(EndpointName::app));
        let zone = optional(&request.zone)?.unwrap_or_else(|| self.node.settings().zone.clone());
        let first_at = |field: &str, text: &str| {
            let at = match parse_duration(text) {
                _ if text.is_empty() => return Ok(None),
                Ok(ago) => instant::before(self.node.clock().now().wall, ago),
                Err(_) => parse_time(text, &zone).map_err(|invalid| {
                    Refusal::Invalid(format!("{field}: {invalid}; a duration such as `2h` means that long ago"))
                })?,
            };
            Ok::<_, Refusal>(Some(RunId::first_at(at)))
        };
        Ok(RunFilter {
            app,
            task,
            endpoint,
            state: (!request.state.is_empty()).then(|| parse_state(&request.state)).transpose()?,
            key: Some(request.key.clone()).filter(|key| !key.is_empty()),
            from: first_at("since", &request.since)?,
            before: first_at("until", &request.until)?,
            page: optional(&request.page)?,
        })
    }
}

fn has_error(run: &pb::Run, lower_case: &str) -> bool {
    let failed = run.attempts.last().filter(|attempt| !attempt.error.is_empty());
    failed.is_some_and(|attempt| {
        [&*attempt.error, &String::from_utf8_lossy(&attempt.reply)]
            .iter()
            .any(|text| text.to_lowercase().contains(lower_case))
    })
}

fn parse_state(text: &str) -> Result<State, Refusal> {
    State::from_str_name(&text.trim().to_ascii_lowercase()).filter(|&state| state != State::Unspecified).ok_or_else(
        || {
            let states = "waiting, running, succeeded, failed, parked, cancelled, skipped";
            Refusal::Invalid(format!("{} is not a run's state; use one of {states}", quoted(text)))
        },
    )
}
