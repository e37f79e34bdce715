use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use subtle::ConstantTimeEq;
use tierce_proto::{
    AttemptRef, DispatchRequest, DispatchResponse, Envelope, Invocation, PingRequest, PingResponse, RegisterRequest,
    SyncRequest, SyncResponse, WORKER_ID_KEY, dispatch_response::Answer, task_dispatcher_server::TaskDispatcher,
};
use tokio::time::Instant;
use tonic::{Request, Response, Status};

use super::{holdings::Holdings, link::CenterLink, pool::Pool};
use crate::{
    Connection, Context, attempt,
    context::{Assignment, AttemptId},
    handler::Catalogue,
};

/// Answers the center's calls, whether they are pulled or come through a [`WorkerService`](crate::WorkerService).
pub(super) struct Dispatcher {
    worker_id: String,
    secret: String,
    catalogue: Catalogue,
    holdings: Arc<Holdings>,
    pool: Arc<Pool>,
    link: Arc<CenterLink>,
}

impl Dispatcher {
    pub fn new(
        worker: &RegisterRequest,
        connection: Connection,
        catalogue: Catalogue,
        holdings: Arc<Holdings>,
        pool: Arc<Pool>,
    ) -> Self {
        let link = Arc::new(CenterLink::new(worker, connection));
        Self { worker_id: worker.worker_id.clone(), secret: worker.secret.clone(), catalogue, holdings, pool, link }
    }

    pub fn authenticate(&self, envelope: Option<Envelope>) -> Result<Envelope, Status> {
        let envelope = envelope.unwrap_or_default();
        let has_secret = bool::from(envelope.secret.as_bytes().ct_eq(self.secret.as_bytes()));
        if has_secret && envelope.worker_id == self.worker_id {
            return Ok(envelope);
        }
        let mut refusal = Status::unauthenticated("the call does not have this worker's id and secret");
        refusal.metadata_mut().insert(WORKER_ID_KEY, self.worker_id.parse().expect("a UUID is ASCII"));
        Err(refusal)
    }

    fn context(&self, id: AttemptId, invocation: &Invocation, arrived: Instant) -> Context {
        let scheduled_at =
            invocation.scheduled_at.and_then(|time| time.try_into().ok()).unwrap_or_else(SystemTime::now);
        // A negative timeout has passed already.
        let timeout = invocation.timeout.map(|timeout| Duration::try_from(timeout).unwrap_or_default());
        let assignment =
            Assignment { id, scheduled_at, timeout, shard: invocation.shard, trace: invocation.trace.clone() };
        Context::new(assignment, arrived, self.holdings.signals.clone(), self.link.clone())
    }

    pub fn answer_dispatch(&self, request: DispatchRequest) -> Result<DispatchResponse, Status> {
        let envelope = self.authenticate(request.envelope)?;
        let arrived = Instant::now();
        let mut response = DispatchResponse { answers: Vec::with_capacity(request.invocations.len()) };
        let mut accepted = Vec::with_capacity(request.invocations.len());
        let mut scratch = String::new();

        let mut state = self.holdings.lock_for(&envelope)?;
        for invocation in request.invocations {
            let id = AttemptId { run_id: invocation.run_id.as_str().into(), attempt: invocation.attempt };
            let answer = match (state.reason_not_to_start(&id), self.catalogue.find(&invocation, &mut scratch)) {
                (Some(answer), _) => answer,
                (None, None) => Answer::UnknownHandler,
                (None, Some(handler)) => {
                    let cx = self.context(id, &invocation, arrived);
                    state.start(cx.clone());
                    accepted.push((handler.clone(), cx, invocation.args));
                    Answer::Accepted
                }
            };
            response.push_answers(answer);
        }
        request.cancel.into_iter().for_each(|attempt| state.cancel(&attempt.into()));
        request.forget.into_iter().for_each(|attempt| state.forget(&attempt.into()));
        drop(state);

        self.pool.spawn_all(accepted.into_iter().map(|(handler, cx, args)| {
            let holdings = self.holdings.clone();
            async move { holdings.finish(&cx, attempt::run(&handler, &cx, args).await) }
        }));
        Ok(response)
    }

    pub fn answer_sync(&self, request: SyncRequest) -> Result<SyncResponse, Status> {
        let envelope = self.authenticate(request.envelope)?;
        Ok(self.holdings.lock_for(&envelope)?.sync())
    }
}

/// None of these awaits, so a caller that hangs up cannot leave one half done.
#[tonic::async_trait]
impl TaskDispatcher for Dispatcher {
    async fn ping(&self, request: Request<PingRequest>) -> Result<Response<PingResponse>, Status> {
        self.authenticate(request.into_inner().envelope)?;
        Ok(Response::new(PingResponse {}))
    }

    async fn dispatch(&self, request: Request<DispatchRequest>) -> Result<Response<DispatchResponse>, Status> {
        self.answer_dispatch(request.into_inner()).map(Response::new)
    }

    async fn sync(&self, request: Request<SyncRequest>) -> Result<Response<SyncResponse>, Status> {
        self.answer_sync(request.into_inner()).map(Response::new)
    }
}

impl From<AttemptRef> for AttemptId {
    fn from(AttemptRef { run_id, attempt }: AttemptRef) -> Self {
        Self { run_id: run_id.into(), attempt }
    }
}
