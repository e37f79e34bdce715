//! A database of any of the three kinds, and a center on it that lives in March 2026.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use tierce_rig::{Clock, Database, Folder, Kind, Port, Session, until};

use crate::support::{Scene, now};

const ADMIN_TOKEN: &str = "the-admin-token-of-the-stored-data";

pub enum Store {
    Sqlite(Folder),
    Server(Database),
}

impl Store {
    pub fn sqlite() -> Self {
        Self::Sqlite(Folder::create())
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Sqlite(_) => "sqlite",
            Self::Server(server) if server.kind() == Kind::Postgres => "postgres",
            Self::Server(_) => "mysql",
        }
    }

    /// The lease lets a worker keep its attempts with no heartbeat.
    pub fn start_center(&self, clock: &Clock, flags: &str) -> Scene {
        let url = match self {
            Self::Sqlite(folder) => format!("sqlite:{}", file(folder).display()),
            Self::Server(server) => server.url(),
        };
        let settings = [("TIERCE_DATABASE", url.as_str()), ("TIERCE_WORKER_LEASE", "1h")];
        let tokens = [("TIERCE_ADMIN_TOKEN", ADMIN_TOKEN), ("TIERCE_TOKEN", ADMIN_TOKEN)];
        Scene::start(Port::reserve(), flags, &[&clock.variables()[..], &settings, &tokens].concat())
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        match self {
            Self::Sqlite(folder) => Session::sqlite(&file(folder)).sql(sql),
            Self::Server(server) => server.sql(sql),
        }
    }

    pub fn tables(&self) -> String {
        self.sql(match self {
            Self::Sqlite(_) => "SELECT name FROM sqlite_master WHERE type = 'table'",
            Self::Server(_) => "SELECT table_name FROM information_schema.tables WHERE table_name LIKE 'tierce%'",
        })
    }

    /// Without the comments and client commands, which tell of the machine and the programs that made it.
    pub fn dump(&self) -> String {
        let dump = match self {
            Self::Sqlite(_) => self.sql(".dump\nSELECT ''"),
            Self::Server(server) => server.dump(),
        };
        let is_aside = |line: &str| ["--", r"\restrict", r"\unrestrict"].iter().any(|start| line.starts_with(start));
        dump.lines().filter(|line| !line.is_empty() && !is_aside(line)).flat_map(|line| [line, "\n"]).collect()
    }

    /// Replaces all that it holds.
    pub fn load(&self, dump: &str) {
        match self {
            Self::Sqlite(folder) => {
                fs::read_dir(&**folder).unwrap().for_each(|file| fs::remove_file(file.unwrap().path()).unwrap());
                self.sql(dump);
            }
            Self::Server(server) => server.restore(dump),
        }
    }
}

fn file(folder: &Folder) -> PathBuf {
    folder.join("tierce.db")
}

/// The offset at which a [`Clock`] shows this instant.
pub fn offset_of(instant: &str) -> i64 {
    instant.parse::<Timestamp>().unwrap().as_second() - now()
}

/// Waits until the center has loaded each app.
pub fn until_loaded(scene: &Scene) {
    until("every app to be loaded", || {
        let answer = scene.admin().ok("Apps/ListApps", serde_json::json!({}));
        answer["apps"].as_array().unwrap().iter().all(|app| app["error"] == "")
    });
}
