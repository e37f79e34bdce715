//! Settings, and the wiring of a node to its port.

mod admin_token;
mod identity;

use std::{fs::DirBuilder, io, net::SocketAddr, os::unix::fs::DirBuilderExt, path::PathBuf, sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt};
use jiff::Timestamp;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinHandle,
    time::{sleep, timeout},
};
use tonic::transport::{Server, server::TcpIncoming};

use crate::{
    api::{Access, Api},
    engine,
    node::{Guard, Node, Retention},
    schedule::Zone,
    store::{self, Location, Store},
};

/// How long a shutdown waits for each of its steps.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

/// It has no `Debug`, as it holds secrets.
pub struct Settings {
    /// A URL; by default SQLite in `data_dir`.
    pub database: Option<String>,
    pub data_dir: PathBuf,
    /// `HOST:PORT`.
    pub listen: String,
    /// How other nodes reach this one: `HOST` or `HOST:PORT`. By default where it listens, or with a wildcard there,
    /// its address on the route to the database.
    pub advertise: Option<String>,
    /// The database is a restored copy, so every app is held until a person resumes it.
    pub restored: bool,
    /// By default one is made for the database, and written to `admin.token` in `data_dir`.
    pub admin_token: Option<String>,
    /// For tasks that name none.
    pub zone: Zone,
    /// How long a run is kept after it ends.
    pub retention: Duration,
    /// How long a ledger entry is kept after its last change; by default for ever.
    pub ledger_retention: Option<Duration>,
    /// Internal ranges, in CIDR form, that callbacks to bare URLs may reach.
    pub allow_callbacks_to: Vec<String>,
    /// How long a worker may be silent before its attempts are lost.
    pub worker_lease: Duration,
}

impl Settings {
    pub const RETENTION: Duration = Duration::from_secs(7 * 24 * 60 * 60);
    pub const WORKER_LEASE: Duration = Duration::from_secs(15);
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Setting(String),
    #[error("{0}: {1}")]
    Io(String, io::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("the server failed: {0}")]
    Server(String),
}

impl Error {
    pub fn is_wrong_input(&self) -> bool {
        matches!(self, Self::Setting(_) | Self::Store(store::Error::Misconfigured(_)))
    }
}

/// A node that is scheduling and answering.
pub struct Center {
    api: Arc<Api>,
    address: SocketAddr,
    server: JoinHandle<Result<(), tonic::transport::Error>>,
}

impl Center {
    pub async fn start(settings: Settings) -> Result<Self, Error> {
        let Settings {
            database,
            data_dir,
            listen,
            advertise,
            restored,
            admin_token,
            zone,
            retention,
            ledger_retention,
            allow_callbacks_to,
            worker_lease,
        } = settings;
        for (flag, duration) in [
            ("--retention", Some(retention)),
            ("--ledger-retention", ledger_retention),
            ("--worker-lease", Some(worker_lease)),
        ] {
            if duration.is_some_and(|duration| duration < Duration::from_secs(1)) {
                return Err(Error::Setting(format!("{flag} is too short; use 1s or more")));
            }
        }
        let location =
            database.map_or_else(|| Ok(Location::File(data_dir.join("tierce.db"))), |url| Location::parse(&url))?;
        let guard = Guard::allowing(&allow_callbacks_to)
            .map_err(|cause| Error::Setting(format!("--allow-callbacks-to: {cause}")))?;
        // Before the apps are loaded, so that a center which cannot serve does not take them from one that does.
        let (listener, address) = bind(&listen).await?;
        if admin_token.is_none() || matches!(location, Location::File(_)) {
            let created = DirBuilder::new().recursive(true).mode(0o700).create(&data_dir);
            created.map_err(|error| Error::Io(format!("cannot make the data folder {}", data_dir.display()), error))?;
        }
        let me = identity::new(advertise.as_deref(), address, &location).await?;
        let store = Store::open(&location, &me.id).await?;
        let access = Access::new(admin_token::hash(admin_token.as_deref(), &store, &data_dir).await?, &me.secret);
        if restored {
            let apps = store.mark_restored(Timestamp::now()).await?;
            tracing::warn!(apps, "every app is held until `tierce app resume`; start without --restored from now on");
        }
        // Whoever can reach a center that listens on loopback alone is inside already.
        let guard = if address.ip().is_loopback() { Guard::trusting() } else { guard };
        let kept = Retention { runs: retention, ledger: ledger_retention };
        raise_descriptor_limit();
        let node = Node::start(store, me, engine::Settings { zone, worker_lease }, kept, guard).await?;

        tracing::info!(node = %node.id(), database = %node.store().kind(), "the center is listening on http://{address}");
        let api = Arc::new(Api { node, retention, closing: Default::default() });
        let server = Server::builder()
            .accept_http1(true)
            .http2_keepalive_interval(Some(Duration::from_secs(30)))
            .add_routes(api.routes(access))
            .serve_with_incoming_shutdown(connections(listener), api.closing.clone().cancelled_owned());
        Ok(Self { api, address, server: tokio::spawn(server) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `shutdown`, then hands its apps over, answers the requests that are under way and closes the database.
    pub async fn run_until(mut self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        let result = tokio::select! {
            ended = &mut self.server => Err(Error::Server(format!("{ended:?}"))),
            () = shutdown => Ok(()),
        };
        // The port stays open meanwhile, for the workers of the apps that have yet to go.
        let _ = timeout(SHUTDOWN_GRACE, self.api.node.leave()).await;
        self.api.closing.cancel();
        if result.is_ok() && timeout(SHUTDOWN_GRACE, &mut self.server).await.is_err() {
            self.server.abort();
        }
        if timeout(SHUTDOWN_GRACE, self.api.node.stop()).await.is_err() {
            tracing::warn!("the database did not close in time; what was acknowledged is stored");
        }
        tracing::info!("the center has stopped");
        result
    }
}

async fn bind(listen: &str) -> Result<(TcpListener, SocketAddr), Error> {
    let bound = TcpListener::bind(listen).await.and_then(|listener| Ok((listener.local_addr()?, listener)));
    bound.map(|(address, listener)| (listener, address)).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidInput => {
            Error::Setting(format!("--listen `{listen}` is not a HOST:PORT, such as 127.0.0.1:7420"))
        }
        io::ErrorKind::AddrInUse => {
            Error::Server(format!("{listen} is in use; stop what has it, or choose another with --listen"))
        }
        _ => Error::Io(format!("cannot listen on {listen}"), error),
    })
}

fn connections(listener: TcpListener) -> impl Stream<Item = io::Result<TcpStream>> {
    // tonic tries again at once after a failed accept, which spins for as long as descriptors are used up.
    TcpIncoming::from(listener).with_nodelay(Some(true)).then(async |accepted| {
        if accepted.is_err() {
            sleep(Duration::from_millis(100)).await;
        }
        accepted
    })
}

/// Each request under way takes one, and the usual soft limit of 1,024 is only there for programs that use `select`.
fn raise_descriptor_limit() {
    let limit = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }) {
        tracing::debug!("the limit on open files stays at {:?}: {error}", limit.current);
    }
}
