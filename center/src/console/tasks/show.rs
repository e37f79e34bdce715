//! One task: what is wrong with it, its runs, its definition and its place among others.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use super::{actions, history, list};
use crate::{
    console::{
        fields::link,
        page::{Page, View},
        runs, troubles,
        widgets::*,
    },
    model::changed_fields,
};

const RUNS: u32 = 10;

pub async fn show(page: &Page<'_>, full_name: String) -> Result<View, Status> {
    let named = || pb::TaskRequest { name: full_name.clone() };
    let task = page.api.tasks().get_task(named()).await?.into_inner();
    let spec = task.spec.clone().unwrap_or_default();
    let request = pb::ListRunsRequest { task: full_name.clone(), limit: RUNS, ..Default::default() };
    let runs = page.api.runs().list_runs(request).await?.into_inner().runs;
    let request = pb::ListTroublesRequest { task: full_name.clone(), ..Default::default() };
    let troubles = page.api.troubles().list_troubles(request).await?.into_inner();
    let durations = page.api.insights().get_durations(named()).await?.into_inner();
    let tree = page.api.tasks().get_task_tree(named()).await?.into_inner();
    let revisions = history::revisions(page, &full_name, task.revision).await?;
    let why = why(page, &full_name).await;
    let body = html! {
        header.heading {
            div {
                p.crumbs { a href="tasks" { "Tasks" } }
                h1 { (name(&full_name)) " " (list::standing(&task)) }
                @if !spec.description.is_empty() { p.quiet { (spec.description) } }
            }
            div #actions.actions { (actions::buttons(page, &task, &full_name)) }
        }
        @if !task.error.is_empty() { (problem(&task.error)) }
        (actions::under_way(page, &task, &full_name))
        (troubles::list(page, troubles))
        div #task.with-side {
            div.stack {
                (history::durations(page, &durations))
                @if runs.is_empty() {
                    (empty("No runs yet", "Its first slot makes one, and so does this:",
                        &format!("tierce task trigger {full_name}")))
                } @else {
                    section #runs.card {
                        header { h2 { "Latest runs" } a href=(link("runs", &[("task", &full_name)])) { "All runs" } }
                        (runs::rows(page, &runs, runs::Listing::OfOneTask))
                    }
                }
                (revisions)
            }
            div.stack {
                section #schedule.card {
                    header { h2 { "Schedule" } }
                    div.padded.stack {
                        div { b { (task.schedule_words) } (list::zone(page, &task)) }
                        ul.slots.off[task.paused] {
                            @for &slot in &task.next_slots { li { (page.clock.both(Some(slot))) } }
                        }
                        (why)
                    }
                }
                (dependencies(&tree, &full_name))
                (definition(&task, spec.clone()))
            }
        }
    };
    Ok(View::live(full_name, body))
}

async fn why(page: &Page<'_>, name: &str) -> Markup {
    let request = pb::ExplainSlotRequest { name: name.into(), at: page.asked("at") };
    let answer = if request.at.is_empty() { None } else { Some(page.api.tasks().explain_slot(request).await) };
    html! {
        (filters(page, &[], search(page, "at", "What became of the slot at…")))
        @match &answer {
            Some(Ok(answer)) => p {
                (prose(&answer.get_ref().sentence))
                @if let Some(run) = &answer.get_ref().run { " " a href={ "runs/" (run.id) } { "See the run" } }
            },
            Some(Err(status)) => p.bad { (sentence(status.message())) },
            None => {},
        }
    }
}

fn definition(task: &pb::Task, spec: pb::TaskSpec) -> Markup {
    let (overlap, catch_up) = (task.overlap.clone(), task.catch_up.clone());
    let spec = pb::TaskSpec { name: String::new(), description: String::new(), overlap, catch_up, ..spec };
    html! {
        section #definition.card {
            header { h2 { "Definition" } span.quiet { "revision " (task.revision) } }
            dl.facts {
                @for set in changed_fields("TaskSpec", &pb::TaskSpec::default(), &spec, Clone::clone) {
                    (fact(&set.field.replace('_', " "), html! { @for value in &set.new { code.line { (value) } } }))
                }
            }
        }
    }
}

/// The tasks above this one, and those below, each under one that it follows.
fn dependencies(tree: &pb::TaskTree, own: &str) -> Markup {
    let is_listed = |name: &String| tree.tasks.iter().any(|task| task.name == *name);
    let roots = tree.tasks.iter().filter(|task| !task.after.iter().any(is_listed));
    // Depth first, without recursion, as a chain may be a thousand long.
    let (mut pending, mut rows) =
        (Vec::from_iter(roots.rev().map(|task| (task, 0))), Vec::<(&pb::TreeTask, usize)>::new());
    while let Some((task, depth)) = pending.pop() {
        if rows.iter().all(|(shown, _)| shown.name != task.name) {
            rows.push((task, depth));
            pending
                .extend(tree.tasks.iter().rev().filter(|it| it.after.contains(&task.name)).map(|it| (it, depth + 1)));
        }
    }
    html! {
        @if tree.tasks.len() > 1 || tree.tasks.iter().any(|task| !task.after.is_empty()) {
            section #dependencies.card {
                header { h2 { "Dependencies" } }
                ul.tree {
                    @for (task, depth) in rows {
                        li {
                            @for _ in 0..depth.min(8) { i {} }
                            span {
                                @if task.name == own { b { (task.name) } } @else { (task_link(&task.name)) }
                                @if task.paused { " " (badge("paused")) }
                                @if task.after.len() > 1 || depth == 0 && !task.after.is_empty() {
                                    small { "after " (task.after.join(", ")) }
                                }
                                @if !["", "success"].contains(&task.on.as_str()) { small { "on " (task.on) } }
                            }
                        }
                    }
                }
                @if tree.is_cut { p.foot { "There are more." } }
            }
        }
    }
}
