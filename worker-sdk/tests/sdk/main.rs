//! The SDK against a mock center.

mod balancer;
mod beans;
mod callbacks;
mod center;
mod client;
mod connection;
mod dispatching;
mod draining;
mod failover;
mod guard;
mod harness;
mod ledger;
mod misuse;
#[cfg(unix)]
mod process;
mod pulling;
mod registering;
mod reporting;
mod stopping;
mod types;
