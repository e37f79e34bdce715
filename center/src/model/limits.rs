//! The bounds on what users send. The manual states each of them.

use std::{ops::RangeInclusive, time::Duration};

use super::Refusal;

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
pub const TOKENS: usize = 10_000;
pub const APPS_PER_TOKEN: usize = 100;
pub const APPS: usize = 10_000;

pub const ARGUMENT_BYTES: usize = 256 * KIB;
pub const RESULT_BYTES: usize = 256 * KIB;
pub const ERROR_BYTES: usize = 8 * KIB;
pub const NOTE_BYTES: usize = 4 * KIB;
pub const KEY_BYTES: usize = 255;
pub const SIGNATURE_BYTES: usize = 255;
pub const CATALOGUE_BYTES: usize = 4 * KIB * KIB;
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

pub const BODY_BYTES: usize = 256 * KIB;
pub const HEADER_BYTES: usize = 16 * KIB;
pub const URL_BYTES: usize = 8 * KIB;
/// How much of a reply an attempt keeps, and how much is read to hold it against an expectation.
pub const REPLY_BYTES: usize = 2 * KIB;
pub const JUDGED_REPLY_BYTES: usize = KIB * KIB;
pub const EXCHANGE: Duration = Duration::from_secs(10 * 60);
pub const RETRY_AFTER: Duration = Duration::from_secs(60 * 60);
pub const ENDPOINT_CONCURRENCY: u32 = 1000;
pub const ENDPOINTS_PER_APP: usize = 100_000;
pub const OLD_SECRETS: usize = 4;
/// A subject's entry lists them, and is written again whenever one ends.
pub const CALLBACKS_PER_SUBJECT: usize = 10_000;

/// A URI, a key or a subject.
pub const LEDGER_NAME_BYTES: usize = 500;
pub const LEASE: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(DAY);
pub const SKIP_PATTERNS: usize = 100;

/// Refuses `what` if it takes more than `limit` bytes.
pub fn check_size(what: &str, bytes: usize, limit: usize, advice: &str) -> Result<(), Refusal> {
    if bytes > limit {
        return Err(Refusal::Invalid(format!("{what}: {bytes} bytes is over the limit of {limit}; {advice}")));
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
