//! One test's center and workers.

use std::cell::RefCell;
use std::thread;

use tierce_proto::worker::State;
use tierce_rig::{Center, Cli, Database, Folder, Output, Port, Process, quote};
use tierce_sdk::{Callback, Client, Connection};
use tokio::runtime::{Builder, Runtime};

use super::journal::Journal;
use super::{TIERCE, probe};

thread_local! {
    /// The server that [`again_on`] puts in the place of SQLite.
    static SERVER: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs tests that were written for SQLite on a server, which is emptied for each.
pub fn again_on(database: &Database, tests: &[fn()]) {
    SERVER.set(Some(database.url()));
    for test in tests {
        database.restore("");
        test();
    }
    SERVER.set(None);
}

/// How a center is reached, whether it is one node or several.
pub trait Front {
    fn cli(&self) -> Cli;
    fn url(&self) -> String;
    fn token(&self) -> String;
}

impl Front for Center {
    fn cli(&self) -> Cli {
        self.cli().clone()
    }

    fn url(&self) -> String {
        self.url()
    }

    fn token(&self) -> String {
        self.token()
    }
}

pub struct Scene<C: Front = Center> {
    /// For calls to the API, and for whatever a test runs in its own process.
    pub runtime: Runtime,
    pub center: C,
    pub journal: Journal,
    folder: Folder,
}

/// A registered worker.
pub struct Worker {
    pub process: Process,
    pub id: String,
    pub address: String,
}

impl Scene {
    /// A center with no workers. `flags` go to `tierce serve`.
    pub fn new(flags: &str) -> Self {
        Self::on(Port::reserve(), flags)
    }

    pub fn on(port: Port, flags: &str) -> Self {
        Self::start(port, flags, &[])
    }

    /// A center that other machines could reach. Commands and workers still find it on loopback.
    pub fn exposed(flags: &str) -> Self {
        let port = Port::reserve_everywhere();
        let flags = format!("--listen 0.0.0.0:{} {flags}", port.address().port());
        Self::on(port, &flags)
    }

    /// A center with no workers, and with these variables, which commands get too.
    pub fn with(variables: &[(&'static str, &str)]) -> Self {
        Self::start(Port::reserve(), "", variables)
    }

    pub fn start(port: Port, flags: &str, variables: &[(&'static str, &str)]) -> Self {
        let server = SERVER.with_borrow(|url| url.as_ref().map(|url| format!("--database {url}"))).unwrap_or_default();
        Self::around(Center::start_with(TIERCE.as_ref(), port, &format!("{flags} {server}"), variables).unwrap())
    }

    /// A center with one worker.
    pub fn staffed(flags: &str) -> (Self, Worker) {
        let scene = Self::new(flags);
        let worker = scene.worker(&[]);
        (scene, worker)
    }
}

impl<C: Front> Scene<C> {
    pub(super) fn around(center: C) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let folder = Folder::create();
        Self { runtime, center, journal: Journal::at(&folder), folder }
    }

    /// Starts a worker with these variables, and waits until the center has it ready.
    pub fn worker(&self, variables: &[(&str, &str)]) -> Worker {
        let known: Vec<_> = self.workers().into_iter().map(|worker| worker.id).collect();
        let find = || self.workers().into_iter().find(|new| new.state() == State::Ready && !known.contains(&new.id));
        let (mut process, mut found) = (self.spawn_worker(variables), None);
        process.until("it registered", |_| {
            found = find();
            found.is_some()
        });
        let tierce_proto::Worker { id, address, .. } = found.unwrap();
        Worker { process, id, address }
    }

    pub fn spawn_worker(&self, variables: &[(&str, &str)]) -> Process {
        Process::spawn("a worker", probe::command(&self.center.cli(), &self.folder).envs(variables.to_vec()))
    }

    pub fn tierce(&self, line: &str) -> Output {
        self.center.cli().run(line)
    }

    /// Runs `tierce submit shop/REST`, and returns the run's id.
    #[track_caller]
    pub fn submit(&self, rest: &str) -> String {
        self.tierce(&format!("submit shop/{rest}")).ok()
    }

    /// Runs `tierce task create shop/REST`.
    #[track_caller]
    pub fn create(&self, rest: &str) {
        self.tierce(&format!("task create shop/{rest}")).ok();
    }

    /// Runs `tierce callback send shop TO FLAGS`, and returns the run's id.
    #[track_caller]
    pub fn send(&self, to: &str, flags: &str) -> String {
        self.tierce(&format!("callback send shop {} {flags}", quote(to))).ok()
    }

    /// Sends a callback through the SDK, and returns the run's id.
    #[track_caller]
    pub fn callback(&self, callback: Callback) -> String {
        self.runtime.block_on(self.client().callback(callback)).unwrap().id
    }

    /// Runs `tierce endpoint create shop/NAME URL FLAGS`, and returns the secret.
    #[track_caller]
    pub fn endpoint(&self, name: &str, url: &str, flags: &str) -> String {
        self.tierce(&format!("endpoint create shop/{name} {} {flags}", quote(url))).ok()
    }

    /// A new client of the app `shop`.
    pub fn client(&self) -> Client {
        Client::with_connection("shop", self.connection())
    }

    /// A new connection, as the admin.
    pub fn connection(&self) -> Connection {
        self.connection_to(self.center.url())
    }

    pub fn connection_to(&self, url: String) -> Connection {
        let _context = self.runtime.enter();
        Connection::builder().url(url).token(self.center.token()).build().unwrap()
    }
}

impl<C: Front> Drop for Scene<C> {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("---- the status ----\n{}", self.tierce("status").stdout);
            eprintln!("---- the latest runs ----\n{}", self.tierce("run list --limit 30").stdout);
            eprintln!("---- the end of the journal ----");
            self.journal.lines().iter().rev().take(20).rev().for_each(|line| eprintln!("{line:?}"));
        }
    }
}
