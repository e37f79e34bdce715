//! Each app's workers, and the handlers that they offer.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use super::{
    fields::link,
    page::{Page, View},
    time::span,
    widgets::*,
};
use crate::model::wording::count;

pub async fn list(page: &Page<'_>) -> Result<View, Status> {
    let apps = page.api.apps().list_apps(pb::ListAppsRequest::default()).await?.into_inner().apps;
    let head = html! {
        header.heading { h1 { "Workers" } div.actions { (filters(page, &[], app_choice(page, &apps))) } }
    };
    Ok(View::live("Workers", head).and(body(page, &apps).await))
}

async fn body(page: &Page<'_>, apps: &[pb::App]) -> Result<Markup, Status> {
    let app = page.asked("app");
    let workers = page.api.apps().list_workers(pb::ListWorkersRequest { app: app.clone() }).await?.into_inner().workers;
    let request = pb::ListHandlersRequest { app: app.clone(), call: String::new() };
    let handlers = page.api.apps().list_handlers(request).await?.into_inner().handlers;
    let advice = "A worker is a running process of your app, which offers its handlers. This starts a sample one:";
    Ok(html! {
        @for app in apps.iter().filter(|one| app.is_empty() || one.name == app) {
            @for work in &app.stranded { (stranded(&app.name, work)) }
        }
        @if workers.is_empty() {
            (empty("No live workers", advice, "tierce sample-worker"))
        } @else {
            section #workers.card {
                (table(&["State", "Worker", "App", "Labels?", "Handlers#?", "Busy", "Silent for#?"], html! {
                    @for one in &workers { (worker(one)) }
                }))
            }
        }
        @if !handlers.is_empty() {
            section #handlers.card {
                header { h2 { "Handlers" } }
                (table(&["Handler", "App?", "Workers#", "?"], html! { @for one in &handlers { (handler(page, one)) } }))
            }
        }
    })
}

fn stranded(app: &str, work: &pb::Stranded) -> Markup {
    let method = work.handler.split('(').next().unwrap_or_default();
    let tasks = link("tasks", &[("app", app), ("search", method)]);
    let runs = link("runs", &[("app", app), ("state", "waiting")]);
    html! {
        p.banner.failed { span {
            "No live worker of " (app) " offers " code { (work.handler) }
            @if !work.labels.is_empty() { " and carries " code { (work.labels.join(", ")) } }
            ". It is needed by "
            @if work.task_count > 0 { a href=(tasks) { (count(work.task_count, "task")) } }
            @if work.task_count > 0 && work.run_count > 0 { " and " }
            @if work.run_count > 0 { a href=(runs) { (count(work.run_count, "waiting run")) } }
            "."
        } }
    }
}

fn worker(worker: &pb::Worker) -> Markup {
    html! {
        tr id={ "worker-" (worker.id) } {
            td { (badge(worker.state().as_str_name())) }
            td.grow {
                b.clip { (worker.host) }
                small.clip {
                    span.mono { (worker.id) } " · " @if worker.pulls { "pulls" } @else { (worker.address) }
                    " · " (worker.sdk)
                }
                @if !worker.error.is_empty() { small.bad { (sentence(&worker.error)) } }
            }
            td { (worker.app) }
            td.wide { @for label in &worker.labels { span.tag { (label) } } }
            td.number.wide title=(worker.handlers.join("\n")) { (worker.handlers.len()) }
            td {
                progress.wide value=(worker.running) max=(worker.capacity.max(1)) {}
                (worker.running) span.faint { " / " (worker.capacity) }
            }
            td.number.wide.quiet { (span(worker.silent_for)) }
        }
    }
}

fn handler(page: &Page, offered: &pb::OfferedHandler) -> Markup {
    html! {
        @if let Some(handler) = &offered.handler {
            tr {
                td.grow {
                    span.mono.clip {
                        b { (handler.bean) "." (handler.method) } "("
                        @for (place, parameter) in handler.parameters.iter().enumerate() {
                            @if place > 0 { ", " } (parameter.name) span.quiet { ": " (parameter.r#type) }
                        }
                        ")"
                    }
                    small.clip title=(handler.doc) { (handler.doc) }
                }
                td.wide { (offered.app) }
                td.number.bad[offered.workers == 0] { (offered.workers) }
                td.end.wide {
                    @if page.api.may("Tasks/CreateTask") {
                        a.button.small href=(link("tasks/new",
                            &[("app", &offered.app), ("call", &offered.signature)])) {
                            "New task"
                        }
                    }
                }
            }
        }
    }
}
