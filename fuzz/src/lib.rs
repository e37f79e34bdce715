//! Tierce's parsers, built from their own files: their crates would take minutes to build with instruments.

// The crontab reader names the center's modules by their crate.
extern crate self as tierce_center;

#[path = "../../admin-cli/src/crontab/reader/mod.rs"]
pub mod crontab;

#[path = "../../center/src/schedule/mod.rs"]
pub mod schedule;

#[path = "../../center/src/model"]
pub mod model {
    pub mod limits;
    mod refusal;
    mod signature;
    mod type_name;

    pub use refusal::Refusal;
    pub use signature::Signature;

    /// `limits` only prints one, and the real type needs much of the center.
    pub type TaskName = str;
}
