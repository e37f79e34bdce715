//! The program that a shell line is about. It names a task, so it is never one of that program's arguments.

use std::mem;

/// They prepare for the command that follows, or decide whether it runs.
const PRELUDES: [&str; 17] = [
    ".", "[", "[[", "cd", "command", "export", "for", "if", "mkdir", "pgrep", "set", "sleep", "source", "test",
    "ulimit", "umask", "while",
];
/// Each runs the program or script that it is given.
const LAUNCHERS: [&str; 22] = [
    "!",
    "{",
    "bash",
    "chronic",
    "do",
    "env",
    "exec",
    "flock",
    "ionice",
    "java",
    "nice",
    "node",
    "nohup",
    "perl",
    "php",
    "python",
    "ruby",
    "run-parts",
    "sh",
    "sudo",
    "then",
    "timeout",
];
const LONGEST_NAME: usize = 40;

/// In lower-case letters, digits, `-` and `_`, with no folder and no extension.
pub fn program_name(line: &str) -> String {
    simple_commands(line).iter().find_map(|words| program_of(words)).unwrap_or_else(|| "command".into())
}

/// Whether this word starts a command, whatever the machine has installed.
pub fn is_known(word: &str) -> bool {
    PRELUDES.contains(&word) || is_launcher(word)
}

fn is_launcher(word: &str) -> bool {
    LAUNCHERS.contains(&word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

fn program_of(words: &[String]) -> Option<String> {
    let (mut words, mut launcher, mut lock_follows) = (words.iter(), None, false);
    while let Some(word) = words.next() {
        let file = word.rsplit('/').next().unwrap_or(word);
        let is_setting = launcher.is_some() && word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        if launcher == Some("sudo") && word == "-u" {
            words.next();
        } else if word.contains('=') || is_setting || mem::take(&mut lock_follows) {
            continue;
        } else if PRELUDES.contains(&file) {
            return None;
        } else if is_launcher(file) {
            (launcher, lock_follows) = (Some(file), file == "flock");
        } else {
            // A word with a blank is a script of its own, as after `sh -c`.
            return name_of(file).filter(|_| !word.contains(char::is_whitespace)).or(launcher.and_then(name_of));
        }
    }
    launcher.and_then(name_of)
}

fn name_of(file: &str) -> Option<String> {
    let stem = file.rsplit_once('.').filter(|(_, extension)| extension.len() <= 4).map_or(file, |(stem, _)| stem);
    let stem = stem.replace('.', "-").to_ascii_lowercase();
    let is_plain = stem.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    (is_plain && stem.starts_with(char::is_alphanumeric)).then(|| stem.chars().take(LONGEST_NAME).collect())
}

/// The words of each command between the line's operators, up to its first redirection, and without their quotes.
fn simple_commands(line: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    // What ends each quote and substitution that is open.
    let mut closers = Vec::new();
    let (mut characters, mut is_redirected, mut previous) = (line.chars().chain([';']), false, ' ');
    while let Some(character) = characters.next() {
        let closer = closers.last().copied();
        match character {
            _ if closer == Some(character) => _ = closers.pop(),
            _ if closer == Some('\'') => word.push(character),
            '\\' => word.extend(characters.next()),
            '(' if previous == '$' || closer == Some(')') => closers.push(')'),
            '\'' if closer == Some('"') => word.push(character),
            '\'' | '"' | '`' => closers.push(character),
            _ if closer.is_some() => word.push(character),
            '&' if previous == '>' => {}
            ' ' | '\t' | '<' | '>' | ';' | '&' | '|' | '(' | ')' => {
                words.extend(Some(mem::take(&mut word)).filter(|word| !word.is_empty() && !is_redirected));
                is_redirected |= "<>".contains(character);
                if ";&|()".contains(character) {
                    commands.push(mem::take(&mut words));
                    is_redirected = false;
                }
            }
            '#' if word.is_empty() => break,
            _ => word.push(character),
        }
        previous = character;
    }
    commands.push(words);
    commands
}
