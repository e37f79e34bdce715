//! The Tierce scheduler, which the `tierce` binary runs through [`serve`]. Apps use `tierce-sdk` instead.
//!
//! The hidden modules are open only to that binary and to the tests, and may change in any release.
//! Each module imports `tierce_proto` and only the modules listed before it.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod schedule;

#[doc(hidden)]
pub mod model;

#[doc(hidden)]
pub mod engine;

#[doc(hidden)]
pub mod store;

#[doc(hidden)]
mod dispatch;

#[doc(hidden)]
pub mod node;

mod api;

mod console;

pub mod serve;
