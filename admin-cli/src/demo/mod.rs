//! `tierce demo`: a center, a sample app and a receiver of its callbacks in one process, on data of their own.

mod banner;
mod erp;
mod orders;
mod sample_worker;
mod shop;

use std::{
    fs::{self, DirBuilder, Permissions},
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{self, Path},
};

use clap::Args;
use futures_util::FutureExt;
use tierce_center::{
    schedule::Zone,
    serve::{Center, Settings},
};
use tierce_proto::{ListRunsRequest, TriggerTaskRequest};
use tierce_sdk::{Client, Connection};
use tokio::sync::oneshot;
use tracing::level_filters::LevelFilter;

use self::erp::Erp;
pub use self::sample_worker::SampleWorker;
use crate::{
    api::Api,
    cli::Globals,
    error::{Error, Result},
    output::{self, Format, time},
    process, run,
    serve::DEFAULT_LISTEN,
    sign_in,
};

const WATCHED_RUNS: u32 = 50;
const OWNER_ONLY: u32 = 0o700;

/// Start a center and a sample app, and watch their runs
#[derive(Args)]
#[command(before_help = "
    tierce demo
    tierce demo --listen 127.0.0.1:7500 --data-dir ./demo-data")]
#[command(after_help = "\
    The demo's data is in a temporary folder that goes when it stops, unless --data-dir names one, which no \
    other center may have used. It ignores TIERCE_DATA_DIR and TIERCE_DATABASE.")]
pub struct Demo {
    /// The address to listen on [default: 127.0.0.1:7420, or a free port if that is taken]
    #[arg(long, value_name = "HOST:PORT", env = "TIERCE_LISTEN", hide_env_values = true)]
    listen: Option<String>,
}

impl Demo {
    pub async fn execute(self, globals: &Globals, format: Format) -> Result {
        let stop = process::stop_signal()?;
        process::log_from(LevelFilter::ERROR);
        let temporary;
        let data_dir = match &globals.data_dir {
            Some(data_dir) => data_dir,
            None => {
                let private = Permissions::from_mode(OWNER_ONLY);
                temporary = tempfile::Builder::new()
                    .prefix("tierce-demo-")
                    .permissions(private)
                    .tempdir()
                    .map_err(no_folder)?;
                temporary.path()
            }
        };
        let data_dir = path::absolute(data_dir).map_err(no_folder)?;
        claim(&data_dir)?;
        let erp = Erp::bind().await?;
        let center = Center::start(self.settings(&data_dir, globals.allow_cleartext)).await?;
        let connection = connect(center.address(), &data_dir, globals.allow_cleartext)?;
        let api = Api::over(connection.clone());
        let client = Client::with_connection(shop::APP, connection.clone());
        orders::define_endpoint(&api, &erp.url).await?;

        // Each part stops when the one before it has: the show, then the worker, which drains, then the center.
        let (show_alive, show_over) = oneshot::channel::<()>();
        let (worker_alive, worker_over) = oneshot::channel::<()>();
        let show = async {
            let _alive = show_alive;
            tokio::select! {
                failed = show(&api, &client, format, &data_dir) => failed,
                () = stop => {
                    ["", "Stopping the demo."].into_iter().for_each(output::say);
                    Ok(())
                }
            }
        };
        let worker = async {
            let _alive = worker_alive;
            // The addresses are given, so that the variables of the user's own workers do not apply.
            let worker = shop::worker(client.clone()).listen("127.0.0.1:0").advertise("127.0.0.1");
            worker.connection(connection).run_until(show_over.map(drop)).await.map_err(shop::failed)
        };
        let center = async { Ok(center.run_until(worker_over.map(drop)).await?) };
        // A closed pipe ends the show as Ctrl-C does. Any other failure ends everything at once.
        let show = show.map(|ended| if let Err(Error::ClosedPipe) = ended { Ok(()) } else { ended });
        tokio::select! {
            ended = async { tokio::try_join!(show, worker, center) } => ended.map(drop),
            failed = erp.serve() => failed,
        }
    }

    fn settings(self, data_dir: &Path, allow_cleartext: bool) -> Settings {
        Settings {
            database: None,
            data_dir: data_dir.into(),
            listen: self.listen.unwrap_or_else(|| unless_taken(DEFAULT_LISTEN).into()),
            advertise: None,
            public_url: None,
            provenance: None,
            allow_unflushed_commits: false,
            tls: None,
            allow_cleartext,
            rate_limit: Settings::RATE_LIMIT,
            audit_retention: None,
            admin_token: None,
            zone: time::reader_zone().parse().unwrap_or_else(|_| Zone::utc()),
            retention: Settings::RETENTION,
            worker_lease: Settings::WORKER_LEASE,
            ledger_retention: None,
            allow_callbacks_to: Vec::new(),
            tracer: None,
        }
    }
}

/// Marks the folder as a demo's. On a real center's data the demo would fire its tasks and prune its history.
fn claim(data_dir: &Path) -> Result {
    let mark = data_dir.join("is-a-demo");
    if !mark.exists() && data_dir.join("tierce.db").exists() {
        let folder = data_dir.display();
        return Err(Error::Input(format!("{folder} holds a center's data; give the demo another --data-dir, or none")));
    }
    DirBuilder::new()
        .recursive(true)
        .mode(OWNER_ONLY)
        .create(data_dir)
        .and_then(|()| fs::write(mark, ""))
        .map_err(no_folder)
}

fn no_folder(error: io::Error) -> Error {
    Error::Failed(format!("cannot make the demo's folder: {error}; name another with --data-dir"))
}

/// The address, or else one that stands for any free port.
fn unless_taken(address: &str) -> &str {
    if TcpListener::bind(address).is_ok() { address } else { "127.0.0.1:0" }
}

/// Gives the URL and the token outright, so that no variable can lead the sample app to another center.
fn connect(mut address: SocketAddr, data_dir: &Path, allows_cleartext: bool) -> Result<Connection> {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    let file = data_dir.join("admin.token");
    let token = fs::read_to_string(&file).map_err(|error| {
        Error::Failed(format!("cannot read {}: {error}; start the demo without --data-dir", file.display()))
    })?;
    let builder = Connection::builder().url(format!("http://{address}")).token(token.trim());
    if allows_cleartext { builder.allow_cleartext() } else { builder }
        .build()
        .map_err(|error| Error::Failed(error.to_string()))
}

async fn show(api: &Api, client: &Client, format: Format, data_dir: &Path) -> Result {
    shop::define_tasks(api).await?;
    // So that there is something to see before the first slot. A follower gets its run from its parent's.
    for spec in shop::tasks().into_iter().filter(|spec| spec.after.is_empty()) {
        api.ask(api.tasks().trigger_task(TriggerTaskRequest { name: spec.name, ..Default::default() })).await?;
    }
    orders::call_back(client).await?;
    let banner = banner::lines(api.url(), &sign_in::link(api).await?.1, data_dir);
    match format {
        Format::Text => {
            output::keep_private();
            output::print(banner.clone())?;
        }
        Format::Json => banner.iter().cloned().for_each(output::say),
    }
    let watch = run::watch(api, format, ListRunsRequest { limit: WATCHED_RUNS, ..Default::default() }, &banner);
    tokio::try_join!(orders::deliver_messages(api, client), watch).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_taken_port_gives_way_to_any_free_one() {
        let other = TcpListener::bind("127.0.0.1:0").unwrap();
        assert_eq!(unless_taken(&other.local_addr().unwrap().to_string()), "127.0.0.1:0");
    }
}
