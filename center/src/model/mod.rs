//! Tasks, runs and signatures: types that cannot be invalid, parsed once from the text that clients send.

mod activity;
mod address;
mod alert;
mod alert_rules;
mod argument;
mod bounds;
mod calendars;
mod catalogue;
pub mod chains;
mod channel;
pub mod contract;
pub mod credentials;
mod digest;
mod directory;
mod edit;
mod endpoint;
mod expectation;
mod family;
pub mod following;
mod http;
pub mod instant;
pub mod json;
mod lane;
pub mod ledger;
pub mod limits;
mod lineage;
mod log;
mod mail;
mod name;
mod pause;
mod plan;
mod policy;
mod public_url;
mod record;
mod refusal;
mod run;
mod run_id;
mod run_record;
mod schedule_words;
mod schema;
mod signature;
mod stored_task;
mod tally;
mod target;
mod task;
mod task_edit;
mod task_target;
mod terms;
mod throttle;
mod timeline;
mod token;
mod trace;
pub mod trouble;
mod type_name;
pub mod why;
pub mod wording;
mod written;

pub use self::http::{HttpTarget, parse_exchange_timeout, parse_header, parse_url};
pub use activity::Lookback;
pub use address::is_loopback;
pub use alert::{Alert, News};
pub use alert_rules::{AlertRules, parse_scope};
pub use argument::{Reading, check_rendered};
pub use bounds::Bounds;
pub use calendars::{Calendars, NamedCalendar};
pub use catalogue::{Catalogue, Offer};
pub use channel::Channel;
pub use digest::digest;
pub use directory::Directory;
pub use edit::{changed_fields, field_names, with_fields};
pub use endpoint::{Endpoint, SigningKey};
pub use expectation::Expectation;
pub use family::{Family, Parent, Span};
pub use following::{After, Verdict};
pub use lane::{Destination, LaneName, Level, Side};
pub use ledger::{Decision, Entry, EntryKey, EntryState, Ticket};
pub use lineage::{Outline, outline, too_many_ancestors};
pub use log::{LogChunk, LogCursor, LogPage, LogRest};
pub use mail::{Mail, MailSecurity};
pub use name::{AppName, CalendarName, Caller, EndpointName, NodeId, TaskName, WorkerId};
pub use pause::Pause;
pub use plan::{check_plan, deletions};
pub use policy::{CatchUp, ChannelKind, On, OnLost, Overlap, Route, parse_timeout};
pub use public_url::PublicUrl;
pub use record::{RecordKey, RecordKind};
pub use refusal::Refusal;
pub use run::{Run, Shelf};
pub use run_id::{RunId, RunIds};
pub use signature::Signature;
pub use stored_task::StoredTask;
pub use tally::{Histogram, Tally, add_counts};
pub use target::{Binding, Target};
pub use task::{Task, Timing};
pub use task_edit::edited_spec;
pub use task_target::TaskTarget;
pub(crate) use terms::terms_of;
pub use terms::{Split, Terms, USUAL_TERMS, parse_labels};
pub use throttle::{Limit, Scope};
pub use tierce_proto::attempt::State as AttemptState;
pub use tierce_proto::run::{Origin, Pending, State};
pub use tierce_proto::token::Role;
pub use timeline::{Outlooks, Prospects, Slots, join_timelines};
pub use token::{ADMIN, CENTER, Token, TokenHash, hash_token, reserved_app};
pub use trace::Trace;
pub use written::{Secrets, references};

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

/// The `count` least of `items`, in order, found without sorting the rest.
pub fn least<T: Ord>(mut items: Vec<T>, count: usize) -> Vec<T> {
    if count < items.len() {
        items.select_nth_unstable(count);
        items.truncate(count);
    }
    items.sort_unstable();
    items
}
