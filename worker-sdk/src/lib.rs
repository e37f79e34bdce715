//! The Rust side of an app that uses Tierce: a [`Worker`] runs its handlers when the center calls, a [`Client`]
//! submits runs, manages tasks, sends [`Callback`]s and guards calls with the [`Ledger`], and the [test kit](testing)
//! calls handlers with no center.
//!
//! ```no_run
//! use jiff::civil::Date;
//! use tierce_sdk::{Outcome, Worker, bean};
//!
//! struct Billing;
//!
//! #[bean]
//! impl Billing {
//!     /// Settles every account for one day.
//!     #[handler]
//!     async fn settle(&self, day: Date) -> Outcome<String> {
//!         Ok(format!("settled {day}"))
//!     }
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), tierce_sdk::Error> {
//!     Worker::new("shop").bean(Billing).run().await
//! }
//! ```

#![deny(missing_docs)]

mod attempt;
mod backoff;
mod callback;
mod client;
mod connection;
mod context;
mod error;
mod failure;
mod handler;
mod ledger;
mod listing;
mod log;
pub mod schema;
mod setters;
mod settings;
mod submission;
pub mod testing;
mod text;
mod trace;
mod worker;

pub use callback::Callback;
pub use client::Client;
pub use connection::{Connection, ConnectionBuilder};
pub use context::Context;
pub use error::Error;
pub use failure::{Failure, Outcome};
pub use handler::{Bean, Handler, HandlerFn, Parameter};
pub use ledger::{Decision, Guard, Guarded, Ledger, Locked, Ticket};
pub use listing::Listing;
pub use log::{LogLayer, log_layer};
pub use settings::default_data_dir;
pub use submission::Submission;
pub use text::Time;
pub use tierce_proto::{self as proto, RunResult, Shard, Submitted, TraceContext};
pub use tierce_sdk_macros::{bean, handler};
pub use worker::{MountedWorker, Worker, WorkerService};
pub use {schemars, serde, serde_json, tonic};

/// What `#[bean]` expands to. No part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::failure::Returned;
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/sdk.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/callbacks.md")]
struct CallbacksManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/ledger.md")]
struct LedgerManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/observing.md")]
struct ObservingManual;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

/// The largest message that the center and its workers accept from each other.
const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// The largest list that is taken from the center. Those of limits and calendars come whole.
const MAX_ANSWER_BYTES: usize = 256 << 20;

/// The name of HTTP/2 in a TLS handshake.
const ALPN_H2: &[u8] = b"h2";

/// Named outright, so that it does not matter which providers the app's other dependencies turn on.
#[allow(deprecated, reason = "the center uses ring too, which builds with a C compiler alone")]
fn crypto() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// Nothing panics while holding one of this crate's locks, so poison would tell nothing.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
