//! `tierce diff` and `tierce apply`.

use std::path::PathBuf;

use clap::Args;
use tierce_proto::{ApplyRequest, Plan, change::Action};

use super::{files, plan, references};
use crate::{
    api::Api,
    error::{Error, Result},
    flag::{Names, names},
    output::{self, Bar, Format, Line, Tone, count},
};

/// As many as the center lists.
const SHOWN_PROBLEMS: usize = 100;

/// Show what `apply` would change, and check the files against the center
#[derive(Args)]
#[command(before_help = "
    tierce diff -f tasks.yaml
    tierce diff -f tasks/ --prune")]
#[command(
    after_help = "It exits with 0 if nothing would change, 1 if something would, 2 if the files or the token are \
    refused, and 75 if the center is away or busy."
)]
pub struct Diff {
    #[command(flatten)]
    files: Files,
}

/// Make the center agree with YAML files: all or nothing for each app
#[derive(Args)]
#[command(before_help = "
    tierce apply -f tasks.yaml
    tierce apply -f migrated.yaml --paused
    tierce apply -f tasks/ --prune")]
#[command(after_help = "${NAME} in a URL, a header or an endpoint's secret is filled from the variable NAME, or from \
    the file that NAME_FILE names, if --env has NAME. `tierce export` shows the format, and \
    `tierce schema` describes it.")]
pub struct Apply {
    #[command(flatten)]
    files: Files,
    /// Do not ask before deleting
    #[arg(long, short)]
    yes: bool,
}

#[derive(Args)]
struct Files {
    /// Files, or folders to search for *.yaml and *.yml; - is stdin
    #[arg(long = "file", short = 'f', value_name = "PATH", num_args = 1.., required = true)]
    paths: Vec<PathBuf>,
    /// Let the files read these variables, as ${NAME}. Repeat it, or use commas, for more
    #[arg(long, value_name = "NAME", value_parser = names)]
    env: Vec<Names>,
    /// Delete what the files leave out, in the apps that they name
    #[arg(long)]
    prune: bool,
    /// Create tasks paused, and resume none
    #[arg(long)]
    paused: bool,
    /// Accept an app or a handler that no worker has offered yet
    #[arg(long)]
    force: bool,
}

impl Diff {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let outcome = self.files.compare(api, format, 2).await.and_then(|(_, plan)| {
            show(format, &plan)?;
            if plan.changes.is_empty() {
                output::say(format!("No changes at {}: {}.", api.url(), tally_ahead(&plan)));
                return Ok(());
            }
            output::say(format!("At {}: {}. Nothing was changed.", api.url(), tally_ahead(&plan)));
            Err(Error::Exit(1))
        });
        // 1 is taken, so no failure may exit with it.
        outcome.map_err(|error| {
            error.report();
            match error {
                Error::Exit(_) => error,
                Error::Away(_) | Error::Busy(_) => Error::Exit(75),
                _ => Error::Exit(2),
            }
        })
    }
}

impl Apply {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let (mut request, plan) = self.files.compare(api, format, 3).await?;
        if format == Format::Text {
            show(format, &plan)?;
        }
        let doomed = Vec::from_iter(plan.changes.iter().filter(|change| change.action() == Action::Delete));
        if !doomed.is_empty() {
            let how_many = count(doomed.len(), "definition");
            output::say(Line::toned(Tone::Warning, format!("--prune deletes {how_many} at {}:", api.url())));
            for change in doomed {
                output::say(format!("  {} {}", change.kind().as_str_name(), change.name));
            }
            if !self.yes {
                output::confirm(Vec::new(), &format!("Apply, and delete {how_many} at {}?", api.url()))?;
            }
        }

        request.deletions = plan.deletions;
        let bar = Bar::step(3, 3, &format!("applying {}", count(plan.changes.len(), "change")));
        let done = api.at_length(async || api.definitions().apply(request.clone()).await).await?;
        drop(bar);
        let lead = if done.changes.is_empty() { "No changes" } else { "Applied" };
        output::say(format!("{lead} at {}: {}.", api.url(), plan::tally(&done, ["created", "edited", "deleted"])));
        format.show_json(&done)
    }
}

impl Files {
    /// Reads them and asks the center, which are the first two of `steps`. Fails if either finds a problem.
    async fn compare(self, api: &Api, format: Format, steps: u64) -> Result<(ApplyRequest, Plan)> {
        let Self { paths, env, prune, paused, force } = self;
        // A bar would draw over what is being typed.
        let bar = paths.iter().all(|path| path.as_os_str() != "-").then(|| Bar::step(1, steps, "reading"));
        let mut source = files::read(&paths)?;
        let set = source.set();
        let secrets = references::values(&set, &env.concat(), &mut source);
        drop(bar);
        refuse(&source.problems)?;
        if source.count() == 0 {
            let paths = Vec::from_iter(paths.iter().map(|path| path.display().to_string())).join(", ");
            return Err(Error::Input(format!("there are no definitions in {paths}, so nothing was changed; check -f")));
        }

        let request = ApplyRequest { definitions: Some(set), secrets, prune, paused, force, deletions: String::new() };
        let bar = Bar::step(2, steps, &format!("comparing {}", count(source.count(), "definition")));
        let plan = api.at_length(async || api.definitions().diff(request.clone()).await).await?;
        drop(bar);
        for warning in &plan.warnings {
            output::say(Line::toned(Tone::Warning, "warning: ").plain(source.describe(warning)));
        }
        if format == Format::Json && !plan.problems.is_empty() {
            show(format, &plan)?;
        }
        refuse(&Vec::from_iter(plan.problems.iter().map(|problem| source.describe(problem))))?;
        Ok((request, plan))
    }
}

fn refuse(problems: &[String]) -> Result {
    if problems.is_empty() {
        return Ok(());
    }
    problems.iter().take(SHOWN_PROBLEMS).for_each(|problem| Error::Input(problem.clone()).report());
    output::say(match problems.len() {
        SHOWN_PROBLEMS.. => format!("Those are the first {SHOWN_PROBLEMS} problems. Nothing was changed."),
        all => format!("{}. Nothing was changed.", count(all, "problem")),
    });
    Err(Error::Exit(2))
}

/// A reader who has seen enough changes neither what is done nor the exit code.
fn show(format: Format, plan: &Plan) -> Result {
    match format.show(plan, || output::print(plan::lines(plan))) {
        Err(Error::ClosedPipe) => Ok(()),
        outcome => outcome,
    }
}

fn tally_ahead(plan: &Plan) -> String {
    plan::tally(plan, ["to create", "to edit", "to delete"])
}
