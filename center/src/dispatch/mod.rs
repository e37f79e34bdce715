//! Outbound calls: to workers and other nodes over gRPC, and to endpoints over HTTP.

mod callback;
mod chat;
mod counted;
mod guard;
mod mail;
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
pub use worker::{Dialler, WorkerLinks};

pub fn crypto() -> rustls::crypto::CryptoProvider {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    rustls::crypto::ring::default_provider()
}
