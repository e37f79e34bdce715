//! The SDK against a mock center.

mod beans;
mod center;
mod client;
mod connection;
mod dispatching;
mod draining;
mod harness;
mod misuse;
#[cfg(unix)]
mod process;
mod registering;
mod reporting;
mod stopping;
mod types;
