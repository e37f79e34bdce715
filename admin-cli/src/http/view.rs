//! Requests and replies, for people. The center has hidden their credentials.

use crate::output::{Fields, Line, Tone, count};

/// How much of a body is shown. `--json` has the whole.
const SHOWN_LINES: usize = 8;
const SHOWN_COLUMNS: usize = 400;

/// `POST https://erp.example/orders`.
pub fn request_line(method: &str, to: &str) -> String {
    format!("{} {to}", if method.is_empty() { "POST".into() } else { method.to_uppercase() })
}

pub fn add_terms(fields: &mut Fields, headers: &[String], expect_text: &str, expect_json: &str) {
    fields.add_lines("headers", headers);
    let expected = [("the text", expect_text), ("the JSON field", expect_json)].into_iter();
    let expected = expected.filter(|(_, what)| !what.is_empty());
    fields.add_lines("expects", expected.map(|(kind, what)| Line::toned(Tone::Quiet, kind).plain(" ").plain(what)));
}

/// The start of a body, whatever bytes it holds.
pub fn excerpt(body: &[u8]) -> Vec<Line> {
    let text = text(body);
    let mut lines = text.trim().lines();
    let cut = |line: &str| Line::from(&line[..line.floor_char_boundary(8 * SHOWN_COLUMNS)]).cut(SHOWN_COLUMNS);
    let mut shown: Vec<_> = lines.by_ref().take(SHOWN_LINES).map(cut).collect();
    match lines.count() {
        0 => {}
        rest => shown.push(Line::toned(Tone::Quiet, format!("… and {}", count(rest, "more line")))),
    }
    shown
}

/// Bytes that are not UTF-8 are written as `\xff`.
pub fn text(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(body: &[u8]) -> Vec<String> {
        excerpt(body).iter().map(|line| line.render(false)).collect()
    }

    #[test]
    fn any_bytes_are_shown_harmlessly() {
        assert_eq!(shown(b"\x1b[2J\xff\xfe\0 \xe7\xbb\x93\r\nnext\n"), [r"\u001b[2J\xff\xfe\u0000 结", "next"]);
    }

    #[test]
    fn a_long_body_says_what_is_left_out() {
        assert_eq!(shown("a\n".repeat(SHOWN_LINES + 2).as_bytes())[SHOWN_LINES..], ["… and 2 more lines"]);
        assert!(shown(&[b'a'; 100_000])[0].ends_with("a…"));
    }
}
