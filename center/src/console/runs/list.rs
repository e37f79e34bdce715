//! Runs, newest first, under filters that the address holds.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use super::{Listing, bar, rows};
use crate::{
    console::{
        fields::Fields,
        page::{Page, ROWS, View},
        widgets::*,
    },
    schedule::Zone,
};

const STATES: [(&str, &str); 8] = [
    ("", "All"),
    ("running", "Running"),
    ("waiting", "Waiting"),
    ("parked", "Parked"),
    ("failed", "Failed"),
    ("succeeded", "Succeeded"),
    ("cancelled", "Cancelled"),
    ("skipped", "Skipped"),
];
/// The filters that only a link sets.
const LINKED: [&str; 2] = ["endpoint", "parent"];

pub async fn list(page: &Page<'_>) -> Result<View, Status> {
    let apps = page.apps().await?;
    let head = html! {
        header.heading { h1 { "Runs" } (tabs(page, "state", &STATES)) }
        div.toolbar {
            (filters(page, &[&["state"][..], &LINKED].concat(), html! {
                (search(page, "task", "Task: shop/nightly")) (search(page, "error", "Error holds"))
                (search(page, "key", "Key"))
                (search(page, "since", "Since: 2h, or a time")) (search(page, "until", "Until"))
                (app_choice(page, &apps))
            }))
            @for name in LINKED.into_iter().filter(|name| page.request.query.has(name)) {
                a.chip href=(page.link_with(name, "")) title="Remove this filter" {
                    (name) ": " (page.asked(name)) " ×"
                }
            }
        }
    };
    let list = page.api.runs().list_runs(request(&page.request.query, &page.clock.zone)).await;
    Ok(View::live("Runs", head).and(list.map(|list| body(page, list.get_ref()))))
}

pub fn request(query: &Fields, zone: &Zone) -> pb::ListRunsRequest {
    let [app, task, state, key, since, until, endpoint, error, parent, page] =
        ["app", "task", "state", "key", "since", "until", "endpoint", "error", "parent", "page"]
            .map(|name| query.text(name));
    let (zone, limit, cursor) = (zone.to_string(), ROWS, String::new());
    pb::ListRunsRequest { app, task, state, key, since, until, zone, limit, page, cursor, endpoint, error, parent }
}

fn body(page: &Page, list: &pb::ListRunsResponse) -> Markup {
    let advice = "Every slot of a task, submit and callback becomes a run. This makes one now:";
    let bar = bar::bar(page, list);
    let listing = if bar.is_some() { Listing::Selectable } else { Listing::Plain };
    html! {
        @if !list.runs.is_empty() {
            section #runs.card { @if let Some(bar) = &bar { (bar) } (rows(page, &list.runs, listing)) }
        } @else if list.next_page.is_empty() {
            (nothing(page, "runs", advice, "tierce call shop/billing.settle 2027-03-01"))
        } @else {
            div.empty { h2 { "None among these runs" } p { "The next page goes on with older ones." } }
        }
        (pager(page, &list.next_page))
    }
}
