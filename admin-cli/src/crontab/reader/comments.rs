//! The comments above an entry, of which the last paragraph describes it.

use std::mem;

use tierce_center::model::limits;

use super::{timing, variable};

#[derive(Default)]
pub struct Comments<'a> {
    paragraph: Vec<&'a str>,
    /// An empty comment or a rule has ended the paragraph.
    is_closed: bool,
}

impl<'a> Comments<'a> {
    pub fn add(&mut self, comment: &'a str) {
        let text = comment.trim_start_matches('#').trim();
        if is_no_prose(text) {
            self.paragraph.clear();
        } else if !text.contains(char::is_alphanumeric) {
            self.is_closed = true;
        } else {
            if mem::take(&mut self.is_closed) {
                self.paragraph.clear();
            }
            self.paragraph.push(text);
        }
    }

    pub fn description(self) -> String {
        let text = self.paragraph.join(" ");
        text[..text.floor_char_boundary(limits::NOTE_BYTES)].into()
    }
}

/// An entry or a variable that is commented out may hold a secret, and the columns' legend describes nothing.
fn is_no_prose(text: &str) -> bool {
    let words: Vec<_> = text.split_whitespace().collect();
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let is_assignment = |word: &&str| word.split_once('=').is_some_and(|(name, _)| is_name(name));
    let is_variable = text.starts_with(char::is_alphanumeric) && variable::read(text).is_some();
    let is_legend = words.contains(&"dom") && words.contains(&"dow");
    is_variable || words.iter().any(is_assignment) || timing::is_among(&words) || is_legend
}
