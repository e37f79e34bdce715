//! Trees as YAML that means the same to readers of versions 1.1 and 1.2, and that cannot steer a terminal.

use std::fmt::Write;

use super::{Node, Value};

/// A list or a map that is no longer than this stays on its line.
const SHORT: usize = 80;
const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// One item of a top-level list, with a line for each of its own keys.
pub fn item(node: &Node) -> String {
    let mut out = String::from("  -");
    block(&mut out, node, 4, true);
    out
}

/// A scalar, on one line, that reads back as this text.
pub fn quoted(text: &str) -> String {
    scalar(text, "")
}

/// Any text as lines of comment.
pub fn comment(text: &str) -> String {
    let line = |line: &str| format!("# {}", line.replace(is_unprintable, " ")).trim_end().to_owned() + "\n";
    text.lines().map(line).collect()
}

/// Writes what follows a dash or a key's colon. Any further lines start at `indent`.
fn block(out: &mut String, node: &Node, indent: usize, is_after_dash: bool) {
    let children: Vec<_> = match &node.value {
        Value::Scalar { text, is_plain: false } if suits_a_block(text) => {
            *out += if text.ends_with('\n') { " |\n" } else { " |-\n" };
            for line in text.lines() {
                _ = writeln!(out, "{:1$}{line}", "", if line.is_empty() { 0 } else { indent });
            }
            return;
        }
        Value::Scalar { text, is_plain: false } => return *out += &format!(" {}\n", quoted(text)),
        Value::Scalar { .. } => Vec::new(),
        Value::List(items) => items.iter().map(|node| ("-".to_owned(), node)).collect(),
        Value::Map(entries) => entries.iter().map(|(key, node)| (quoted(&key.text) + ":", node)).collect(),
    };
    if children.is_empty() {
        return *out += &format!(" {}\n", flow(node));
    }
    out.push(if is_after_dash { ' ' } else { '\n' });
    for (index, (lead, child)) in children.into_iter().enumerate() {
        _ = write!(out, "{:1$}{lead}", "", if index == 0 && is_after_dash { 0 } else { indent });
        match child.scalar().is_none().then(|| flow(child)).filter(|line| line.len() <= SHORT) {
            Some(line) => _ = writeln!(out, " {line}"),
            None => block(out, child, indent + 2, lead == "-"),
        }
    }
}

fn flow(node: &Node) -> String {
    let within = |text| scalar(text, ",:?");
    match &node.value {
        Value::Scalar { text, is_plain: true } => text.clone(),
        Value::Scalar { text, .. } => within(text),
        Value::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Map(entries) => {
            let entries = entries.iter().map(|(key, node)| format!("{}: {}", within(&key.text), flow(node)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
    }
}

/// Any of `punctuation` has a meaning where it stands.
fn scalar(text: &str, punctuation: &str) -> String {
    if can_be_plain(text) && !text.contains(|c| punctuation.contains(c)) {
        return text.into();
    }
    if text.contains(['"', '\\']) && !text.contains(is_unprintable) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default()),
            _ if is_unprintable(c) => _ = write!(out, "\\u{:04x}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out + "\""
}

/// It starts with a letter or is a duration, so that no reader takes it for a number or a date.
fn can_be_plain(text: &str) -> bool {
    let is_duration = text.starts_with(|c| matches!(c, '1'..='9')) && text.contains(['s', 'm', 'h', 'd']);
    (text.trim_start_matches('$').starts_with(char::is_alphabetic) || is_duration)
        && text.chars().all(|c| c.is_alphanumeric() || " -_./()<>=*+,;:?&@%$'".contains(c))
        && !text.contains(": ")
        && !text.ends_with([' ', ':'])
        && !KEYWORDS.iter().any(|keyword| text.eq_ignore_ascii_case(keyword))
}

/// It has several lines, and no space at an edge, which would need an indicator or be lost to an editor.
fn suits_a_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && text.split('\n').all(|line| !line.ends_with(' ') && !line.contains(is_unprintable))
}

fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
