//! The encoded lines that one attempt has yet to send. Their numbers tell the center what was dropped.

use std::{collections::VecDeque, mem};

use tierce_proto::LogLine;

/// What the center keeps of a log's start, and again of its end.
const HALF_BYTES: u64 = 512 << 10;
/// With one line more, a chunk is still under the center's limit.
const CHUNK_BYTES: usize = 32 << 10;
/// The most that an outcome may bring.
const END_BYTES: usize = 2 << 10;
/// What a chunk counts for beside its lines, which bounds how many a request has.
const CHUNK_WEIGHT: usize = 600;
/// The number of `lines` in a `LogLines`.
const LINES_FIELD: u32 = 1;

/// An offset in the log, and the lines that begin there.
type Chunk = (u64, Vec<u8>);

#[derive(Default)]
pub(super) struct Buffer {
    sealed: VecDeque<Chunk>,
    sealed_bytes: usize,
    open: Vec<u8>,
    /// All that has been written, whether it was then sent or dropped.
    bytes: u64,
    lines: u64,
    is_listed: bool,
    is_closed: bool,
    pub is_in_flight: bool,
}

impl Buffer {
    pub fn len(&self) -> usize {
        self.sealed_bytes + self.open.len()
    }

    /// Adds a line, and says whether the sender has to be told. When memory `is_pressed`, older lines make way for it.
    pub fn push(&mut self, line: LogLine, is_pressed: bool) -> bool {
        if self.is_closed {
            return false;
        }
        if is_pressed && self.open.len() > END_BYTES / 2 {
            if self.sealed.is_empty() { self.seal() } else { self.open = Vec::new() }
        } else if self.open.len() >= CHUNK_BYTES {
            self.seal();
        }
        let before = self.open.len();
        self.lines += 1;
        // Most logs then need no second allocation.
        self.open.reserve(256);
        prost::encoding::message::encode(LINES_FIELD, &LogLine { number: self.lines, ..line }, &mut self.open);
        self.bytes += (self.open.len() - before) as u64;
        !mem::replace(&mut self.is_listed, true)
    }

    /// Ends the open chunk, and drops those that the center would not keep.
    fn seal(&mut self) {
        let mut lines = mem::take(&mut self.open);
        lines.shrink_to_fit();
        self.sealed.push_back((self.bytes - lines.len() as u64, lines));
        let middle = HALF_BYTES..self.bytes.saturating_sub(HALF_BYTES);
        self.sealed.retain(|(offset, _)| !middle.contains(offset));
        self.sealed_bytes = self.sealed.iter().map(|(_, lines)| lines.len()).sum();
    }

    pub fn take(&mut self, room: &mut usize) -> Vec<Chunk> {
        let mut chunks = Vec::new();
        while *room > 0 && self.len() > 0 {
            if self.sealed.is_empty() {
                self.seal();
            }
            let Some((offset, lines)) = self.sealed.pop_front() else { break };
            (self.sealed_bytes, self.is_in_flight) = (self.sealed_bytes - lines.len(), true);
            *room = room.saturating_sub(lines.len() + CHUNK_WEIGHT);
            chunks.push((offset, lines));
        }
        chunks
    }

    /// The last lines go with the outcome only if no others can come after them, so that a gap before them is final.
    pub fn close(&mut self, is_full: bool) -> (u64, Vec<u8>) {
        self.is_closed = true;
        let fits = self.open.len() <= END_BYTES;
        if is_full {
            (self.sealed, self.sealed_bytes) = Default::default();
            self.open = if fits { mem::take(&mut self.open) } else { Vec::new() };
        }
        let rides = fits && self.sealed.is_empty() && !self.is_in_flight;
        (self.lines, if rides { mem::take(&mut self.open) } else { Vec::new() })
    }

    pub fn stays_listed(&mut self) -> bool {
        self.is_listed = self.len() > 0;
        self.is_listed
    }

    pub fn copy(&self) -> Vec<u8> {
        self.sealed.iter().flat_map(|(_, lines)| lines).chain(&self.open).copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use tierce_proto::LogLines;

    use super::*;

    fn flooded(lines: usize, is_pressed: bool) -> Buffer {
        let mut buffer = Buffer::default();
        (0..lines)
            .for_each(|_| _ = buffer.push(LogLine { message: "x".repeat(200), ..Default::default() }, is_pressed));
        buffer
    }

    /// The first number and the last, and how many gaps lie between.
    fn outline(encoded: &[u8]) -> (u64, u64, usize) {
        let lines = LogLines::decode(encoded).unwrap().lines;
        let gaps = lines.windows(2).filter(|pair| pair[0].number + 1 != pair[1].number).count();
        (lines[0].number, lines[lines.len() - 1].number, gaps)
    }

    #[test]
    fn a_flood_keeps_its_start_and_its_end_in_bounded_memory() {
        for (is_pressed, sizes) in [(false, 1_000_000..1_120_000), (true, 1000..2 * END_BYTES)] {
            let buffer = flooded(20_000, is_pressed);
            assert!(sizes.contains(&buffer.len()), "{}", buffer.len());
            assert_eq!(outline(&buffer.copy()), (1, 20_000, 1));
        }
    }

    #[test]
    fn a_full_worker_keeps_only_what_the_outcome_can_take() {
        let mut buffer = flooded(100, true);
        let (lines, end) = buffer.close(true);
        assert_eq!((lines, outline(&end).1, buffer.len()), (100, 100, 0));
    }
}
