//! What needs a person, each matter one click from the run or page that explains it.

use maud::{Markup, html};
use tierce_proto::{self as pb, trouble::Kind};

use super::{fields::link, page::Page, widgets::number};
use crate::model::trouble::{path, summary};

/// The rest are folded away.
const SHOWN: usize = 8;

pub fn list(page: &Page, mut list: pb::ListTroublesResponse) -> Markup {
    list.troubles.sort_by_key(|trouble| trouble.kind);
    let total: u64 = list.counts.iter().map(|count| count.troubles).sum();
    let (first, rest) = list.troubles.split_at(list.troubles.len().min(SHOWN));
    html! {
        @if !first.is_empty() {
            section #troubles.card {
                header { h2 { "Needs a person" } span.tally { (number(total)) } }
                (rows(page, first))
                @if !rest.is_empty() {
                    details.more {
                        summary { (number(total.saturating_sub(SHOWN as u64))) " more" }
                        (rows(page, rest))
                        @if !list.next_page.is_empty() {
                            p.foot {
                                "For the others, choose an app, or see " a href="tasks?show=failing" {
                                    "the failing tasks"
                                }
                                "."
                            }
                        }
                    }
                }
            }
        }
    }
}

pub fn rows<'a>(page: &Page, troubles: impl IntoIterator<Item = &'a pb::Trouble>) -> Markup {
    html! {
        ul.troubles {
            @for trouble in troubles {
                li data-row {
                    span.badge.(trouble.kind().as_str_name()) { (trouble.kind().as_str_name().replace('_', " ")) }
                    div {
                        a.main href=(target(trouble)) { (summary(trouble)) }
                        @if !trouble.detail.is_empty() { small.clip { (trouble.detail) } }
                    }
                    span.quiet { (page.clock.relative(trouble.since)) }
                }
            }
        }
    }
}

fn target(trouble: &pb::Trouble) -> String {
    let of_app = |path| link(path, &[("app", &trouble.app)]);
    match trouble.kind() {
        Kind::NoWorker => of_app("workers"),
        Kind::Backlog => of_app("endpoints"),
        Kind::Parked if trouble.run_id.is_empty() => {
            let [app, task, endpoint] = [&trouble.app, &trouble.task, &trouble.endpoint];
            link("runs", &[("app", app), ("task", task), ("endpoint", endpoint), ("state", "parked")])
        }
        _ => format!(".{}", path(trouble)),
    }
}
