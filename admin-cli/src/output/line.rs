//! One line of text in several tones.

use std::fmt::Write;

use console::Style;

/// What a piece of text means. On a terminal each has its colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Plain,
    Quiet,
    Strong,
    Good,
    Active,
    Warning,
    Bad,
}

impl Tone {
    fn style(self) -> Style {
        let style = Style::new();
        match self {
            Self::Plain => style,
            Self::Quiet => style.dim(),
            Self::Strong => style.bold(),
            Self::Good => style.green(),
            Self::Active => style.cyan(),
            Self::Warning => style.yellow(),
            Self::Bad => style.red(),
        }
    }
}

/// Text that is safe to show: whatever could steer a terminal is spelled out as it goes in.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line(Vec<(Tone, String)>);

impl Line {
    pub fn toned(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().and(tone, text)
    }

    pub fn and(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        if !text.as_ref().is_empty() {
            self.0.push((tone, defuse(text.as_ref())));
        }
        self
    }

    pub fn plain(self, text: impl AsRef<str>) -> Self {
        self.and(Tone::Plain, text)
    }

    pub fn quiet(self, text: impl AsRef<str>) -> Self {
        self.and(Tone::Quiet, text)
    }

    pub fn join(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn indent(self, columns: usize) -> Self {
        if self.is_empty() { self } else { Self::from(" ".repeat(columns)).join(self) }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The terminal columns that it takes.
    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| console::measure_text_width(text)).sum()
    }

    pub fn pad(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.plain(" ".repeat(missing))
    }

    /// At most `width` columns, ending in a mark if something is left out.
    pub fn cut(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let Some(mut room) = width.checked_sub(1) else { return Self::default() };
        let mut kept = Self::default();
        for (tone, text) in self.0 {
            kept = kept.and(tone, console::truncate_str(&text, room, ""));
            let Some(rest) = room.checked_sub(console::measure_text_width(&text)) else { break };
            room = rest;
        }
        kept.quiet("…")
    }

    pub fn render(&self, colour: bool) -> String {
        self.0.iter().map(|(tone, text)| tone.style().force_styling(colour).apply_to(text).to_string()).collect()
    }
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Self {
        Self::toned(Tone::Plain, text)
    }
}

/// Writes control characters, and those that reorder text, as JSON does. So a JSON text keeps its value.
fn defuse(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => safe.push_str("    "),
            '\n' => safe.push_str("\\n"),
            '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                _ = write!(safe, "\\u{:04x}", u32::from(character));
            }
            _ => safe.push(character),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_cannot_steer_the_terminal() {
        for (text, shown) in [
            ("\x1b[2Jgone", r"\u001b[2Jgone"),
            ("a\rb\nc\x07", r"a\u000db\nc\u0007"),
            ("\u{9b}31m \u{202e}cba", r"\u009b31m \u202ecba"),
            ("结算 👩‍👧 é", "结算 👩‍👧 é"),
        ] {
            assert_eq!(Line::from(text).render(true), shown);
        }
    }

    #[test]
    fn json_keeps_its_value() {
        let value = serde_json::json!(["\x1b\t\n\x7f\u{9b}\u{202e}\\"]);
        let shown = Line::from(value.to_string()).render(false);
        assert!(shown.is_ascii());
        assert_eq!(serde_json::from_str::<serde_json::Value>(&shown).unwrap(), value);
    }

    #[test]
    fn colour_is_used_only_when_asked_for() {
        let line = Line::toned(Tone::Bad, "failed");
        assert_eq!(line.render(false), "failed");
        assert_eq!(line.render(true), "\x1b[31mfailed\x1b[0m");
    }

    #[test]
    fn a_cut_counts_columns_and_leaves_a_mark() {
        for (width, shown) in [(8, "ab结算cd"), (7, "ab结算…"), (6, "ab结…"), (2, "a…"), (0, "")] {
            assert_eq!(Line::from("ab").quiet("结算").plain("cd").cut(width).render(false), shown);
        }
    }
}
