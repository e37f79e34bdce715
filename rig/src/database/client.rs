//! SQL, dumps and restores, through each server's own client programs.

use std::fs;
use std::io::{self, PipeWriter, Write};
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;

use super::{Database, Kind, PASSWORD};
use crate::program::of_mysql;
use crate::{Folder, Process, installed, until};

/// Selected after each script, to tell when its output is complete.
const END: &str = "-- the end of the answer --";

/// One connection as the database's owner, held until it is dropped.
pub struct Session {
    client: Process,
    input: PipeWriter,
    /// How much of the client's output has been returned.
    read: usize,
}

impl Session {
    pub fn sqlite(file: &Path) -> Self {
        Self::start(Command::new(installed("sqlite3")).env_clear().args(["-batch", "-bail", "-tabs"]).arg(file))
    }

    fn start(client: &mut Command) -> Self {
        let (output, input) = io::pipe().expect("cannot make a pipe");
        Self { client: Process::start("an SQL client", client, output.into(), Signal::KILL), input, read: 0 }
    }

    /// Runs statements, and returns a line for each row, with tabs between columns. Panics if one fails.
    #[track_caller]
    pub fn sql(&mut self, sql: &str) -> String {
        match self.try_sql(sql) {
            Ok(rows) => rows,
            Err(error) => panic!("{error}\nin: {sql:.500}"),
        }
    }

    /// As [`Self::sql`], but returns the error. That ends the session.
    pub fn try_sql(&mut self, sql: &str) -> Result<String, String> {
        // A client that has met an error is gone, and its output says why.
        let _ = writeln!(self.input, "{};\nSELECT '{END}';", sql.trim_end().trim_end_matches(';'));
        let end = format!("{END}\n");
        until("the SQL to run", || {
            self.client.exit_status().is_some() || self.client.log()[self.read..].ends_with(&end)
        });
        let output = self.client.log().split_off(self.read);
        let rows = output.strip_suffix(&end).ok_or_else(|| output.trim().to_owned())?;
        self.read += output.len();
        Ok(rows.trim().to_owned())
    }
}

impl Database {
    /// As [`Session::sql`], on a connection of its own.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        self.session().sql(sql)
    }

    pub fn try_sql(&self, sql: &str) -> Result<String, String> {
        self.session().try_sql(sql)
    }

    pub fn session(&self) -> Session {
        let mut client = self.client(["psql", "mariadb", "mysql"]);
        Session::start(match self.kind {
            Kind::Postgres => client.args(["-XAqt", "--field-separator=\t", "--set=ON_ERROR_STOP=on"]),
            Kind::MariaDb | Kind::MySql => client.args(["--batch", "--skip-column-names", "--unbuffered"]),
        })
    }

    /// The whole database as SQL, from one snapshot.
    pub fn dump(&self) -> String {
        let folder = Folder::create();
        let mut dumper = self.client(["pg_dump", "mariadb-dump", "mysqldump"]);
        let from_snapshot = ["--result-file=dump", "--single-transaction", "--hex-blob", "--no-tablespaces"];
        match self.kind {
            Kind::Postgres => dumper.arg("--file=dump"),
            Kind::MariaDb => dumper.args(from_snapshot),
            Kind::MySql => dumper.args(from_snapshot).arg("--set-gtid-purged=OFF"),
        };
        Process::spawn("the dump", dumper.current_dir(&*folder)).succeed();
        fs::read_to_string(folder.join("dump")).expect("cannot read the dump")
    }

    /// Empties the database, and loads a [`Self::dump`]. Its centers have to be stopped.
    pub fn restore(&self, dump: &str) {
        self.sql(match self.kind {
            Kind::Postgres => "DROP OWNED BY tierce",
            Kind::MariaDb | Kind::MySql => "DROP DATABASE tierce; CREATE DATABASE tierce",
        });
        // A dump ends with a comment or a client's command, after which a bare semicolon would be an empty statement.
        self.sql(&format!("{dump}\nSELECT 1"));
    }

    /// The program for this kind of server, with the owner's login.
    fn client(&self, [postgres, mariadb, mysql]: [&str; 3]) -> Command {
        let mut client = Command::new(match self.kind {
            Kind::Postgres => installed("initdb").with_file_name(postgres),
            Kind::MariaDb => installed(mariadb),
            Kind::MySql => of_mysql(mysql),
        });
        client.env_clear();
        let plain = ["--no-defaults", "--user=tierce", "--default-character-set=utf8mb4"];
        match self.kind {
            Kind::Postgres => client
                .arg("--username=tierce")
                .envs([("PGPASSWORD", PASSWORD.as_str()), ("PGOPTIONS", "-c client_min_messages=error")]),
            Kind::MariaDb => client.args(plain).arg("--skip-ssl").env("MYSQL_PWD", &*PASSWORD),
            Kind::MySql => client.args(plain).arg("--get-server-public-key").env("MYSQL_PWD", &*PASSWORD),
        };
        let address = self.address();
        client.args([format!("--host={}", address.ip()), format!("--port={}", address.port())]).arg("tierce");
        client
    }
}
