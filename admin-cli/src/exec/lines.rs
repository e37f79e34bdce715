//! A command's output, cut into lines for its attempt's log.

/// Output without a line's end is passed on in pieces of about this size, which a line of a log has room for.
const PIECE_BYTES: usize = 4 << 10;

#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    /// The lines that these bytes complete.
    pub fn add(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut lines = Vec::new();
        for &byte in bytes {
            let is_in_a_character = byte & 0xc0 == 0x80 && self.unfinished.len() < PIECE_BYTES + 3;
            if byte == b'\n' || (self.unfinished.len() >= PIECE_BYTES && !is_in_a_character) {
                lines.push(self.take());
            }
            self.unfinished.extend((byte != b'\n').then_some(byte));
        }
        lines
    }

    /// The last line, if it has no end.
    pub fn finish(mut self) -> Vec<String> {
        Vec::from_iter((!self.unfinished.is_empty()).then(|| self.take()))
    }

    fn take(&mut self) -> String {
        let line = String::from_utf8_lossy(self.unfinished.strip_suffix(b"\r").unwrap_or(&self.unfinished)).into();
        self.unfinished.clear();
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_whole_however_the_output_comes_and_a_long_one_is_split_between_characters() {
        let (mut lines, output) = (Lines::default(), format!("a\r\n\n{}\nlast", "结".repeat(1400)));
        let mut all = Vec::from_iter(output.as_bytes().chunks(7).flat_map(|bytes| lines.add(bytes)));
        all.extend(lines.finish());
        assert_eq!(all, ["a", "", &"结".repeat(1366), &"结".repeat(34), "last"]);
    }
}
