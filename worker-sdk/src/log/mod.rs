//! An attempt's log: what its handler writes, until the center has it.

mod buffer;
mod layer;
mod line;

use std::sync::{
    Mutex, OnceLock,
    atomic::{AtomicUsize, Ordering},
};

use prost::Message;
use tierce_proto::{LogChunk, LogLine, LogLines};
use tokio::sync::mpsc;
use tracing::Level;

pub use self::layer::{LogLayer, log_layer};
use self::{buffer::Buffer, line::Line};
use crate::{Context, lock};

/// With this much unsent in a worker, each log keeps little more than its first lines and its last.
const PRESSED_BYTES: usize = 32 << 20;
/// With this much, an attempt that ends leaves nothing but what its outcome can take.
const FULL_BYTES: usize = 2 * PRESSED_BYTES;

#[derive(Default)]
pub(crate) struct Log(Mutex<Buffer>);

/// What all the logs of a worker share.
#[derive(Default)]
pub(crate) struct Outbox {
    /// Names an attempt that has lines to send. Each is in there at most once.
    listed: OnceLock<mpsc::UnboundedSender<Context>>,
    unsent: AtomicUsize,
}

impl Outbox {
    /// For the one sender that a worker has.
    pub fn open(&self) -> mpsc::UnboundedReceiver<Context> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.listed.get_or_init(|| sender);
        receiver
    }
}

impl Context {
    /// Writes a line to the attempt's log, whatever the app's subscriber and its filters. `target` says where it comes
    /// from, such as `stdout`. Most handlers use `tracing` and [`log_layer`] instead.
    pub fn log(&self, level: Level, target: &str, message: &str) {
        let mut line = Line::new(level, target);
        line.add("message", message);
        self.write_line(line);
    }

    fn write_line(&self, line: Line) {
        let is_news = self.change_log(|buffer, unsent| buffer.push(line.into(), unsent > PRESSED_BYTES));
        if is_news && let Some(listed) = self.log_parts().1.listed.get() {
            let _ = listed.send(self.clone());
        }
    }

    /// Takes no more lines. Returns how many there were, and those that the outcome is to bring.
    pub(crate) fn close_log(&self) -> (u64, Vec<u8>) {
        self.change_log(|buffer, unsent| buffer.close(unsent > FULL_BYTES))
    }

    /// Takes the oldest chunks, for as long as there is `room`. [`Self::log_was_sent`] must follow if it gave any.
    pub(crate) fn take_chunks(&self, room: &mut usize) -> Vec<LogChunk> {
        let chunks = self.change_log(|buffer, _| buffer.take(room)).into_iter();
        let (run_id, attempt) = (self.run_id(), self.attempt());
        chunks.map(|(offset, lines)| LogChunk { run_id: run_id.to_owned(), attempt, offset, lines }).collect()
    }

    pub(crate) fn log_was_sent(&self) {
        self.change_log(|buffer, _| buffer.is_in_flight = false);
    }

    /// Whether it has lines to send. If not, its next line lists it again.
    pub(crate) fn log_stays_listed(&self) -> bool {
        self.change_log(|buffer, _| buffer.stays_listed())
    }

    pub(crate) fn unsent_lines(&self) -> Vec<LogLine> {
        let encoded = self.change_log(|buffer, _| buffer.copy());
        let lines = LogLines::decode(&*encoded).unwrap_or_default().lines.into_iter();
        lines.map(|line| LogLine { attempt: self.attempt(), ..line }).collect()
    }

    /// `change` is told how much the whole worker has unsent, and this keeps that in step.
    fn change_log<T>(&self, change: impl FnOnce(&mut Buffer, usize) -> T) -> T {
        let (Log(buffer), Outbox { unsent, .. }) = self.log_parts();
        let mut buffer = lock(buffer);
        let before = buffer.len();
        let answer = change(&mut buffer, unsent.load(Ordering::Relaxed));
        if buffer.len() != before {
            unsent.fetch_add(buffer.len().wrapping_sub(before), Ordering::Relaxed);
        }
        answer
    }
}
