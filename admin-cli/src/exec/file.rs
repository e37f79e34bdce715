//! The file of commands.

use std::{
    collections::{BTreeMap, HashSet},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_saphyr::{Spanned, UserMessageFormatter};
use tierce_center::schedule::quoted;

use super::parameter::Parameter;
use crate::{
    error::{Error, Result},
    input::Input,
};

/// Each command has been checked, and has the user and variables that the file sets for all.
pub struct CommandsFile {
    pub app: Option<String>,
    pub labels: Vec<String>,
    pub commands: Vec<Command>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    app: Option<String>,
    #[serde(default)]
    labels: Vec<String>,
    user: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    commands: Vec<Spanned<Command>>,
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Command {
    pub name: String,
    pub description: String,
    /// A program and its first arguments.
    pub run: Vec<String>,
    /// Or else a line for `$SHELL -c`.
    pub shell: String,
    pub parameters: Vec<Parameter>,
    pub user: Option<String>,
    pub env: BTreeMap<String, String>,
    pub dir: Option<PathBuf>,
    pub stdin: String,
}

pub fn load(path: &Path) -> Result<CommandsFile> {
    let name = path.display().to_string();
    if path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o002 != 0) {
        return Err(Error::Input(format!("anyone may write to {name}, and so run commands here; `chmod o-w` it")));
    }
    let text = Input { path, name: name.clone(), limit: 64 << 20, advice: "split it among workers" }.text()?;
    parse(&text).map_err(|why| Error::Input(format!("{name}: {why}")))
}

pub fn parse(text: &str) -> Result<CommandsFile, String> {
    // A snippet would copy the lines around a mistake, and their secrets, into a log.
    let options = serde_saphyr::options! { with_snippet: false, null_as_string: true };
    let written = serde_saphyr::from_str_with_options(text, options);
    let Written { app, labels, user, env, commands: listed } =
        written.map_err(|error| error.render_with_formatter(&UserMessageFormatter))?;
    if listed.is_empty() {
        return Err("it lists no commands; add one with a `name`, and `run` or `shell`".into());
    }
    let (mut commands, mut names) = (Vec::new(), HashSet::new());
    for Spanned { value: mut command, referenced, .. } in listed {
        command.user = command.user.or_else(|| user.clone());
        command.env = env.clone().into_iter().chain(command.env).collect();
        let problem = match names.insert(command.name.clone()) {
            true => command.problem(),
            false => Some("is listed twice; rename one"),
        };
        if let Some(problem) = problem {
            return Err(format!("the command {} at line {} {problem}", quoted(&command.name), referenced.line()));
        }
        commands.push(command);
    }
    Ok(CommandsFile { app, labels, commands })
}

impl Command {
    fn problem(&self) -> Option<&'static str> {
        let is_name = self.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let mut variables = self.env.keys().chain(self.parameters.iter().filter_map(|given| given.env.as_ref()));
        let mut texts = self.run.iter().chain([&self.shell]).chain(self.env.values());
        Some(if self.name.is_empty() || !is_name {
            "needs a `name` of ASCII letters, digits, `-` and `_`"
        } else if self.run.is_empty() == self.shell.is_empty() {
            "needs either `run`, a list of a program and its arguments, or `shell`, a line; not both"
        } else if texts.any(|text| text.contains('\0')) {
            "has a NUL, which no argument or variable can hold; use `stdin`"
        } else if variables.any(|name| name.is_empty() || name.contains(['=', '\0'])) {
            "has a variable whose name is empty or holds `=`; write `NAME: value`"
        } else if self.parameters.iter().any(|given| given.env.is_some() && !given.prefix.is_empty()) {
            "has a parameter with `env` and `prefix`; a prefix is for an argument, so remove one"
        } else if self.dir.as_ref().is_some_and(|dir| dir.is_relative()) {
            "has a `dir` that does not start with `/`; write the whole path"
        } else {
            return None;
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_the_text_that_was_written_and_a_command_wins_over_the_file() {
        let text = "user: ana\nenv: {A: 007, B: no, C: }\ncommands:\n- {name: 1, run: [a, 1.50, ~], env: {B: null}}";
        let Command { name, run, user, env, .. } = parse(text).unwrap().commands.remove(0);
        assert_eq!(format!("{name} {run:?} {user:?}"), r#"1 ["a", "1.50", "~"] Some("ana")"#);
        assert_eq!(format!("{env:?}"), r#"{"A": "007", "B": "null", "C": ""}"#);
    }

    #[test]
    fn a_mistake_is_named_with_its_line_and_without_the_lines_around_it() {
        for (command, cause, line) in [
            ("name: b\n  shel: x", "unknown field `shel`", 5),
            ("name: b\n  shell: x\n  shell: y", "duplicate", 6),
            ("name: b\n  shell: x\n  parameters:\n  - {name: n, tpye: date}", "unknown field `tpye`", 7),
            ("name: b\n  shell: x\n  parameters:\n  - {name: n, type: int}", "int64", 7),
            ("name: b\n  run: echo s3cret", "sequence", 5),
            ("name: a\n  shell: x", "listed twice", 4),
            ("name: b.c\n  shell: x", "needs a `name`", 4),
            ("shell: x", "needs a `name`", 4),
            ("name: b", "either `run`", 4),
            ("name: b\n  shell: x\n  run: [y]", "not both", 4),
            ("name: b\n  run: [\"\\0\"]", "NUL", 4),
            ("name: b\n  shell: x\n  env: {A=1: }", "NAME: value", 4),
            ("name: b\n  shell: x\n  dir: ~/work", "whole path", 4),
            ("name: b\n  shell: x\n  parameters: [{name: n, type: date, env: N, prefix: -n}]", "remove one", 4),
        ] {
            let why = parse(&format!("commands:\n- name: a\n  shell: echo s3cret\n- {command}\n")).err().unwrap();
            assert!(why.contains(cause) && why.contains(&format!("line {line}")) && !why.contains("s3cret"), "{why}");
        }
    }
}
