//! Tasks by name, each with its schedule in words, its next slot and its latest runs.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use crate::{
    console::{
        fields::link,
        page::{Page, ROWS, View},
        widgets::*,
    },
    model::instant,
};

const LATEST_RUNS: usize = 16;
const SHOWN: [(&str, &str); 4] = [("", "All"), ("failing", "Failing"), ("paused", "Paused"), ("broken", "Broken")];

pub async fn list(page: &Page<'_>) -> Result<View, Status> {
    let apps = page.apps().await?;
    let head = html! {
        header.heading {
            h1 { "Tasks" }
            @if page.api.may("Tasks/CreateTask") {
                a.button.primary href=(link("tasks/new", &[("app", &page.asked("app"))])) { "New task" }
            }
        }
        div.toolbar {
            (tabs(page, "show", &SHOWN))
            (filters(page, &["show"], html! {
                (search(page, "search", "Search names, descriptions and handlers")) (app_choice(page, &apps))
            }))
        }
    };
    Ok(View::live("Tasks", head).and(body(page).await))
}

async fn body(page: &Page<'_>) -> Result<Markup, Status> {
    let [app, search, at] = ["app", "search", "page"].map(|name| page.asked(name));
    let [failing, paused, broken] = ["failing", "paused", "broken"].map(|kind| page.asked("show") == kind);
    let request =
        pb::ListTasksRequest { app, search, failing, paused, broken, with_total: true, limit: ROWS, page: at };
    let list = page.api.tasks().list_tasks(request).await?.into_inner();
    if list.tasks.is_empty() {
        let next = "tierce task create shop/nightly --call billing.settle --arg '{{slot-1d}}' --cron '0 2 * * *'";
        let advice = "A task calls a handler or a URL on a schedule.";
        return Ok(html! { (missing(&list.missing_apps)) (nothing(page, "tasks", advice, next)) });
    }
    let tasks = list.tasks.iter().flat_map(|task| &task.spec).map(|spec| spec.name.clone()).collect();
    let request = pb::ListLatestRunsRequest { tasks, limit: LATEST_RUNS as u32 };
    let latest = page.api.insights().list_latest_runs(request).await?.into_inner().tasks;
    let rows = html! { @for (task, latest) in list.tasks.iter().zip(&latest) { (row(page, task, latest)) } };
    Ok(html! {
        (missing(&list.missing_apps))
        section.card {
            (table(&["Task", "Schedule?", "Next slot?", "Latest runs#"], rows))
            @if let Some(total) = list.total { p.foot { (list.tasks.len()) " of " (number(total)) } }
        }
        (pager(page, &list.next_page))
    })
}

fn row(page: &Page, task: &pb::Task, latest: &pb::LatestRuns) -> Markup {
    let spec = task.spec.clone().unwrap_or_default();
    let about = [&spec.description, &spec.call, &spec.http].into_iter().find(|text| !text.is_empty());
    html! {
        tr id={ "task-" (spec.name) } data-row {
            td.grow {
                span.clip { a.main href={ "tasks/" (spec.name) } { (name(&spec.name)) } " " (standing(task)) }
                small.clip.wide { @if let Some(about) = about { (about) } }
                small.clip.narrow { (task.schedule_words) }
            }
            td.wide.schedule title=(spec.cron) { span.clip { (task.schedule_words) } (zone(page, task)) }
            td.wide {
                @if let Some(&next) = task.next_slots.first().filter(|_| !task.paused) {
                    (page.clock.relative(Some(next))) small { (page.clock.brief(Some(next))) }
                }
            }
            td.number { (strip(page, &latest.runs)) }
        }
    }
}

pub fn standing(task: &pb::Task) -> Markup {
    html! { @if !task.error.is_empty() { (badge("broken")) } @else if task.paused { (badge("paused")) } }
}

/// That of its times, if it has any and they are not the reader's.
pub fn zone(page: &Page, task: &pb::Task) -> Markup {
    let is_foreign =
        |spec: &&pb::TaskSpec| (!spec.cron.is_empty() || !spec.at.is_empty()) && spec.zone != page.clock.zone.name();
    html! { @if let Some(spec) = task.spec.as_ref().filter(is_foreign) { small { (spec.zone) } } }
}

/// The newest is on the right. Those that went wrong are taller, so that colour is not the only sign.
fn strip(page: &Page, runs: &[pb::RunSummary]) -> Markup {
    html! {
        span.strip {
            @for _ in runs.len()..LATEST_RUNS { i {} }
            @for run in runs.iter().rev() {
                @let at = instant::from_proto(run.created_at).map(|at| page.clock.short(at)).unwrap_or_default();
                a class=(run.state().as_str_name()) href={ "runs/" (run.run_id) }
                title={ (run.state().as_str_name()) ", " (at) } tabindex="-1" {}
            }
        }
    }
}
