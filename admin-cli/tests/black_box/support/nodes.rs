//! A center of several nodes.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use tierce_proto::apps_client::AppsClient;
use tierce_proto::node::State;
use tierce_proto::{GetStatusRequest, Status};
use tierce_rig::{Center, Cli, Database, wait_for};
use tokio::time::timeout;

use super::scene::{Front, Worker};
use super::{Scene, TIERCE, probe};

/// As many apps as the largest cluster has nodes.
pub const APPS: [&str; 3] = ["shop", "mail", "bank"];

/// A node that asks a frozen one takes long to answer, and a fresh question is answered sooner.
const GLANCE: Duration = Duration::from_secs(2);

pub struct Nodes {
    all: Vec<Center>,
    /// Those that commands, clients and new workers are pointed at, in order.
    asked: Vec<usize>,
}

/// Starts a node on the database at `url`, and does not wait.
pub fn node(url: &str, flags: &str) -> Center {
    Center::node(TIERCE, &format!("--database {url} {flags}"))
}

impl Scene<Nodes> {
    pub fn cluster(database: &Database, count: usize) -> Self {
        Self::of((0..count).map(|_| node(&database.url(), "")))
    }

    /// Waits until the nodes are ready, and know of each other.
    pub fn of(nodes: impl IntoIterator<Item = Center>) -> Self {
        let mut all: Vec<_> = nodes.into_iter().collect();
        all.iter_mut().for_each(Center::until_ready);
        let mut scene = Self::around(Nodes { all, asked: Vec::new() });
        scene.settle_on_all();
        scene
    }

    /// Starts a worker for each of [`APPS`], and waits until the apps have spread.
    pub fn staff(&mut self) -> [Worker; 3] {
        let workers = APPS.map(|app| self.worker(&[(probe::APP, app)]));
        self.settle(&self.center.asked.clone());
        workers
    }

    /// From now on, commands, clients and new workers are given the URLs of these nodes.
    pub fn ask(&mut self, nodes: &[usize]) {
        self.center.asked = nodes.into();
    }

    /// Waits until each of these nodes says that they alone are live, and that they share the apps evenly. Only they
    /// are asked from then on.
    #[track_caller]
    pub fn settle(&mut self, nodes: &[usize]) {
        self.ask(nodes);
        for &node in nodes {
            self.until_status(node, &format!("the apps to settle on nodes {nodes:?}"), |status| {
                let live = status.nodes.iter().filter(|node| node.state() == State::Live);
                let owned = |id: &str| status.apps.iter().filter(|app| app.owner == id && app.error.is_empty()).count();
                let shares: Vec<_> = live.map(|node| owned(&node.id)).collect();
                let is_even = shares.iter().all(|share| shares.iter().all(|other| share.abs_diff(*other) <= 1));
                shares.len() == nodes.len() && is_even && shares.iter().sum::<usize>() == status.apps.len()
            });
        }
    }

    #[track_caller]
    pub fn settle_on_all(&mut self) {
        self.settle(&Vec::from_iter(0..self.center.len()));
    }

    /// Makes the app `shop`, and from then on asks every node but its owner, which it returns.
    pub fn avoid_the_owner(&mut self) -> usize {
        self.create("first --call probe.echo --arg x --manual --force");
        self.settle_on_all();
        let owner = self.owner("shop");
        self.ask(&self.others(owner));
        owner
    }

    /// The nodes that are asked, but for one.
    pub fn others(&self, node: usize) -> Vec<usize> {
        self.center.asked.iter().copied().filter(|&other| other != node).collect()
    }

    /// Which of the nodes that are asked owns the app.
    #[track_caller]
    pub fn owner(&self, app: &str) -> usize {
        let owns = |status: Status| status.apps.iter().any(|it| it.name == app && it.owner == status.node);
        let find = || self.center.asked.iter().copied().find(|&node| self.glance(node).is_some_and(owns));
        wait_for(&format!("{app} to have an owner"), find)
    }

    #[track_caller]
    pub fn status(&self, node: usize) -> Status {
        self.until_status(node, "an answer", |_| true)
    }

    /// Waits until what `node` says of the center satisfies `holds`.
    #[track_caller]
    pub fn until_status(&self, node: usize, what: &str, holds: impl Fn(&Status) -> bool) -> Status {
        wait_for(&format!("{what}, in the status of node {node}"), || self.glance(node).filter(&holds))
    }

    fn glance(&self, node: usize) -> Option<Status> {
        let mut apps = AppsClient::new(self.connection_to(self.center[node].url()));
        let answer = self.runtime.block_on(async { timeout(GLANCE, apps.get_status(GetStatusRequest {})).await });
        Some(answer.ok()?.ok()?.into_inner())
    }
}

impl Front for Nodes {
    fn cli(&self) -> Cli {
        self[0].cli().without("LD_PRELOAD").with("TIERCE_URL", self.url()).with("TIERCE_TOKEN", self.token())
    }

    fn url(&self) -> String {
        self.asked.iter().map(|&node| self[node].url()).collect::<Vec<_>>().join(",")
    }

    fn token(&self) -> String {
        self[0].token()
    }
}

impl Deref for Nodes {
    type Target = [Center];

    fn deref(&self) -> &[Center] {
        &self.all
    }
}

impl DerefMut for Nodes {
    fn deref_mut(&mut self) -> &mut [Center] {
        &mut self.all
    }
}
