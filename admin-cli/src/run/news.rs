//! What happened to a run between two looks at it.

use tierce_proto::{Attempt, Run, attempt, run::State};

use super::{
    details::{self, attempt_state},
    summary,
};
use crate::output::{Line, Tone, time};

/// The attempts that have started or ended since `before`.
pub fn attempts<'a>(before: &'a Run, run: &'a Run) -> impl Iterator<Item = &'a Attempt> {
    run.attempts
        .iter()
        .filter(|now| !before.attempts.iter().any(|old| (old.number, old.state) == (now.number, now.state)))
}

/// An attempt's start or end, with the time of it.
pub fn attempt(attempt: &Attempt) -> Vec<Line> {
    let took = time::duration(attempt.duration);
    let at = time::instant(attempt.started_at).and_then(|start| start.checked_add(took.unwrap_or_default()).ok());
    let line = stamped(at).plain(format!("attempt {} ", attempt.number)).join(attempt_state(attempt));
    let line = match took {
        Some(took) if attempt.state() != attempt::State::Running => line.plain(format!(" after {}", time::rough(took))),
        _ if attempt.worker.is_empty() => line,
        _ => line.plain(" ").quiet(details::worker(attempt)),
    };
    let cause = summary::cause(attempt);
    let mut error = cause.lines();
    let line = line.plain(error.next().map(|first| format!(": {first}")).unwrap_or_default());
    let rest = error.map(Line::from).chain(details::reply(attempt));
    [line].into_iter().chain(rest.map(|line| line.indent(10))).collect()
}

/// Why the run waits, unless it was the same wait `before`.
pub fn wait(before: &Run, run: &Run) -> Option<Line> {
    let same = (before.state, &before.reason, before.due_at) == (run.state, &run.reason, run.due_at);
    (run.state() == State::Waiting && !same).then(|| {
        let ahead = summary::next_attempt(run).map(|due| format!("  {}", time::from_now(due))).unwrap_or_default();
        now().join(summary::state(run)).plain(format!(": {}", summary::reason(run))).quiet(ahead)
    })
}

pub fn progress(before: &Run, run: &Run) -> Option<Line> {
    let before = summary::progress(before);
    summary::progress(run).filter(|now| before.as_ref() != Some(now)).map(|progress| now().plain(progress))
}

pub fn end(run: &Run) -> Option<Line> {
    let why = if run.reason.is_empty() { &run.result } else { &run.reason };
    let why = summary::sequel(run, if why == "null" { "" } else { why });
    summary::has_ended(run)
        .then(|| stamped(time::instant(run.ended_at)).plain("run ").join(summary::state(run)).plain(why))
}

pub fn now() -> Line {
    stamped(Some(jiff::Timestamp::now()))
}

fn stamped(time: Option<jiff::Timestamp>) -> Line {
    time.map(|time| Line::toned(Tone::Quiet, time::brief(time)).plain("  ")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(states: &[attempt::State]) -> Run {
        let attempt =
            |(number, &state): (u32, &attempt::State)| Attempt { number, state: state.into(), ..Attempt::default() };
        Run { attempts: (1..).zip(states).map(attempt).collect(), ..Run::default() }
    }

    #[test]
    fn an_attempt_is_news_when_it_starts_and_when_it_ends() {
        use attempt::State::{Failed, Running};
        let (before, after) = (run(&[Failed, Running]), run(&[Failed, Failed, Running]));
        assert_eq!(attempts(&before, &after).map(|attempt| attempt.number).collect::<Vec<_>>(), [2, 3]);
        assert_eq!(attempts(&after, &after).count(), 0);
    }

    #[test]
    fn a_wait_is_news_once_for_each_reason() {
        let waiting = |reason: &str| Run { state: State::Waiting.into(), reason: reason.into(), ..Run::default() };
        assert!(wait(&waiting("busy"), &waiting("busy")).is_none());
        assert!(wait(&waiting("busy"), &waiting("no worker")).unwrap().render(false).ends_with("waiting: no worker"));
    }
}
