//! How each kind of server is set up and started.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use rustix::process::Signal;

use super::{Kind, PASSWORD};
use crate::program::of_mysql;
use crate::{Folder, Process, installed, sandbox, slow_disk};

/// A server offers TLS if its folder has these.
pub(super) const CERTIFICATE: &str = "certificate.pem";
pub(super) const KEY: &str = "key.pem";

/// A folder that is ready for a server. Making one takes seconds, so each process makes one of a kind and copies it.
pub(super) fn files(kind: Kind) -> Folder {
    static ORIGINALS: [OnceLock<Folder>; 3] = [const { OnceLock::new() }; 3];
    let original = ORIGINALS[kind as usize].get_or_init(|| initialise(kind));
    let folder = sandbox::folder();
    let mut copy = Command::new("cp");
    copy.args(["--archive", "--sparse=always", "--no-target-directory"]).args([&**original, &*folder]);
    Process::spawn("cp", &mut copy).succeed();
    folder
}

fn initialise(kind: Kind) -> Folder {
    let folder = sandbox::folder();
    let (setup, password) = (folder.join("setup.sql"), &*PASSWORD);
    let sql = match kind {
        Kind::Postgres => {
            format!("CREATE USER tierce PASSWORD '{password}'\nCREATE DATABASE tierce OWNER tierce\n")
        }
        Kind::MariaDb | Kind::MySql => format!(
            "CREATE DATABASE IF NOT EXISTS tierce;\n\
             CREATE USER IF NOT EXISTS tierce@'127.0.0.1' IDENTIFIED BY '{password}';\n\
             GRANT ALL ON tierce.* TO tierce@'127.0.0.1';\n"
        ),
    };
    fs::write(&setup, sql).expect("cannot write setup.sql");

    let install = |command: &mut Command| Process::spawn("the database's installer", command).succeed();
    match kind {
        Kind::Postgres => {
            // The superuser has no password, and so no way in.
            install(sandbox::command(&installed("initdb"), &folder).args([
                "--pgdata=data",
                "--username=postgres",
                "--auth-host=password",
                "--auth-local=reject",
                "--encoding=UTF8",
                "--no-locale",
                "--no-sync",
            ]));
            let mut alone = sandbox::command(&installed("initdb").with_file_name("postgres"), &folder);
            alone.args(["--single", "-F", "-D", "data", "-c", "exit_on_error=on", "postgres"]);
            let setup = File::open(setup).expect("cannot read setup.sql");
            Process::start("the database's installer", &mut alone, setup.into(), Signal::KILL).succeed();
        }
        Kind::MariaDb => {
            install(mysql_like(Command::new(installed("mariadb-install-db")), &folder).arg("--skip-test-db"))
        }
        Kind::MySql => install(mysql_like(Command::new(of_mysql("mysqld")), &folder).arg("--initialize-insecure")),
    }
    folder
}

pub(super) fn start(
    kind: Kind,
    folder: &Path,
    address: SocketAddr,
    zone: &str,
    fsync_delay: Option<Duration>,
    option: Option<&str>,
) -> Process {
    let (ip, port) = (address.ip().to_string(), address.port().to_string());
    let serve = |program: &Path| {
        let mut command = mysql_like(slow_disk::command(program, fsync_delay), folder);
        command.args([path("init-file", folder, "setup.sql"), path("socket", folder, "socket")]);
        command.args([format!("--bind-address={ip}"), format!("--port={port}")]).env("TZ", zone);
        command.args(tls_options(kind, folder)).args(option);
        command
    };
    let (mut server, ready) = match kind {
        Kind::Postgres => {
            let postgres = slow_disk::command(&installed("initdb").with_file_name("postgres"), fsync_delay);
            let mut postgres = sandbox::confine(postgres, folder);
            postgres.args(["-D", "data", "-h", &ip, "-k", "", "-p", &port, "-c", &format!("timezone={zone}")]);
            postgres.args(tls_options(kind, folder)).args(option);
            (Process::start("PostgreSQL", &mut postgres, Stdio::null(), Signal::QUIT), "ready to accept connections")
        }
        Kind::MariaDb => (Process::spawn("MariaDB", &mut serve(&installed("mariadbd"))), "ready for conn"),
        Kind::MySql => {
            let options = ["--mysqlx=OFF", "--admin-tls-version="];
            (Process::spawn("MySQL", serve(&of_mysql("mysqld")).args(options)), "ready for conn")
        }
    };
    server.until_it_prints(ready);
    server
}

fn tls_options(kind: Kind, folder: &Path) -> Vec<String> {
    let files = |certificate, key| [path(certificate, folder, CERTIFICATE), path(key, folder, KEY)];
    match (kind, folder.join(KEY).exists()) {
        (Kind::Postgres, true) => {
            files("ssl-cert-file", "ssl-key-file").into_iter().chain(["--ssl=on".into()]).collect()
        }
        (Kind::MariaDb | Kind::MySql, true) => files("ssl-cert", "ssl-key").into(),
        (Kind::Postgres, false) => Vec::new(),
        (Kind::MariaDb, false) => vec!["--skip-ssl".into()],
        (Kind::MySql, false) => vec!["--tls-version=".into()],
    }
}

/// Without name resolution, `root@localhost` can only come through the socket in the private folder.
fn mysql_like(command: Command, folder: &Path) -> Command {
    let mut command = sandbox::confine(command, folder);
    command.args(["--no-defaults", &path("datadir", folder, "data"), "--skip-name-resolve"]);
    command
}

fn path(option: &str, folder: &Path, name: &str) -> String {
    format!("--{option}={}", folder.join(name).display())
}
