//! The user column of a system crontab. Read as the wrong kind, a file still parses, but runs the wrong commands.

use super::{Crontab, Entry, first_word, program};

const NO_USER: &str = "it names no user, as a system crontab must between the schedule and the command";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    System,
    User,
    /// Read as a user's, unless it looks like the system's.
    Unstated,
}

/// What tells a user from a program.
pub struct Machine {
    pub has_user: fn(&str) -> bool,
    pub has_program: fn(&str) -> bool,
}

impl Machine {
    fn runs(&self, word: &str) -> bool {
        program::is_known(word) || (self.has_program)(word)
    }
}

/// The user, if this kind has one, and the rest of the line.
pub fn split<'a>(text: &'a str, kind: Kind, machine: &Machine) -> Result<(Option<String>, &'a str), &'static str> {
    if kind != Kind::System {
        return Ok((None, text));
    }
    match first_word(text) {
        (user, rest) if is_name(user) && !rest.is_empty() && ((machine.has_user)(user) || !machine.runs(user)) => {
            Ok((Some(user.into()), rest))
        }
        _ => Err(NO_USER),
    }
}

/// Refuses a file that looks like the other kind.
pub fn check_kind(crontab: &Crontab, kind: Kind, machine: &Machine) -> Result<(), String> {
    let Crontab { entries, omissions, .. } = crontab;
    let refusal = match kind {
        Kind::User => None,
        Kind::System => {
            let has_user = |entry: &Entry| entry.user.as_deref().is_some_and(machine.has_user);
            let first = omissions.iter().find(|omission| omission.text == NO_USER);
            first.filter(|_| !entries.iter().any(has_user)).map(|omission| {
                format!(
                    "line {} names no user after its schedule, so this looks like a user's crontab; \
                     give --user NAME in place of --system",
                    omission.line
                )
            })
        }
        Kind::Unstated => starting_with_a_user(entries, machine).map(|entry| {
            format!(
                "line {} has `{}` after its schedule, which looks like a user and is no program here; \
                 give --system if this is a system crontab, or --user NAME if it is a user's",
                entry.line,
                first_word(&entry.command).0
            )
        }),
    };
    refusal.map_or(Ok(()), Err)
}

/// One user of this machine is evidence enough. Another machine's show only in that most lines have a name and a path,
/// or that all have the same name.
fn starting_with_a_user<'a>(entries: &'a [Entry], machine: &Machine) -> Option<&'a Entry> {
    let may_be_user = |word| is_name(word) && !machine.runs(word);
    let has_known = |entry: &&'a Entry| {
        let (word, rest) = first_word(&entry.command);
        may_be_user(word) && (machine.has_user)(word) && !rest.is_empty() && !rest.starts_with(['-', '>'])
    };
    let has_unknown = |entry: &'a Entry| {
        let (word, rest) = first_word(&entry.command);
        may_be_user(word) && (rest.starts_with('/') || program::is_known(first_word(rest).0))
    };
    let is_most = 2 * entries.iter().filter(|entry| has_unknown(entry)).count() > entries.len()
        || entries.windows(2).all(|pair| first_word(&pair[0].command).0 == first_word(&pair[1].command).0);
    entries.iter().find(has_known).or(entries.iter().find(|entry| has_unknown(entry)).filter(|_| is_most))
}

fn is_name(word: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-.@".contains(c);
    word.len() <= 64 && word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && word.chars().all(is_allowed)
}
