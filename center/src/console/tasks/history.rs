//! How long a task's runs took, and the definitions that it has had.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use crate::{
    console::{
        chart::{self, Bar, Unit},
        page::Page,
        time::span,
        widgets::*,
    },
    model::{changed_fields, instant, wording::rough},
};

const REVISIONS: u32 = 10;
const BARS_BETWEEN_LABELS: usize = 12;

pub fn durations(page: &Page, durations: &pb::Durations) -> Markup {
    let length = |run: &pb::RunDuration| instant::duration_from_proto(run.duration).unwrap_or_default();
    let bar = |(place, run): (usize, &pb::RunDuration)| {
        let (state, at) = (run.state().as_str_name(), instant::from_proto(run.started_at).unwrap_or_default());
        Bar {
            parts: vec![(state, length(run).as_micros().max(1) as u64)],
            title: format!("{}  {state} in {}", page.clock.short(at), span(run.duration)),
            link: format!("runs/{}", run.run_id),
            label: if place % BARS_BETWEEN_LABELS == 2 { page.clock.short(at) } else { String::new() },
        }
    };
    let mut lengths = Vec::from_iter(durations.runs.iter().map(length));
    lengths.sort_unstable();
    html! {
        @if let Some(&longest) = lengths.last() {
            section #durations.card {
                header {
                    h2 { "Durations" }
                    span.quiet { "median " (rough(lengths[lengths.len() / 2])) ", longest " (rough(longest)) }
                }
                (chart::bars("How long the latest runs took", Unit::Microseconds,
                    &Vec::from_iter(durations.runs.iter().rev().enumerate().map(bar))))
            }
        }
    }
}

pub async fn revisions(page: &Page<'_>, name: &str, current: u32) -> Result<Markup, Status> {
    // One more, to show how the last differs from it.
    let request = pb::ListRevisionsRequest { name: name.into(), limit: REVISIONS + 1, page: page.asked("page") };
    let list = page.api.tasks().list_revisions(request).await?.into_inner();
    let older = list.revisions.iter().skip(1).map(Some).chain([None]);
    let next = list.revisions.get(REVISIONS as usize).map(|next| next.revision.to_string()).unwrap_or_default();
    Ok(html! {
        section #revisions.card {
            header { h2 { "Revisions" } }
            ol.revisions {
                @for (new, old) in list.revisions.iter().zip(older).take(REVISIONS as usize) {
                    li {
                        span.tag { (new.revision) }
                        div {
                            p { b { (new.revised_by) } " " span.quiet { (page.clock.relative(new.revised_at)) } }
                            @match old { Some(old) => (changes(old, new)), None => small { "Created the task." } }
                        }
                        @if new.revision != current { (roll_back(page, name, new.revision, current)) }
                    }
                }
            }
        }
        (pager(page, &next))
    })
}

fn changes(old: &pb::Revision, new: &pb::Revision) -> Markup {
    let [before, after] = [old, new].map(|revision| revision.spec.clone().unwrap_or_default());
    let shown = changed_fields("TaskSpec", &before, &after, Clone::clone);
    html! {
        dl.changes {
            @for field in &new.fields {
                dt { (field.replace('_', " ")) }
                dd {
                    @match shown.iter().find(|change| change.field == *field) {
                        Some(change) => {
                            @if !change.old.is_empty() { del { (change.old.join(", ")) } " " }
                            @if !change.new.is_empty() { ins { (change.new.join(", ")) } }
                        },
                        None => span.quiet { "a credential changed" },
                    }
                }
            }
        }
    }
}

fn roll_back(page: &Page, name: &str, to: u32, current: u32) -> Markup {
    let action = page.action("Tasks/RollBackTask", "Roll back").look("small").with("name", name).with("to", to);
    let advice = html! { p { "That definition becomes revision " (current + 1) "." } };
    html! { (action.with("revision", current).asking(format!("Roll back to revision {to}?"), advice)) }
}
