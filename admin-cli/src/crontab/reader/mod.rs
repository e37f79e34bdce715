//! A crontab as Vixie cron, Debian's cron and cronie read it. No I/O.
//!
//! Remarks go into the tasks file, so none quotes a command or a variable's value.

mod command;
mod comments;
mod program;
#[cfg(test)]
mod tests;
mod timing;
mod users;
mod variable;

use std::{collections::BTreeMap, mem};

use tierce_center::{model::limits, schedule::Zone};

use self::{comments::Comments, variable::Variable};
pub use self::{
    program::program_name,
    users::{Kind, Machine},
};

/// The most minutes that cronie takes for `RANDOM_DELAY`.
const LONGEST_DELAY: u16 = 24 * 60;
/// Every entry has its own copy of the variables. This bounds them all together, in bytes.
const COPIED_VARIABLES: usize = 16 << 20;

#[derive(Debug, Default, PartialEq)]
pub struct Crontab {
    pub entries: Vec<Entry>,
    /// The lines that are not carried over.
    pub omissions: Vec<Remark>,
    /// Lines that are, but may not do what their author expects.
    pub cautions: Vec<Remark>,
}

/// A line that runs a command, with what the lines above have set for it.
#[derive(Debug, PartialEq)]
pub struct Entry {
    pub line: usize,
    pub description: String,
    pub cron: String,
    pub zone: Zone,
    pub delay_minutes: u16,
    /// Only a system crontab names one.
    pub user: Option<String>,
    pub command: String,
    pub stdin: String,
    pub variables: BTreeMap<String, String>,
}

#[derive(Debug, PartialEq)]
pub struct Remark {
    pub line: usize,
    pub text: String,
}

/// `zone` is the one that cron itself runs in. Fails only if the file as a whole cannot be taken.
pub fn read(text: &str, kind: Kind, zone: &Zone, machine: &Machine) -> Result<Crontab, String> {
    let mut reader = Reader {
        kind,
        machine,
        machines_zone: zone,
        zone: Ok(zone.clone()),
        delay_minutes: 0,
        variables: BTreeMap::new(),
        copied: 0,
        comments: Comments::default(),
        crontab: Crontab::default(),
    };
    for (line, text) in (1..).zip(text.lines()) {
        if let Err(text) = reader.take(line, text.trim_ascii_start().trim_end_matches('\r')) {
            reader.crontab.omissions.push(Remark { line, text });
        }
        if reader.crontab.entries.len() > limits::HANDLERS_PER_APP || reader.copied > COPIED_VARIABLES {
            return Err(format!("at line {line} it has too many commands or variables for one app; split it"));
        }
    }
    users::check_kind(&reader.crontab, kind, machine)?;
    Ok(reader.crontab)
}

struct Reader<'a> {
    kind: Kind,
    machine: &'a Machine,
    machines_zone: &'a Zone,
    /// Or the line of a `CRON_TZ` that names none.
    zone: Result<Zone, usize>,
    delay_minutes: u16,
    variables: BTreeMap<String, String>,
    copied: usize,
    comments: Comments<'a>,
    crontab: Crontab,
}

impl<'a> Reader<'a> {
    fn take(&mut self, line: usize, text: &'a str) -> Result<(), String> {
        let mut comments = mem::take(&mut self.comments);
        if text.contains(['\0', '\r']) {
            return Err("it has a NUL or a lone carriage return; save the file as text, with LF or CRLF".into());
        }
        if let Some(comment) = text.strip_prefix('#') {
            comments.add(comment);
            self.comments = comments;
        } else if let Some(variable) = variable::read(text) {
            self.set(line, variable?)?;
        } else if !text.is_empty() {
            self.add_entry(line, text, comments.description())?;
        }
        Ok(())
    }

    fn set(&mut self, line: usize, Variable { name, value }: Variable) -> Result<(), String> {
        // Cron lets no crontab change it.
        if name != "LOGNAME" {
            self.variables.insert(name.into(), value.into());
        }
        match name {
            "CRON_TZ" => {
                let zone = if value.is_empty() { Ok(self.machines_zone.clone()) } else { value.parse() };
                self.zone = zone.clone().map_err(|_| line);
                if zone.as_ref().is_ok_and(|zone| zone != self.machines_zone) {
                    self.caution(line, "CRON_TZ holds, as in cronie; Debian's cron ignores it, so remove it there");
                }
                zone.map(drop).map_err(|invalid| match value.contains(char::is_whitespace) {
                    true => "CRON_TZ has more than a zone's name; give it a line of its own".into(),
                    false => format!("in CRON_TZ, {invalid}"),
                })
            }
            "TZ" if value.parse().is_ok_and(|zone: Zone| self.zone.as_ref() != Ok(&zone)) => {
                self.caution(line, "TZ reaches the commands, but as in cron it moves no schedule; CRON_TZ does");
                Ok(())
            }
            "RANDOM_DELAY" => {
                let minutes = value.parse().ok().filter(|&minutes| minutes <= LONGEST_DELAY);
                self.delay_minutes = minutes.unwrap_or(0);
                minutes.map(drop).ok_or(format!("RANDOM_DELAY delays nothing; write 0 to {LONGEST_DELAY} minutes"))
            }
            "MAILTO" if !value.is_empty() => {
                Err("MAILTO sends no mail here; output is kept with each run, and `tierce run show` prints it".into())
            }
            _ => Ok(()),
        }
    }

    fn add_entry(&mut self, line: usize, text: &str, description: String) -> Result<(), String> {
        // The dash keeps a command out of cronie's log.
        let (cron, rest) = timing::split(text.strip_prefix('-').unwrap_or(text))?;
        let (user, rest) = users::split(rest, self.kind, self.machine)?;
        let (command, stdin) = command::split(rest)?;
        let zone = self.zone.clone().map_err(|at| format!("its zone is unknown; correct CRON_TZ on line {at}"))?;
        if let Some(caution) = command::caution(&command, &stdin) {
            self.caution(line, caution);
        }
        self.copied += self.variables.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>();
        let (delay_minutes, variables) = (self.delay_minutes, self.variables.clone());
        let entry = Entry { line, description, cron, zone, delay_minutes, user, command, stdin, variables };
        self.crontab.entries.push(entry);
        Ok(())
    }

    fn caution(&mut self, line: usize, text: &str) {
        self.crontab.cautions.push(Remark { line, text: text.into() });
    }
}

/// The first word, and what follows its blanks.
fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
    (word, rest.trim_ascii_start())
}
