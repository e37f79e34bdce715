//! The one list of what can be asked of an app, on its owner or through any other node.

use std::sync::Arc;

use prost::Message;
use tierce_proto as pb;

use super::{App, Error, Node};
use crate::{
    engine::Command,
    model::{Caller, Refusal},
};

const NAMED_UNREACHABLE: usize = 20;

pub trait Request: Message + Default + 'static {
    /// Its name between nodes.
    const KIND: &str;
    type Reply: Message + Default;

    /// Whether it can be sent again when it is unknown what became of it.
    fn is_repeatable(&self) -> bool;

    fn run(self: Arc<Self>, app: &App, caller: &Caller) -> impl Future<Output = Result<Self::Reply, Error>> + Send;
}

/// Lists the engine's commands. A function after `=>` adds to the reply what only the node knows.
macro_rules! commands {
    ($($kind:ident $(=> $complete:ident)?,)+) => {
        $(impl Request for pb::$kind {
            const KIND: &str = stringify!($kind);
            type Reply = <Self as Command>::Reply;

            fn is_repeatable(&self) -> bool {
                !self.is_binding()
            }

            async fn run(self: Arc<Self>, app: &App, caller: &Caller) -> Result<<Self as Request>::Reply, Error> {
                app.decide(caller, self.clone()).await$(.map(|reply| $complete(app, &*self, reply)))?
            }
        })+

        impl Node {
            /// Carries out what another node has forwarded, and never forwards it again.
            pub async fn take_forwarded(&self, forwarded: pb::ForwardRequest) -> Result<Vec<u8>, Error> {
                match forwarded.kind.as_str() {
                    $(stringify!($kind) => Box::pin(self.run_forwarded::<pb::$kind>(forwarded)).await,)+
                    pb::PullRequest::KIND => self.run_forwarded::<pb::PullRequest>(forwarded).await,
                    pb::ListTasksRequest::KIND => Box::pin(self.run_forwarded::<pb::ListTasksRequest>(forwarded)).await,
                    pb::CountSlots::KIND => Box::pin(self.run_forwarded::<pb::CountSlots>(forwarded)).await,
                    _ => Err(Refusal::Conflict(format!(
                        "the app's owner runs version {}, which does not know this request; finish the upgrade",
                        env!("CARGO_PKG_VERSION")
                    ))
                    .into()),
                }
            }
        }
    };
}

commands! {
    GetAppRequest => with_owner,
    PauseAppRequest => with_owner,
    ResumeAppRequest => with_owner,
    ListWorkersRequest => with_pulling,
    ListHandlersRequest,
    FindTroubles,
    GetActivityRequest,
    RegisterRequest,
    ReportRequest => with_call_to_pull,
    StageRequest,
    Post,

    CreateTaskRequest,
    EditTaskRequest,
    PauseTaskRequest,
    ResumeTask,
    TriggerTaskRequest,
    BackfillTaskRequest,
    DeleteTask,
    ApplyApp,
    ExportApp,

    SetLimitRequest,
    DeleteLimitRequest,
    ListLimitsRequest,
    CreateCalendarRequest,
    EditCalendarRequest,
    GetCalendar,
    ListCalendarsRequest,
    DeleteCalendar,

    SubmitRequest,
    ExplainRuns,
    RetryRunRequest,
    CancelRunRequest,
    ResolveRunRequest,

    SendRequest,
    CreateEndpointRequest,
    EditEndpointRequest,
    GetEndpoint,
    ListEndpoints,
    PauseEndpoint,
    DeleteEndpoint,
    GetSecret,
    RotateSecretRequest,

    PrepareRequest,
    FinishTicket,
    RenewTicket,
    ReleaseEntry,
    EditSkipPatternsRequest,

    CreateChannelRequest,
    EditChannelRequest,
    DeleteChannelRequest,
    ListChannelsRequest,
    SetRulesRequest,
    DeleteRulesRequest,
    ListIncidentsRequest,
    SendTest,
}

/// The engine does not know which of its calls are pulled.
impl Request for pb::PullRequest {
    const KIND: &str = "PullRequest";
    type Reply = pb::PullResponse;

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn run(self: Arc<Self>, app: &App, _: &Caller) -> Result<pb::PullResponse, Error> {
        Ok(app.mailboxes.pull(&self).await)
    }
}

fn with_owner(app: &App, _: &impl Command, described: pb::App) -> pb::App {
    let unreachable_workers = app.mailboxes.undialled().into_iter().take(NAMED_UNREACHABLE).collect();
    pb::App { owner: app.owner.to_string(), unreachable_workers, ..described }
}

fn with_pulling(app: &App, _: &impl Command, mut list: pb::ListWorkersResponse) -> pb::ListWorkersResponse {
    for pb::Unreachable { id, error, .. } in app.mailboxes.undialled() {
        if let Ok(at) = list.workers.binary_search_by(|worker| worker.id.cmp(&id)) {
            (list.workers[at].pulls, list.workers[at].error) = (true, error);
        }
    }
    list
}

fn with_call_to_pull(app: &App, report: &pb::ReportRequest, response: pb::ReportResponse) -> pb::ReportResponse {
    pb::ReportResponse { pull: app.mailboxes.has(&report.worker_id), ..response }
}
