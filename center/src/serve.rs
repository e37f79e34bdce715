//! The wiring of a node to its database and its port.

mod admin_token;
mod connections;
mod database;
mod identity;
mod settings;
mod tls;

use std::{fs::DirBuilder, io, net::SocketAddr, os::unix::fs::DirBuilderExt, path::Path, sync::Arc, time::Duration};

use tokio::{net::TcpListener, task::JoinHandle, time::timeout};

pub use admin_token::reset_admin_token;
pub use database::Provenance;
pub use settings::Settings;
pub use tls::TlsFiles;

use crate::{
    api::{Api, Entrance, Quotas},
    console::Console,
    engine,
    model::{PublicUrl, hash_token},
    node::{Dialler, Guard, Node, Retention},
    store::{self, Location},
};
use connections::Server;
use tls::Certificates;

const SHORTEST_TOKEN: usize = 16;
/// How long a shutdown waits for each of its steps.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

/// Why a center did not start, or stopped by itself.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting is wrong or missing.
    #[error("{0}")]
    Setting(String),
    /// What was being done with a file or a port, and why it failed.
    #[error("{0}: {1}")]
    Io(String, io::Error),
    /// The database cannot be used.
    #[error(transparent)]
    Store(#[from] store::Error),
    /// The port is no longer served.
    #[error("the server failed: {0}")]
    Server(String),
}

impl Error {
    /// Whether the operator has to change something, so that trying again cannot help.
    pub fn is_wrong_input(&self) -> bool {
        matches!(self, Self::Setting(_) | Self::Store(store::Error::Misconfigured(_)))
    }
}

/// A node that is scheduling and answering.
pub struct Center {
    api: Arc<Api>,
    address: SocketAddr,
    server: JoinHandle<()>,
}

impl Center {
    /// Opens the port and the database, and returns once the apps that were free are being scheduled.
    pub async fn start(settings: Settings) -> Result<Self, Error> {
        settings.check_durations()?;
        let Settings { data_dir, admin_token, allow_cleartext: allows_cleartext, retention, .. } = settings;
        let location = locate(settings.database.as_deref(), &data_dir, allows_cleartext)?;
        let guard = Guard::allowing(&settings.allow_callbacks_to)
            .map_err(|cause| Error::Setting(format!("--allow-callbacks-to: {cause}")))?;
        let (has_tls, certificates) = (settings.tls.is_some(), Certificates::new(settings.tls)?);
        // Before the apps are loaded, so that a center which cannot serve does not take them from one that does.
        let (listener, address) = bind(&settings.listen).await?;
        let me = identity::new(settings.advertise.as_deref(), address, &location, certificates.own_pem.clone()).await?;
        let scheme = if has_tls { "https" } else { "http" };
        let is_public_url_given = settings.public_url.is_some();
        let public_url = public_url(settings.public_url, scheme, address, &me.node.host)?;
        // A public URL that leads further means a proxy before it.
        let is_local = address.ip().is_loopback() && public_url.is_loopback();
        if !is_local && admin_token.as_ref().is_some_and(|token| token.trim().len() < SHORTEST_TOKEN) {
            return Err(Error::Setting(format!(
                "TIERCE_ADMIN_TOKEN could be guessed from other machines; use {SHORTEST_TOKEN} random characters or more"
            )));
        }
        if admin_token.is_none() || matches!(location, Location::File(_)) {
            let created = DirBuilder::new().recursive(true).mode(0o700).create(&data_dir);
            created.map_err(|error| Error::Io(format!("cannot make the data folder {}", data_dir.display()), error))?;
        }
        let store = database::open(&location, &me.id, settings.provenance, settings.allow_unflushed_commits).await?;
        let node_secret = hash_token(&me.secret);
        admin_token::provide(admin_token.as_deref(), &store, &data_dir).await?;
        // Whoever can reach a local center is inside already.
        let guard = if is_local && settings.allow_callbacks_to.is_empty() { Guard::trusting() } else { guard };
        let kept = Retention { runs: retention, ledger: settings.ledger_retention, audit: settings.audit_retention };
        let for_engines = engine::Settings {
            zone: settings.zone,
            worker_lease: settings.worker_lease,
            per_app: crate::model::limits::PER_APP,
            tracer: settings.tracer,
        };
        let node = Node::start(store, me, for_engines, kept, guard, Dialler { allows_cleartext }).await?;

        tracing::info!(node = %node.id(), database = %node.store().kind(), "the center is listening on {scheme}://{address}");
        if !has_tls && !allows_cleartext && !address.ip().is_loopback() {
            tracing::warn!(
                "only this machine can use the center; for others give --tls-cert and --tls-key, or --allow-cleartext"
            );
        }
        node.watch(public_url.clone());
        let quotas = Quotas::new(settings.rate_limit);
        let api = Arc::new(Api {
            node,
            node_secret,
            quotas,
            retention,
            public_url,
            is_public_url_given,
            closing: Default::default(),
            room: Default::default(),
        });
        let (routes, zone) = (api.routes(), api.node.settings().zone.clone());
        let entrance = Entrance::new(api.clone(), routes.clone());
        let server = Server {
            routes,
            pages: Console { entrance, public_url: api.public_url.clone(), zone }.routes(),
            tls: certificates.acceptor(),
            allows_cleartext,
            closing: api.closing.clone(),
        };
        let server = tokio::spawn(async {
            tokio::select! {
                () = server.run(listener) => {}
                () = certificates.follow_renewals() => {}
            }
        });
        Ok(Self { api, address, server })
    }

    /// Where it listens, with the port that it was given if it asked for any.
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

/// A wildcard leads nowhere, so the machine's name takes its place.
fn public_url(given: Option<String>, scheme: &str, address: SocketAddr, host: &str) -> Result<PublicUrl, Error> {
    let by_name = format!("{scheme}://{host}:{}", address.port()).parse();
    let url = match given {
        Some(given) => given.parse(),
        None if address.ip().is_unspecified() && by_name.is_ok() => by_name,
        None => format!("{scheme}://{address}").parse(),
    };
    url.map_err(|refusal| Error::Setting(format!("--public-url: {refusal}")))
}

fn locate(database: Option<&str>, data_dir: &Path, allows_cleartext: bool) -> Result<Location, store::Error> {
    database
        .map_or_else(|| Ok(Location::File(data_dir.join("tierce.db"))), |url| Location::parse(url, allows_cleartext))
}
