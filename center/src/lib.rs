//! The Tierce scheduler. Each module imports `tierce_proto` and only the modules listed before it.

pub mod schedule;

pub mod model;

pub mod engine;

pub mod store;

mod dispatch;

pub mod node;

mod api;

mod console;

pub mod serve;
