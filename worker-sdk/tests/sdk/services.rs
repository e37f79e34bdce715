//! The mock center's side of each call.

use prost::Message;
use tierce_sdk::proto::{
    apps_server::Apps, calendars_server::Calendars, callbacks_server::Callbacks, ledger_server::Ledger,
    limits_server::Limits, logs_server::Logs, runs_server::Runs, tasks_server::Tasks, workers_server::Workers, *,
};
use tonic::{Request, Response, Status};

use crate::center::{Outbox, relay};

type Reply<T> = Result<Response<T>, Status>;

#[derive(Clone)]
pub struct Mock {
    pub register: Outbox<RegisterRequest, RegisterResponse>,
    pub report: Outbox<ReportRequest, ReportResponse>,
    pub pull: Outbox<PullRequest, PullResponse>,
    pub stage: Outbox<StageRequest, StageResponse>,
    pub submit: Outbox<SubmitRequest, SubmitResponse>,
    pub result: Outbox<ListResultsRequest, ListResultsResponse>,
    pub send: Outbox<SendRequest, SubmitResponse>,
    pub prepare: Outbox<PrepareRequest, PrepareResponse>,
    pub ticket: Outbox<String, LedgerEntry>,
    pub other: Outbox<(&'static str, Vec<u8>), Vec<u8>>,
}

/// Implements a service. The calls in the first list go to the outboxes that they name, and the rest to `other`.
macro_rules! service {
    (
        $service:ident
        [$($own:ident($own_request:ty) -> $own_response:ty => $outbox:ident,)*]
        [$($rpc:ident($request:ty) -> $response:ty,)*]
    ) => {
        #[tonic::async_trait]
        impl $service for Mock {
            $(async fn $own(&self, request: Request<$own_request>) -> Reply<$own_response> {
                relay(&self.$outbox, request).await
            })*
            $(async fn $rpc(&self, request: Request<$request>) -> Reply<$response> {
                let answer = relay(&self.other, request.map(|request| (stringify!($rpc), request.encode_to_vec())));
                Ok(answer.await?.map(|bytes| Message::decode(&*bytes).unwrap()))
            })*
        }
    };
}

service! { Workers [
    register(RegisterRequest) -> RegisterResponse => register,
    report(ReportRequest) -> ReportResponse => report,
    pull(PullRequest) -> PullResponse => pull,
    stage(StageRequest) -> StageResponse => stage,
] [] }

service! { Runs [
    submit(SubmitRequest) -> SubmitResponse => submit,
    list_results(ListResultsRequest) -> ListResultsResponse => result,
] [
    get_run(GetRunRequest) -> GetRunResponse,
    list_runs(ListRunsRequest) -> ListRunsResponse,
    retry_run(RetryRunRequest) -> Run,
    cancel_run(CancelRunRequest) -> Run,
    resolve_run(ResolveRunRequest) -> Run,
] }

service! { Logs [] [
    write_logs(WriteLogsRequest) -> WriteLogsResponse,
    list_log_lines(ListLogLinesRequest) -> ListLogLinesResponse,
] }

service! { Callbacks [
    send(SendRequest) -> SubmitResponse => send,
] [
    create_endpoint(CreateEndpointRequest) -> Endpoint,
    edit_endpoint(EditEndpointRequest) -> Endpoint,
    get_endpoint(EndpointRequest) -> Endpoint,
    list_endpoints(ListEndpointsRequest) -> ListEndpointsResponse,
    pause_endpoint(EndpointRequest) -> Endpoint,
    resume_endpoint(EndpointRequest) -> Endpoint,
    delete_endpoint(EndpointRequest) -> Endpoint,
    get_secret(EndpointRequest) -> Secret,
    rotate_secret(RotateSecretRequest) -> Secret,
] }

service! { Tasks [] [
    create_task(CreateTaskRequest) -> Task,
    edit_task(EditTaskRequest) -> Task,
    list_revisions(ListRevisionsRequest) -> ListRevisionsResponse,
    compare_revisions(CompareRevisionsRequest) -> RevisionChanges,
    roll_back_task(RollBackTaskRequest) -> Task,
    get_task(TaskRequest) -> Task,
    list_tasks(ListTasksRequest) -> ListTasksResponse,
    pause_task(PauseTaskRequest) -> Task,
    resume_task(TaskRequest) -> Task,
    trigger_task(TriggerTaskRequest) -> Run,
    delete_task(TaskRequest) -> DeleteTaskResponse,
    backfill_task(BackfillTaskRequest) -> Backfill,
    explain_slot(ExplainSlotRequest) -> SlotExplanation,
    get_task_tree(TaskRequest) -> TaskTree,
] }

service! { Apps [] [
    get_status(GetStatusRequest) -> tierce_sdk::proto::Status,
    get_app(GetAppRequest) -> App,
    pause_app(PauseAppRequest) -> App,
    resume_app(ResumeAppRequest) -> App,
    list_apps(ListAppsRequest) -> ListAppsResponse,
    list_workers(ListWorkersRequest) -> ListWorkersResponse,
    list_handlers(ListHandlersRequest) -> ListHandlersResponse,
] }

service! { Limits [] [
    set_limit(SetLimitRequest) -> Limit,
    delete_limit(DeleteLimitRequest) -> Limit,
    list_limits(ListLimitsRequest) -> ListLimitsResponse,
] }

service! { Calendars [] [
    create_calendar(CreateCalendarRequest) -> Calendar,
    edit_calendar(EditCalendarRequest) -> Calendar,
    get_calendar(CalendarRequest) -> Calendar,
    list_calendars(ListCalendarsRequest) -> ListCalendarsResponse,
    delete_calendar(CalendarRequest) -> Calendar,
] }

impl Mock {
    async fn relay_ticket(&self, verb: &str, request: Request<TicketRequest>) -> Reply<LedgerEntry> {
        relay(&self.ticket, request.map(|TicketRequest { app, ticket }| format!("{verb} {app} {ticket}"))).await
    }
}

#[tonic::async_trait]
impl Ledger for Mock {
    async fn prepare(&self, request: Request<PrepareRequest>) -> Reply<PrepareResponse> {
        relay(&self.prepare, request).await
    }

    async fn complete(&self, request: Request<TicketRequest>) -> Reply<LedgerEntry> {
        self.relay_ticket("complete", request).await
    }

    async fn fail(&self, request: Request<TicketRequest>) -> Reply<LedgerEntry> {
        self.relay_ticket("fail", request).await
    }

    async fn abandon(&self, request: Request<TicketRequest>) -> Reply<LedgerEntry> {
        self.relay_ticket("abandon", request).await
    }

    async fn renew(&self, request: Request<TicketRequest>) -> Reply<LedgerEntry> {
        self.relay_ticket("renew", request).await
    }

    async fn take_steps(&self, request: Request<StepsRequest>) -> Reply<StepsResponse> {
        let (metadata, _, StepsRequest { steps }) = request.into_parts();
        let results = steps.into_iter().map(async |step| {
            let ticket = |call| Request::from_parts(metadata.clone(), Default::default(), call);
            let entry = |entry: Response<LedgerEntry>| step_result::Answer::Entry(entry.into_inner());
            let answer = match step.call.unwrap() {
                step::Call::Prepare(call) => {
                    let prepared = self.prepare(Request::from_parts(metadata.clone(), Default::default(), call)).await;
                    prepared.map(|prepared| step_result::Answer::Prepared(prepared.into_inner()))
                }
                step::Call::Complete(call) => self.complete(ticket(call)).await.map(entry),
                step::Call::Fail(call) => self.fail(ticket(call)).await.map(entry),
                step::Call::Abandon(call) => self.abandon(ticket(call)).await.map(entry),
            };
            match answer {
                Ok(answer) => StepResult { answer: Some(answer), ..Default::default() },
                Err(status) => {
                    StepResult { answer: None, code: status.code().into(), message: status.message().into() }
                }
            }
        });
        Ok(Response::new(StepsResponse { results: futures_util::future::join_all(results).await }))
    }

    async fn release(&self, _: Request<EntryRequest>) -> Reply<LedgerEntry> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn get_entry(&self, _: Request<EntryRequest>) -> Reply<LedgerEntry> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn list_entries(&self, _: Request<ListEntriesRequest>) -> Reply<ListEntriesResponse> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn list_skip_patterns(&self, _: Request<ListSkipPatternsRequest>) -> Reply<SkipPatterns> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn edit_skip_patterns(&self, _: Request<EditSkipPatternsRequest>) -> Reply<SkipPatterns> {
        Err(Status::unimplemented("only operators call this"))
    }
}
