//! The center's parsers, built from its own files: the whole center would take minutes to build with instruments.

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
}
