use maud::{Markup, html};
use tierce_proto as pb;

use super::verb::Verb;
use crate::{
    console::{action::answers, page::Page, widgets::*},
    model::limits::BULK_RUNS,
};

/// The buttons above a list, if the reader can do anything to its runs.
pub fn bar(page: &Page, list: &pb::ListRunsResponse) -> Option<Markup> {
    let is_of_use = |verb: &Verb| page.api.may(verb.words()[0]) && list.runs.iter().any(|run| verb.suits(run.state()));
    let verbs = Vec::from_iter(Verb::ALL.into_iter().filter(is_of_use));
    // Runs that are made after this page are not among those that its reader agreed to.
    let matching = page.request.query.clone().with("page", "").with("seen", page.clock.now.to_string()).link("?");
    let bar = html! {
        header.bulk {
            form #bulk method="post" action="change" {
                (page.change_fields())
                label.check.needs-script { input #select-all type="checkbox"; span #selected { "Select all" } }
                @for verb in &verbs {
                    @let [rpc, label, _] = verb.words();
                    button.small name="do" value=(rpc) { (label) }
                }
            }
            @if page.request.query.has("state") {
                div.actions {
                    @for verb in &verbs {
                        @let [rpc, label, _] = verb.words();
                        @let id = format!("all-{label}");
                        button.small.plain type="button" popovertarget=(id) { (label) " all…" }
                        form.dialog id=(id) popover role="dialog" method="post" action="change" {
                            h2 { (label) " all " (page.asked("state")) " runs that match?" }
                            (page.change_fields())
                            input type="hidden" name="matching" value=(matching.trim_start_matches('?'));
                            p {
                                "That is those on every page of this list, up to the newest "
                                (number(BULK_RUNS as u64)) "."
                            }
                            (filters_in_force(page))
                            (verb.fields())
                            (answers(&id, html! { button.primary name="do" value=(rpc) { (label) " all" } }))
                        }
                    }
                }
            }
        }
    };
    (!verbs.is_empty()).then_some(bar)
}

/// A filter that has been typed and not yet applied is not among them.
fn filters_in_force(page: &Page) -> Markup {
    let names = ["app", "task", "endpoint", "parent", "error", "key", "since", "until"];
    let set = Vec::from_iter(names.into_iter().filter(|name| page.request.query.has(name)));
    html! {
        @if set.is_empty() { p.bad { "No other filter is in force, so these are every app's." } }
        @for name in set { p { (name) ": " code { (page.asked(name)) } } }
    }
}
