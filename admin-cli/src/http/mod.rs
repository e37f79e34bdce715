//! HTTP requests, as callbacks, tasks and endpoints share them.

mod flags;
pub mod view;

pub use flags::{Clear, Request, Terms};
