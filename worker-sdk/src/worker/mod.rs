mod address;
mod dispatcher;
mod holdings;
mod identity;
mod link;
mod log_sender;
mod mounted;
mod outage;
mod outcome;
mod pool;
mod port;
mod puller;
mod reporter;
mod service;
mod shutdown;

use std::{sync::Arc, time::Duration};

use futures_util::Stream;
use tierce_proto::RegisterRequest;
use tonic::transport::ServerTlsConfig;
use uuid::Uuid;

use self::{address::Address, dispatcher::Dispatcher, holdings::Holdings, identity::Identity, pool::Pool};
pub use self::{mounted::MountedWorker, service::WorkerService};
use crate::{Bean, Connection, Error, Handler, handler::Catalogue, settings};

const MAX_CAPACITY: u32 = 50_000;

/// One process of an app: it registers its handlers with the center, and runs them when called.
///
/// Handlers are polled on the worker's own threads, inside the app's tokio runtime. One that blocks its thread holds
/// up neither the others nor the heartbeat.
#[derive(Debug)]
#[must_use = "a worker does nothing until it is run"]
pub struct Worker {
    app: String,
    handlers: Vec<Handler>,
    labels: Vec<String>,
    capacity: u32,
    connection: Option<Connection>,
    listen: Option<String>,
    advertise: Option<String>,
    pull: bool,
    drain_timeout: Duration,
}

impl Worker {
    /// A worker of this app. Its first registration creates the app.
    pub fn new(app: impl Into<String>) -> Self {
        Self {
            app: app.into(),
            handlers: Vec::new(),
            labels: Vec::new(),
            capacity: 256,
            connection: None,
            listen: None,
            advertise: None,
            pull: false,
            drain_timeout: Duration::from_secs(25),
        }
    }

    /// Offers a bean's handlers.
    pub fn bean(mut self, bean: impl Bean) -> Self {
        self.handlers.extend(Arc::new(bean).handlers());
        self
    }

    /// Offers one handler.
    pub fn handler(mut self, handler: Handler) -> Self {
        self.handlers.push(handler);
        self
    }

    /// Adds a label that runs may require of their worker, such as `gpu` or `region=eu`. `TIERCE_WORKER_LABELS` adds
    /// more, with commas between them. The center takes up to 32, each of at most 128 ASCII letters, digits and
    /// `-_.:/=`.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.labels.push(label.into());
        self
    }

    /// Sets how many handlers may run at once, from 1 to 50,000: 256 by default.
    pub fn capacity(self, capacity: u32) -> Self {
        Self { capacity, ..self }
    }

    /// Uses this connection, not [the environment's](Connection::from_env).
    pub fn connection(self, connection: Connection) -> Self {
        Self { connection: Some(connection), ..self }
    }

    /// Listens on this `ip:port`, or on a bare port of the interface that leads to the center. Else
    /// `TIERCE_WORKER_LISTEN`, else a free port of that interface.
    ///
    /// The port has TLS, with a self-signed certificate that the center pins. It is plain only if the worker both listens
    /// and advertises on loopback, and no URL of the center is `https://`.
    ///
    /// Every call must show the worker's secret in its first bytes, or the rest is not read. A connection has 5 s to do
    /// so, its handshake included. At most 64 may be waiting to; the oldest is closed to make room.
    pub fn listen(self, address: impl ToString) -> Self {
        Self { listen: Some(address.to_string()), ..self }
    }

    /// Tells the center to call this `host:port`, or this host at the listening port. Else `TIERCE_WORKER_ADVERTISE`,
    /// else the listening address, with the interface that leads to the center in place of a wildcard.
    pub fn advertise(self, address: impl ToString) -> Self {
        Self { advertise: Some(address.to_string()), ..self }
    }

    /// Fetches the center's calls and opens no port, for a worker that the center cannot dial. Else
    /// `TIERCE_WORKER_PULL`. Either way [`listen`](Self::listen), [`advertise`](Self::advertise) and their variables
    /// are then ignored.
    ///
    /// A listening worker needs no setting when its app's owner cannot dial it but another node can, or once could.
    /// The center tells it to pull as well, until dialling works again.
    pub fn pull(self) -> Self {
        Self { pull: true, ..self }
    }

    /// Sets how long running handlers have to finish at shutdown: 25 s by default, under the 30 s that Kubernetes
    /// allows. The rest are then [told to stop](crate::Context::cancelled) and fail, which may take 4.5 s more. One that
    /// blocks through that is not reported, so the center counts it as lost.
    pub fn drain_timeout(self, drain_timeout: Duration) -> Self {
        Self { drain_timeout, ..self }
    }

    /// Works until SIGTERM or Ctrl-C, then drains. A second signal cuts the drain timeout short.
    ///
    /// It waits for a center that is away. It fails if a setting or handler is wrong, if the center cannot be
    /// trusted at the first registration or refuses it for good, if the token stops working, or if attempts are left
    /// unreported at the end.
    pub async fn run(self) -> Result<(), Error> {
        self.serve(shutdown::signals()?).await
    }

    /// As [`run`](Self::run), but drains when `shutdown` completes, and installs no signal handler.
    pub async fn run_until(self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        self.serve(shutdown::once(shutdown)).await
    }

    /// Splits the worker into a service for the app's own tonic server, and the rest, which must run beside that server.
    ///
    /// Say where that server is with [`listen`](Self::listen) or [`advertise`](Self::advertise), or their variables,
    /// unless the worker [pulls](Self::pull). Call this inside the tokio runtime that the handlers are to use.
    ///
    /// The center calls that server without TLS, so it must be on loopback, unless clear text is
    /// [allowed](crate::ConnectionBuilder::allow_cleartext) here and on the center. Else see
    /// [`mount_with_tls`](Self::mount_with_tls). Limits on connections are up to that server.
    pub fn mount(self) -> Result<(WorkerService, MountedWorker), Error> {
        let (service, worker) = self.assemble()?;
        let MountedWorker { address, connection, .. } = &worker;
        address.iter().try_for_each(Address::require_port)?;
        if address.iter().any(|address| !address.advertises_loopback(connection)) && !connection.allows_cleartext() {
            let problem = "the center would call this mounted worker from another machine in clear text; \
                           use `mount_with_tls()`, or set TIERCE_WORKER_PULL=true, \
                           or set TIERCE_ALLOW_CLEARTEXT=true here and on the center";
            return Err(Error::Invalid(problem.to_owned()));
        }
        Ok((service, worker))
    }

    /// As [`mount`](Self::mount), but also gives the settings for the server's `tls_config`: a new key, and a
    /// self-signed certificate that the center will pin.
    ///
    /// The server then shows that certificate to all its callers. If they need another, give the worker its own port with
    /// [`run`](Self::run), or let it pull.
    ///
    /// ```no_run
    /// use std::net::SocketAddr;
    /// use tierce_sdk::{Handler, Worker};
    /// use tonic::transport::Server;
    ///
    /// #[tokio::main]
    /// async fn main() -> Result<(), Box<dyn std::error::Error>> {
    ///     let address: SocketAddr = "0.0.0.0:50051".parse()?;
    ///     let ping = Handler::new("health.ping", || async { Ok("pong") });
    ///     let (service, tls, worker) = Worker::new("shop").handler(ping).listen(address).mount_with_tls()?;
    ///     let server = Server::builder().tls_config(tls)?.add_service(service);
    ///     tokio::select! {
    ///         biased; // so that the port is open before the worker registers
    ///         served = server.serve(address) => served?,
    ///         drained = worker.run() => drained?,
    ///     }
    ///     Ok(())
    /// }
    /// ```
    pub fn mount_with_tls(self) -> Result<(WorkerService, ServerTlsConfig, MountedWorker), Error> {
        let (service, mut worker) = self.assemble()?;
        let identity = Identity::new()?;
        if let Some(address) = &worker.address {
            address.require_port()?;
            worker.registration.certificate = identity.certificate();
        }
        Ok((service, identity.for_tonic(), worker))
    }

    async fn serve(self, requests: impl Stream<Item = ()>) -> Result<(), Error> {
        let (service, worker) = self.assemble()?;
        worker.work(Some(service), requests).await
    }

    fn assemble(self) -> Result<(WorkerService, MountedWorker), Error> {
        if !(1..=MAX_CAPACITY).contains(&self.capacity) {
            return Err(Error::Invalid(format!("a worker's capacity is from 1 to 50,000, not {}", self.capacity)));
        }
        let catalogue = Catalogue::new(self.handlers)?;
        let pull = self.pull || settings::switch("TIERCE_WORKER_PULL")?;
        let address = if pull { None } else { Some(Address::new(self.listen, self.advertise)?) };
        let connection = self.connection.map_or_else(Connection::from_env, Ok)?.for_worker();
        let registration = RegisterRequest {
            app: self.app,
            worker_id: Uuid::new_v4().to_string(),
            secret: Uuid::new_v4().simple().to_string(),
            capacity: self.capacity,
            handlers: catalogue.describe(),
            host: hostname::get().unwrap_or_default().to_string_lossy().into_owned(),
            sdk: concat!("tierce-sdk/", env!("CARGO_PKG_VERSION")).to_owned(),
            pull,
            labels: settings::given_and_variable(self.labels, "TIERCE_WORKER_LABELS")?,
            ..Default::default()
        };
        let holdings = Arc::new(Holdings::new(self.capacity as usize));
        let pool = Pool::start()?;
        let dispatcher =
            Arc::new(Dispatcher::new(&registration, connection.clone(), catalogue, holdings.clone(), pool));
        let service = WorkerService::new(dispatcher.clone());
        let drain_timeout = self.drain_timeout;
        Ok((service, MountedWorker { registration, connection, address, dispatcher, holdings, drain_timeout }))
    }
}
