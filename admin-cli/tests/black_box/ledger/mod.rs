//! The ledger, through the command line and the SDK.

pub mod commands;
mod guard;
mod races;
