//! Who gets in, what they may do, what is recorded of it, and what stays secret.

mod admin_token;
mod audit;
mod connections;
mod database_tls;
mod entry;
mod following;
mod revoking;
mod secrets;
mod table;
mod things;
mod tls;
mod tokens;
mod tricks;
mod walk;

/// No worker is lost for its silence during a test, so one that a test registers by hand stays.
const LONG_LEASE: &str = "--worker-lease 10m";
