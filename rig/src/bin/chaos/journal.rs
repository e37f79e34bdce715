//! What each process saw, in a file of its own with one line of JSON for each event.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::fault::Fault;

/// Milliseconds since 1970. All processes share the machine's clock.
pub type Millis = i64;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Line {
    pub at: Millis,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The task had a slot in each of these seconds since 1970.
    Scheduled { task: String, first: i64, last: i64 },
    /// The center acknowledged a submit.
    Submitted { key: String, run: String },
    /// The center acknowledged a callback.
    Sent { key: String, run: String },
    /// A handler was entered.
    Entered(Entry),
    /// A handler ended.
    Left { run: String, attempt: u32, ending: Ending },
    /// A receiver read a callback, and will answer 200 if it is `accepted`.
    Received { run: String, message: Message, accepted: bool },
    /// The ledger gave a ticket, in answer to a `prepare` that began at `asked`.
    Ticket { key: String, asked: Millis, uncertain: bool },
    /// The ledger acknowledged that a ticket was completed.
    Completed { key: String },
    /// The ledger said that the call had been made.
    Duplicate { key: String },
    /// A fault has just ended.
    Harmed(Harm),
    /// Something went wrong that needs no other event to show it.
    Broke { what: String },
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Entry {
    /// As `app/worker/start`, so that each process has a name of its own.
    pub worker: String,
    pub run: String,
    pub attempt: u32,
    /// The run's slot, or when it was submitted.
    pub due: Millis,
    pub origin: Origin,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Task(String),
    Key(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Succeeded,
    /// It failed or snoozed, and so asked for another attempt.
    Failed,
    /// It was cancelled.
    Dropped,
}

/// The body of a callback.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Message {
    pub key: String,
    /// Its subject, and how many of that subject were acknowledged before it was sent.
    pub place: Option<(String, u64)>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Harm {
    pub fault: Fault,
    /// A worker's process, a node or the database.
    pub victim: String,
    pub from: Millis,
}

#[derive(Clone)]
pub struct Journal(Arc<File>);

impl Journal {
    pub fn create(folder: &Path, name: &str) -> Result<Self> {
        let path = folder.join(format!("{}.jsonl", name.replace('/', "-")));
        Ok(Self(Arc::new(File::options().append(true).create_new(true).open(path)?)))
    }

    /// Nothing is buffered, so once this returns the line survives `kill -9`.
    pub fn write(&self, event: Event) {
        let line = serde_json::to_string(&Line { at: now(), event }).expect("an event is JSON") + "\n";
        (&*self.0).write_all(line.as_bytes()).expect("cannot write the journal");
    }

    pub fn broke(&self, what: String) {
        eprintln!("{what}");
        self.write(Event::Broke { what });
    }
}

/// All the journals of a folder, in the order of time.
pub fn read(folder: &Path) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for file in fs::read_dir(folder)? {
        let path = file?.path();
        if path.extension().is_some_and(|extension| extension == "jsonl") {
            // A line without its end is being written, or was when its process was killed.
            for line in fs::read_to_string(path)?.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
                lines.push(serde_json::from_str::<Line>(line)?);
            }
        }
    }
    lines.sort_by_key(|line| line.at);
    Ok(lines)
}

pub fn now() -> Millis {
    millis(SystemTime::now())
}

pub fn millis(time: SystemTime) -> Millis {
    time.duration_since(UNIX_EPOCH).expect("the clock is past 1970").as_millis() as Millis
}

/// The app in the name of a worker or a task.
pub fn app_of(name: &str) -> &str {
    name.split_once('/').map_or(name, |(app, _)| app)
}
