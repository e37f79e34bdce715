//! Everything that reaches the user: data on stdout, messages on stderr.
//!
//! Text gets there only as a [`Line`], which is what keeps terminal escapes in users' text harmless.

mod json;
mod line;
mod live;
mod notice;
mod secret;
mod table;
pub mod time;

use std::{
    borrow::Cow,
    env,
    io::{self, BufRead, IsTerminal, Write},
};

use console::Term;
pub use json::Json;
pub use line::{Line, Tone};
pub use live::{Bar, Screen};
pub use notice::{headline, step};
pub use secret::keep_private;
pub use table::{Fields, Table, align};
pub use tierce_center::model::wording::count;

use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    /// Prints the API's `message` under `--json`, and otherwise does `text`.
    pub fn show(self, message: &impl Json, text: impl FnOnce() -> Result) -> Result {
        match self {
            Self::Text => text(),
            Self::Json => print_text(&message.json()?),
        }
    }

    /// Prints the API's `message` under `--json`, and otherwise nothing.
    pub fn show_json(self, message: &impl Json) -> Result {
        self.show(message, || Ok(()))
    }

    /// Prints a `secret` alone, or under `--json` the `message` that holds it.
    pub fn show_secret(self, message: &impl Json, secret: &str) -> Result {
        keep_private();
        self.show(message, || print_text(secret))
    }
}

pub fn print(lines: impl IntoIterator<Item = Line>) -> Result {
    let colour = has_colour(&Term::stdout());
    let text: String = lines.into_iter().map(|line| line.render(colour) + "\n").collect();
    live::aside(|| write(text.as_bytes()))
}

pub fn print_text(text: &str) -> Result {
    print(text.lines().map(Line::from))
}

/// Prints a table. An empty one leaves stdout empty, and the user is told `otherwise`.
pub fn print_table(table: Table, otherwise: impl Into<Line>) -> Result {
    if table.is_empty() {
        say(otherwise);
        return Ok(());
    }
    print(table.lines())
}

/// Writes to stdout as it is, so it is not for users' text.
pub fn write(bytes: &[u8]) -> Result {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Error::ClosedPipe,
        _ => Error::Failed(format!("cannot write to stdout: {error}")),
    })
}

/// Tells the user something on stderr. If that fails there is nowhere left to say so.
pub fn say(line: impl Into<Line>) {
    let text = line.into().render(has_colour(&Term::stderr())) + "\n";
    live::aside(|| _ = io::stderr().write_all(text.as_bytes()));
}

/// Shows `context`, asks a question, and fails unless the answer is yes. Where no person is at a terminal, it is.
pub fn confirm(context: Vec<Line>, question: &str) -> Result {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Ok(());
    }
    context.into_iter().for_each(say);
    _ = write!(io::stderr(), "{} [y/N] ", Line::from(question).render(false));
    let answer = io::stdin().lock().lines().next().and_then(Result::ok).unwrap_or_default();
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::Failed("nothing was changed, since the answer was not yes".into())),
    }
}

pub fn has_colour(term: &Term) -> bool {
    term.features().colors_supported() && env::var_os("NO_COLOR").is_none()
}

/// The columns of the terminal, if stdout is one.
pub fn width() -> Option<usize> {
    Term::stdout().size_checked().map(|(_, columns)| columns.into())
}

/// One word of a shell command.
pub fn quote(word: &str) -> Cow<'_, str> {
    // Only NUL cannot be quoted, and a `Line` spells it out.
    shlex::try_quote(word).unwrap_or(word.into())
}

/// The `named` items of a list that has `total`, and then how many are left out.
pub fn some_of(named: &[String], total: u64) -> impl Iterator<Item = String> {
    let rest = total.saturating_sub(named.len() as u64);
    named.iter().cloned().chain((rest > 0).then(|| format!("and {rest} more")))
}
