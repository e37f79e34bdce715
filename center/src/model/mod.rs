//! Tasks, runs and signatures: types that cannot be invalid, parsed once from the text that clients send.

mod address;
mod argument;
mod catalogue;
pub mod credentials;
mod edit;
mod endpoint;
mod expectation;
mod http;
pub mod instant;
mod json;
pub mod ledger;
pub mod limits;
mod name;
mod policy;
mod refusal;
mod run;
mod run_id;
mod schema;
mod signature;
mod stored_task;
mod target;
mod task;
mod task_edit;
mod task_target;
mod token;
mod type_name;

pub use self::http::{HttpTarget, parse_exchange_timeout, parse_header, parse_url};
pub use address::is_loopback;
pub use argument::{Reading, check_rendered};
pub use catalogue::{Catalogue, Offer};
pub use edit::with_fields;
pub use endpoint::{Endpoint, SigningKey};
pub use expectation::Expectation;
pub use ledger::{Decision, Entry, EntryKey, EntryState, Ticket};
pub use name::{AppName, Caller, EndpointName, NodeId, TaskName, WorkerId};
pub use policy::{CatchUp, Overlap, parse_timeout};
pub use refusal::Refusal;
pub use run::{Run, Shelf};
pub use run_id::{RunId, RunIds};
pub use signature::Signature;
pub use stored_task::StoredTask;
pub use target::{Binding, LaneName, Target};
pub use task::{Task, Timing};
pub use task_edit::edited_spec;
pub use task_target::TaskTarget;
pub use tierce_proto::attempt::State as AttemptState;
pub use tierce_proto::run::{Origin, State};
pub use tierce_proto::token::Role;
pub use token::{ADMIN, CENTER, Token, TokenHash, hash_token};

/// A hash map whose order depends on its contents alone, so that a seeded simulation repeats exactly.
pub type Map<K, V> = rustc_hash::FxHashMap<K, V>;
/// The set that goes with [`Map`].
pub type Set<T> = rustc_hash::FxHashSet<T>;

/// Parses a field that clients leave empty when they do not set it.
pub fn optional<T: std::str::FromStr>(text: &str) -> Result<Option<T>, Refusal>
where
    Refusal: From<T::Err>,
{
    Ok((!text.is_empty()).then(|| text.parse()).transpose()?)
}
