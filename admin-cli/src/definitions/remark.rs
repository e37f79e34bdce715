//! What the center says of a definition, in the terms of its file: at a line, and with keys for flags.

use tierce_proto::Remark;

use super::{
    layout::{LISTS, List},
    read::{Origin, Source},
    yaml::{Node, Value},
};

/// The center's words for keys, where those are not the keys' names.
const SYNONYMS: [(&str, &str); 7] = [
    ("arg", "args"),
    ("argument", "args"),
    ("handler", "call"),
    ("URL", "url"),
    ("URL", "http"),
    ("endpoint", "http"),
    ("until", "paused_until"),
];
/// In a sentence these are seldom meant as keys.
const EVERYDAY_WORDS: [&str; 10] = ["after", "app", "at", "call", "end", "every", "name", "on", "per", "start"];
const NUMERIC_SLOT: &str = "; for a slot as a number, write {$exact: \"{{slot:%Y%m%d}}\"}";

impl Source {
    /// `FILE:LINE: KIND NAME: MESSAGE`, as far as those are known.
    pub fn describe(&self, remark: &Remark) -> String {
        let Some(list) = LISTS.iter().find(|list| list.kind == remark.kind()) else { return remark.message.clone() };
        let origin = remark.index.and_then(|index| self.origins.get(&list.kind)?.get(index as usize));
        let place = origin.map(|origin| origin.place(origin.key_at_fault(&remark.message)) + ": ").unwrap_or_default();
        let what = format!("{} {}", list.kind.as_str_name(), remark.name);
        let wants_a_number = ["\"integer\"", "\"number\""].iter().any(|kind| remark.message.contains(kind));
        let tip = if wants_a_number && origin.is_some_and(Origin::names_slot) { NUMERIC_SLOT } else { "" };
        format!("{place}{}: {}{tip}", what.trim_end(), with_keys(&remark.message, list))
    }
}

impl Origin {
    /// `FILE:LINE`, of the key if it has that one.
    pub fn place(&self, key: Option<&str>) -> String {
        let entry = self.entries.iter().find(|(own, _)| Some(&*own.text) == key);
        format!("{}:{}", self.file, entry.map_or(self.line, |(key, _)| key.line))
    }

    fn names_slot(&self) -> bool {
        self.entries.iter().any(|(key, node)| key.text == "args" && has(node, &|text| text.contains("{{slot")))
    }

    /// The key that the message starts with; or else whose value it quotes, that it names, or whose value it quotes in part.
    fn key_at_fault(&self, message: &str) -> Option<&str> {
        let named = |word: &str| self.entries.iter().map(|(key, _)| &*key.text).find(|key| means(word, key));
        let quoted = |test: fn(&str, &str) -> bool| {
            let values = self.entries.iter().filter(|(key, _)| !["name", "app"].contains(&&*key.text));
            let mut quotes = message.split('`').skip(1).step_by(2);
            let found = quotes.find_map(|quote| values.clone().find(|(_, node)| has(node, &|text| test(text, quote))));
            found.map(|(key, _)| &*key.text)
        };
        let words = message.split('`').step_by(2).flat_map(|prose| prose.split(|c| !is_in_a_word(c)));
        // What is said of arguments quotes their handler too.
        let lead = if message.contains("argument") { "argument" } else { message.split([' ', ':']).next()? };
        named(lead)
            .filter(|&key| key != "app")
            .or_else(|| {
                quoted(|text, quote| text == quote || quote.split_once('/').is_some_and(|(_, name)| text == name))
            })
            .or_else(|| words.filter(|word| !EVERYDAY_WORDS.contains(word)).find_map(named))
            .or_else(|| quoted(|text, quote| text.contains(quote)))
    }
}

fn has(node: &Node, test: &dyn Fn(&str) -> bool) -> bool {
    match &node.value {
        Value::Scalar { text, .. } => test(text),
        Value::List(items) => items.iter().any(|item| has(item, test)),
        Value::Map(entries) => entries.iter().any(|(key, node)| test(&key.text) || has(node, test)),
    }
}

/// Leaves alone what stands in backticks, which is the user's own text or a command.
fn with_keys(message: &str, list: &List) -> String {
    let reword = |piece: &str| {
        let word = piece.trim_end_matches(|c| !is_in_a_word(c));
        match list.keys.iter().map(|key| key.field.name()).find(|key| word.starts_with("--") && means(word, key)) {
            Some(key) => format!("`{key}`{}", &piece[word.len()..]),
            None => piece.to_owned(),
        }
    };
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.split_inclusive(|c| !is_in_a_word(c)).map(reword).collect(),
        _ => part.to_owned(),
    };
    Vec::from_iter(message.split('`').enumerate().map(part)).join("`")
}

/// Whether a word or a flag stands for the key. A list's is often in the singular.
fn means(word: &str, key: &str) -> bool {
    let word = word.trim_start_matches("--").replace('-', "_");
    let word = word.trim_end_matches('s');
    word == key.trim_end_matches('s') || SYNONYMS.contains(&(word, key))
}

fn is_in_a_word(c: char) -> bool {
    c.is_alphanumeric() || c == '-' || c == '_'
}
