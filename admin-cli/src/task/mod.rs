//! `tierce task`.

mod flags;
mod view;

use clap::{ArgGroup, Subcommand};
use tierce_proto::{
    CreateTaskRequest, EditTaskRequest, ListHandlersRequest, ListRunsRequest, ListTasksRequest, ListTasksResponse,
    Task, TaskRequest, TriggerTaskRequest,
};

use self::flags::Flags;
use crate::{
    api::{Api, PAGE_LIMIT},
    error::{Error, Result},
    help::filled,
    http,
    output::{self, Format, Json, Line, Tone},
    run,
};

const LATEST_RUNS: u32 = 5;

/// Define tasks and their schedules
#[derive(Subcommand)]
#[command(before_help = "
    tierce task create shop/sync --call stock.sync --every 30s
    tierce task list
    tierce task show shop/sync")]
pub enum Command {
    /// Define a task, and print its next three slots
    #[command(before_help = "
        tierce task create shop/nightly --call billing.settle \\
            --arg '{{slot-1d}}' --cron '0 2 * * *' --zone Asia/Shanghai
        tierce task create shop/sync --call stock.sync --every 30s --timeout 20s
        tierce task create shop/ping --http https://erp.example/ping --every 1m
        tierce task create shop/first-sync --call stock.sync --tiers '10s*3,1m'")]
    #[command(after_help = "With --tiers and no schedule, the task starts now and follows them until it succeeds.")]
    #[command(group = ArgGroup::new("target").args(["call", "http"]).required(true))]
    Create {
        /// The task's name
        #[arg(value_name = "APP/NAME")]
        name: String,
        /// Start paused
        #[arg(long)]
        paused: bool,
        #[command(flatten)]
        flags: Flags,
    },
    /// List tasks
    #[command(before_help = "
        tierce task list
        tierce task list --app shop --json")]
    List {
        /// Only this app's
        #[arg(long, value_parser = filled())]
        app: Option<String>,
    },
    /// Show a task, its next slots and its latest runs
    #[command(before_help = "tierce task show shop/nightly")]
    Show(Name),
    /// Change what the flags name, and nothing else
    #[command(before_help = "
        tierce task edit shop/nightly --cron '30 3 * * *'
        tierce task edit shop/nightly --tiers default --timeout none
        tierce task edit shop/nightly --call stock.sync --no-args")]
    #[command(after_help = "A new schedule replaces the old one, and starts at its first slot after the change. \
        The headers that are given replace all that it had.")]
    Edit {
        /// The task
        #[arg(value_name = "APP/NAME")]
        name: String,
        /// Remove every argument
        #[arg(long, conflicts_with = "args", help_heading = "Target")]
        no_args: bool,
        #[command(flatten)]
        flags: Flags,
        #[command(flatten)]
        clear: http::Clear,
    },
    /// Stop a task's slots from running; its runs go on
    #[command(before_help = "tierce task pause shop/nightly")]
    Pause(Name),
    /// End a pause; the slots that it covered do not run
    #[command(before_help = "tierce task resume shop/nightly")]
    Resume(Name),
    /// Make a run now, paused or not, and print its id
    #[command(before_help = "
        tierce task trigger shop/nightly
        tierce task trigger shop/nightly --slot '2027-03-01 02:00'")]
    Trigger {
        /// The task
        #[arg(value_name = "APP/NAME")]
        name: String,
        /// The time that {{slot}} stands for, in the task's zone [default: now]
        #[arg(long, value_name = "TIME", value_parser = filled())]
        slot: Option<String>,
    },
    /// Remove a task and cancel its waiting runs; its history stays
    #[command(before_help = "tierce task delete shop/nightly")]
    Delete(Name),
}

#[derive(clap::Args)]
pub struct Name {
    /// The task
    #[arg(value_name = "APP/NAME")]
    name: String,
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let mut tasks = api.tasks();
        match self {
            Self::Create { name, paused, flags } => {
                let force = flags.force;
                let (spec, _) = flags.into_spec(name)?;
                let task = api.ask(tasks.create_task(CreateTaskRequest { spec: Some(spec), paused, force })).await?;
                announce(api, format, "Created", &task).await
            }
            Self::Edit { name, no_args, flags, clear } => {
                let force = flags.force;
                let (spec, mut fields) = flags.into_spec(name)?;
                fields.extend(no_args.then(|| "args".into()));
                fields.extend(clear.fields());
                if fields.is_empty() {
                    let text = "name what to change, as in --every 5m; `tierce task edit --help` lists the flags";
                    return Err(Error::Input(text.into()));
                }
                let task = api.ask(tasks.edit_task(EditTaskRequest { spec: Some(spec), fields, force })).await?;
                announce(api, format, &format!("Revision {} of", task.revision), &task).await
            }
            Self::List { app } => list(api, format, app.unwrap_or_default()).await,
            Self::Show(Name { name }) => show(api, format, name).await,
            Self::Pause(Name { name }) => {
                let resume = api.command(["task", "resume", &name]);
                let task = api.ask(tasks.pause_task(TaskRequest { name: name.clone() })).await?;
                output::say(format!("Paused {name}. Its slots are skipped until: {resume}"));
                format.show(&task, || Ok(()))
            }
            Self::Resume(Name { name }) => {
                let task = api.ask(tasks.resume_task(TaskRequest { name })).await?;
                announce(api, format, "Resumed", &task).await
            }
            Self::Trigger { name, slot } => {
                let request = TriggerTaskRequest { name, slot: slot.unwrap_or_default() };
                let run = api.ask(tasks.trigger_task(request)).await?;
                format.show(&run, || output::print_text(&run.id))
            }
            Self::Delete(Name { name }) => {
                let deleted = api.ask(tasks.delete_task(TaskRequest { name: name.clone() })).await?;
                output::say(match deleted.cancelled_runs {
                    0 => format!("Deleted {name}."),
                    runs => format!("Deleted {name}, and cancelled {}.", output::count(runs, "waiting run")),
                });
                format.show(&deleted, || Ok(()))
            }
        }
    }
}

async fn list(api: &Api, format: Format, app: String) -> Result {
    let mut all = ListTasksResponse::default();
    let mut request = ListTasksRequest { app, limit: PAGE_LIMIT, page: String::new() };
    loop {
        let page = api.in_bulk(async || api.tasks().list_tasks(request.clone()).await).await?;
        all.tasks.extend(page.tasks);
        request.page = page.next_page;
        if request.page.is_empty() {
            let none = "No tasks. `tierce task create --help` shows how to define one.";
            return format.show(&all, || output::print_table(view::table(&all.tasks), none));
        }
    }
}

async fn show(api: &Api, format: Format, name: String) -> Result {
    let task = api.ask(api.tasks().get_task(TaskRequest { name: name.clone() })).await?;
    if format == Format::Json {
        return output::print_text(&task.json()?);
    }
    let request = ListRunsRequest { task: name, limit: LATEST_RUNS, ..Default::default() };
    let runs = api.in_bulk(async || api.runs().list_runs(request.clone()).await).await?.runs;
    let mut lines = view::details(&task);
    lines.push(Line::default());
    if runs.is_empty() {
        lines.push(Line::toned(Tone::Quiet, "It has no runs."));
    } else {
        lines.push(Line::toned(Tone::Strong, "Latest runs"));
        lines.extend(run::table(&runs, run::Columns::OfOneTask).lines());
    }
    output::print(lines)?;
    warn_if_stranded(api, &task).await;
    Ok(())
}

/// Says what the task now is, and prints its next slots.
async fn announce(api: &Api, format: Format, lead: &str, task: &Task) -> Result {
    let spec = task.spec.clone().unwrap_or_default();
    let what = format!(": {}, {}.", view::target(&spec), view::schedule(&spec));
    output::say(Line::from(format!("{lead} ")).and(Tone::Strong, &spec.name).plain(what));
    format.show(task, || {
        if !task.next_slots.is_empty() {
            output::say(Line::toned(Tone::Quiet, format!("Next slots, in {}:", spec.zone)));
        }
        output::print(view::next_slots(task))
    })?;
    if spec.manual {
        output::say(format!("Run it with: {}", api.command(["task", "trigger", &spec.name])));
    } else if task.next_slots.is_empty() {
        output::say(format!("Follow its runs with: {}", api.command(["run", "watch", "--task", &spec.name])));
    }
    if task.paused {
        let resume = api.command(["task", "resume", &spec.name]);
        output::say(
            Line::toned(Tone::Warning, "It is paused.").plain(format!(" Its slots are skipped until: {resume}")),
        );
    }
    warn_if_stranded(api, task).await;
    Ok(())
}

/// The command has done its work by now, so a failure to find out does not fail it.
async fn warn_if_stranded(api: &Api, task: &Task) {
    let Some(spec) = task.spec.as_ref().filter(|spec| task.error.is_empty() && spec.http.is_empty()) else { return };
    let Some((app, _)) = spec.name.split_once('/') else { return };
    let request = ListHandlersRequest { app: app.into(), call: spec.call.clone() };
    let stranded = match api.ask(api.apps().list_handlers(request)).await {
        Ok(answer) => answer.handlers.iter().all(|handler| handler.workers == 0),
        Err(error) => matches!(error, Error::Input(_)),
    };
    if stranded {
        let warning = format!("No live worker of {app} has {}.", spec.call);
        output::say(Line::toned(Tone::Warning, warning).plain(" Its runs wait until one does."));
    }
}
