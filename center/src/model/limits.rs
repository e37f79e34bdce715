//! The bounds on what users send. `docs/limits.md` states each of them, and a test holds it to that.

use std::{ops::RangeInclusive, time::Duration};

use super::Refusal;
pub use crate::schedule::limits::*;

const KIB: usize = 1024;
const DAY: u64 = 24 * 60 * 60;

pub const REQUEST_BYTES: usize = 16 * KIB * KIB;
/// A worker's answer to a call.
pub const ANSWER_BYTES: usize = 8 * KIB * KIB;
/// The items of all the lists in one request. Each takes far more memory than it takes bytes to send.
pub const REQUEST_ITEMS: usize = 250_000;
/// The requests that a node is reading or answering, for one token and for all. Each counts for at least the last.
pub const TOKEN_BYTES_UNDER_WAY: usize = 128 * KIB * KIB;
pub const BYTES_UNDER_WAY: usize = 256 * KIB * KIB;
pub const LEAST_REQUEST_BYTES: usize = 4 * KIB;
/// What a list counts for, since its answer may be large, and its reads hold up others.
pub const LIST_BYTES: usize = 512 * KIB;
/// A request up to this size gets through though the node is full.
pub const SMALL_REQUEST_BYTES: usize = 64 * KIB;
/// Health watches and reflection, which need no token and may never end.
pub const OPEN_STREAMS: usize = 256;
/// Each takes a socket on the node, and perhaps one on every other.
pub const DIAL_BACKS: usize = 512;
/// How long a request may take to arrive.
pub const REQUEST_TIME: Duration = Duration::from_secs(30);
pub const REQUEST_HEADER_BYTES: usize = 16 * KIB;
pub const PAGE_ITEMS: u32 = 1000;
pub const SEARCH_BYTES: usize = 255;
/// The tasks whose latest runs one request lists, and the runs of each.
pub const LATEST_RUNS_TASKS: usize = 100;
pub const LATEST_RUNS: usize = 50;
pub const PREVIEW_SLOTS: usize = 100;

pub const CONNECTIONS: usize = 20_000;
/// Of those, the ones that have yet to show a token.
pub const STRANGERS: usize = 1024;
/// How long a connection has to show a token, and how many requests it may make without one.
pub const STRANGER_TIME: Duration = Duration::from_secs(10);
pub const STRANGER_REQUESTS: u32 = 100;
pub const IDLE_TIME: Duration = Duration::from_secs(10 * 60);
/// Another node's one connection carries the long polls of all the workers that ask through it.
pub const STREAMS: u32 = 16_384;

pub const SIGN_IN_LINK_TIME: Duration = Duration::from_mins(10);
pub const SESSION_TIME: Duration = Duration::from_secs(14 * DAY);
/// Of links, and again of sessions.
pub const SIGN_INS_PER_TOKEN: usize = 200;
/// A byte of an argument may take three in a form.
pub const FORM_BYTES: usize = 2 * KIB * KIB;
/// How many runs one press of a button in the console acts on.
pub const BULK_RUNS: usize = 10_000;

/// Of an app, a token or a worker.
pub const NAME_BYTES: usize = 64;
/// Of a task or an endpoint, after its app's.
pub const LONG_NAME_BYTES: usize = 128;
pub const TOKENS: usize = 10_000;
pub const APPS_PER_TOKEN: usize = 100;
pub const APPS: usize = 10_000;

/// How much one app may hold. The engine is given these, so that a test can fill an app.
#[derive(Clone, Copy)]
pub struct PerApp {
    pub tasks: usize,
    /// Their definitions, which stay in memory.
    pub task_bytes: usize,
    pub waiting_runs: u64,
    pub workers: usize,
    /// Ledger entries that are `processing`, which do too.
    pub tickets: usize,
}

pub const PER_APP: PerApp = PerApp {
    tasks: 2_000_000,
    task_bytes: 2048 * KIB * KIB,
    waiting_runs: 50_000_000,
    workers: 10_000,
    tickets: 1_000_000,
};

pub const CATALOGUE_BYTES: usize = 4 * KIB * KIB;
pub const HANDLERS_PER_APP: usize = 10_000;
pub const HANDLER_BYTES_PER_APP: usize = 16 * KIB * KIB;
/// A submit is held against each.
pub const OVERLOADS: usize = 32;
pub const SCHEMA_BYTES: usize = 256 * KIB;
pub const SCHEMA_DEFINITIONS: usize = 1000;
/// The subschemas that apply to one value: in one chain, and in all. A check recurses [`NESTING`] chains deep,
/// which in a debug build takes over half of a thread's stack.
pub const SCHEMA_CHAIN: usize = 12;
pub const SCHEMA_BRANCHES: usize = 2000;
/// The values in a request's arguments, times the subschemas that each may be held against.
pub const CHECK_STEPS: usize = 500_000_000;
pub const PATTERNS_PER_APP: usize = 2000;
/// Once compiled.
pub const PATTERN_BYTES: usize = 256 * KIB;

/// Of arrays and objects in JSON.
pub const NESTING: usize = 64;
pub const ARGUMENT_BYTES: usize = 256 * KIB;
pub const RESULT_BYTES: usize = 256 * KIB;
pub const ERROR_BYTES: usize = 8 * KIB;
pub const NOTE_BYTES: usize = 4 * KIB;
pub const KEY_BYTES: usize = 255;
pub const SIGNATURE_BYTES: usize = 255;
pub const BATCH_RUNS: usize = 10_000;
pub const WORKER_CAPACITY: u32 = 50_000;
pub const ATTEMPTS_KEPT: usize = 100;
/// The active runs of tasks stay in memory, so each task has only so many.
pub const ACTIVE_RUNS_PER_TASK: usize = 1000;
/// Half the above, which leaves room for the slots that fall due while a task catches up.
pub const CAUGHT_UP_SLOTS: u64 = 500;
pub const SNOOZE: Duration = Duration::from_secs(365 * DAY);
/// How long an idempotency key outlasts its run.
pub const KEY_LIFE: Duration = Duration::from_secs(7 * DAY);

/// What is kept of the start of an attempt's log, and again of its end.
pub const LOG_HALF_BYTES: usize = 512 * KIB;
pub const LOG_CHUNK_BYTES: usize = 64 * KIB;
/// Logs that wait count towards their token's quota, most of which has to stay free for outcomes and submits.
pub const WAITING_LOG_BYTES: usize = TOKEN_BYTES_UNDER_WAY / 4;
/// In one request.
pub const LOG_CHUNKS: usize = 2000;
pub const LOG_REQUEST_BYTES: usize = 2 * KIB * KIB;
/// The lines that an outcome brings, which are stored in the run's own row.
pub const LOG_END_BYTES: usize = 2 * KIB;
/// How long after an outcome its attempt's last lines are waited for.
pub const LOG_DELAY: Duration = Duration::from_secs(10);

/// Of a worker, or that a run requires.
pub const LABELS: usize = 32;
pub const PRIORITY: Duration = Duration::from_secs(365 * DAY);
/// Each turn looks at every lane.
pub const SIDE_LANES: usize = 10_000;
pub const LIMITS_PER_APP: usize = 10_000;
/// The groups whose starts a rate is counting, which stay in memory.
pub const METERS: usize = 1_000_000;
pub const CALENDARS_PER_APP: usize = 100;
pub const CALENDARS_PER_TASK: usize = 8;
pub const BACKFILL_SLOTS: u64 = 100_000;

/// In one apply.
pub const DEFINITIONS: usize = 50_000;
pub const APPS_PER_APPLY: usize = 1000;
/// The problems that a plan lists, and its warnings.
pub const REMARKS: usize = 100;

pub const SHARDS: u32 = 10_000;
pub const CHILDREN: u32 = 1_000_000;
pub const CHUNKS: u32 = 10_000;
pub const CHUNK_CHILDREN: usize = 1000;
pub const CHUNK_BYTES: usize = 4 * KIB * KIB;
/// How many runs may be above a child.
pub const FAMILY_DEPTH: u32 = 8;
pub const PARENTS: usize = 100;
pub const FOLLOWERS: usize = 1000;
pub const ANCESTORS: usize = 1000;
/// The slots of one parent in one period that a follower's run lists as not having succeeded.
pub const UNSETTLED_SLOTS: usize = 1000;

pub const BODY_BYTES: usize = 256 * KIB;
pub const HEADER_BYTES: usize = 16 * KIB;
pub const URL_BYTES: usize = 8 * KIB;
pub const ORIGIN_BYTES: usize = 190;
pub const METHOD_BYTES: usize = 32;
/// How much of a reply an attempt keeps, and how much is read to hold it against an expectation.
pub const REPLY_BYTES: usize = 2 * KIB;
pub const JUDGED_REPLY_BYTES: usize = KIB * KIB;
pub const EXCHANGE: Duration = Duration::from_secs(10 * 60);
pub const RETRY_AFTER: Duration = Duration::from_secs(60 * 60);
pub const ENDPOINT_CONCURRENCY: u32 = 1000;
pub const ENDPOINTS_PER_APP: usize = 100_000;
/// Past this many requests under way, an app's endpoints get one at a time each: those that hang can then neither use
/// up the node's sockets nor shut the others out.
pub const REQUESTS_PER_APP: usize = 4096;
pub const OLD_SECRETS: usize = 4;
/// A subject's entry lists them, and is written again whenever one ends.
pub const CALLBACKS_PER_SUBJECT: usize = 10_000;

/// A URI, a key or a subject.
pub const LEDGER_NAME_BYTES: usize = 500;
pub const LEASE: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(DAY);
pub const SKIP_PATTERNS: usize = 100;
pub const LEDGER_STEPS: usize = 1000;

pub const CHANNELS: usize = 100;
pub const RULES_PER_CHANNEL: usize = 1000;
pub const RECIPIENTS: usize = 50;
/// Of one app, in one look.
pub const WATCHED_TROUBLES: u32 = 1000;
pub const LISTED_INCIDENTS: usize = 100;
/// The failures or skips in a row that a rule can wait for. Only so many are each written down.
pub const STREAK: u64 = 10;
/// What a trouble shows of an error's first line.
pub const DETAIL_BYTES: usize = 200;

/// Refuses `what` if it takes more than `limit` bytes.
pub fn check_size(what: &str, bytes: usize, limit: usize, advice: &str) -> Result<(), Refusal> {
    if bytes > limit {
        return Err(Refusal::Invalid(format!("{what}: {bytes} bytes is over the limit of {limit}; {advice}")));
    }
    Ok(())
}

pub fn check_count<N: PartialOrd + std::fmt::Display>(
    count: N,
    what: &str,
    limit: N,
    advice: &str,
) -> Result<(), Refusal> {
    if count > limit {
        return Err(Refusal::Invalid(format!("{count} {what} are over the limit of {limit}; {advice}")));
    }
    Ok(())
}

pub fn check_followers(parent: &super::TaskName, count: usize) -> Result<(), Refusal> {
    if count > FOLLOWERS {
        let advice = "follow one of those";
        return Err(Refusal::Conflict(format!(
            "`{parent}` would be over the limit of {FOLLOWERS} followers; {advice}"
        )));
    }
    Ok(())
}

pub fn check_arguments(args: &[String]) -> Result<(), Refusal> {
    // Each takes at least a byte, so that a flood of empty ones is over the limit too.
    let bytes = args.iter().map(|arg| arg.len().max(1)).sum();
    check_size("the arguments", bytes, ARGUMENT_BYTES, "keep the data elsewhere and pass a reference to it")
}

/// Keeps at most `limit` bytes of a text that once had `uncut` bytes, ending at a character, and marks any cut.
pub fn cut(text: &str, limit: usize, uncut: u64) -> String {
    let whole = uncut.max(text.len() as u64);
    let kept = &text[..text.floor_char_boundary(limit)];
    if kept.len() as u64 == whole { kept.to_owned() } else { format!("{kept}… [cut: {whole} bytes in all]") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_at_a_character_and_marked() {
        assert_eq!(cut("a😀b", 6, 0), "a😀b");
        assert_eq!(cut("a😀b", 4, 0), "a… [cut: 6 bytes in all]");
        assert_eq!(cut("abc", 4, 9000), "abc… [cut: 9000 bytes in all]");
    }
}
