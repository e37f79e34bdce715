use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use uuid::Uuid;

use crate::{Cli, Folder, Port, Process, Session, fetch, until};

const ADMIN_TOKEN: &str = "TIERCE_ADMIN_TOKEN";

/// A real `tierce serve`. Its address and its data folder stay the same across restarts.
pub struct Center {
    /// The latest process, to signal or to read the log of.
    pub process: Process,
    serve: String,
    fsync_delay: Option<Duration>,
    cli: Cli,
    port: Port,
    folder: Folder,
}

impl Center {
    /// Runs `PROGRAM serve FLAGS` on `port`, and waits until it is ready. If it exits instead, the error is its log.
    pub fn start(program: impl AsRef<Path>, port: Port, flags: &str) -> Result<Self, String> {
        Self::start_with(program.as_ref(), port, flags, &[])
    }

    /// As [`Self::start`], with variables for the center and for its [`Self::cli`].
    pub fn start_with(
        program: &Path,
        port: Port,
        flags: &str,
        variables: &[(&'static str, &str)],
    ) -> Result<Self, String> {
        let mut center = Self::spawn(program, port, flags, variables);
        center.ready().map(|()| center)
    }

    /// Starts a node of a cluster, and does not wait. All such nodes have one admin token.
    pub fn node(program: impl AsRef<Path>, flags: &str) -> Self {
        Self::node_with(program, flags, &[])
    }

    pub fn node_with(program: impl AsRef<Path>, flags: &str, variables: &[(&'static str, &str)]) -> Self {
        Self::node_on(program, Port::reserve(), flags, variables)
    }

    pub fn node_on(program: impl AsRef<Path>, port: Port, flags: &str, variables: &[(&'static str, &str)]) -> Self {
        static TOKEN: LazyLock<String> = LazyLock::new(|| Uuid::new_v4().simple().to_string());
        let tokens = [(ADMIN_TOKEN, TOKEN.as_str()), ("TIERCE_TOKEN", &TOKEN)];
        Self::spawn(program, port, flags, &[&tokens, variables].concat())
    }

    /// As [`Self::start_with`], but does not wait.
    pub fn spawn(program: impl AsRef<Path>, port: Port, flags: &str, variables: &[(&'static str, &str)]) -> Self {
        let folder = Folder::create();
        let cli = Cli::new(program.as_ref(), &folder, port.address());
        let cli = variables.iter().fold(cli, |cli, (variable, value)| cli.with(variable, value));
        let serve = format!("serve {flags}");
        Self { process: cli.spawn(&serve), serve, fsync_delay: None, cli, port, folder }
    }

    /// Waits until it is ready. If it exits instead, the error is its log.
    #[track_caller]
    pub fn ready(&mut self) -> Result<(), String> {
        until("the center to start", || self.process.exit_status().is_some() || self.get("/readyz") == Some(200));
        match self.process.exit_status() {
            None => Ok(()),
            Some(exit) => Err(format!("`tierce serve` ended with {exit}:\n{}", self.process.log().trim_end())),
        }
    }

    /// Replaces the flags of `serve`, from the next restart on.
    pub fn set_flags(&mut self, flags: &str) {
        self.serve = format!("serve {flags}");
    }

    /// Sets a variable, for commands at once and for the center from its next restart on.
    pub fn set_variable(&mut self, variable: &'static str, value: &str) {
        self.cli = self.cli.with(variable, value);
    }

    /// Makes each fsync take this much longer, from the next restart on. It needs strace.
    pub fn set_fsync_delay(&mut self, delay: Duration) {
        self.fsync_delay = Some(delay);
    }

    /// Kills the process if it still runs, starts another, and waits until that is ready.
    pub fn restart(&mut self) {
        self.respawn();
        self.until_ready();
    }

    /// As [`Self::restart`], but does not wait.
    pub fn respawn(&mut self) {
        self.process.kill();
        self.process = self.cli.spawn_on_disk(&self.serve, self.fsync_delay);
    }

    #[track_caller]
    pub fn until_ready(&mut self) {
        if let Err(ending) = self.ready() {
            panic!("{ending}");
        }
    }

    /// The status of an HTTP GET with no token; `None` if nothing answers.
    pub fn get(&self, path: &str) -> Option<u16> {
        fetch(self.address(), &format!("GET {path}"), &[], "").map(|answer| answer.status)
    }

    /// The command line, set up to find this center.
    pub fn cli(&self) -> &Cli {
        &self.cli
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address())
    }

    pub fn data_dir(&self) -> PathBuf {
        self.folder.join(Cli::DATA_DIR)
    }

    /// A connection to the SQLite file in its data folder.
    pub fn sqlite(&self) -> Session {
        Session::sqlite(&self.data_dir().join("tierce.db"))
    }

    /// The size of its files.
    pub fn disk_bytes(&self) -> u64 {
        self.folder.bytes()
    }

    /// The admin token that the center was given, or else the one that it made.
    pub fn token(&self) -> String {
        let made = || fs::read_to_string(self.data_dir().join("admin.token")).expect("cannot read admin.token");
        self.cli.variable(ADMIN_TOKEN).map_or_else(made, str::to_owned).trim().to_owned()
    }
}
