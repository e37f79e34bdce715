//! Outbound calls.

mod worker;

pub use worker::{WorkerLinks, ping};
