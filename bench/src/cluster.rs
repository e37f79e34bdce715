//! The nodes under measurement, and their database.

use clap::{Args, value_parser};
use tierce_proto::apps_client::AppsClient;
use tierce_proto::{GetStatusRequest, Status, node};
use tierce_rig::{Center, Database, Port};
use tierce_sdk::Connection;

use crate::pace::until;
use crate::{Result, program};

#[derive(Args)]
pub struct Layout {
    /// The URL of an empty database; or `postgres`, `mariadb` or `mysql` for a throwaway one [default: SQLite]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// How many nodes share the database [default: 1; for `takeover`, 2]
    #[arg(long, value_name = "K", value_parser = value_parser!(u8).range(1..))]
    pub nodes: Option<u8>,
}

pub struct Cluster {
    pub nodes: Vec<Center>,
    /// Set if it is a throwaway one.
    pub database: Option<Database>,
    flags: String,
}

impl Cluster {
    pub fn start(layout: Layout, usual_nodes: u8) -> Result<Self> {
        let count = layout.nodes.unwrap_or(usual_nodes);
        if count > 1 && layout.database.is_none() {
            return Err("several nodes need a database server; add --database postgres".into());
        }
        let program = program::tierce()?;
        let database = match layout.database.as_deref() {
            Some("postgres") => Some(Database::postgres()),
            Some("mariadb") => Some(Database::mariadb()),
            Some("mysql") => Some(Database::mysql()),
            _ => None,
        };
        let url = database.as_ref().map(Database::url).or(layout.database);
        let flags = url.map(|url| format!("--database {}", tierce_rig::quote(&url))).unwrap_or_default();
        let nodes = (0..count).map(|_| Center::start(&program, Port::reserve(), &flags));
        Ok(Self { nodes: nodes.collect::<Result<_, _>>()?, database, flags })
    }

    /// Stops each node in good order, and starts it with these flags too.
    pub fn restart_with(&mut self, more: &str) {
        for node in &mut self.nodes {
            node.process.terminate();
            node.process.wait();
            node.set_flags(&format!("{} {more}", self.flags));
            node.restart();
        }
    }

    /// A connection that tries node `first`, and then the others.
    pub fn connect(&self, first: usize) -> Result<Connection> {
        let urls: Vec<_> = self.nodes.iter().cycle().skip(first).take(self.nodes.len()).map(Center::url).collect();
        Ok(Connection::builder().url(urls.join(",")).token(self.nodes[0].token()).build()?)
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

    /// The peak of the node that has held the most.
    pub fn peak_rss_kib(&self) -> u64 {
        self.nodes.iter().map(|node| node.process.peak_rss_kib()).max().unwrap_or(0)
    }
}
