//! The ledger's entries.

use maud::{Markup, html};
use tierce_proto::{self as pb, ledger_entry::State};
use tonic::Status;
use url::form_urlencoded::Serializer;

use super::{
    page::{Page, ROWS, View},
    widgets::*,
};

const STATES: [(&str, &str); 5] = [
    ("", "All"),
    ("processing", "Processing"),
    ("unknown", "Unknown"),
    ("failed", "Failed"),
    ("completed", "Completed"),
];

pub async fn list(page: &Page<'_>) -> Result<View, Status> {
    let apps = page.apps().await?;
    let head = html! {
        header.heading { h1 { "Ledger" } }
        div.toolbar {
            (tabs(page, "state", &STATES))
            (filters(page, &["state"], html! { (search(page, "uri", "URI starts with")) (app_choice(page, &apps)) }))
        }
    };
    let [app, uri, state, at] = ["app", "uri", "state", "page"].map(|name| page.asked(name));
    let list = page.api.ledger().list_entries(pb::ListEntriesRequest { app, uri, state, limit: ROWS, page: at }).await;
    Ok(View::live("Ledger", head).and(list.map(|list| body(page, list.get_ref()))))
}

fn body(page: &Page, list: &pb::ListEntriesResponse) -> Markup {
    let advice = "The ledger stops duplicate and outdated calls to outside systems. Ask it before you make one:";
    html! {
        @if list.entries.is_empty() {
            (nothing(page, "entries", advice,
                "tierce ledger prepare shop erp://orders order-7 --timestamp 2027-03-01T09:00:00Z"))
        } @else {
            section.card {
                (table(&["State", "Key", "App?", "Timestamp?", "Changed?", "By?", ""], html! {
                    @for entry in &list.entries { (row(page, entry)) }
                }))
            }
        }
        (pager(page, &list.next_page))
    }
}

fn row(page: &Page, entry: &pb::LedgerEntry) -> Markup {
    let parts = [("app", &entry.app), ("uri", &entry.uri), ("key", &entry.key)];
    let release = page.action("Ledger/Release", "Release").look("small").with("name", &entry.key);
    let release = release.with("entry", Serializer::new(String::new()).extend_pairs(parts).finish());
    html! {
        tr {
            td { @if entry.state() != State::Unspecified { (badge(entry.state().as_str_name())) } }
            td.grow { b.clip { (entry.key) } small.clip.mono { (entry.uri) } }
            td.wide { (entry.app) }
            td.wide { (page.clock.brief(entry.timestamp)) }
            td.wide.quiet { (page.clock.relative(entry.updated_at)) }
            td.wide.quiet { (entry.prepared_by) }
            td.end {
                @if entry.state() == State::Processing {
                    (release.asking("Release this entry?", html! {
                        p {
                            "Its ticket stops holding it. Its state becomes unknown, so the next caller is told that \
                             the call may have gone through."
                        }
                    }))
                }
            }
        }
    }
}
