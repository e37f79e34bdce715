//! Outbound calls: to workers and other nodes over gRPC, and to endpoints over HTTP.

mod callback;
mod guard;
mod mailbox;
mod peer;
mod request;
mod rpc;
mod worker;

pub use callback::Courier;
pub use guard::Guard;
pub use mailbox::Mailboxes;
pub use peer::{FROM_OWNER, Peer, Unforwarded};
pub use rpc::{is_address, this_host};
pub use worker::{WorkerLinks, ping};
