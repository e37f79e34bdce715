use std::time::Duration;

use tierce_proto::{Outcome, outcome::Kind};

use crate::{Context, attempt::Ending};

const MAX_RESULT_BYTES: usize = 256 << 10;
const MAX_ERROR_BYTES: usize = 8 << 10;

/// An ending as the center is told it, with its text cut to what the center keeps.
pub(super) fn outcome_of(cx: &Context, ending: Ending<String>) -> Outcome {
    let (log_lines, log_end) = cx.close_log();
    let mut outcome = Outcome {
        run_id: cx.run_id().to_owned(),
        attempt: cx.attempt(),
        duration: Some(wire_duration(cx.running_for())),
        log_lines,
        log_end,
        ..Default::default()
    };
    let (kind, mut text) = match ending {
        Ending::Succeeded(result) => (Kind::Succeeded, result),
        Ending::Failed(message) => (Kind::Failed, message),
        Ending::Permanent(message) => (Kind::Permanent, message),
        Ending::TimedOut(timeout) => (Kind::TimedOut, format!("the handler ran past its timeout of {timeout:?}")),
        Ending::Cancelled => (Kind::Cancelled, "the handler was stopped at the center's request".to_owned()),
        Ending::Snoozed(wait) => {
            outcome.snooze = Some(wire_duration(wait));
            (Kind::Snoozed, String::new())
        }
    };
    outcome.set_kind(kind);
    let (field, limit) = match kind {
        Kind::Succeeded => (&mut outcome.result, MAX_RESULT_BYTES),
        _ => (&mut outcome.error, MAX_ERROR_BYTES),
    };
    if text.len() > limit {
        outcome.uncut_bytes = text.len() as u64;
        text = text[..text.floor_char_boundary(limit)].to_owned();
    }
    *field = text;
    outcome
}

/// No longer than the 10,000 years that `google.protobuf.Duration` allows.
pub(super) fn wire_duration(duration: Duration) -> prost_types::Duration {
    let duration = duration.min(Duration::from_secs(315_576_000_000));
    prost_types::Duration { seconds: duration.as_secs() as i64, nanos: duration.subsec_nanos() as i32 }
}
