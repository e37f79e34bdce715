use std::fs;

use crate::database::PASSWORD;
use crate::{Database, Folder, Port, Process, installed, sandbox};

/// PgBouncer, 1.21 or later, in transaction mode in front of a PostgreSQL.
pub struct Pooler {
    url: String,
    _server: Process,
    _port: Port,
    _folder: Folder,
}

impl Pooler {
    /// One that knows nothing of prepared statements.
    pub fn before(database: &Database) -> Self {
        Self::start(database, 0)
    }

    /// One that carries each client's prepared statements from one server connection to the next.
    pub fn with_prepared_statements(database: &Database) -> Self {
        Self::start(database, 200)
    }

    fn start(database: &Database, max_prepared_statements: u32) -> Self {
        let (folder, port) = (sandbox::folder(), Port::reserve());
        let (server, own) = (database.address(), port.address());
        // Taking the server connections in turn moves a client to another at once, as only a busy pool would.
        let settings = format!(
            "[databases]\ntierce = host={} port={}\n\
             [pgbouncer]\nlisten_addr = {}\nlisten_port = {}\nunix_socket_dir =\n\
             auth_type = plain\nauth_file = users\n\
             pool_mode = transaction\nserver_round_robin = 1\nmax_prepared_statements = {max_prepared_statements}\n",
            server.ip(),
            server.port(),
            own.ip(),
            own.port(),
        );
        fs::write(folder.join("settings"), settings).expect("cannot write PgBouncer's settings");
        fs::write(folder.join("users"), format!("\"tierce\" \"{}\"\n", *PASSWORD)).expect("cannot write its users");
        let mut server =
            Process::spawn("PgBouncer", sandbox::command(&installed("pgbouncer"), &folder).arg("settings"));
        server.until_it_prints("process up");
        Self { url: database.url_through(own), _server: server, _port: port, _folder: folder }
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }
}
