//! `tierce task backfill`.

use clap::Args;
use tierce_proto::{BackfillTaskRequest, TaskRequest};

use super::view;
use crate::{
    api::Api,
    error::Result,
    help::filled,
    output::{self, Fields, Format, count, time},
};

/// Run a task's past slots, oldest first
#[derive(Args)]
#[command(before_help = "
    tierce task backfill shop/nightly --from 2027-03-01 --to 2027-03-07
    tierce task backfill shop/nightly --from 2027-03-01 --dry-run
    tierce task backfill shop/nightly --stop")]
#[command(after_help = "Each slot gets a run, whether or not it has had one, unless the task's calendars exclude it. \
    The center goes on with them after this command has returned.")]
pub struct Backfill {
    /// The task
    #[arg(value_name = "APP/NAME")]
    name: String,
    /// The earliest time that a slot may have, in the task's zone
    #[arg(long, value_name = "TIME", value_parser = filled(), allow_hyphen_values = true)]
    #[arg(required_unless_present = "stop")]
    from: Option<String>,
    /// The latest; a date alone means the end of that day [default: now]
    #[arg(long, value_name = "TIME", value_parser = filled(), allow_hyphen_values = true)]
    to: Option<String>,
    /// Count the slots, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Make no more runs for the backfill that is under way
    #[arg(long, conflicts_with_all = ["from", "to", "dry_run"])]
    stop: bool,
}

impl Backfill {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let name = self.name.as_str();
        let zone = view::zone(&api.ask(api.tasks().get_task(TaskRequest { name: name.into() })).await?);
        let ask = async |request| api.ask(api.tasks().backfill_task(request)).await;
        let (from, to) = (self.from.unwrap_or_default(), self.to.unwrap_or_default());
        let mut request = BackfillTaskRequest { name: name.into(), from, to, dry_run: false, stop: self.stop };
        if self.stop {
            let left = ask(request).await?;
            let cancel = api.command(["run", "cancel", "--task", name, "--state", "waiting"]);
            output::say(format!("Stopped the backfill of {name}. Left out: {}.", view::slot_range(&left, &zone)));
            output::say(format!("The runs that it has made go on. To cancel all that the task has waiting: {cancel}"));
            return format.show_json(&left);
        }

        let counted = ask(BackfillTaskRequest { dry_run: true, ..request.clone() }).await?;
        let mut context = vec![format!("In that range {name} has {}.", view::slot_range(&counted, &zone))];
        if counted.excluded_slots > 0 {
            context.push(format!("Its calendars exclude {}.", count(counted.excluded_slots, "other")));
        }
        if self.dry_run || counted.slots == 0 {
            format.show(&counted, || output::print_text(&context.join("\n")))?;
            output::say("Nothing was changed.");
            return Ok(());
        }
        if !self.yes {
            let question = format!("Make {}?", count(counted.slots, "run"));
            output::confirm(context.into_iter().map(Into::into).collect(), &question)?;
        }
        if let Some(last) = time::instant(counted.last).filter(|_| request.to.is_empty()) {
            // Slots that fell due since the count were not asked about.
            request.to = last.to_string();
        }

        let begun = ask(request).await?;
        output::say(format!("Backfilling {name}: {}.", view::slot_range(&begun, &zone)));
        let mut next = Fields::default();
        next.add("to follow it", api.command(["run", "watch", "--task", name]));
        next.add("to stop it", api.command(["task", "backfill", name, "--stop"]));
        next.lines().into_iter().for_each(output::say);
        format.show_json(&begun)
    }
}
