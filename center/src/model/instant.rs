//! Instants and durations as protobuf and the database hold them. Instants have whole microseconds.

use std::time::Duration;

use jiff::Timestamp;

/// The distance between one instant and the next.
pub const TICK: Duration = Duration::from_micros(1);

pub fn to_proto(at: Timestamp) -> Option<prost_types::Timestamp> {
    Some(prost_types::Timestamp { seconds: at.as_second(), nanos: at.subsec_nanosecond() })
}

pub fn from_proto(at: Option<prost_types::Timestamp>) -> Option<Timestamp> {
    at.and_then(|at| Timestamp::new(at.seconds, at.nanos).ok())
}

pub fn duration_to_proto(duration: Duration) -> Option<prost_types::Duration> {
    duration.try_into().ok()
}

pub fn duration_from_proto(duration: Option<prost_types::Duration>) -> Option<Duration> {
    duration.and_then(|duration| duration.try_into().ok())
}

pub fn from_micros(micros: i64) -> Timestamp {
    Timestamp::from_microsecond(micros).unwrap_or(if micros < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

pub fn after(at: Timestamp, wait: Duration) -> Timestamp {
    from_micros(at.as_microsecond().saturating_add(micros(wait)))
}

pub fn before(at: Timestamp, wait: Duration) -> Timestamp {
    from_micros(at.as_microsecond().saturating_sub(micros(wait)))
}

/// The time from `earlier` to `later`, or zero if they are the other way round.
pub fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    later.duration_since(earlier).try_into().unwrap_or_default()
}

fn micros(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}
