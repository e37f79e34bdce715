//! What a run was given, what it gave back, and the rest of its record.

use maud::{Markup, html};
use tierce_proto as pb;

use crate::{
    console::{fields::link, page::Page, time::span, widgets::*},
    model::{State, json::indent},
};

pub fn payloads(run: &pb::Run) -> Markup {
    html! {
        @if let Some(request) = &run.request {
            section #request.card {
                header { h2 { "Request" } }
                pre.payload {
                    b { @if request.method.is_empty() { "POST" } @else { (request.method) } }
                    " " @if request.to.is_empty() { (run.endpoint) } @else { (request.to) }
                    @for header in &request.headers { "\n" span.quiet { (header) } }
                    @if !request.body.is_empty() { "\n\n" (indent(&String::from_utf8_lossy(&request.body))) }
                }
            }
        } @else if !run.handler.is_empty() {
            section #arguments.card {
                header { h2 { "Arguments" } code.quiet { (run.handler) } }
                @for arg in &run.args { pre.payload { (indent(arg)) } }
                @if run.args.is_empty() { p.foot { "None" } }
            }
        }
        @if !run.result.is_empty() && run.result != "null" {
            section #result.card { header { h2 { "Result" } } pre.payload { (indent(&run.result)) } }
        }
    }
}

pub fn details(page: &Page, run: &pb::Run) -> Markup {
    let (clock, terms) = (&page.clock, run.terms.clone().unwrap_or_default());
    html! {
        section.card {
            header { h2 { "Details" } }
            dl.facts {
                @if !run.task.is_empty() {
                    (fact("Task", html! { (task_link(&run.task)) " " span.quiet { "revision " (run.revision) } }))
                }
                @if !run.endpoint.is_empty() {
                    (fact("Endpoint", html! {
                        a href=(link("runs", &[("endpoint", &run.endpoint)])) { (run.endpoint) }
                    }))
                }
                @if let Some(parent) = &run.parent {
                    (fact("Parent", html! { (run_link(&parent.run_id)) " " (task_link(&parent.task)) }))
                }
                @for followed in run.following.iter().flat_map(|following| &following.parents) {
                    (fact("Follows", html! { (task_link(&followed.task)) " " (run_link(&followed.run_id)) }))
                }
                (fact("Origin", html! {
                    (run.origin().as_str_name()) @if !run.created_by.is_empty() { " by " (run.created_by) }
                }))
                (fact("Slot", clock.both(run.scheduled_at)))
                @if run.skipped_slots > 1 {
                    (fact("Slots", html! {
                        (number(run.skipped_slots)) ", through " (clock.brief(run.skipped_through))
                    }))
                }
                @if run.state() == State::Waiting {
                    (fact("Due", clock.both(run.due_at))) (fact("Expires", clock.both(run.expires_at)))
                }
                (fact("Ended", clock.both(run.ended_at)))
                (fact("Timeout", span(run.timeout)))
                (fact("Key", mono(&run.key)))
                @if let Some(subject) = &run.subject { (fact("Subject", mono(&subject.name))) }
                (fact("Route", &terms.route))
                (fact("Labels", terms.labels.join(", ")))
                (fact("Group", &terms.group))
                (fact("Priority", &terms.priority))
                (fact("On lost", &terms.on_lost))
                (fact("Note", &run.note))
                (fact("Trace", mono(&run.trace_id)))
                (fact("Id", html! { code.whole { (run.id) } }))
            }
        }
    }
}
