//! `tierce serve`.

use std::{env, ffi::OsString, num::NonZeroU32, path::PathBuf, time::Duration};

use clap::{Args, builder::BoolishValueParser};
use tierce_center::{
    schedule::{Zone, parse_duration},
    serve::{Center, Provenance, Settings, TlsFiles},
};
use tracing::level_filters::LevelFilter;

use crate::{
    cli::Globals,
    error::{Error, Result},
    otlp::Otlp,
    process::{self, LogFormat},
};

pub const DEFAULT_LISTEN: &str = "127.0.0.1:7420";

/// Start the center
#[derive(Args)]
#[command(before_help = "
    tierce serve
    tierce serve --zone Asia/Shanghai --retention 30d
    tierce serve --listen 0.0.0.0:7420 --tls-cert node.pem --tls-key node.key
    tierce serve --database postgres://tierce@db.internal/tierce
    tierce serve --listen 0.0.0.0:7420 --advertise node1.internal:7420
    tierce serve --restored")]
#[command(after_help = "\
    Nodes on one PostgreSQL or MySQL database form a cluster. After a restore from backup, stop them all and start \
    one with --restored.\n\n\
    Other machines need --tls-cert and --tls-key, which `tierce tls create` can make. --allow-cleartext does without \
    TLS: from clients, to workers and to the database.\n\n\
    The admin token is TIERCE_ADMIN_TOKEN, or else is made at the first start and written to admin.token in the data \
    folder. Logs go to stderr, and RUST_LOG sets their level. Spans go to OTEL_EXPORTER_OTLP_ENDPOINT, if that is set. \
    SIGTERM or Ctrl-C stops the center.")]
pub struct Serve {
    #[command(flatten)]
    database: Database,
    /// The address for workers, commands and health checks
    #[arg(long, value_name = "HOST:PORT", env = "TIERCE_LISTEN", hide_env_values = true)]
    #[arg(default_value = DEFAULT_LISTEN)]
    listen: String,
    /// How other nodes reach this one [default: --listen; with 0.0.0.0, the address that leads to the database]
    #[arg(long, value_name = "HOST[:PORT]", env = "TIERCE_ADVERTISE", hide_env_values = true)]
    advertise: Option<String>,
    /// Where people reach the console, with a proxy's path if it has one; alerts link there [default: --listen]
    #[arg(long, value_name = "URL", env = "TIERCE_PUBLIC_URL", hide_env_values = true)]
    public_url: Option<String>,
    /// The database is a restored copy: forget its workers, and hold every app until `tierce app resume`
    #[arg(long)]
    restored: bool,
    /// The database was copied after its last node stopped, and takes the original's place: go on as before
    #[arg(long, conflicts_with = "restored")]
    moved: bool,
    /// Use a database server that answers commits before they are on disk, whose crash can lose or repeat runs
    #[arg(long, env = "TIERCE_ALLOW_UNFLUSHED_COMMITS", hide_env_values = true)]
    #[arg(value_parser = BoolishValueParser::new())]
    allow_unflushed_commits: bool,
    /// The certificate to show, with its chain, in PEM; a renewed file is taken up within seconds
    #[arg(long, value_name = "FILE", env = "TIERCE_TLS_CERT", hide_env_values = true, requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The key of that certificate, in PEM
    #[arg(long, value_name = "FILE", env = "TIERCE_TLS_KEY", hide_env_values = true, requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// How many requests a second each token may make of this node
    #[arg(long, value_name = "N", env = "TIERCE_RATE_LIMIT", hide_env_values = true)]
    #[arg(default_value_t = Settings::RATE_LIMIT)]
    rate_limit: NonZeroU32,
    /// How long the audit log is kept [default: for ever]
    #[arg(long, value_name = "DURATION", env = "TIERCE_AUDIT_RETENTION", hide_env_values = true)]
    #[arg(value_parser = parse_duration)]
    audit_retention: Option<Duration>,
    /// The IANA zone that new tasks get unless they name one
    #[arg(long, env = "TIERCE_ZONE", hide_env_values = true, default_value = "UTC")]
    zone: Zone,
    /// How long ended runs are kept; parked runs always are [default: 7d]
    #[arg(long, value_name = "DURATION", env = "TIERCE_RETENTION", hide_env_values = true)]
    #[arg(value_parser = parse_duration)]
    retention: Option<Duration>,
    /// How long a ledger entry is kept after its last change; forgetting one lets a duplicate through [default: for
    /// ever]
    #[arg(long, value_name = "DURATION", env = "TIERCE_LEDGER_RETENTION", hide_env_values = true)]
    #[arg(value_parser = parse_duration)]
    ledger_retention: Option<Duration>,
    /// Loopback and private ranges that callbacks to bare URLs may reach, such as 10.1.0.0/16 [default: none; all if
    /// --listen and --public-url are both on loopback]
    #[arg(long, value_name = "CIDR,...", env = "TIERCE_ALLOW_CALLBACKS_TO", hide_env_values = true)]
    #[arg(value_delimiter = ',')]
    allow_callbacks_to: Vec<String>,
    /// How long a worker may be silent before its attempts are lost [default: 15s]
    #[arg(long, value_name = "DURATION", env = "TIERCE_WORKER_LEASE", hide_env_values = true)]
    #[arg(value_parser = parse_duration)]
    worker_lease: Option<Duration>,
    /// How the center writes its own log: as text, or as one JSON object on each line
    #[arg(long, value_name = "FORMAT", env = "TIERCE_LOG_FORMAT", hide_env_values = true, default_value = "text")]
    #[arg(ignore_case = true)]
    log_format: LogFormat,
}

#[derive(Args)]
pub struct Database {
    /// A postgres:// or mysql:// URL; one with a password belongs in the variable [default: SQLite in the data folder]
    #[arg(long = "database", id = "database", value_name = "URL", env = "TIERCE_DATABASE", hide_env_values = true)]
    pub url: Option<String>,
}

impl Serve {
    pub async fn execute(self, globals: &Globals) -> Result {
        let mut stop = Box::pin(process::stop_signal()?);
        process::log_as(self.log_format, LevelFilter::INFO);
        let otlp = Otlp::from_env();
        let settings = Settings {
            database: self.database.url,
            data_dir: data_dir(globals)?,
            listen: self.listen,
            advertise: self.advertise,
            public_url: self.public_url.filter(|url| !url.is_empty()),
            provenance: self.restored.then_some(Provenance::Restored).or(self.moved.then_some(Provenance::Moved)),
            allow_unflushed_commits: self.allow_unflushed_commits,
            tls: self.tls_cert.zip(self.tls_key).map(|(certificate, key)| TlsFiles { certificate, key }),
            allow_cleartext: globals.allow_cleartext,
            rate_limit: self.rate_limit,
            audit_retention: self.audit_retention,
            admin_token: admin_token()?,
            zone: self.zone,
            retention: self.retention.unwrap_or(Settings::RETENTION),
            worker_lease: self.worker_lease.unwrap_or(Settings::WORKER_LEASE),
            ledger_retention: self.ledger_retention,
            allow_callbacks_to: self.allow_callbacks_to,
            tracer: otlp.clone().map(|otlp| otlp as _),
        };
        // A start that waits for its database must not hold up a stop. Cutting it short is no worse than a crash.
        let center = tokio::select! {
            center = Center::start(settings) => center?,
            () = &mut stop => return Ok(()),
        };
        let stopped = center.run_until(stop).await;
        otlp.iter().for_each(|otlp| otlp.finish());
        Ok(stopped?)
    }
}

pub fn data_dir(globals: &Globals) -> Result<PathBuf> {
    let named = globals.data_dir.clone().or_else(|| variable("TIERCE_DATA_DIR").map(PathBuf::from));
    named
        .or_else(tierce_sdk::default_data_dir)
        .ok_or_else(|| Error::Input("this user has no data folder; name one with --data-dir or TIERCE_DATA_DIR".into()))
}

/// An empty variable counts as unset, as it does for the SDK.
fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn admin_token() -> Result<Option<String>> {
    variable("TIERCE_ADMIN_TOKEN").map(OsString::into_string).transpose().map_err(|_| {
        Error::Input("TIERCE_ADMIN_TOKEN is not text; use letters and digits, or unset it to have one made".into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn help_states_the_centers_own_defaults() {
        let command = Serve::augment_args(clap::Command::new("serve"));
        for (id, default) in [("retention", Settings::RETENTION), ("worker_lease", Settings::WORKER_LEASE)] {
            let help = command.get_arguments().find(|arg| arg.get_id() == id).unwrap().get_help().unwrap().to_string();
            let stated = help.split_once("[default: ").unwrap().1.trim_end_matches(']');
            assert_eq!(parse_duration(stated).unwrap(), default, "{id}");
        }
    }
}
