//! A run's log as it is read: stored chunks and the ends that outcomes brought, joined by the numbers of their lines.

use std::{fmt, str::FromStr};

use jiff::Timestamp;
use prost::Message;
use tierce_proto::{self as pb, log_line::Level};

use super::{AttemptState, Refusal, Run, RunId, instant, limits};

/// With one line more, a page stays well under gRPC's usual 4 MiB.
const PAGE_BYTES: usize = 1 << 20;

/// A stretch of one attempt's log. `logs.proto` explains the fields.
pub struct LogChunk {
    pub run: RunId,
    pub attempt: u32,
    pub offset: u64,
    pub lines: Vec<u8>,
}

impl LogChunk {
    pub fn parse(pb::LogChunk { run_id, attempt, offset, lines }: pb::LogChunk) -> Result<Self, Refusal> {
        limits::check_size("a chunk of a log", lines.len(), limits::LOG_CHUNK_BYTES, "split it between two lines")?;
        if attempt == 0 || offset >> 62 != 0 {
            let advice = "attempts count from 1, and an offset counts the bytes before the chunk";
            return Err(Refusal::Invalid(format!("no log has attempt {attempt} and offset {offset}; {advice}")));
        }
        Ok(Self { run: run_id.parse()?, attempt, offset, lines })
    }

    pub fn end(&self) -> u64 {
        self.offset + self.lines.len() as u64
    }
}

/// The last line that a reader has had, and the offset of the last chunk that was read.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct LogCursor {
    pub attempt: u32,
    pub offset: u64,
    number: u64,
}

/// Whether an attempt has lines beyond those that are stored.
#[derive(PartialEq)]
pub enum LogRest {
    Nothing,
    /// Its handler has not returned.
    BeingWritten,
    OnItsWay,
}

/// Gathers the lines that follow a cursor, and marks those that are missing.
pub struct LogPage {
    pub lines: Vec<pb::LogLine>,
    pub cursor: LogCursor,
    /// A line had no room, so the cursor moves no further.
    pub is_full: bool,
    limit: usize,
    bytes: usize,
}

impl LogPage {
    pub fn new(cursor: LogCursor, limit: usize) -> Self {
        Self { lines: Vec::new(), cursor, is_full: false, limit, bytes: 0 }
    }

    pub fn begin_attempt(&mut self, attempt: u32) {
        if attempt > self.cursor.attempt {
            self.cursor = LogCursor { attempt, ..Default::default() };
        }
    }

    pub fn add_chunk(&mut self, chunk: &LogChunk) {
        if !self.is_full {
            self.cursor.offset = chunk.offset;
            self.add_lines(&chunk.lines);
        }
    }

    /// Adds what follows the attempt's stored chunks, all of which have been added.
    pub fn end_attempt(&mut self, run: &Run, attempt: &pb::Attempt, now: Timestamp) -> LogRest {
        let Some(end) = run.logs.iter().find(|end| end.attempt == attempt.number) else {
            let goes_on = run.held_attempt() == Some(attempt) && attempt.state() != AttemptState::Lost;
            return if goes_on { LogRest::BeingWritten } else { LogRest::Nothing };
        };
        self.add_lines(&end.lines);
        if self.cursor.number < end.count && instant::from_proto(end.awaited_until) > Some(now) {
            return LogRest::OnItsWay;
        }
        self.mark_missing_through(end.count);
        LogRest::Nothing
    }

    /// Lines that cannot be read are as good as missing.
    fn add_lines(&mut self, encoded: &[u8]) {
        for line in pb::LogLines::decode(encoded).unwrap_or_default().lines {
            if line.number > self.cursor.number {
                self.mark_missing_through(line.number - 1);
                let time = instant::from_proto(line.time).and_then(instant::to_proto);
                self.push(pb::LogLine { time, missing: 0, ..line });
            }
        }
    }

    fn mark_missing_through(&mut self, number: u64) {
        let missing = number.saturating_sub(self.cursor.number);
        let what = match missing {
            0 => return,
            1 => "1 line is".into(),
            _ => format!("{missing} lines are"),
        };
        let message = format!("{what} missing here: the log was over its limit, or the worker could not send it all");
        self.push(pb::LogLine { number, missing, message, level: Level::Warn.into(), ..Default::default() });
    }

    fn push(&mut self, line: pb::LogLine) {
        self.is_full = self.lines.len() >= self.limit || self.bytes >= PAGE_BYTES;
        if !self.is_full {
            (self.cursor.number, self.bytes) = (line.number, self.bytes + line.encoded_len());
            self.lines.push(pb::LogLine { attempt: self.cursor.attempt, ..line });
        }
    }
}

impl Run {
    /// Keeps what an outcome says of its attempt's log. An end that is over the limit counts as missing.
    pub fn note_log(&mut self, outcome: &pb::Outcome, now: Timestamp) {
        let is_awaited = outcome.log_end.is_empty();
        self.logs.push(pb::LogEnd {
            attempt: outcome.attempt,
            count: outcome.log_lines,
            lines: if outcome.log_end.len() <= limits::LOG_END_BYTES { outcome.log_end.clone() } else { Vec::new() },
            awaited_until: is_awaited.then(|| instant::after(now, limits::LOG_DELAY)).and_then(instant::to_proto),
        });
    }
}

impl fmt::Display for LogCursor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}.{}", self.attempt, self.offset, self.number)
    }
}

impl FromStr for LogCursor {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let parse = || {
            let (attempt, rest) = text.split_once('.')?;
            let (offset, number) = rest.split_once('.')?;
            Some(Self { attempt: attempt.parse().ok()?, offset: offset.parse().ok()?, number: number.parse().ok()? })
        };
        parse().ok_or_else(|| Refusal::Invalid("`cursor` is not that of a log; leave it out to start again".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pages through chunks that hold the lines with these numbers. A mark shows as `-COUNT`.
    fn read(chunks: &[&[u64]], limit: usize) -> String {
        let chunk = |(offset, numbers): (u64, &&[u64])| {
            let lines = numbers.iter().map(|&number| pb::LogLine { number, ..Default::default() }).collect();
            LogChunk { run: RunId::MIN, attempt: 1, offset, lines: pb::LogLines { lines }.encode_to_vec() }
        };
        let (chunks, mut cursor, mut shown) =
            (Vec::from_iter((0..).zip(chunks).map(chunk)), "0.0.0".to_owned(), vec![]);
        loop {
            let mut page = LogPage::new(cursor.parse().unwrap(), limit);
            chunks[page.cursor.offset as usize..].iter().for_each(|chunk| page.add_chunk(chunk));
            let show = |line: &pb::LogLine| if line.missing > 0 { -(line.missing as i64) } else { line.number as i64 };
            shown.extend(page.lines.iter().map(|line| show(line).to_string()));
            if !page.is_full {
                return shown.join(" ");
            }
            cursor = page.cursor.to_string();
        }
    }

    #[test]
    fn each_line_comes_once_and_each_gap_is_marked_whatever_the_size_of_a_page() {
        for limit in 1..=8 {
            assert_eq!(read(&[&[1, 2], &[2, 3], &[], &[9, 10, 12]], limit), "1 2 3 -5 9 10 -1 12", "by {limit}");
        }
    }
}
