//! One app on one node or several, with scripted workers and a network, all on virtual time.

mod network;
mod node;
mod receiver;
mod requests;
mod script;
mod shorthand;
mod stories;
mod worker;

use std::time::Duration;

use jiff::Timestamp;
use tempfile::TempDir;
use tierce_center::{
    engine::{Audited, Engine, Now},
    model::{
        AppName, Caller,
        limits::{PER_APP, PerApp},
    },
    node::{Receiver, Source, Turn, job},
    store::{self, Location, Store},
};
use tierce_proto as pb;

pub use network::Network;
pub use requests::*;
pub use shorthand::*;
pub use stories::*;
pub use worker::{Entry, Worker};

/// A Monday, half a second after midnight.
pub const START: Timestamp = Timestamp::constant(1_799_020_800, 500_000_000);
pub const LEASE: Duration = Duration::from_secs(15);

pub struct World {
    pub store: Store,
    pub app: AppName,
    /// Holds from the next load on.
    pub per_app: PerApp,
    /// Those that are up.
    pub nodes: Vec<node::Node>,
    pub elapsed: Duration,
    /// What the system's clock read when nothing had elapsed. Changing it steps that clock.
    pub clock_origin: Timestamp,
    /// The furthest that any node has believed its clock to be.
    pub latest: Timestamp,
    pub random: fastrand::Rng,
    pub network: Network,
    pub workers: Vec<Worker>,
    pub receiver: receiver::Receiver,
    /// The chance that a node dies or freezes in a turn that writes, before or after its commit.
    pub fault_rate: f64,
    /// The center restarts after each command and during each wait, which takes no time and so should not show.
    pub is_restless: bool,
    pub loads: usize,
    pub stale_commits: usize,
    nodes_started: usize,
    pub folder: TempDir,
}

impl World {
    /// On SQLite, with one worker registered.
    pub async fn new() -> Self {
        Self::on(None, 0).await
    }

    pub async fn on(url: Option<&str>, seed: u64) -> Self {
        let folder = TempDir::new().unwrap();
        let location =
            url.map_or(Location::File(folder.path().join("tierce.db")), |url| Location::parse(url, false).unwrap());
        let mut world = Self {
            store: Store::open(&location, &member("a").id).await.unwrap(),
            app: "shop".parse().unwrap(),
            per_app: PER_APP,
            nodes: Vec::new(),
            elapsed: Duration::ZERO,
            clock_origin: START,
            latest: START,
            random: fastrand::Rng::with_seed(seed),
            network: Network::new(seed),
            workers: Vec::new(),
            receiver: Default::default(),
            fault_rate: 0.0,
            is_restless: false,
            loads: 0,
            stale_commits: 0,
            nodes_started: 0,
            folder,
        };
        world.store.create_app(&world.app).await.unwrap();
        world.restart().await;
        world.add_worker("a:1", 100).await;
        world
    }

    /// Kills every node, and returns the engine that one had.
    pub fn crash(&mut self) -> Option<Engine> {
        self.nodes.drain(..).find_map(|node| node.engine)
    }

    /// Leaves one node, which is new and has the app.
    pub async fn restart(&mut self) {
        self.crash();
        self.store.forget_nodes().await.unwrap();
        Box::pin(self.start_node("alone", Duration::ZERO)).await;
        self.nodes[0].roll_at = None;
    }

    /// Gives a command to any node, which queues it on the one that it takes for the owner.
    /// The receiver fails if that one is not, or dies first.
    pub fn send<C: Audited>(&mut self, command: C) -> Receiver<C> {
        let (job, reply) = job(Caller::new("tester"), command.into());
        let owner = self.random.choice(&self.nodes).and_then(|asked| asked.roster.owner(&self.app)).cloned();
        let owner = self.nodes.iter_mut().find(|node| Some(&node.roster.me.id) == owner.as_ref());
        owner.filter(|node| node.engine.is_some()).into_iter().zip([job]).for_each(|(node, job)| node.jobs.push(job));
        reply
    }

    /// The node whose engine is at `epoch`. Answers to any other are lost with their engine.
    fn node_at(&mut self, epoch: u64) -> Option<&mut node::Node> {
        self.nodes.iter_mut().find(|node| node.has_epoch(epoch))
    }

    pub async fn ask<C: Audited>(&mut self, command: C) -> Result<C::Reply, String> {
        let reply = self.ask_once(command).await;
        self.restart_if_restless().await;
        reply
    }

    async fn ask_once<C: Audited>(&mut self, command: C) -> Result<C::Reply, String> {
        let reply = self.send(command);
        self.pass(Duration::ZERO).await;
        reply.await.expect("the center is up").map_err(|error| error.to_string())
    }

    /// Lets `time` pass, jumping from each thing that happens to the next.
    pub async fn pass(&mut self, time: Duration) {
        let end = self.elapsed + time;
        for _ in 0..1_000_000 {
            self.deliver();
            let step = (0..self.nodes.len()).filter_map(|i| Some((self.next_step(i)?, i))).min();
            let workers = self.workers.iter().filter_map(Worker::next_event);
            let next = workers
                .chain(step.map(|(at, _)| at))
                .chain(self.network.next_delivery())
                .chain(self.receiver.next_reply())
                .min()
                .filter(|&next| next <= end);
            self.elapsed = next.unwrap_or(end).max(self.elapsed);
            if next.is_none() {
                return;
            }
            if let Some((_, i)) = step.filter(|&(at, _)| at <= self.elapsed) {
                self.deliver();
                Box::pin(self.step(i)).await;
            }
        }
        panic!("the world spins at {:?}", self.elapsed);
    }

    pub async fn turn(&mut self) {
        self.turn_on(0).await;
    }

    /// Takes turn after turn in one instant, and stops as soon as a run's row passes `is_reached`.
    pub async fn turn_until(&mut self, id: &str, is_reached: impl Fn(&pb::Run) -> bool) {
        for _ in 0..100 {
            self.deliver();
            self.turn().await;
            if self.store.run(id.parse().unwrap()).await.unwrap().is_some_and(|run| is_reached(&run)) {
                return;
            }
        }
        panic!("run {id} never got there");
    }

    /// Has an engine that no longer owns the app take a turn with `command`, and returns how its commit went.
    pub async fn stale_turn(&mut self, stale: &mut Engine, command: impl Audited) -> Result<(), store::Error> {
        let (now, (job, _)) =
            (Now { wall: self.latest, monotonic: self.elapsed }, job(Caller::new("tester"), command.into()));
        let turn = Turn::decide(stale, Source { store: &self.store, after: None }, now, Vec::new(), &mut [job]).await?;
        self.store.commit(&[turn.commit.expect("a command is committed")]).await.remove(0)
    }
}
