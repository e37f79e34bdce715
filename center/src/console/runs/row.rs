//! Runs as the rows of a table.

use maud::{Markup, html};
use tierce_proto as pb;

use crate::{
    console::{page::Page, time::span, widgets::*},
    model::{State, instant, limits::cut, wording},
};

/// A row has room for no more.
const DETAIL_BYTES: usize = 300;

#[derive(Clone, Copy, PartialEq)]
pub enum Listing {
    Plain,
    /// Each can be ticked for the form `bulk`.
    Selectable,
    /// They go by their ids, as the page names their task.
    OfOneTask,
}

pub fn rows(page: &Page, runs: &[pb::Run], listing: Listing) -> Markup {
    let has_boxes = listing == Listing::Selectable;
    let columns = ["", "State", "Run", "Origin?", "Attempts#?", "Took#?", "Slot#"];
    let rows = html! {
        @for run in runs {
            tr id={ "run-" (run.id) } data-row {
                @if has_boxes {
                    td.box {
                        @if !matches!(run.state(), State::Succeeded | State::Skipped) {
                            input type="checkbox" form="bulk" name="id" value=(run.id) aria-label="Select this run";
                        }
                    }
                }
                td { (badge(run.state().as_str_name())) }
                td.grow {
                    span.clip.split {
                        a.main href={ "runs/" (run.id) } {
                            @if listing == Listing::OfOneTask {
                                span.mono { (short_id(&run.id)) }
                            } @else { (name(&title(run))) }
                        }
                        " " span.detail { (cut(&detail(page, run), DETAIL_BYTES, 0)) }
                    }
                }
                td.wide.quiet { (run.origin().as_str_name()) }
                td.number.wide.quiet { @if let Some(last) = run.attempts.last() { (last.number) } }
                td.number.wide.quiet { (took(page, run)) }
                td.number.quiet { (page.clock.brief(run.scheduled_at)) }
            }
        }
    };
    table(&columns[usize::from(!has_boxes)..], rows)
}

/// `app/name`, of its task or else of its target.
pub fn title(run: &pb::Run) -> String {
    let of_handler = format!("{}/{}", run.app, run.handler.split('(').next().unwrap_or_default());
    let ancestor = run.parent.iter().map(|parent| &parent.task);
    let mut names = [&run.task].into_iter().chain(ancestor).chain([&run.endpoint]);
    let name = names.find(|name| !name.is_empty()).unwrap_or(&of_handler);
    match &run.parent {
        Some(parent) if parent.index == parent.total => format!("{name}[reduce]"),
        Some(parent) => format!("{name}[{}]", parent.index),
        None => name.clone(),
    }
}

/// What best says how it stands.
fn detail(page: &Page, run: &pb::Run) -> String {
    let error = run.attempts.last().and_then(|last| last.error.lines().next());
    match (run.state(), run.progress) {
        (State::Failed | State::Parked, _) => error.unwrap_or(&run.reason).into(),
        (State::Running, Some(progress)) => done(progress),
        (State::Succeeded, _) if run.reason.is_empty() && run.result != "null" => {
            serde_json::from_str(&run.result).unwrap_or_else(|_| run.result.clone())
        }
        _ => page.clock.localise(&run.reason),
    }
}

pub fn done(pb::Progress { done, total }: pb::Progress) -> String {
    if total == 0 { format!("{} done", number(done)) } else { format!("{} of {}", number(done), number(total)) }
}

/// How long its last attempt took, or has taken so far.
pub fn took(page: &Page, run: &pb::Run) -> String {
    run.attempts.last().map(|last| length(page, last)).unwrap_or_default()
}

pub fn length(page: &Page, attempt: &pb::Attempt) -> String {
    match (attempt.duration, instant::from_proto(attempt.started_at)) {
        (None, Some(started)) => wording::rough(instant::between(started, page.clock.now)),
        (duration, _) => span(duration),
    }
}
