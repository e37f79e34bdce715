//! A run among others: its parent, its children, and the runs that it follows.

use tierce_proto::{Children, Followed, Parent, Run, run::State};

use super::summary::state_word;
use crate::{
    api::Api,
    output::{Fields, Line, time},
};

pub fn add(fields: &mut Fields, run: &Run) {
    if let Some(parent) = &run.parent {
        let place = match parent.index < parent.total {
            true => format!("  this is index {} of {}", parent.index, parent.total),
            false => "  this reduces its children".into(),
        };
        fields.add("parent", Line::from(&parent.run_id).quiet(place));
        fields.add("under task", &parent.task);
        fields.add("only on worker", &parent.worker);
    }
    if let Some(children) = &run.children {
        fields.add("children", Line::from(counts(children)).quiet(format!("  of {}", children.total)));
        if !children.reduce_run_id.is_empty() {
            let run = Line::from(&children.reduce_run_id).plain("  ");
            fields.add("reduced by", run.join(state_word(children.reduce_state())));
        }
    }
    let followed = run.following.iter().flat_map(|following| &following.parents);
    fields.add_lines("follows", followed.flat_map(fate));
}

/// The commands that show the others.
pub fn add_steps(steps: &mut Fields, api: &Api, run: &Run) {
    if run.children.is_some() {
        steps.add("its children", list_children(api, run));
    }
    if run.children.is_some() || run.following.as_ref().is_some_and(|following| following.is_decided) {
        let label = if run.children.is_some() { "their results" } else { "what it reads" };
        steps.add(label, api.command(["run", "results", &run.id]));
    }
}

/// The command that lists a run's children: those that kept it from succeeding, if any did.
pub fn list_children(api: &Api, run: &Run) -> String {
    let state = match &run.children {
        Some(Children { parked: 1.., .. }) => &["--state", "parked"][..],
        Some(Children { failed: 1.., .. }) => &["--state", "failed"],
        _ => &[],
    };
    api.command([&["run", "list", "--parent", &run.id], state].concat())
}

/// What to write after the name of a child's task or handler.
pub fn place(parent: &Parent) -> String {
    if parent.index < parent.total { format!("[{}]", parent.index) } else { "[reduce]".into() }
}

/// How far the children of a running parent have come.
pub fn progress(children: &Children) -> String {
    let Children { total, succeeded, failed, parked, cancelled, skipped, .. } = *children;
    let done = format!("{} of {total} done", succeeded + failed + parked + cancelled + skipped);
    match counts(&Children { failed, parked, cancelled, skipped, ..Children::default() }) {
        _ if !children.reduce_run_id.is_empty() => format!("{done}, reducing"),
        others if others.is_empty() => done,
        others => format!("{done} ({others})"),
    }
}

/// `2 succeeded, 1 failed, 5 active`.
pub fn counts(children: &Children) -> String {
    let Children { succeeded, failed, parked, cancelled, skipped, active, .. } = *children;
    let counts = [succeeded, failed, parked, cancelled, skipped, active];
    let words = counts.into_iter().zip(["succeeded", "failed", "parked", "cancelled", "skipped", "active"]);
    let parts: Vec<_> = words.filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).collect();
    parts.join(", ")
}

/// A line for each of a followed task's slots that has not succeeded, or else one for the task.
fn fate(followed: &Followed) -> Vec<Line> {
    let task = || Line::from(&followed.task).plain("  ");
    let unsettled = followed.unsettled.iter().map(|slot| {
        // Here `running` stands for `waiting` too.
        let state = if slot.state() == State::Running { "active".into() } else { state_word(slot.state()) };
        let at = time::instant(slot.slot).map(time::brief).unwrap_or_default();
        task().join(state).quiet(format!("  slot {at}  {}", slot.run_id).trim_end())
    });
    let mut lines: Vec<_> = unsettled.collect();
    if followed.has_overflowed {
        lines.push(task().plain("more slots that did not succeed"));
    }
    if lines.is_empty() && !followed.run_id.is_empty() {
        lines.push(task().join(state_word(State::Succeeded)).quiet(format!("  {}", followed.run_id)));
    }
    if !followed.is_complete {
        lines.push(task().plain("has a slot still to come"));
    }
    lines
}
