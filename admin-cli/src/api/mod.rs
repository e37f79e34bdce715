//! The center's API, as commands reach it.

mod call;
mod failure;
mod pages;

use std::iter;

use tierce_sdk::{Connection, ConnectionBuilder};
use tonic_health::pb::health_client::HealthClient;

use self::failure::refuse;
pub use self::pages::{PAGE_LIMIT, Span};
use crate::{cli::Globals, error::Result, output};

const ANSWER_LIMIT: usize = 256 << 20;

pub struct Api {
    connection: Connection,
    /// The flags that chose this center.
    flags: Vec<String>,
}

impl Api {
    pub fn new(globals: &Globals) -> Result<Self> {
        Self::with(Connection::builder(), globals)
    }

    pub fn without_token(globals: &Globals) -> Result<Self> {
        Self::with(Connection::builder().without_token(), globals)
    }

    fn with(mut builder: ConnectionBuilder, globals: &Globals) -> Result<Self> {
        let mut flags = Vec::new();
        if let Some(url) = &globals.url {
            builder = builder.url(url);
            flags.extend(["--url".into(), url.clone()]);
        }
        if let Some(data_dir) = &globals.data_dir {
            builder = builder.data_dir(data_dir);
            flags.extend(["--data-dir".into(), data_dir.display().to_string()]);
        }
        if let Some(ca) = &globals.tls_ca {
            builder = builder.tls_ca(ca);
            flags.extend(["--tls-ca".into(), ca.display().to_string()]);
        }
        if globals.allow_cleartext {
            builder = builder.allow_cleartext();
            flags.push("--allow-cleartext".into());
        }
        Ok(Self { connection: builder.build().map_err(|error| refuse(&error, globals.url.as_deref()))?, flags })
    }

    pub fn over(connection: Connection) -> Self {
        Self { connection, flags: Vec::new() }
    }

    pub fn connection(&self) -> Connection {
        self.connection.clone()
    }

    pub fn url(&self) -> &str {
        self.connection.url()
    }

    pub fn health(&self) -> HealthClient<Connection> {
        HealthClient::new(self.connection.clone())
    }

    /// A command to suggest, ready to paste, that reaches the same center.
    pub fn command<'a>(&'a self, words: impl IntoIterator<Item = &'a str>) -> String {
        let words = iter::once("tierce").chain(self.flags.iter().map(String::as_str)).chain(words);
        words.map(output::quote).collect::<Vec<_>>().join(" ")
    }
}

macro_rules! clients {
    ($($service:ident: $module:ident::$client:ident,)*) => {
        impl Api {$(
            pub fn $service(&self) -> tierce_proto::$module::$client<Connection> {
                tierce_proto::$module::$client::new(self.connection()).max_decoding_message_size(ANSWER_LIMIT)
            }
        )*}
    };
}

clients! {
    access: access_client::AccessClient,
    alerts: alerts_client::AlertsClient,
    apps: apps_client::AppsClient,
    calendars: calendars_client::CalendarsClient,
    callbacks: callbacks_client::CallbacksClient,
    definitions: definitions_client::DefinitionsClient,
    ledger: ledger_client::LedgerClient,
    limits: limits_client::LimitsClient,
    logs: logs_client::LogsClient,
    runs: runs_client::RunsClient,
    tasks: tasks_client::TasksClient,
    troubles: troubles_client::TroublesClient,
}
