//! The end of an entry: a shell line, and after a `%` its standard input.

use super::first_word;

/// The shell line and its standard input.
pub fn split(text: &str) -> Result<(String, String), &'static str> {
    // cronie's `-n` only chooses when to send mail.
    let text = if let ("-n", rest) = first_word(text) { rest } else { text };
    let (mut command, mut stdin, mut characters) = (String::new(), String::new(), text.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some('%') => command.push('%'),
                next => command.extend(['\\'].into_iter().chain(next)),
            },
            '%' => {
                stdin = input(characters.as_str());
                break;
            }
            _ => command.push(character),
        }
    }
    match command.trim_ascii_end() {
        "" => Err("it has no command; write one after the schedule"),
        trimmed if trimmed.starts_with('-') => Err("its command starts with an option of another cron; remove that"),
        // The blank after a backslash is a word.
        trimmed if trimmed.ends_with('\\') => Ok((command, stdin)),
        trimmed => Ok((trimmed.into(), stdin)),
    }
}

fn input(text: &str) -> String {
    let pieces: Vec<_> = text.split(r"\%").map(|piece| piece.replace('%', "\n")).collect();
    let mut input = pieces.join("%");
    if !input.is_empty() && !input.ends_with('\n') {
        input.push('\n');
    }
    input
}

pub fn caution(command: &str, stdin: &str) -> Option<&'static str> {
    if !stdin.is_empty() && command.trim_end_matches(['"', '\'']).ends_with('+') {
        return Some(r"as in cron, the command ends at its first `%`; a date's format needs `\%`");
    }
    command.contains(r"\\").then_some(r"`\\` stays, as in cronie; if this comes from Debian's cron, write `\` for it")
}
