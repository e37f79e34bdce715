//! The processes under trial, with a proxy on every link between them.

use std::fs::File;
use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use tierce_rig::{Center, Database, Kind, Port, Process, Proxy};

use crate::worker;

pub const NODES: usize = 3;
/// More than there are nodes, so that each node owns one.
pub const APPS: [&str; 4] = ["shop", "bank", "mail", "farm"];
pub const WORKERS: usize = 2 * APPS.len();

/// Two apps have only dialled workers, one has only workers that pull, and one has both.
pub fn pulls(worker: usize) -> bool {
    worker >= WORKERS - 3
}

/// Each part has a lock of its own, so that faults can overlap.
pub struct Stage {
    pub workers: Vec<Mutex<Worker>>,
    pub nodes: Vec<Mutex<Node>>,
    pub server: Mutex<Server>,
    /// Where callers reach the nodes, with no proxy between.
    pub addresses: Vec<SocketAddr>,
    pub token: String,
}

pub struct Server {
    pub database: Database,
    log: Log,
}

pub struct Node {
    pub name: String,
    pub center: Center,
    pub to_database: Proxy,
    pub from_nodes: Proxy,
    log: Log,
}

pub struct Worker {
    pub process: Process,
    pub to_nodes: Vec<Proxy>,
    pub from_nodes: Proxy,
    place: String,
    starts: u32,
    command: Command,
    log: Log,
    _port: Port,
}

impl Stage {
    /// Starts everything at once, on an empty database, and does not wait. `chaos` is this program.
    pub fn start(kind: Kind, tierce: &Path, chaos: &Path, folder: &Path) -> Self {
        let server = Server { database: Database::start(kind), log: Log::new(folder, "database") };
        let nodes: Vec<_> = (0..NODES).map(|index| Node::start(index, tierce, &server.database, folder)).collect();
        Self {
            workers: (0..WORKERS).map(|index| Worker::start(index, chaos, &nodes, folder).into()).collect(),
            addresses: nodes.iter().map(|node| node.center.address()).collect(),
            token: nodes[0].center.token(),
            nodes: nodes.into_iter().map(Mutex::new).collect(),
            server: server.into(),
        }
    }
}

impl Server {
    pub fn start_again(&mut self) {
        self.log.keep(&self.database.log());
        self.database.start_again();
    }
}

impl Node {
    fn start(index: usize, tierce: &Path, database: &Database, folder: &Path) -> Self {
        let (name, port) = (format!("node-{index}"), Port::reserve());
        let (to_database, from_nodes) = (Proxy::to(database.address()), Proxy::to(port.address()));
        let url = database.url_through(to_database.address());
        let flags = format!("--advertise {}", from_nodes.address());
        let center = Center::node_on(tierce, port, &flags, &[("TIERCE_DATABASE", &url)]);
        Self { log: Log::new(folder, &name), name, center, to_database, from_nodes }
    }

    pub fn start_again(&mut self) {
        self.log.keep(&self.center.process.log());
        self.center.respawn();
    }
}

impl Worker {
    fn start(index: usize, chaos: &Path, nodes: &[Node], folder: &Path) -> Self {
        let (place, port) = (format!("{}/{index}", APPS[index / 2]), Port::reserve());
        let from_nodes = Proxy::to(port.address());
        let to_nodes: Vec<_> = nodes.iter().map(|node| Proxy::to(node.center.address())).collect();
        let mut command = nodes[0].center.cli().command(chaos);
        command.current_dir(folder).env("TIERCE_URL", urls(to_nodes.iter().map(Proxy::address), index));
        if pulls(index) {
            command.env("TIERCE_WORKER_PULL", "true");
        } else {
            command.env("TIERCE_WORKER_LISTEN", port.address().to_string());
            command.env("TIERCE_WORKER_ADVERTISE", from_nodes.address().to_string());
        }
        let process = Process::spawn(&place, command.env(worker::NAME, format!("{place}/1")));
        Self { log: Log::new(folder, &place), process, to_nodes, from_nodes, place, starts: 1, command, _port: port }
    }

    /// The name of its latest process.
    pub fn name(&self) -> String {
        format!("{}/{}", self.place, self.starts)
    }

    pub fn start_again(&mut self) {
        self.log.keep(&self.process.log());
        self.starts += 1;
        let name = self.name();
        self.process = Process::spawn(&name, self.command.env(worker::NAME, &name));
    }
}

/// The URLs of all nodes, from the one at `first` on, so that clients do not all prefer the same.
pub fn urls(nodes: impl Iterator<Item = SocketAddr> + Clone, first: usize) -> String {
    nodes.cycle().skip(first).take(NODES).map(|address| format!("http://{address}")).collect::<Vec<_>>().join(",")
}

/// A file for the logs of the processes that take one place in turn.
struct Log(PathBuf);

impl Log {
    fn new(folder: &Path, name: &str) -> Self {
        Self(folder.join(format!("{}.log", name.replace('/', "-"))))
    }

    fn keep(&self, log: &str) {
        let file = File::options().append(true).create(true).open(&self.0);
        if let Err(error) = file.and_then(|mut file| writeln!(file, "---- a new process ----\n{log}")) {
            eprintln!("cannot write {}: {error}", self.0.display());
        }
    }
}

// The last logs are kept on drop, so that a panic does not lose them.

impl Drop for Server {
    fn drop(&mut self) {
        self.log.keep(&self.database.log());
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.log.keep(&self.center.process.log());
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.log.keep(&self.process.log());
    }
}
