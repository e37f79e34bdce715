//! The workers' own account of what they ran, and the gates by which a test lets their handlers return.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process;
use std::time::{Duration, UNIX_EPOCH};

use tierce_rig::wait_for;
use tierce_sdk::Context;
use tokio::time::sleep;

/// How often a handler looks at its gate.
pub const POLL: Duration = Duration::from_millis(10);

/// One file that all the workers of a test append to, so its lines are in the order that things happened.
pub struct Journal {
    folder: PathBuf,
    file: File,
}

/// One entry into a handler, or one exit from it.
#[derive(Debug)]
pub struct Line {
    pub entry: bool,
    /// The worker's process id.
    pub process: u32,
    pub run: String,
    pub attempt: u32,
    /// The run's scheduled time, as a Unix second.
    pub slot: i64,
    pub cancelled: bool,
    /// What the handler chose to note: usually its argument.
    pub note: String,
}

/// A handler's stay. Dropping it records the exit.
pub struct Visit<'a> {
    journal: &'a Journal,
    cx: &'a Context,
    note: String,
}

impl Journal {
    pub fn at(folder: &Path) -> Self {
        let file = File::options().create(true).append(true).open(folder.join("journal")).unwrap();
        Self { folder: folder.to_owned(), file }
    }

    pub fn visit<'a>(&'a self, cx: &'a Context, note: impl ToString) -> Visit<'a> {
        let visit = Visit { journal: self, cx, note: note.to_string().escape_debug().collect() };
        visit.record("entry");
        visit
    }

    /// Lets handlers through `gate`. `gate.2` lets only second attempts through.
    pub fn open(&self, gate: &str) {
        fs::write(self.folder.join(gate), "").unwrap();
    }

    pub fn is_open(&self, gate: &str, attempt: u32) -> bool {
        self.folder.join(gate).exists() || self.folder.join(format!("{gate}.{attempt}")).exists()
    }

    /// Waits for the gate to open, or for the attempt to be cancelled.
    pub async fn pass(&self, cx: &Context, gate: &str) {
        while !self.is_open(gate, cx.attempt()) && !cx.is_cancelled() {
            sleep(POLL).await;
        }
    }

    pub fn lines(&self) -> Vec<Line> {
        let bytes = fs::read(self.folder.join("journal")).unwrap();
        // A line with no newline is still being written.
        let text = String::from_utf8_lossy(&bytes);
        text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')).map(Line::parse).collect()
    }

    pub fn entries(&self) -> Vec<Line> {
        self.lines().into_iter().filter(|line| line.entry).collect()
    }

    /// Waits for at least `count` entries.
    #[track_caller]
    pub fn until_entries(&self, count: usize) -> Vec<Line> {
        wait_for(&format!("{count} entries into handlers"), || Some(self.entries()).filter(|all| all.len() >= count))
    }

    /// The entries that have this note.
    pub fn noted(&self, note: &str) -> Vec<Line> {
        self.entries().into_iter().filter(|line| line.note == note).collect()
    }

    #[track_caller]
    pub fn until_exit(&self, run: &str, attempt: u32) -> Line {
        let is_it = |line: &Line| !line.entry && line.run == run && line.attempt == attempt;
        wait_for(&format!("attempt {attempt} of {run} to return"), || self.lines().into_iter().find(is_it))
    }

    /// The most handlers that were ever active at once.
    pub fn most_active(&self) -> i32 {
        self.most_active_of(|_| true)
    }

    pub fn most_active_of(&self, counts: impl Fn(&Line) -> bool) -> i32 {
        let active = self.lines().into_iter().filter(counts).scan(0, |active, line| {
            *active += if line.entry { 1 } else { -1 };
            Some(*active)
        });
        active.max().unwrap_or(0)
    }
}

impl Line {
    fn parse(line: &str) -> Self {
        let mut words = line.splitn(7, ' ');
        let mut word = || words.next().unwrap();
        Self {
            entry: word() == "entry",
            process: word().parse().unwrap(),
            run: word().to_owned(),
            attempt: word().parse().unwrap(),
            slot: word().parse().unwrap(),
            cancelled: word().parse().unwrap(),
            note: word().to_owned(),
        }
    }
}

impl Visit<'_> {
    fn record(&self, event: &str) {
        let Self { journal, cx, note } = self;
        let slot = cx.scheduled_at().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let (process, run, attempt, cancelled) = (process::id(), cx.run_id(), cx.attempt(), cx.is_cancelled());
        let line = format!("{event} {process} {run} {attempt} {slot} {cancelled} {note}\n");
        (&journal.file).write_all(line.as_bytes()).unwrap();
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.record("exit");
    }
}
