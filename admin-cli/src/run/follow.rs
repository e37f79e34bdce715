//! Following one run to its end.

use std::{mem, pin::pin, time::Duration};

use tierce_proto::{GetRunRequest, Run, attempt, run::State};
use tokio::time::{sleep, timeout};

use super::{details, family, news, request_line, summary};
use crate::{
    api::Api,
    error::{Error, Result},
    output::{self, Bar, Fields, Format, Json},
};

/// A wait shorter than this needs no explanation.
const BRIEF_WAIT: Duration = Duration::from_secs(1);
/// The least time between two reports of progress.
const PROGRESS_PAUSE: Duration = Duration::from_millis(200);

/// `run watch ID`: prints what happens, as it happens.
pub async fn narrate(api: &Api, format: Format, id: &str) -> Result {
    let mut request = GetRunRequest { id: id.into(), cursor: String::new() };
    let first = api.ask(api.runs().get_run(request.clone())).await?;
    request.cursor = first.cursor;
    let (mut before, mut run) = (Run::default(), first.run.unwrap_or_default());
    if format == Format::Text && run.request.is_some() {
        let mut fields = Fields::default();
        details::add_request(&mut fields, &run, &request_line(api, &run).await);
        fields.add_lines("note", run.note.lines());
        output::print(fields.lines().into_iter().chain([Default::default()]))?;
    }
    let mut bar = None;
    loop {
        if format == Format::Text {
            let mut lines: Vec<_> = news::attempts(&before, &run).flat_map(news::attempt).collect();
            lines.extend(news::wait(&before, &run));
            match output::width() {
                Some(_) => show_progress(&mut bar, &run),
                None => lines.extend(news::progress(&before, &run)),
            }
            lines.extend(news::end(&run));
            output::print(lines)?;
        } else if run != before {
            output::print_text(&run.json_line()?)?;
        }
        if summary::has_ended(&run) {
            return verdict(api, &run);
        }
        let next = next(api, &mut request, &run).await?;
        before = mem::replace(&mut run, next);
    }
}

/// Waits for a run to end. It stays silent unless the run waits for a while, fails an attempt or reports progress.
pub async fn wait(api: &Api, id: &str) -> Result<Run> {
    let mut request = GetRunRequest { id: id.into(), cursor: String::new() };
    let (mut run, mut explained) = (Run::default(), Run::default());
    let mut bar = None;
    loop {
        let latest = {
            let mut latest = pin!(next(api, &mut request, &run));
            match timeout(BRIEF_WAIT, &mut latest).await {
                Ok(latest) => latest?,
                Err(_) => {
                    news::wait(&explained, &run).into_iter().for_each(output::say);
                    explained = run.clone();
                    latest.await?
                }
            }
        };
        let before = mem::replace(&mut run, latest);
        show_progress(&mut bar, &run);
        if summary::has_ended(&run) {
            return Ok(run);
        }
        let over = news::attempts(&before, &run).filter(|attempt| attempt.state() != attempt::State::Running);
        over.flat_map(news::attempt).for_each(output::say);
    }
}

/// An error, with its cause, unless the run succeeded.
pub fn verdict(api: &Api, run: &Run) -> Result {
    let ending = match run.state() {
        State::Succeeded => return Ok(()),
        State::Failed => "failed".into(),
        State::Parked => "is parked".into(),
        state => format!("was {}", state.as_str_name()),
    };
    let error = run.attempts.last().filter(|_| run.state() != State::Cancelled).map_or("", |attempt| &attempt.error);
    let cause = match (error, run.reason.as_str()) {
        (cause, "") | ("", cause) => cause.into(),
        (error, reason) => format!("{error} ({reason})"),
    };
    let (cause, show) = (summary::sequel(run, &cause), api.command(["run", "show", &run.id]));
    let children =
        run.children.as_ref().map(|_| format!("\nAnd its children with: {}", family::list_children(api, run)));
    Err(Error::Failed(format!("the run {ending}{cause}\nSee it with: {show}{}", children.unwrap_or_default())))
}

/// The run once it has changed from `run`, or as it is when the long poll ends.
async fn next(api: &Api, request: &mut GetRunRequest, run: &Run) -> Result<Run> {
    if run.progress.is_some() {
        sleep(PROGRESS_PAUSE).await;
    }
    let answer = api.poll(async || api.runs().get_run(request.clone()).await).await?;
    request.cursor = answer.cursor;
    Ok(answer.run.unwrap_or_default())
}

fn show_progress(bar: &mut Option<Bar>, run: &Run) {
    match run.progress.filter(|_| run.state() == State::Running) {
        Some(progress) => bar.get_or_insert_with(Bar::new).set(progress.done, progress.total),
        None => *bar = None,
    }
}
