//! A paragraph on something that needs a person.

use super::{Line, Tone};

/// What is the matter.
pub fn headline(tone: Tone, text: &str) -> Vec<Line> {
    text.lines()
        .enumerate()
        .map(|(row, line)| Line::toned(tone, if row == 0 { "! " } else { "  " }).and(tone, line))
        .collect()
}

/// Advice, above the commands or names that it speaks of.
pub fn step(text: &str, items: impl IntoIterator<Item = String>) -> Vec<Line> {
    let items = items.into_iter().map(|item| Line::from(item).indent(4));
    text.lines().map(|line| Line::toned(Tone::Quiet, line).indent(2)).chain(items).collect()
}
