//! Tasks, runs and signatures: types that cannot be invalid, parsed once from the text that clients send.

mod argument;
mod catalogue;
pub mod instant;
pub mod limits;
mod name;
mod policy;
mod refusal;
mod run;
mod run_id;
mod signature;
mod stored_task;
mod task;
mod task_edit;
mod type_name;

pub use argument::Reading;
pub use catalogue::{Catalogue, Offer};
pub use name::{AppName, Caller, TaskName, WorkerId};
pub use policy::{CatchUp, Overlap, parse_timeout};
pub use refusal::Refusal;
pub use run::{Run, Shelf, Target};
pub use run_id::{RunId, RunIds};
pub use signature::Signature;
pub use stored_task::StoredTask;
pub use task::{Task, Timing};
pub use task_edit::edited_spec;
pub use tierce_proto::attempt::State as AttemptState;
pub use tierce_proto::run::{Origin, State};

/// A hash map whose order depends on its contents alone, so that a seeded simulation repeats exactly.
pub type Map<K, V> = rustc_hash::FxHashMap<K, V>;
/// The set that goes with [`Map`].
pub type Set<T> = rustc_hash::FxHashSet<T>;
