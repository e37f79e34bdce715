//! A mock of the center's services. It hands each call to the test, which answers it.

use std::{net::SocketAddr, time::Duration};

use tierce_sdk::{
    Connection,
    proto::{
        callbacks_server::{Callbacks, CallbacksServer},
        ledger_server::{Ledger, LedgerServer},
        runs_server::{Runs, RunsServer},
        workers_server::{Workers, WorkersServer},
        *,
    },
};
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::{mpsc, oneshot},
};
use tokio_util::task::AbortOnDropHandle;
use tonic::{
    Request, Response, Status,
    transport::{Identity, Server, ServerTlsConfig, server::TcpIncoming},
};

/// Fails a test that would otherwise hang.
pub async fn soon<T>(event: impl IntoFuture<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), event).await.expect("the awaited event never came")
}

/// A call that waits for its answer.
pub struct Call<Req, Res> {
    pub request: Req,
    pub authorization: Option<String>,
    reply: oneshot::Sender<Result<Res, Status>>,
}

impl<Req, Res> Call<Req, Res> {
    pub fn answer(self, response: Res) -> Req {
        let _ = self.reply.send(Ok(response));
        self.request
    }

    pub fn fail(self, status: Status) -> Req {
        let _ = self.reply.send(Err(status));
        self.request
    }
}

pub struct Inbox<Req, Res>(mpsc::UnboundedReceiver<Call<Req, Res>>);

impl<Req, Res> Inbox<Req, Res> {
    pub async fn next(&mut self) -> Call<Req, Res> {
        soon(self.0.recv()).await.unwrap()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A port of the test's own that refuses connections until it is opened.
pub struct ClosedPort(TcpSocket);

impl ClosedPort {
    pub fn new() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
        Self(socket)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }

    /// Makes it drop connections unanswered, as a dead host does, by filling its backlog.
    pub async fn swallow(self) -> impl Sized {
        let listener = self.0.listen(0).unwrap();
        (tokio::net::TcpStream::connect(listener.local_addr().unwrap()).await.unwrap(), listener)
    }

    /// Makes it take connections and answer nothing, as the kernel does for a frozen process.
    pub fn freeze(self) -> TcpListener {
        self.0.listen(64).unwrap()
    }

    pub fn open(self) -> Center {
        self.serve("http", Server::builder())
    }

    pub fn open_with_tls(self, identity: Identity) -> Center {
        self.serve("https", Server::builder().tls_config(ServerTlsConfig::new().identity(identity)).unwrap())
    }

    fn serve(self, scheme: &str, mut server: Server) -> Center {
        let url = self.url().replace("http", scheme);
        let ((register, registers), (report, reports), (submit, submits)) = (inbox(), inbox(), inbox());
        let ((send, sends), (prepare, prepares), (ticket, tickets)) = (inbox(), inbox(), inbox());
        let (pull, pulls) = inbox();
        let mock = Mock { register, report, pull, submit, send, prepare, ticket };
        let incoming = TcpIncoming::from(self.0.listen(64).unwrap()).with_nodelay(Some(true));
        let server = server
            .add_service(WorkersServer::new(mock.clone()))
            .add_service(CallbacksServer::new(mock.clone()))
            .add_service(LedgerServer::new(mock.clone()))
            .add_service(RunsServer::new(mock))
            .serve_with_incoming(incoming);
        let server = AbortOnDropHandle::new(tokio::spawn(async { server.await.unwrap() }));
        Center { url, registers, reports, pulls, submits, sends, prepares, tickets, _server: server }
    }
}

pub struct Center {
    pub url: String,
    pub registers: Inbox<RegisterRequest, RegisterResponse>,
    pub reports: Inbox<ReportRequest, ReportResponse>,
    pub pulls: Inbox<PullRequest, PullResponse>,
    pub submits: Inbox<SubmitRequest, SubmitResponse>,
    pub sends: Inbox<SendRequest, SubmitResponse>,
    pub prepares: Inbox<PrepareRequest, PrepareResponse>,
    /// Every call that takes a ticket, as `VERB APP TICKET`.
    pub tickets: Inbox<String, LedgerEntry>,
    _server: AbortOnDropHandle<()>,
}

impl Center {
    pub fn start() -> Self {
        ClosedPort::new().open()
    }

    pub fn connection(&self) -> Connection {
        connection_to(&self.url)
    }
}

pub fn connection_to(url: &str) -> Connection {
    Connection::builder().url(url).token("given-token").build().unwrap()
}

type Outbox<Req, Res> = mpsc::UnboundedSender<Call<Req, Res>>;

fn inbox<Req, Res>() -> (Outbox<Req, Res>, Inbox<Req, Res>) {
    let (sender, receiver) = mpsc::unbounded_channel();
    (sender, Inbox(receiver))
}

async fn relay<Req, Res>(outbox: &Outbox<Req, Res>, request: Request<Req>) -> Result<Response<Res>, Status> {
    let authorization = request.metadata().get("authorization").map(|value| value.to_str().unwrap().to_owned());
    let (reply, answer) = oneshot::channel();
    let _ = outbox.send(Call { request: request.into_inner(), authorization, reply });
    answer.await.unwrap_or_else(|_| Err(Status::unavailable("the test gave no answer"))).map(Response::new)
}

#[derive(Clone)]
struct Mock {
    register: Outbox<RegisterRequest, RegisterResponse>,
    report: Outbox<ReportRequest, ReportResponse>,
    pull: Outbox<PullRequest, PullResponse>,
    submit: Outbox<SubmitRequest, SubmitResponse>,
    send: Outbox<SendRequest, SubmitResponse>,
    prepare: Outbox<PrepareRequest, PrepareResponse>,
    ticket: Outbox<String, LedgerEntry>,
}

impl Mock {
    async fn relay_ticket(&self, verb: &str, request: Request<TicketRequest>) -> Result<Response<LedgerEntry>, Status> {
        relay(&self.ticket, request.map(|TicketRequest { app, ticket }| format!("{verb} {app} {ticket}"))).await
    }
}

#[tonic::async_trait]
impl Workers for Mock {
    async fn pull(&self, request: Request<PullRequest>) -> Result<Response<PullResponse>, Status> {
        relay(&self.pull, request).await
    }

    async fn register(&self, request: Request<RegisterRequest>) -> Result<Response<RegisterResponse>, Status> {
        relay(&self.register, request).await
    }

    async fn report(&self, request: Request<ReportRequest>) -> Result<Response<ReportResponse>, Status> {
        relay(&self.report, request).await
    }
}

#[tonic::async_trait]
impl Runs for Mock {
    async fn submit(&self, request: Request<SubmitRequest>) -> Result<Response<SubmitResponse>, Status> {
        relay(&self.submit, request).await
    }

    async fn get_run(&self, _: Request<GetRunRequest>) -> Result<Response<GetRunResponse>, Status> {
        Err(Status::unimplemented("the SDK only submits"))
    }

    async fn list_runs(&self, _: Request<ListRunsRequest>) -> Result<Response<ListRunsResponse>, Status> {
        Err(Status::unimplemented("the SDK only submits"))
    }

    async fn retry_run(&self, _: Request<RetryRunRequest>) -> Result<Response<Run>, Status> {
        Err(Status::unimplemented("the SDK only submits"))
    }

    async fn cancel_run(&self, _: Request<CancelRunRequest>) -> Result<Response<Run>, Status> {
        Err(Status::unimplemented("the SDK only submits"))
    }

    async fn resolve_run(&self, _: Request<ResolveRunRequest>) -> Result<Response<Run>, Status> {
        Err(Status::unimplemented("the SDK only submits"))
    }
}

#[tonic::async_trait]
impl Callbacks for Mock {
    async fn send(&self, request: Request<SendRequest>) -> Result<Response<SubmitResponse>, Status> {
        relay(&self.send, request).await
    }

    async fn create_endpoint(&self, _: Request<CreateEndpointRequest>) -> Result<Response<Endpoint>, Status> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn edit_endpoint(&self, _: Request<EditEndpointRequest>) -> Result<Response<Endpoint>, Status> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn get_endpoint(&self, _: Request<EndpointRequest>) -> Result<Response<Endpoint>, Status> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn list_endpoints(
        &self,
        _: Request<ListEndpointsRequest>,
    ) -> Result<Response<ListEndpointsResponse>, Status> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn pause_endpoint(&self, _: Request<EndpointRequest>) -> Result<Response<Endpoint>, Status> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn resume_endpoint(&self, _: Request<EndpointRequest>) -> Result<Response<Endpoint>, Status> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn get_secret(&self, _: Request<EndpointRequest>) -> Result<Response<Secret>, Status> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn rotate_secret(&self, _: Request<RotateSecretRequest>) -> Result<Response<Secret>, Status> {
        Err(Status::unimplemented("only operators call this"))
    }
}

#[tonic::async_trait]
impl Ledger for Mock {
    async fn prepare(&self, request: Request<PrepareRequest>) -> Result<Response<PrepareResponse>, Status> {
        relay(&self.prepare, request).await
    }

    async fn complete(&self, request: Request<TicketRequest>) -> Result<Response<LedgerEntry>, Status> {
        self.relay_ticket("complete", request).await
    }

    async fn fail(&self, request: Request<TicketRequest>) -> Result<Response<LedgerEntry>, Status> {
        self.relay_ticket("fail", request).await
    }

    async fn abandon(&self, request: Request<TicketRequest>) -> Result<Response<LedgerEntry>, Status> {
        self.relay_ticket("abandon", request).await
    }

    async fn renew(&self, request: Request<TicketRequest>) -> Result<Response<LedgerEntry>, Status> {
        self.relay_ticket("renew", request).await
    }

    async fn take_steps(&self, request: Request<StepsRequest>) -> Result<Response<StepsResponse>, Status> {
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

    async fn release(&self, _: Request<EntryRequest>) -> Result<Response<LedgerEntry>, Status> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn get_entry(&self, _: Request<EntryRequest>) -> Result<Response<LedgerEntry>, Status> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn list_entries(&self, _: Request<ListEntriesRequest>) -> Result<Response<ListEntriesResponse>, Status> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn list_skips(&self, _: Request<ListSkipsRequest>) -> Result<Response<Skips>, Status> {
        Err(Status::unimplemented("only operators call this"))
    }

    async fn edit_skips(&self, _: Request<EditSkipsRequest>) -> Result<Response<Skips>, Status> {
        Err(Status::unimplemented("only operators call this"))
    }
}
