//! A command's output, of any length, in bounded memory.

use tokio::io::{AsyncRead, AsyncReadExt};

/// The bytes of its start and of its end that a result keeps. JSON may take six for each, and has 256 KiB.
const IN_RESULT: (usize, usize) = (16 << 10, 24 << 10);
/// An error has 8 KiB, with its cause.
const IN_ERROR: (usize, usize) = (2 << 10, 5 << 10);

#[derive(Default)]
pub struct Transcript {
    /// The start, and right after it the end.
    kept: Vec<u8>,
    total: u64,
}

impl Transcript {
    /// Reads to the end, and shows `seen` all of it. Loses nothing if it is dropped before that.
    pub async fn read(&mut self, mut output: impl AsyncRead + Unpin, mut seen: impl FnMut(&[u8])) {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = output.read(&mut buffer).await {
            self.add(&buffer[..length]);
            seen(&buffer[..length]);
            // A flood must not keep the keeper from stopping its command.
            tokio::task::yield_now().await;
        }
    }

    fn add(&mut self, bytes: &[u8]) {
        let (start, end) = IN_RESULT;
        self.total += bytes.len() as u64;
        self.kept.extend_from_slice(bytes);
        if self.kept.len() > start + end {
            self.kept.drain(start..self.kept.len() - end);
        }
    }

    pub fn as_result(&self) -> String {
        self.excerpt(IN_RESULT)
    }

    pub fn as_error(&self, cause: &str) -> String {
        format!("{cause}\n{}", self.excerpt(IN_ERROR)).trim_end().into()
    }

    fn excerpt(&self, (start, end): (usize, usize)) -> String {
        let text = String::from_utf8_lossy(&self.kept).replace('\0', "\u{fffd}");
        if self.total == self.kept.len() as u64 && text.len() <= start + end {
            return text;
        }
        let first = &text[..text.floor_char_boundary(start)];
        let last = &text[text.ceil_char_boundary(text.len().saturating_sub(end))..];
        format!("{first}\n[the middle of {} bytes is left out]\n{last}", self.total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn transcript(middle: &[u8], times: usize) -> Transcript {
        let mut transcript = Transcript::default();
        [b"start", &*middle.repeat(times), b"end"].concat().chunks(4093).for_each(|chunk| transcript.add(chunk));
        transcript
    }

    #[test]
    fn short_output_is_whole_with_a_mark_for_what_is_not_text() {
        assert_eq!(transcript(b" \xc3\xa9\0\xff\n", 1).as_result(), "start é\u{fffd}\u{fffd}\nend");
        assert_eq!(transcript(b"a", 40_000).as_result().len(), 40_008);
        assert_eq!(Transcript::default().as_error("it failed"), "it failed");
    }

    #[test]
    fn long_output_keeps_its_start_and_end_within_the_centers_limits() {
        for middle in [&b"a"[..], b"\x01", b"\xff", b"\0", "结".as_bytes()] {
            let transcript = transcript(middle, 1_000_000);
            let (result, error) = (transcript.as_result(), transcript.as_error("it failed"));
            let mark = format!("[the middle of {} bytes is left out]", middle.len() * 1_000_000 + 8);
            assert!(result.starts_with("start") && result.contains(&mark) && result.ends_with("end"));
            assert!(error.starts_with("it failed\nstart") && error.contains(&mark) && error.ends_with("end"));
            assert!(serde_json::to_string(&result).unwrap().len() <= 256 << 10 && error.len() <= 8 << 10);
            assert!(transcript.kept.capacity() < 1 << 17);
        }
    }
}
