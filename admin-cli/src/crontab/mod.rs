//! `tierce import crontab`, which needs no center.

mod origin;
mod reader;
mod saving;
#[cfg(test)]
mod tests;
mod translation;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use tierce_center::{model::AppName, schedule::Zone};

use self::{
    reader::{Crontab, Remark},
    saving::File,
    translation::Translation,
};
use crate::{
    error::{Error, Result},
    files::{PRIVATE, PUBLIC},
    help::filled,
    input::Input,
    output::{self, Format, Json, Line, Tone, count},
};

/// The exit code when the files are written, but some lines are not in them.
const INCOMPLETE: u8 = 3;

/// Turn another scheduler's file into tasks
#[derive(Subcommand)]
#[command(before_help = "tierce import crontab my.cron --zone Europe/Berlin -o tasks.yaml")]
pub enum Command {
    Crontab(Import),
}

/// Turn a crontab into tasks for `apply`, and commands for `worker exec`; needs no center
#[derive(Args)]
#[command(before_help = "
    tierce import crontab my.cron --zone Europe/Berlin -o tasks.yaml
    tierce import crontab /etc/cron.d/backups --zone UTC > tasks.yaml
    tierce import crontab - --zone UTC --host web1 --user deploy")]
#[command(after_help = "The exit code is 3 if some lines could not be carried over. Both files are still written.")]
pub struct Import {
    /// The crontab, or - for stdin
    file: PathBuf,
    /// The IANA zone of the machine that cron runs on; CRON_TZ wins for the lines below it
    #[arg(long)]
    zone: Zone,
    /// Its lines name their users [default: for /etc/crontab and /etc/cron.d]
    #[arg(long)]
    system: bool,
    /// The user whose crontab it is, and as whom its commands run [default: you]
    #[arg(long, value_name = "NAME", value_parser = filled(), conflicts_with = "system")]
    user: Option<String>,
    /// The machine that it is from, and that alone runs its tasks [default: this one]
    #[arg(long, value_name = "NAME", value_parser = filled())]
    host: Option<String>,
    /// The tasks' app [default: cron-HOST]
    #[arg(long)]
    app: Option<AppName>,
    /// Write the tasks here [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the commands and variables here, for you alone to read
    #[arg(long, value_name = "FILE", default_value = "tierce-commands.yaml")]
    commands: PathBuf,
    /// Replace those files even if they hold something else
    #[arg(long)]
    force: bool,
}

impl Command {
    pub fn execute(self, format: Format) -> Result {
        let Self::Crontab(import) = self;
        import.execute(format)
    }
}

impl Import {
    fn execute(self, format: Format) -> Result {
        let name = if self.file == Path::new("-") { "stdin".into() } else { self.file.display().to_string() };
        let text = Input { path: &self.file, name: name.clone(), limit: 4 << 20, advice: "split it" }.text()?;
        let (kind, owner) = origin::kind_and_owner(&self.file, self.system, self.user);
        let crontab = reader::read(&text, kind, &self.zone, &origin::THIS_MACHINE)
            .map_err(|why| Error::Input(format!("{name}: {why}")))?;
        say_remarks(&crontab);
        if crontab.entries.is_empty() {
            return Err(Error::Input(format!("{name} has no line that can become a task, so nothing was written")));
        }

        let host = origin::host(self.host)?;
        let app = self.app.map_or_else(|| origin::app_of(&host), |app| app.to_string());
        let file = self.file.file_name().and_then(|name| name.to_str()).filter(|_| kind == reader::Kind::System);
        let translation = Translation { crontab: &crontab, app: &app, host: &host, owner: owner.as_deref(), file };
        let tasks = match format {
            Format::Text => translation.tasks_file(),
            Format::Json => translation.definitions().json()? + "\n",
        };
        let (commands, output) = (translation.commands_file(), self.output.filter(|path| path != Path::new("-")));
        let mut files = vec![File { flag: "--commands", path: &self.commands, text: &commands, mode: PRIVATE }];
        files.extend(output.as_deref().map(|path| File { flag: "--output", path, text: &tasks, mode: PUBLIC }));
        saving::save(&files, &self.file, self.force)?;
        if output.is_none() {
            output::write(tasks.as_bytes())?;
        }
        say_next_steps(&translation, &self.commands, output.as_deref());
        if crontab.omissions.is_empty() { Ok(()) } else { Err(Error::Exit(INCOMPLETE)) }
    }
}

fn say_remarks(crontab: &Crontab) {
    for (remarks, tone, lead) in
        [(&crontab.omissions, Tone::Bad, "is not carried over"), (&crontab.cautions, Tone::Warning, "is worth a look")]
    {
        for Remark { line, text } in remarks {
            output::say(Line::toned(tone, format!("Line {line} {lead}: ")).plain(text));
        }
    }
}

fn say_next_steps(translation: &Translation, commands: &Path, tasks: Option<&Path>) {
    let Translation { crontab, app, host, owner, .. } = translation;
    let word = |path: &Path| output::quote(&path.to_string_lossy()).into_owned();
    let (commands, tasks) = (word(commands), tasks.map(word));
    output::say(format!(
        "Wrote {} of {app} to {}, and their commands to {commands}.",
        count(crontab.entries.len(), "task"),
        tasks.as_deref().unwrap_or("stdout"),
    ));
    if !crontab.omissions.is_empty() {
        let missing = count(crontab.omissions.len(), "line");
        output::say(Line::toned(Tone::Warning, format!("They lack the {missing} named above.")));
    }
    output::say(format!("They run on {host}, as {}. Next:", owner.unwrap_or("the users that their lines name")));
    for step in [
        format!("tierce worker exec -f {commands}"),
        format!("tierce apply -f {} --paused", tasks.as_deref().unwrap_or("TASKS-FILE")),
    ] {
        output::say(Line::from(step).indent(2));
    }
    output::say("Then take the imported lines out of the crontab, and:");
    output::say(Line::from(format!("tierce task resume --app {app}")).indent(2));
}
