//! Who changed what.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use super::{
    page::{Page, ROWS, View},
    widgets::*,
};

pub async fn list(page: &Page<'_>) -> Result<View, Status> {
    let apps = page.apps().await?;
    let head = html! {
        header.heading { h1 { "Audit log" } }
        div.toolbar {
            (filters(page, &[], html! {
                (search(page, "target", "Target: shop/nightly")) (search(page, "action", "Action: task.edit"))
                (search(page, "caller", "Token's name")) (search(page, "since", "Since: 2h, or a time"))
                (app_choice(page, &apps))
            }))
        }
    };
    let [app, caller, action, target, since, until, at] =
        ["app", "caller", "action", "target", "since", "until", "page"].map(|name| page.asked(name));
    let zone = page.clock.zone.to_string();
    let request = pb::ListAuditRequest { app, caller, action, target, since, until, zone, limit: ROWS, page: at };
    let list = page.api.access().list_audit(request).await;
    Ok(View::live("Audit log", head).and(list.map(|list| body(page, list.get_ref()))))
}

fn body(page: &Page, list: &pb::ListAuditResponse) -> Markup {
    html! {
        @if list.entries.is_empty() {
            (nothing(page, "changes", "Every change that a person makes is recorded here, such as this one:",
                "tierce task pause shop/nightly"))
        } @else {
            section.card {
                (table(&["When", "Who?", "Action", "Target", "App?"], html! {
                    @for entry in &list.entries { (row(page, entry)) }
                }))
            }
        }
        (pager(page, &list.next_page))
    }
}

fn row(page: &Page, entry: &pb::AuditEntry) -> Markup {
    html! {
        tr {
            td.quiet { (page.clock.brief(entry.at)) }
            td.wide { a.main href=(page.link_with("caller", &entry.caller)) { (entry.caller) } }
            td { span.tag.mono { (entry.action) } }
            td.grow {
                span.clip title=(entry.detail) {
                    @match entry.action.split('.').next() {
                        Some("task") => (task_link(&entry.target)),
                        Some("run") => (run_link(&entry.target)),
                        _ => (entry.target),
                    }
                    " " span.quiet { (entry.detail) }
                }
            }
            td.wide.quiet { (entry.app) }
        }
    }
}
