use std::{num::NonZeroU32, path::PathBuf, sync::Arc, time::Duration};

use super::{Error, Provenance, TlsFiles};
use crate::{engine::Tracer, schedule::Zone};

/// What an operator chooses. It has no `Debug`, as it holds secrets.
pub struct Settings {
    /// A URL; by default SQLite in `data_dir`.
    pub database: Option<String>,
    /// For `admin.token` and SQLite.
    pub data_dir: PathBuf,
    /// `HOST:PORT`.
    pub listen: String,
    /// How other nodes reach this one: `HOST` or `HOST:PORT`. By default where it listens, or with a wildcard there,
    /// its address on the route to the database.
    pub advertise: Option<String>,
    /// Where people reach the console, with any path before it. By default where the node listens.
    pub public_url: Option<String>,
    /// Without one, a database that is found to be a copy is refused.
    pub provenance: Option<Provenance>,
    /// A database server may answer commits before they are on disk.
    pub allow_unflushed_commits: bool,
    /// What the node shows to the CLI and the SDK.
    pub tls: Option<TlsFiles>,
    /// Tokens and secrets may travel between machines without TLS: from clients, to workers and to the database.
    pub allow_cleartext: bool,
    /// How many requests a second each token may make of this node.
    pub rate_limit: NonZeroU32,
    /// By default one is made for the database, and written to `admin.token` in `data_dir`.
    pub admin_token: Option<String>,
    /// For tasks that name none.
    pub zone: Zone,
    /// How long a run is kept after it ends.
    pub retention: Duration,
    /// How long a ledger entry is kept after its last change; by default for ever.
    pub ledger_retention: Option<Duration>,
    /// How long the audit log is kept; by default for ever.
    pub audit_retention: Option<Duration>,
    /// Internal ranges, in CIDR form, that callbacks to bare URLs may reach.
    pub allow_callbacks_to: Vec<String>,
    /// How long a worker may be silent before its attempts are lost.
    pub worker_lease: Duration,
    /// Where the center's spans go. Without one it makes none, and only passes on the contexts that it is given.
    pub tracer: Option<Arc<dyn Tracer>>,
}

impl Settings {
    /// The default.
    pub const RATE_LIMIT: NonZeroU32 = NonZeroU32::new(50_000).expect("it is not zero");
    /// The default.
    pub const RETENTION: Duration = Duration::from_secs(7 * 24 * 60 * 60);
    /// The default.
    pub const WORKER_LEASE: Duration = Duration::from_secs(15);

    pub(super) fn check_durations(&self) -> Result<(), Error> {
        let durations = [
            ("--retention", Some(self.retention)),
            ("--ledger-retention", self.ledger_retention),
            ("--audit-retention", self.audit_retention),
            ("--worker-lease", Some(self.worker_lease)),
        ];
        let short = durations.iter().find(|(_, duration)| duration.is_some_and(|it| it < Duration::from_secs(1)));
        short.map_or(Ok(()), |(flag, _)| Err(Error::Setting(format!("{flag} is too short; use 1s or more"))))
    }
}
