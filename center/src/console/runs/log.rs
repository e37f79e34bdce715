//! One attempt's log: what is stored when its page is made, and what the script then asks for.

use std::time::Duration;

use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};
use tierce_proto::{self as pb, log_line::Level};
use tokio::time::timeout;
use tonic::Status;

use crate::{
    console::{fields::link, page::Page, widgets::problem},
    model::AttemptState,
};

/// A page does not wait longer for lines that are still on their way.
const PATIENCE: Duration = Duration::from_millis(500);

pub struct Log {
    request: pb::ListLogLinesRequest,
    lines: Vec<pb::LogLine>,
    has_ended: bool,
    has_failed: bool,
    refusal: Option<Status>,
}

impl Log {
    /// A refresh reads nothing: the script has the lines, or asks for them.
    pub async fn read(page: &Page<'_>, id: &str, attempt: &pb::Attempt) -> Self {
        let request = pb::ListLogLinesRequest { id: id.into(), attempt: attempt.number, ..Default::default() };
        let has_failed = !attempt.error.is_empty() && attempt.state() != AttemptState::Snoozed;
        let mut log = Self { request, lines: Vec::new(), has_ended: false, has_failed, refusal: None };
        let mut has_more = !page.request.is_refresh();
        while has_more {
            let patience = if log.request.cursor.is_empty() { Duration::MAX } else { PATIENCE };
            match timeout(patience, page.api.logs().list_log_lines(log.request.clone())).await {
                Ok(Ok(answer)) => has_more = log.add(answer.into_inner()),
                refused => (log.refusal, has_more) = (refused.ok().and_then(Result::err), false),
            }
        }
        log
    }

    /// Says whether there is more.
    fn add(&mut self, answer: pb::ListLogLinesResponse) -> bool {
        self.lines.extend(answer.lines);
        (self.request.cursor, self.has_ended) = (answer.cursor, answer.ended);
        answer.more
    }

    /// Where there is none, the attempt's own error is what failed.
    pub fn failing_line(&self) -> Option<usize> {
        self.lines.iter().rposition(|line| line.level() == Level::Error).filter(|_| self.has_failed)
    }

    pub fn panel(&self, page: &Page) -> Markup {
        let failing = self.failing_line();
        html! {
            @if let Some(refusal) = &self.refusal { (problem(refusal.message())) }
            ol.log id={ "log-" (self.request.attempt) }
            tabindex="0" aria-label="The log" data-keep data-tail=[self.next()] {
                @for (place, one) in self.lines.iter().enumerate() { (line(page, one, failing == Some(place))) }
            }
        }
    }

    /// Where the lines after these are, unless there are none.
    fn next(&self) -> Option<String> {
        let pb::ListLogLinesRequest { id, attempt, cursor, .. } = &self.request;
        let query = [("attempt", &*attempt.to_string()), ("cursor", cursor)];
        (!self.has_ended).then(|| link(&format!("runs/{id}/log"), &query))
    }
}

/// Waits for the lines after a cursor.
pub async fn tail(page: &Page<'_>, id: &str) -> Result<Response, Status> {
    let (attempt, cursor) = (page.request.query.number("attempt")?, page.asked("cursor"));
    let request = pb::ListLogLinesRequest { id: id.into(), attempt, cursor, ..Default::default() };
    let answer = page.api.logs().list_log_lines(request.clone()).await?.into_inner();
    let mut log = Log { request, lines: Vec::new(), has_ended: false, has_failed: false, refusal: None };
    log.add(answer);
    Ok(Html(log.panel(page).into_string()).into_response())
}

fn line(page: &Page, line: &pb::LogLine, is_failing: bool) -> Markup {
    let level = line.level().as_str_name();
    html! {
        li.(level).gap[line.missing > 0] id=[is_failing.then_some("failing")] {
            (page.clock.show(line.time, |at| page.clock.format(at, "%T%.3f")))
            @if line.missing == 0 { span.level title=(line.target) { (level) } }
            span.text {
                (line.message)
                @for field in &line.fields { " " span { i { (field.name) "=" } (field.value) } }
            }
        }
    }
}
