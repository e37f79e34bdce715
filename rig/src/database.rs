use std::net::SocketAddr;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rustix::process::{Signal, geteuid};
use uuid::Uuid;

use crate::{Folder, Port, Process};

/// The user and group that the servers run as under root, which PostgreSQL refuses.
const NOBODY: u32 = 65534;

/// A throwaway server on loopback, with one empty database. Its durability settings are the server's defaults.
pub struct Database {
    scheme: &'static str,
    password: String,
    name: &'static str,
    // Fields drop in order: the server goes before its port and its files.
    _server: Process,
    port: Port,
    _folder: Folder,
}

impl Database {
    /// # Panics
    /// If PostgreSQL is not installed.
    pub fn postgres() -> Self {
        let initdb = find("initdb", "postgresql");
        let (folder, port, password) = (server_folder(), Port::reserve(), Uuid::new_v4().simple().to_string());
        fs::write(folder.join("password"), &password).expect("cannot write the password");
        prepare(command(&initdb, &folder).args([
            "--pgdata=data",
            "--username=tierce",
            "--pwfile=password",
            "--auth=password",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        ]));

        let mut postgres = command(&initdb.with_file_name("postgres"), &folder);
        postgres.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &port.address().port().to_string()]);
        let mut server = Process::spawn_killed_by(Signal::QUIT, "PostgreSQL", &mut postgres);
        server.until_it_prints("ready to accept connections");
        Self { scheme: "postgres", password, name: "postgres", _server: server, port, _folder: folder }
    }

    /// # Panics
    /// If MariaDB is not installed.
    pub fn mariadb() -> Self {
        let mariadbd = find("mariadbd", "mariadb-server");
        let (folder, port, password) = (server_folder(), Port::reserve(), Uuid::new_v4().simple().to_string());
        let path = |option: &str, name: &str| format!("--{option}={}", folder.join(name).display());
        let common = ["--no-defaults".to_owned(), path("datadir", "data"), "--skip-name-resolve".to_owned()];
        prepare(command(&find("mariadb-install-db", "mariadb-server"), &folder).args(&common).arg("--skip-test-db"));

        let setup = format!(
            "CREATE DATABASE tierce;\n\
             CREATE USER tierce@'127.0.0.1' IDENTIFIED BY '{password}';\n\
             GRANT ALL ON *.* TO tierce@'127.0.0.1';\n"
        );
        fs::write(folder.join("setup.sql"), setup).expect("cannot write setup.sql");
        let mut mariadbd = command(&mariadbd, &folder);
        mariadbd.args(&common).args([path("init-file", "setup.sql"), path("socket", "socket")]);
        mariadbd.args(["--bind-address=127.0.0.1", &format!("--port={}", port.address().port())]);
        let mut server = Process::spawn("MariaDB", &mut mariadbd);
        server.until_it_prints("ready for connections");
        Self { scheme: "mysql", password, name: "tierce", _server: server, port, _folder: folder }
    }

    /// `postgres://…` or `mysql://…`, for a user who may do anything.
    pub fn url(&self) -> String {
        self.url_through(self.address())
    }

    /// The URL by way of a proxy.
    pub fn url_through(&self, proxy: SocketAddr) -> String {
        format!("{}://tierce:{}@{proxy}/{}", self.scheme, self.password, self.name)
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }
}

/// Looks on `PATH`, and where Debian keeps servers.
fn find(program: &str, package: &str) -> PathBuf {
    let mut folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.push("/usr/sbin".into());
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    folders.extend(versions.map(|version| version.path().join("bin")).max());
    folders.iter().find_map(|folder| folder.join(program).canonicalize().ok()).unwrap_or_else(|| {
        panic!("`{program}` is not installed: run `apt-get install {package}`, or scripts/test, which does so or skips")
    })
}

fn server_folder() -> Folder {
    let folder = Folder::create();
    fs::set_permissions(&*folder, PermissionsExt::from_mode(0o700)).expect("cannot protect the server's folder");
    if geteuid().is_root() {
        chown(&*folder, Some(NOBODY), Some(NOBODY)).expect("cannot give the server its folder");
    }
    folder
}

fn command(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    // MariaDB deletes the temporary tables that it finds at its start, so no two servers may share a TMPDIR.
    command.current_dir(folder).env_clear().env("PATH", "/usr/sbin:/usr/bin:/bin").env("TMPDIR", folder);
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

fn prepare(command: &mut Command) {
    let mut installer = Process::spawn("the database's installer", command);
    assert!(installer.wait().success(), "{:?} failed", command.get_program());
}
