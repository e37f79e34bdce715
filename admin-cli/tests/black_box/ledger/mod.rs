//! The ledger, through the command line and the SDK.

mod commands;
mod guard;
mod races;
