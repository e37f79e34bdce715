//! `tierce task`.

mod backfill;
mod flags;
mod list;
mod resume;
mod revisions;
mod show;
mod tree;
mod view;

use clap::{ArgGroup, Subcommand};
use tierce_proto::{
    CreateTaskRequest, EditTaskRequest, ExplainSlotRequest, PauseTaskRequest, TaskRequest, TriggerTaskRequest,
};

use self::{
    flags::{CLEARABLE, Flags},
    show::{announce, show},
};
use crate::{
    api::Api,
    error::Result,
    flag::{self, Clearable, Names, names},
    help::filled,
    http,
    output::{self, Format, Line, Tone},
};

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
        tierce task create shop/first-sync --call stock.sync --tiers '10s*3,1m'
        tierce task create shop/report --call billing.report --after shop/nightly")]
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
    List(list::List),
    /// Show a task, its next slots, its dependencies and its latest runs
    #[command(before_help = "tierce task show shop/nightly")]
    Show(Name),
    /// Change what the flags name, and nothing else
    #[command(before_help = "
        tierce task edit shop/nightly --cron '30 3 * * *'
        tierce task edit shop/nightly --tiers default --timeout none
        tierce task edit shop/nightly --call stock.sync --no-args
        tierce task edit shop/nightly --jitter 10m --clear calendar,end")]
    #[command(after_help = "A new schedule replaces the old one, and starts at its first slot after the change. \
        So a task stops following others with --manual, or any other schedule. \
        The headers, labels, calendars or tasks to follow that are given replace all that it had.")]
    Edit {
        /// The task
        #[arg(value_name = "APP/NAME")]
        name: String,
        /// Remove what these flags had set, as in --clear label,end
        #[arg(long = "clear", value_name = "FLAG", value_delimiter = ',', value_parser = flag::one_of(CLEARABLE))]
        cleared: Vec<Clearable>,
        #[command(flatten)]
        basis: revisions::Basis,
        /// Remove every argument
        #[arg(long, conflicts_with = "args", help_heading = "Target")]
        no_args: bool,
        #[command(flatten)]
        flags: Flags,
        #[command(flatten)]
        clear: http::Clear,
    },
    /// Stop a task's slots from running; its runs go on
    #[command(before_help = "
        tierce task pause shop/nightly
        tierce task pause shop/nightly --until 2h")]
    Pause {
        #[command(flatten)]
        name: Name,
        /// End the pause at this time in the task's zone, or after this long [default: at `task resume`]
        #[arg(long, value_name = "TIME", value_parser = filled(), allow_hyphen_values = true)]
        until: Option<String>,
    },
    Resume(resume::Resume),
    /// Make a run now, paused or not, and print its id
    #[command(before_help = "
        tierce task trigger shop/nightly
        tierce task trigger shop/nightly --slot '2027-03-01 02:00'
        tierce task trigger shop/nightly --arg 2027-02-14 --label canary")]
    Trigger {
        /// The task
        #[arg(value_name = "APP/NAME")]
        name: String,
        /// The time that {{slot}} stands for, in the task's zone [default: now]
        #[arg(long, value_name = "TIME", value_parser = filled())]
        slot: Option<String>,
        /// Other arguments for this run: one for each parameter, as in `task create`
        #[arg(long = "arg", value_name = "VALUE", allow_hyphen_values = true)]
        args: Vec<String>,
        /// A label that its worker must carry, beside the task's own. Repeat it for more
        #[arg(long = "label", value_name = "LABEL", value_parser = names)]
        labels: Vec<Names>,
    },
    Backfill(backfill::Backfill),
    /// Say what became of a slot, and why
    #[command(before_help = "
        tierce task why shop/nightly
        tierce task why shop/nightly --at '2027-03-01 02:00'")]
    Why {
        #[command(flatten)]
        name: Name,
        /// The latest slot up to this time in the task's zone. A date alone means the end of that day, and a duration
        /// that long ago [default: now]
        #[arg(long, value_name = "TIME", value_parser = filled(), allow_hyphen_values = true)]
        at: Option<String>,
    },
    #[command(flatten)]
    Revisions(revisions::Command),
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
                let request = CreateTaskRequest { spec: Some(spec), paused, force, ..Default::default() };
                let task = api.ask(tasks.create_task(request)).await?;
                announce(api, format, "Created", &task).await
            }
            Self::Edit { name, no_args, flags, clear, cleared, basis } => {
                let force = flags.force;
                let (spec, given) = flags.into_spec(name)?;
                let mut fields = flag::with_cleared(given, &cleared)?;
                fields.extend(no_args.then(|| "args".into()));
                fields.extend(clear.fields());
                flag::require_change(&fields, "task", "--every 5m")?;
                let if_revision = basis.revision();
                let request = EditTaskRequest { spec: Some(spec), fields, force, if_revision, ..Default::default() };
                let task = api.ask(tasks.edit_task(request)).await?;
                announce(api, format, &format!("Revision {} of", task.revision), &task).await
            }
            Self::List(list) => list.execute(api, format).await,
            Self::Show(Name { name }) => show(api, format, name).await,
            Self::Pause { name: Name { name }, until } => {
                let request = PauseTaskRequest { name: name.clone(), until: until.unwrap_or_default() };
                let task = api.ask(tasks.pause_task(request)).await?;
                output::say(format!("Paused {name}. {}", view::skipped_until(api, &task)));
                format.show_json(&task)
            }
            Self::Resume(resume) => resume.execute(api, format).await,
            Self::Trigger { name, slot, args, labels } => {
                let (slot, replace_args) = (slot.unwrap_or_default(), !args.is_empty());
                let (labels, trace) = (labels.concat(), crate::process::trace());
                let request = TriggerTaskRequest { name, slot, args, replace_args, labels, trace };
                let run = api.ask(tasks.trigger_task(request)).await?;
                format.show(&run, || output::print_text(&run.id))
            }
            Self::Backfill(backfill) => backfill.execute(api, format).await,
            Self::Why { name: Name { name }, at } => {
                let why = api.ask(tasks.explain_slot(ExplainSlotRequest { name, at: at.unwrap_or_default() })).await?;
                format.show(&why, || output::print_text(&why.sentence))?;
                if let Some(run) = &why.run {
                    let show = api.command(["run", "show", &run.id]);
                    output::say(Line::toned(Tone::Quiet, format!("See it with: {show}")));
                }
                Ok(())
            }
            Self::Revisions(command) => command.execute(api, format).await,
            Self::Delete(Name { name }) => {
                let deleted = api.ask(tasks.delete_task(TaskRequest { name: name.clone() })).await?;
                output::say(match deleted.cancelled_runs {
                    0 => format!("Deleted {name}."),
                    runs => format!("Deleted {name}, and cancelled {}.", output::count(runs, "waiting run")),
                });
                format.show_json(&deleted)
            }
        }
    }
}
