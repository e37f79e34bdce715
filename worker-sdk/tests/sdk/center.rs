//! A mock of the center's services. It hands each call to the test, which answers it.

use std::{net::SocketAddr, time::Duration};

use tierce_sdk::{
    Connection,
    proto::{
        apps_server::AppsServer, calendars_server::CalendarsServer, callbacks_server::CallbacksServer,
        ledger_server::LedgerServer, limits_server::LimitsServer, logs_server::LogsServer, runs_server::RunsServer,
        tasks_server::TasksServer, workers_server::WorkersServer, *,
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

use crate::services::Mock;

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
        let ((pull, pulls), (stage, stages), (result, results)) = (inbox(), inbox(), inbox());
        let (other, others) = inbox();
        let mock = Mock { register, report, pull, stage, submit, result, send, prepare, ticket, other };
        let incoming = TcpIncoming::from(self.0.listen(64).unwrap()).with_nodelay(Some(true));
        let server = server
            .add_service(WorkersServer::new(mock.clone()))
            .add_service(CallbacksServer::new(mock.clone()))
            .add_service(LedgerServer::new(mock.clone()))
            .add_service(TasksServer::new(mock.clone()))
            .add_service(AppsServer::new(mock.clone()))
            .add_service(LimitsServer::new(mock.clone()))
            .add_service(CalendarsServer::new(mock.clone()))
            .add_service(LogsServer::new(mock.clone()))
            .add_service(RunsServer::new(mock))
            .serve_with_incoming(incoming);
        let server = AbortOnDropHandle::new(tokio::spawn(async { server.await.unwrap() }));
        Center {
            url,
            registers,
            reports,
            pulls,
            stages,
            submits,
            results,
            sends,
            prepares,
            tickets,
            others,
            _server: server,
        }
    }
}

pub struct Center {
    pub url: String,
    pub registers: Inbox<RegisterRequest, RegisterResponse>,
    pub reports: Inbox<ReportRequest, ReportResponse>,
    pub pulls: Inbox<PullRequest, PullResponse>,
    pub stages: Inbox<StageRequest, StageResponse>,
    pub submits: Inbox<SubmitRequest, SubmitResponse>,
    pub results: Inbox<ListResultsRequest, ListResultsResponse>,
    pub sends: Inbox<SendRequest, SubmitResponse>,
    pub prepares: Inbox<PrepareRequest, PrepareResponse>,
    /// Every call that takes a ticket, as `VERB APP TICKET`.
    pub tickets: Inbox<String, LedgerEntry>,
    /// Every other call, as its method's name and its encoded request. The answer is encoded too.
    pub others: Inbox<(&'static str, Vec<u8>), Vec<u8>>,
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

pub type Outbox<Req, Res> = mpsc::UnboundedSender<Call<Req, Res>>;

fn inbox<Req, Res>() -> (Outbox<Req, Res>, Inbox<Req, Res>) {
    let (sender, receiver) = mpsc::unbounded_channel();
    (sender, Inbox(receiver))
}

pub async fn relay<Req, Res>(outbox: &Outbox<Req, Res>, request: Request<Req>) -> Result<Response<Res>, Status> {
    let authorization = request.metadata().get("authorization").map(|value| value.to_str().unwrap().to_owned());
    let (reply, answer) = oneshot::channel();
    let _ = outbox.send(Call { request: request.into_inner(), authorization, reply });
    answer.await.unwrap_or_else(|_| Err(Status::unavailable("the test gave no answer"))).map(Response::new)
}
