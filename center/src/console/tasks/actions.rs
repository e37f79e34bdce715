//! A task's buttons, and what they do.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use crate::{
    console::{
        change::{self, Done},
        page::Page,
        widgets::*,
    },
    model::wording::count,
};

pub fn buttons(page: &Page, task: &pb::Task, name: &str) -> Markup {
    let action = |rpc, label| page.action(rpc, label).with("name", name);
    html! {
        (action("Tasks/DeleteTask", "Delete").look("danger").asking(format!("Delete {name}?"), html! {
            p { "Its waiting runs are cancelled. A running attempt finishes, and its history stays." }
        }))
        (action("Tasks/BackfillTask", "Backfill").asking("Run past slots", html! {
            p { "Each slot gets a run, oldest first, whether or not it has had one. Times are in the task's zone." }
            div.columns { (input("From", "from", "2027-03-01, or 7d")) (input("To", "to", "Now")) }
            label.check { input type="checkbox" name="dry_run" checked; "Only count the slots" }
        }))
        @if task.paused { (action("Tasks/ResumeTask", "Resume")) } @else {
            (action("Tasks/PauseTask", "Pause").asking(format!("Pause {name}?"), html! {
                p { "Its slots are skipped meanwhile. Runs that exist go on." }
                (input("Until", "until", "2h, or a time in the task's zone; empty for no end"))
            }))
        }
        @if page.api.may("Tasks/EditTask") { a.button href={ "tasks/" (name) "/edit" } { "Edit" } }
        (action("Tasks/TriggerTask", "Trigger").look("primary")
            .asking(format!("Run {name} now?"), input("For the slot", "slot", "Now, or a time in the task's zone")))
    }
}

/// A pause or a backfill.
pub fn under_way(page: &Page, task: &pb::Task, name: &str) -> Markup {
    html! {
        @if task.paused {
            p #pause.banner.paused { span {
                "Paused" @if !task.paused_by.is_empty() { " by " (task.paused_by) }
                " " (page.clock.relative(task.paused_at))
                @if task.paused_until.is_some() { ", until " (page.clock.brief(task.paused_until)) } "."
            } }
        }
        @if let Some(backfill) = &task.backfill {
            div #backfill.banner.running {
                span {
                    "A backfill has " (count(backfill.slots,
                        "slot")) " left, from " (page.clock.brief(backfill.first)) "."
                }
                (page.action("Tasks/BackfillTask", "Stop it").look("small").with("name", name).with("stop", "yes"))
            }
        }
    }
}

pub async fn change(page: &Page<'_>, rpc: &str) -> Result<Done, Status> {
    let (mut tasks, form, name) = (page.api.tasks(), &page.form, page.form.text("name"));
    Ok(match rpc {
        "TriggerTask" => {
            let request = pb::TriggerTaskRequest { name, slot: form.text("slot"), ..Default::default() };
            Done::saying("Triggered this run.")
                .then(format!("runs/{}", tasks.trigger_task(request).await?.get_ref().id))
        }
        "PauseTask" => {
            tasks.pause_task(pb::PauseTaskRequest { name, until: form.text("until") }).await?;
            Done::saying("Paused the task.")
        }
        "ResumeTask" => {
            tasks.resume_task(pb::TaskRequest { name }).await?;
            Done::saying("Resumed the task.")
        }
        "DeleteTask" => {
            tasks.delete_task(pb::TaskRequest { name: name.clone() }).await?;
            Done::saying(format!("Deleted `{name}`.")).then("tasks")
        }
        "RollBackTask" => {
            let (to, if_revision) = (form.number("to")?, form.number("revision")?);
            tasks.roll_back_task(pb::RollBackTaskRequest { name, to, if_revision, force: false }).await?;
            Done::saying(format!("Rolled back to revision {to}."))
        }
        "BackfillTask" => {
            let (from, to, dry_run, stop) = (form.text("from"), form.text("to"), form.has("dry_run"), form.has("stop"));
            let backfill = tasks.backfill_task(pb::BackfillTaskRequest { name, from, to, dry_run, stop }).await?;
            let slots = count(backfill.get_ref().slots, "slot");
            Done::saying(match (stop, dry_run) {
                (true, _) => format!("Stopped the backfill, with {slots} left."),
                (_, true) => format!("That would run {slots}. Nothing was changed."),
                _ => format!("Backfilling {slots}."),
            })
        }
        _ => return Err(change::unknown()),
    })
}
