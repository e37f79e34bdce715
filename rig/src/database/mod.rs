mod client;
mod server;

use std::net::SocketAddr;
use std::sync::LazyLock;
use std::time::Duration;

use clap::ValueEnum;
use rustix::process::Signal;
use serde::Serialize;
use uuid::Uuid;

pub use client::Session;

use crate::{Folder, Identity, Port, Process, sandbox};

/// The password of the user `tierce`, on every server that this process starts.
pub(crate) static PASSWORD: LazyLock<String> = LazyLock::new(|| Uuid::new_v4().simple().to_string());

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Kind {
    Postgres,
    MySql,
    MariaDb,
}

/// A throwaway server on loopback, by default without TLS. Its durability settings are the server's defaults.
///
/// It holds one empty database, `tierce`, whose owner has no rights beyond it. Starting one panics if its program is
/// not installed.
pub struct Database {
    kind: Kind,
    zone: String,
    fsync_delay: Option<Duration>,
    // Fields drop in order: the server goes before its port and its files.
    server: Process,
    port: Port,
    folder: Folder,
}

impl Database {
    pub fn postgres() -> Self {
        Self::start(Kind::Postgres)
    }

    pub fn mariadb() -> Self {
        Self::start(Kind::MariaDb)
    }

    pub fn mysql() -> Self {
        Self::start(Kind::MySql)
    }

    pub fn start(kind: Kind) -> Self {
        Self::in_zone(kind, "UTC")
    }

    /// A server whose own time zone has this IANA name.
    pub fn in_zone(kind: Kind, zone: &str) -> Self {
        Self::on_files(kind, server::files(kind), zone)
    }

    /// A server that offers TLS, and takes clear text too.
    pub fn with_tls(kind: Kind, identity: &Identity) -> Self {
        let folder = server::files(kind);
        sandbox::copy(&identity.certificate, &folder.join(server::CERTIFICATE));
        sandbox::copy(&identity.key, &folder.join(server::KEY));
        Self::on_files(kind, folder, "UTC")
    }

    fn on_files(kind: Kind, folder: Folder, zone: &str) -> Self {
        let port = Port::reserve();
        let server = server::start(kind, &folder, port.address(), zone, None, None);
        Self { kind, zone: zone.to_owned(), fsync_delay: None, server, port, folder }
    }

    /// A second server, with what this one holds now.
    pub fn copy(&self) -> Self {
        let copy = Self::in_zone(self.kind, &self.zone);
        copy.restore(&self.dump());
        copy
    }

    /// Shuts the server down in good order, without waiting for its clients to leave.
    pub fn stop(&mut self) {
        self.server.signal(if self.kind == Kind::Postgres { Signal::INT } else { Signal::TERM });
        self.server.wait();
    }

    /// Ends the server as a crash would, so that its next start is a recovery.
    pub fn kill(&mut self) {
        self.server.kill();
    }

    /// Makes each fsync take this much longer, from the next start on. It needs strace.
    pub fn set_fsync_delay(&mut self, delay: Duration) {
        self.fsync_delay = Some(delay);
    }

    /// Kills the server if it still runs, starts it on the same port and files, and waits until it is ready.
    pub fn start_again(&mut self) {
        self.start_again_with(None);
    }

    /// The same, with one more option for the server.
    pub fn start_again_with(&mut self, option: Option<&str>) {
        self.kill();
        self.server = server::start(self.kind, &self.folder, self.address(), &self.zone, self.fsync_delay, option);
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// `postgres://…` or `mysql://…`, for the owner.
    pub fn url(&self) -> String {
        self.url_through(self.address())
    }

    pub fn password(&self) -> &'static str {
        &PASSWORD
    }

    /// The URL by way of a proxy.
    pub fn url_through(&self, proxy: SocketAddr) -> String {
        let scheme = if self.kind == Kind::Postgres { "postgres" } else { "mysql" };
        format!("{scheme}://tierce:{}@{proxy}/tierce", *PASSWORD)
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// The size of its files, its logs of changes included.
    pub fn disk_bytes(&self) -> u64 {
        self.folder.bytes()
    }

    /// What the server has printed since its latest start.
    pub fn log(&self) -> String {
        self.server.log()
    }
}
