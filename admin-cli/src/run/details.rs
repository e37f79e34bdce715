//! A run in full, with its attempts laid out along its tiers.

use std::time::Duration;

use jiff::Timestamp;
use tierce_center::schedule::{Tiers, format_duration};
use tierce_proto::{Attempt, Run, attempt, run::State};

use super::{family, results, summary};
use crate::{
    api::Api,
    http,
    output::{self, Fields, Line, Tone, count, time},
    terms,
};

/// How many of the waits ahead are named.
const WAITS_AHEAD: usize = 12;

pub fn details(api: &Api, run: &Run, request_line: &str) -> Vec<Line> {
    let mut sections = vec![fields(run, request_line), ladder(run), steps(api, run)];
    sections.retain(|section| !section.is_empty());
    sections.join(&Line::default())
}

/// The commands that a person may want next.
fn steps(api: &Api, run: &Run) -> Vec<Line> {
    let (mut steps, on_it) = (Fields::default(), |verb| api.command(["run", verb, &run.id]));
    family::add_steps(&mut steps, api, run);
    if run.request.is_none() && run.attempts.iter().any(|attempt| !attempt.error.is_empty()) {
        steps.add("to read its log", on_it("logs"));
    }
    if run.state() == State::Parked {
        steps.add("to try again", on_it("retry"));
        if run.request.is_some() {
            steps.add("if its URL is wrong", api.command(["run", "retry", &run.id, "--to", "URL"]));
        }
        steps.add("if it is dealt with", on_it("resolve"));
    } else if summary::awaits_worker(run) {
        steps.add("if that worker is dead", on_it("retry"));
        steps.add("if the work was done", on_it("resolve"));
        steps.add("to give it up", on_it("cancel"));
    }
    steps.lines()
}

/// What a callback sends, and where. It adds nothing for another run.
pub fn add_request(fields: &mut Fields, run: &Run, request_line: &str) {
    let Some(request) = &run.request else { return };
    fields.add("endpoint", &run.endpoint);
    fields.add("request", request_line);
    http::view::add_terms(fields, &request.headers, &request.expect_text, &request.expect_json);
    fields.add_lines("body", http::view::excerpt(&request.body));
    if let Some(subject) = &run.subject {
        fields.add("subject", &subject.name);
        let timestamp = time::instant(subject.timestamp).map(time::precise);
        fields.add("timestamp", timestamp.unwrap_or_default());
    }
}

fn fields(run: &Run, request_line: &str) -> Vec<Line> {
    let mut fields = Fields::default();
    fields.add("run", Line::toned(Tone::Strong, &run.id));
    fields.add("state", summary::state(run));
    fields.add_lines("reason", summary::reason(run).lines());
    fields.add_lines("note", run.note.lines());
    if run.children.is_none() {
        fields.add("progress", summary::progress(run).unwrap_or_default());
    }
    match run.task.as_str() {
        "" => fields.add("app", &run.app),
        task => fields.add("task", Line::from(task).quiet(format!("  revision {}", run.revision))),
    }
    fields.add("handler", &run.handler);
    fields.add_lines("arguments", &run.args);
    add_request(&mut fields, run, request_line);
    let by = if run.created_by.is_empty() { "" } else { ", by " };
    fields.add("origin", format!("{}{by}{}", run.origin().as_str_name(), run.created_by));
    family::add(&mut fields, run);
    fields.add("key", &run.key);
    fields.add("trace", &run.trace_id);
    fields.add(if run.task.is_empty() { "scheduled" } else { "slot" }, time::moment(run.scheduled_at));
    if run.skipped_slots > 1 {
        fields.add("through", time::moment(run.skipped_through).plain(format!("  {} slots", run.skipped_slots)));
    }
    if run.state() == State::Waiting && run.attempts.is_empty() {
        fields.add("must start by", time::moment(run.expires_at));
    }
    fields.add("ended", time::moment(run.ended_at));
    fields.add("tiers", &run.tiers);
    fields.add("timeout", time::duration(run.timeout).map(format_duration).unwrap_or_default());
    terms::add(&mut fields, &run.terms.clone().unwrap_or_default());
    // A text of several lines, such as a command's output, is hard to read as JSON.
    let text = serde_json::from_str::<String>(&run.result).ok().filter(|text| text.contains('\n'));
    fields.add_lines("result", text.as_ref().unwrap_or(&run.result).lines());
    if run.result_cut {
        fields.add("", Line::toned(Tone::Warning, results::CUT));
    }
    fields.lines()
}

/// Each attempt, the wait that followed it, and the waits still ahead.
fn ladder(run: &Run) -> Vec<Line> {
    let rungs = run.attempts.iter().map(|attempt| {
        vec![
            Line::from(format!("attempt {}", attempt.number)),
            attempt_state(attempt),
            time::instant(attempt.started_at).map(time::brief).unwrap_or_default().into(),
            time::duration(attempt.duration).map(time::rough).unwrap_or_default().into(),
            Line::toned(Tone::Quiet, worker(attempt)),
        ]
    });
    let rail = |line: Line| Line::toned(Tone::Quiet, "  │ ").join(line);
    let step = |text: String| Line::toned(Tone::Quiet, format!("  ↓ {text}"));
    let mut lines = Vec::new();
    if let Some(first) = run.attempts.first().filter(|first| first.number > 1) {
        lines.push(step(format!("{} not kept", count(first.number - 1, "earlier attempt"))));
    }
    for (index, (attempt, rung)) in run.attempts.iter().zip(output::align(rungs.collect())).enumerate() {
        lines.push(rung);
        lines.extend(summary::cause(attempt).lines().map(Line::from).chain(reply(attempt)).map(rail));
        if attempt.lingering {
            let what = match attempt.state() {
                attempt::State::Lost => "its worker may still be running it, and it goes on if that worker returns",
                _ if run.request.is_some() => "its request has not ended yet",
                _ => "its handler has not returned yet",
            };
            lines.push(rail(Line::toned(Tone::Warning, what)));
        }
        lines.extend(
            attempt.late_outcome.lines().map(|line| rail(Line::toned(Tone::Quiet, "reported late: ").plain(line))),
        );
        let next = run.attempts.get(index + 1).and_then(|next| time::instant(next.started_at));
        lines.extend(
            next.and_then(|next| pause(attempt, next)).map(|wait| step(format!("waited {}", time::rough(wait)))),
        );
    }
    if let Some(due) = summary::next_attempt(run) {
        let last = run.attempts.last();
        lines.extend(last.and_then(|last| pause(last, due)).map(|wait| step(format!("waits {}", time::rough(wait)))));
        let rung = Line::from(format!("attempt {}  ", last.map_or(0, |last| last.number) + 1));
        lines
            .push(rung.and(Tone::Warning, "due").plain(format!("  {}  ", time::brief(due))).quiet(time::from_now(due)));
    }
    if !summary::has_ended(run) && run.children.is_none() && !lines.is_empty() {
        lines.extend(waits_ahead(run).map(step));
    }
    lines
}

/// Empty for an HTTP request, which the center makes itself.
pub fn worker(attempt: &Attempt) -> String {
    if attempt.worker.is_empty() { String::new() } else { format!("on worker {}", attempt.worker) }
}

pub fn reply(attempt: &Attempt) -> impl Iterator<Item = Line> {
    http::view::excerpt(&attempt.reply).into_iter().map(|line| Line::toned(Tone::Quiet, "< ").join(line))
}

pub fn attempt_state(attempt: &Attempt) -> Line {
    let tone = match attempt.state() {
        attempt::State::Succeeded => Tone::Good,
        attempt::State::Running => Tone::Active,
        attempt::State::Snoozed => Tone::Warning,
        attempt::State::Failed | attempt::State::TimedOut | attempt::State::Lost => Tone::Bad,
        attempt::State::Cancelled | attempt::State::Unspecified => Tone::Quiet,
    };
    Line::toned(tone, attempt.state().as_str_name().replace('_', " "))
}

/// From the end of an attempt until `next`.
fn pause(attempt: &Attempt, next: Timestamp) -> Option<Duration> {
    let since_start = Duration::try_from(next.duration_since(time::instant(attempt.started_at)?)).ok()?;
    Some(since_start.saturating_sub(time::duration(attempt.duration)?))
}

fn waits_ahead(run: &Run) -> Option<String> {
    let tiers = run.tiers.parse::<Tiers>().ok().filter(|tiers| !tiers.is_none())?;
    let mut waits = (run.tiers_spent..).map_while(|spent| tiers.wait_after(spent)).map(format_duration);
    let named = waits.by_ref().take(WAITS_AHEAD).collect::<Vec<_>>().join(" ");
    Some(match waits.next() {
        _ if named.is_empty() => "if that fails, the run parks".into(),
        Some(_) => format!("tiers left: {named} …"),
        None => format!("tiers left: {named}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failed(number: u32, seconds: i64) -> Attempt {
        Attempt {
            number,
            state: attempt::State::Failed.into(),
            started_at: Some(prost_types::Timestamp { seconds, nanos: 0 }),
            duration: Some(prost_types::Duration { seconds: 2, nanos: 0 }),
            error: "no funds".into(),
            ..Attempt::default()
        }
    }

    #[test]
    fn attempts_are_joined_by_their_waits_and_followed_by_the_tiers_left() {
        let run = Run {
            state: State::Waiting.into(),
            tiers: "10s*3,1m".into(),
            tiers_spent: 2,
            attempts: vec![failed(1, 0), failed(2, 12)],
            ..Run::default()
        };
        let lines: Vec<_> = ladder(&run).iter().map(|line| line.render(false)).collect();
        assert!(lines[0].starts_with("attempt 1  failed") && lines[3].starts_with("attempt 2  failed"), "{lines:#?}");
        assert_eq!(lines[1..3], ["  │ no funds", "  ↓ waited 10s"]);
        assert_eq!(lines[4..], ["  │ no funds", "  ↓ tiers left: 10s 1m"]);
    }
}
