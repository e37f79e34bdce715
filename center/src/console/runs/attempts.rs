//! A run's attempts along its tiers: those that it has had, the waits between them, and those still to come.

use std::time::Duration;

use maud::{Markup, html};
use tierce_proto as pb;

use super::row::length;
use crate::{
    console::{page::Page, widgets::*},
    model::{AttemptState, State, instant, wording::rough},
    schedule::{Tiers, format_duration},
};

/// How many of the attempts to come are drawn.
const AHEAD: usize = 3;

pub fn ladder(page: &Page, run: &pb::Run, chosen: u32) -> Markup {
    let is_live = matches!(run.state(), State::Waiting | State::Running) && run.children.is_none();
    let tiers = run.tiers.parse::<Tiers>().ok().filter(|_| is_live && !run.last_attempt);
    let ahead = Vec::from_iter((run.tiers_spent..).map_while(|spent| tiers.as_ref()?.wait_after(spent)));
    let is_waiting = run.state() == State::Waiting;
    let next = run.attempts.last().map_or(1, |last| last.number + 1);
    html! {
        ol.ladder {
            @for (place, attempt) in run.attempts.iter().enumerate() {
                li {
                    @if let Some(wait) = place.checked_sub(1).and_then(|before| gap(&run.attempts[before], attempt)) {
                        span.wait { (rough(wait)) }
                    }
                    a.rung.(attempt.state().as_str_name()) href=(page.link_with("attempt", &attempt.number.to_string()))
                        title=(attempt.state().as_str_name())
                            aria-current=[(attempt.number == chosen).then_some("true")] {
                        b { (attempt.number) } (length(page, attempt))
                    }
                }
            }
            @if is_waiting {
                li { span.wait { (page.clock.relative(run.due_at)) } span.rung.waiting { b { (next) } "next" } }
            }
            @for (number, &wait) in (next + u32::from(is_waiting)..).zip(ahead.iter().take(AHEAD)) {
                li.ahead { span.wait { (format_duration(wait)) } span.rung { b { (number) } } }
            }
            @if ahead.len() > AHEAD { li.ahead { span.wait { "and " (ahead.len() - AHEAD) " more" } } }
        }
    }
}

fn gap(before: &pb::Attempt, after: &pb::Attempt) -> Option<Duration> {
    let ended = instant::after(instant::from_proto(before.started_at)?, instant::duration_from_proto(before.duration)?);
    Some(instant::between(ended, instant::from_proto(after.started_at)?))
}

pub fn account(page: &Page, attempt: &pb::Attempt) -> Markup {
    html! {
        p #account.account {
            b { "Attempt " (attempt.number) } (badge(attempt.state().as_str_name()))
            span { "started " (page.clock.brief(attempt.started_at)) }
            @if !attempt.worker.is_empty() {
                span title=(attempt.worker) { "on worker " span.mono { (short_id(&attempt.worker)) } }
            }
            @if attempt.http_status > 0 { span { "HTTP " (attempt.http_status) } }
            @if attempt.lingering { span.bad { "its handler has not returned" } }
            @if !attempt.late_outcome.is_empty() { span { "later: " (attempt.late_outcome) } }
        }
    }
}

/// What came of it, below its log.
pub fn ending(attempt: &pb::Attempt) -> Markup {
    html! {
        @if !attempt.reply.is_empty() { pre.reply { "\n" (String::from_utf8_lossy(&attempt.reply)) } }
        @if !attempt.error.is_empty() {
            pre #ending.ending.bad[attempt.state() != AttemptState::Snoozed] { "\n" (attempt.error) }
        }
    }
}
