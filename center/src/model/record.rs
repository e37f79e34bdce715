/// Names one of an app's small records, which are read only by key or all together, and so share a table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordKey(pub RecordKind, pub String);

/// Each says what its name and its body are. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, prost::Enumeration)]
pub enum RecordKind {
    /// A parent's id and a number; a `StoredChunk`. These alone are not loaded with the app.
    Chunk = 0,
    /// A scope; a `LimitSpec`.
    Limit = 1,
    /// A scope; a `StoredMeter`.
    Meter = 2,
    /// Its name; a `CalendarSpec`.
    Calendar = 3,
    /// Empty; a `StoredPauses`.
    Pauses = 4,
    /// A task of this app, a space, and one that follows it; empty.
    Follower = 5,
    /// A task that follows others; a `Heard`.
    Heard = 6,
    /// Its epoch and number; a `Letter` that has yet to be read.
    Letter = 7,
    /// An app; the last `Letter` from it that was read, without its content.
    Read = 8,
    /// Its kind and site; a `Trouble`.
    Trouble = 9,
    /// Its name; a `Channel`, secrets and all.
    Channel = 10,
    /// Its channel, and what it is of; an `Incident`.
    Incident = 11,
    /// `hour` or `day`; a `StoredActivity`.
    Activity = 12,
}
