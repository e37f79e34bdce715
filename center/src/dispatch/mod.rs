//! Outbound calls: to workers over gRPC, and to endpoints over HTTP.

mod callback;
mod guard;
mod request;
mod worker;

pub use callback::Courier;
pub use guard::Guard;
pub use worker::{WorkerLinks, ping};
