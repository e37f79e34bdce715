//! A run in one line.

use tierce_proto::{
    Attempt, Run, attempt,
    run::{Pending, State},
};

use super::family;
use crate::{
    http,
    output::{Line, Table, Tone, count, time},
};

/// Even a pipe gets no more of a result or an error than this. `run show` has the whole.
const LONGEST_DETAIL: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Columns {
    All,
    OfOneTask,
    /// For a live table on a terminal too narrow for both ids and details.
    WithoutId,
}

pub fn table(runs: &[Run], columns: Columns) -> Table {
    let mut table = Table::new(&columns.of(["ID", "TIME", "STATE", "RUN OF", "ATTEMPTS", "DETAIL"])).ending_in_remark();
    for run in runs {
        let time = time::instant(run.scheduled_at).map(time::brief).unwrap_or_default();
        let attempts = match run.attempts.last() {
            None if run.children.is_some() => "-".into(),
            last => last.map_or(0, |attempt| attempt.number).to_string(),
        };
        table.row(columns.of([
            Line::from(&run.id),
            time.into(),
            state(run),
            source(run).into(),
            attempts.into(),
            detail(run),
        ]));
    }
    table
}

impl Columns {
    fn of<T>(self, cells: [T; 6]) -> Vec<T> {
        let mut cells = Vec::from(cells);
        match self {
            Self::All => {}
            Self::OfOneTask => _ = cells.remove(3),
            Self::WithoutId => _ = cells.remove(0),
        }
        cells
    }
}

pub fn has_ended(run: &Run) -> bool {
    !matches!(run.state(), State::Waiting | State::Running)
}

/// Its worker is lost, and under `--on-lost hold` it waits for that worker or a person.
pub fn awaits_worker(run: &Run) -> bool {
    let is_held = |last: &Attempt| last.lingering && last.state() == attempt::State::Lost;
    run.state() == State::Waiting && run.attempts.last().is_some_and(is_held)
}

pub fn state(run: &Run) -> Line {
    state_word(run.state())
}

pub fn state_word(state: State) -> Line {
    let tone = match state {
        State::Succeeded => Tone::Good,
        State::Running => Tone::Active,
        State::Waiting => Tone::Warning,
        State::Failed | State::Parked => Tone::Bad,
        State::Cancelled | State::Skipped | State::Unspecified => Tone::Quiet,
    };
    Line::toned(tone, state.as_str_name())
}

/// What to write after a run's state: `text`, without that word again, as in `cancelled by admin`.
pub fn sequel(run: &Run, text: &str) -> String {
    match text.strip_prefix(run.state().as_str_name()) {
        Some(rest) if rest.starts_with(" by ") => rest.into(),
        _ if text.is_empty() => String::new(),
        _ => format!(": {text}"),
    }
}

/// Its task, or else its endpoint and subject, or its app and method. A child has its place after that.
pub fn source(run: &Run) -> String {
    let source = match run.parent.as_ref().map_or(&run.task, |parent| &parent.task).as_str() {
        "" if run.request.is_some() => match &run.subject {
            Some(subject) => format!("{} {}", run.endpoint, subject.name),
            None => run.endpoint.clone(),
        },
        "" => format!("{}/{}", run.app, run.handler.split('(').next().unwrap_or_default()),
        task => task.into(),
    };
    source + &run.parent.as_ref().map(family::place).unwrap_or_default()
}

/// What a person would ask next: how far it is, what it returned, or why not.
pub fn detail(run: &Run) -> Line {
    let last = run.attempts.last().map(outcome).unwrap_or_default();
    let text = match run.state() {
        State::Running => progress(run).unwrap_or_default(),
        State::Waiting if !last.is_empty() => match next_attempt(run) {
            Some(due) => format!("again at {}: {last}", time::brief(due)),
            None => reason(run),
        },
        State::Parked if !last.is_empty() => last,
        State::Failed if run.reason.is_empty() => last,
        State::Succeeded if run.reason.is_empty() && run.request.is_some() => last,
        State::Succeeded if run.reason.is_empty() && ["", "null"].contains(&run.result.as_str()) => {
            run.children.as_ref().map(family::counts).unwrap_or_default()
        }
        State::Succeeded if run.reason.is_empty() => run.result.clone(),
        State::Skipped if run.skipped_slots > 1 => format!("{}: {}", count(run.skipped_slots, "slot"), run.reason),
        _ => reason(run),
    };
    let text = &text[..text.floor_char_boundary(8 * LONGEST_DETAIL)];
    Line::from(text.split_whitespace().collect::<Vec<_>>().join(" ")).cut(LONGEST_DETAIL)
}

/// An attempt's error, or else its HTTP status. An error that follows a status names it, unless the reply broke off.
pub fn cause(attempt: &Attempt) -> String {
    let status = format!("HTTP {}", attempt.http_status);
    match attempt.error.as_str() {
        error if attempt.http_status == 0 || error.starts_with(&status) => error.into(),
        "" => status,
        error => format!("{status}, then {error}"),
    }
}

/// That, and the start of the reply.
fn outcome(attempt: &Attempt) -> String {
    match http::view::text(&attempt.reply).trim() {
        "" => cause(attempt),
        reply => format!("{}: {reply}", cause(attempt)),
    }
}

/// The center's reason, but for a wait until some time, which it words in UTC and this in the reader's zone.
pub fn reason(run: &Run) -> String {
    let last = run.attempts.last();
    match next_attempt(run).filter(|_| !last.is_some_and(|last| last.lingering)) {
        Some(due) if run.pending() == Pending::Jitter => format!("its jitter ends at {}", time::brief(due)),
        Some(due) => format!("attempt {} is due at {}", last.map_or(0, |last| last.number) + 1, time::brief(due)),
        None => run.reason.clone(),
    }
}

/// When a waiting run may start, if that is still ahead and it waits for no other run and no lost worker.
pub fn next_attempt(run: &Run) -> Option<jiff::Timestamp> {
    let is_behind = run.subject.as_ref().is_some_and(|subject| subject.is_behind);
    let is_next =
        run.state() == State::Waiting && !is_behind && run.pending() != Pending::Parents && !awaits_worker(run);
    time::instant(run.due_at).filter(|&due| is_next && due > jiff::Timestamp::now())
}

pub fn progress(run: &Run) -> Option<String> {
    if let Some(children) = &run.children {
        return (run.state() == State::Running).then(|| family::progress(children));
    }
    run.progress.map(|progress| match progress.total {
        0 => format!("{} done", progress.done),
        total => format!("{} of {total} done", progress.done),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_detail_is_what_explains_the_state() {
        for (state, reason, error, result, shown) in [
            (State::Succeeded, "", "", "42", "42"),
            (State::Succeeded, "", "", "null", ""),
            (State::Succeeded, "resolved by admin", "no funds", "", "resolved by admin"),
            (State::Failed, "", "no funds\n  at the bank", "", "no funds at the bank"),
            (State::Parked, "its tiers are spent", "no funds", "", "no funds"),
            (State::Waiting, "no live worker", "no funds", "", "no live worker"),
        ] {
            let attempts = vec![Attempt { error: error.into(), ..Attempt::default() }];
            let run =
                Run { state: state.into(), reason: reason.into(), result: result.into(), attempts, ..Run::default() };
            assert_eq!(detail(&run).render(false), shown);
        }
    }

    #[test]
    fn a_callbacks_detail_has_its_status_once_and_the_start_of_its_reply() {
        for (state, http_status, error, reply, shown) in [
            (State::Succeeded, 204, "", "", "HTTP 204"),
            (
                State::Parked,
                503,
                "HTTP 503 Service Unavailable",
                "try\nlater",
                "HTTP 503 Service Unavailable: try later",
            ),
            (State::Parked, 200, "timed out", "", "HTTP 200, then timed out"),
            (State::Parked, 0, "cannot connect", "", "cannot connect"),
        ] {
            let attempts =
                vec![Attempt { http_status, error: error.into(), reply: reply.into(), ..Attempt::default() }];
            let run = Run { state: state.into(), request: Some(Default::default()), attempts, ..Run::default() };
            assert_eq!(detail(&run).render(false), shown);
        }
    }
}
