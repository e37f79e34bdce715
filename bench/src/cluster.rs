//! The nodes under measurement, and their database.

use std::convert::identity;
use std::net::SocketAddr;
use std::time::Duration;

use clap::{Args, ValueEnum, value_parser};
use tierce_proto::apps_client::AppsClient;
use tierce_proto::{GetStatusRequest, Status, node};
use tierce_rig::{Center, Database, Kind, Port, Proxy, Session};
use tierce_sdk::Connection;

use crate::pace::{duration, until};
use crate::{Result, program};

#[derive(Args)]
pub struct Layout {
    /// The URL of an empty database; or `postgres`, `mariadb` or `mysql` for a throwaway one [default: SQLite]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// How many nodes share the database [default: 1; for `takeover`, 2]
    #[arg(long, value_name = "K", value_parser = value_parser!(u8).range(1..))]
    pub nodes: Option<u8>,
    /// How long bytes take, each way, between the center and its workers, and to a throwaway database
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub delay: Option<Duration>,
    /// How much longer each fsync takes, of SQLite or of a throwaway database; it needs strace
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub fsync: Option<Duration>,
}

pub struct Cluster {
    pub nodes: Vec<Center>,
    /// Set if it is a throwaway one.
    pub database: Option<Database>,
    pub delay: Option<Duration>,
    flags: String,
    _to_database: Option<Proxy>,
}

impl Cluster {
    pub fn start(layout: Layout, usual_nodes: u8) -> Result<Self> {
        let count = layout.nodes.unwrap_or(usual_nodes);
        if count > 1 && layout.database.is_none() {
            return Err("several nodes need a database server; add --database postgres".into());
        }
        let program = program::tierce()?;
        let kind = layout.database.as_deref().and_then(|word| Kind::from_str(word, false).ok());
        let mut database = kind.map(Database::start);
        let Layout { delay, fsync, .. } = layout;
        if database.is_none() && layout.database.is_some() && delay.or(fsync).is_some() {
            return Err("--delay and --fsync need SQLite or a throwaway database, such as `postgres`".into());
        }
        if let Some((database, fsync)) = database.as_mut().zip(fsync) {
            database.stop();
            database.set_fsync_delay(fsync);
            database.start_again();
        }
        let proxy = database.as_ref().zip(delay).map(|(database, delay)| Proxy::distant(database.address(), delay));
        let url = database.as_ref().map(|it| it.url_through(proxy.as_ref().map_or(it.address(), Proxy::address)));
        let flags = url.or(layout.database).map(|url| format!("--database {}", tierce_rig::quote(&url)));
        let flags = flags.unwrap_or_default();
        let nodes = (0..count).map(|_| Center::start(&program, Port::reserve(), &flags));
        let mut cluster = Self { nodes: nodes.collect::<Result<_, _>>()?, database, delay, flags, _to_database: proxy };
        if let Some(fsync) = fsync.filter(|_| cluster.is_on_sqlite()) {
            cluster.nodes[0].set_fsync_delay(fsync);
            cluster.restart_with("");
        }
        Ok(cluster)
    }

    /// Stops each node in good order.
    pub fn stop(&mut self) {
        for node in &mut self.nodes {
            node.process.terminate();
            node.process.wait();
        }
    }

    /// Stops the nodes, and starts them with these flags too.
    pub fn restart_with(&mut self, more: &str) {
        self.stop();
        for node in &mut self.nodes {
            node.set_flags(&format!("{} {more}", self.flags));
            node.restart();
        }
    }

    /// A connection that tries node `first`, and then the others.
    pub fn connect(&self, first: usize) -> Result<Connection> {
        self.connect_by(first, identity)
    }

    /// `way_to` is given a node's address, and returns the one to dial.
    pub fn connect_by(&self, first: usize, mut way_to: impl FnMut(SocketAddr) -> SocketAddr) -> Result<Connection> {
        let nodes = self.nodes.iter().cycle().skip(first).take(self.nodes.len());
        let urls = Vec::from_iter(nodes.map(|node| format!("http://{}", way_to(node.address()))));
        Ok(Connection::builder().url(urls.join(",")).token(self.nodes[0].token()).build()?)
    }

    pub fn session(&self) -> Result<Session> {
        let session = self.database.as_ref().map(Database::session);
        let session = session.or_else(|| self.is_on_sqlite().then(|| self.nodes[0].sqlite()));
        Ok(session.ok_or("this workload needs SQLite or a throwaway database, such as `postgres`")?)
    }

    /// The size of the database's files; `None` if they are someone else's.
    pub fn disk_mb(&self) -> Option<u64> {
        let bytes = self.database.as_ref().map(Database::disk_bytes);
        Some(bytes.or_else(|| self.is_on_sqlite().then(|| self.nodes[0].disk_bytes()))?.div_ceil(1 << 20))
    }

    fn is_on_sqlite(&self) -> bool {
        self.flags.is_empty()
    }

    /// Waits until every node is live and has its share of the apps.
    pub async fn settled(&self) -> Result<Status> {
        let (mut apps, mut status) = (AppsClient::new(self.connect(0)?), Status::default());
        until("the apps to spread", async || {
            status = apps.get_status(GetStatusRequest {}).await?.into_inner();
            let live: Vec<_> = status.nodes.iter().filter(|node| node.state() == node::State::Live).collect();
            let owned = |id: &str| status.apps.iter().filter(|app| app.owner == id && app.error.is_empty()).count();
            let shares: Vec<_> = live.iter().map(|node| owned(&node.id)).collect();
            let is_even = shares.iter().all(|share| shares.iter().all(|other| share.abs_diff(*other) <= 1));
            Ok(live.len() == self.nodes.len() && is_even && shares.iter().sum::<usize>() == status.apps.len())
        })
        .await?;
        Ok(status)
    }

    /// That of the node that holds the most now.
    pub fn rss_kib(&self) -> u64 {
        self.nodes.iter().map(|node| node.process.rss_kib()).max().unwrap_or(0)
    }

    /// The peak of the node that has held the most.
    pub fn peak_rss_kib(&self) -> u64 {
        self.nodes.iter().map(|node| node.process.peak_rss_kib()).max().unwrap_or(0)
    }
}
