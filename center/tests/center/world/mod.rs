//! One app's real engine and store, with scripted workers and a network, all on virtual time.

mod network;
mod receiver;
mod shorthand;
mod worker;

use std::time::Duration;

use jiff::Timestamp;
use tempfile::TempDir;
use tierce_center::{
    engine::{Answer, Command, Engine, Now, Settings},
    model::{AppName, Caller, instant},
    node::{self, Job, Receiver, Source, StepFilter, Turn},
    schedule::Zone,
    store::{self, Location, Store},
};

pub use network::Network;
pub use shorthand::*;
pub use worker::{Entry, Worker};

/// A Monday, half a second after midnight.
pub const START: Timestamp = Timestamp::constant(1_799_020_800, 500_000_000);
pub const LEASE: Duration = Duration::from_secs(15);

pub struct World {
    pub store: Store,
    pub app: AppName,
    /// `None` while the center is down.
    pub engine: Option<Engine>,
    pub elapsed: Duration,
    /// What the system's clock read when nothing had elapsed. Changing it steps that clock.
    pub clock_origin: Timestamp,
    filter: StepFilter,
    pub random: fastrand::Rng,
    pub network: Network,
    pub workers: Vec<Worker>,
    pub receiver: receiver::Receiver,
    /// The chance that the center dies in a turn that writes, before or after its commit.
    pub crash_rate: f64,
    answers: Vec<Answer>,
    jobs: Vec<Box<dyn Job>>,
    pub folder: TempDir,
}

impl World {
    /// On SQLite, with one worker registered.
    pub async fn new() -> Self {
        Self::on(None, 0).await
    }

    pub async fn on(url: Option<&str>, seed: u64) -> Self {
        let folder = TempDir::new().unwrap();
        let location = url.map_or(Location::File(folder.path().join("tierce.db")), |url| Location::parse(url).unwrap());
        let mut world = Self {
            store: Store::open(&location, &member("a").id).await.unwrap(),
            app: "shop".parse().unwrap(),
            engine: None,
            elapsed: Duration::ZERO,
            clock_origin: START,
            filter: StepFilter::default(),
            random: fastrand::Rng::with_seed(seed),
            network: Network::new(seed),
            workers: Vec::new(),
            receiver: Default::default(),
            crash_rate: 0.0,
            answers: Vec::new(),
            jobs: Vec::new(),
            folder,
        };
        world.store.create_app(&world.app).await.unwrap();
        world.restart().await;
        world.add_worker("a:1", 100).await;
        world
    }

    pub fn now(&mut self) -> Now {
        self.filter.read(instant::after(self.clock_origin, self.elapsed), self.elapsed)
    }

    /// Loses all that the center had in memory, and returns its engine.
    pub fn crash(&mut self) -> Option<Engine> {
        self.answers.clear();
        self.jobs.clear();
        self.network.center_crashed();
        self.receiver.center_crashed();
        self.filter = StepFilter::default();
        self.engine.take()
    }

    pub async fn restart(&mut self) {
        self.crash();
        let snapshot = self.store.load_app(&self.app, &member("a").id, 0).await.unwrap();
        let settings = Settings { zone: Zone::utc(), worker_lease: LEASE };
        self.engine = Some(Engine::load(snapshot, settings, self.now(), std::array::from_fn(|_| self.random.u8(..))));
    }

    /// Queues a command for the next turn. The receiver fails if the center dies first.
    pub fn send<C: Command>(&mut self, command: C) -> Receiver<C> {
        let (job, reply) = node::job(Caller::new("tester"), command.into());
        self.jobs.extend(self.engine.is_some().then_some(job));
        reply
    }

    pub async fn ask<C: Command>(&mut self, command: C) -> Result<C::Reply, String> {
        let reply = self.send(command);
        self.pass(Duration::ZERO).await;
        reply.await.expect("the center is up").map_err(|error| error.to_string())
    }

    /// Lets `time` pass, jumping from each thing that happens to the next.
    pub async fn pass(&mut self, time: Duration) {
        let end = self.elapsed + time;
        for _ in 0..1_000_000 {
            self.deliver();
            let now = self.now();
            let has_events = !self.answers.is_empty() || !self.jobs.is_empty();
            let idle =
                self.engine.as_ref().map(|engine| if has_events { Duration::ZERO } else { engine.idle_for(now) });
            if idle == Some(Duration::ZERO) {
                self.turn().await;
                continue;
            }
            let wakes = idle.map(|idle| self.elapsed + idle);
            let workers = self.workers.iter().filter_map(Worker::next_event);
            let next = workers
                .chain(wakes)
                .chain(self.network.next_delivery())
                .chain(self.receiver.next_reply())
                .min()
                .filter(|&next| next <= end);
            self.elapsed = next.unwrap_or(end).max(self.elapsed);
            if next.is_none() {
                return;
            }
            if next == wakes {
                self.deliver();
                self.turn().await;
            }
        }
        panic!("the world spins at {:?}", self.elapsed);
    }

    pub async fn turn(&mut self) {
        let (now, answers, mut jobs) = (self.now(), std::mem::take(&mut self.answers), std::mem::take(&mut self.jobs));
        let Some(engine) = &mut self.engine else { return };
        let turn =
            Turn::decide(engine, Source { store: &self.store, after: None }, now, answers, &mut jobs).await.unwrap();
        if let Some(commit) = turn.commit {
            let crashes = self.random.f64() < self.crash_rate;
            if !crashes || self.random.bool() {
                // The pages are read before the commit, where a stale one would do the most harm.
                Turn::read_ahead(engine, &self.store, now).await;
                self.store.commit(&[commit]).await.remove(0).unwrap();
            }
            if crashes {
                self.crash();
                return;
            }
        }
        turn.calls.into_iter().for_each(|call| self.network.call(self.elapsed, call));
        turn.deliveries.into_iter().for_each(|delivery| self.receiver.receive(self.elapsed, delivery));
        jobs.into_iter().for_each(|job| job.answer(Ok(())));
    }

    /// Has an engine that no longer owns the app take a turn with `command`, and returns how its commit went.
    pub async fn stale_turn(&mut self, stale: &mut Engine, command: impl Command) -> Result<(), store::Error> {
        let (now, (job, _)) = (self.now(), node::job(Caller::new("tester"), command.into()));
        let turn = Turn::decide(stale, Source { store: &self.store, after: None }, now, Vec::new(), &mut [job]).await?;
        self.store.commit(&[turn.commit.expect("a command is committed")]).await.remove(0)
    }
}
