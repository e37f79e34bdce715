//! The Tierce scheduler. Each module imports `tierce_proto` and only the modules listed before it.

pub mod schedule;
