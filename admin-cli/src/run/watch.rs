//! Watching the newest runs: a live table on a terminal, and a line for each change elsewhere.

use std::{collections::HashMap, time::Duration};

use tierce_proto::{ListRunsRequest, ListRunsResponse, Run};
use tokio::time::{Instant, sleep};

use super::{
    filters::newest,
    news,
    summary::{self, Columns},
};
use crate::{
    api::Api,
    error::Result,
    output::{self, Format, Json, Line, Screen, Tone},
};

/// The least time between two looks, so that a busy list keeps neither side busy.
const PAUSE: Duration = Duration::from_millis(100);
/// The least time between two searches for an error's text.
const SEARCH_PAUSE: Duration = Duration::from_secs(1);
/// The narrowest terminal with room for both ids and details.
const WIDE: usize = 120;

/// Goes on until it fails. On a terminal it leaves room for the lines `above`, which are already printed.
pub async fn watch(api: &Api, format: Format, mut request: ListRunsRequest, above: &[Line]) -> Result {
    let mut screen = Screen::below(above).filter(|_| format == Format::Text);
    let limit = request.limit;
    let fitting =
        |screen: &Option<Screen>| screen.as_ref().map_or(limit, |screen| (screen.rows() as u32).clamp(1, limit));
    request.limit = fitting(&screen);
    let mut before = Vec::new();
    let (searches, mut began) = (!request.error.is_empty(), Instant::now());
    let mut list = match searches {
        true => newest(api, request.clone()).await?,
        false => api.ask(api.runs().list_runs(request.clone())).await?,
    };
    loop {
        match &mut screen {
            Some(screen) => screen.draw(frame(&list.runs))?,
            None => print_changes(format, &before, &list)?,
        }
        (before, request.limit) = (list.runs, fitting(&screen));
        list = if searches {
            // A search spans pages, which no cursor covers. It may read all of history, so it mostly rests.
            sleep(SEARCH_PAUSE.max(4 * began.elapsed())).await;
            let search = async || {
                began = Instant::now();
                newest(api, request.clone()).await
            };
            api.patiently(search).await?
        } else {
            sleep(PAUSE).await;
            request.cursor = list.cursor;
            api.poll(async || api.runs().list_runs(request.clone()).await).await?
        };
    }
}

fn frame(runs: &[Run]) -> Vec<Line> {
    if runs.is_empty() {
        return vec![Line::toned(Tone::Quiet, "No runs yet. They appear here as they are made; Ctrl-C stops.")];
    }
    let columns = if output::width() >= Some(WIDE) { Columns::All } else { Columns::WithoutId };
    summary::table(runs, columns).lines()
}

fn print_changes(format: Format, before: &[Run], list: &ListRunsResponse) -> Result {
    let oldest = list.runs.last().map(|run| &run.id);
    if !list.next_page.is_empty() && before.first().is_some_and(|newest| Some(&newest.id) < oldest) {
        output::say(Line::toned(Tone::Warning, "Runs are being made faster than --limit, so some are not shown."));
    }
    let line = |run: &Run| match format {
        Format::Json => run.json_line().map(Line::from),
        Format::Text => {
            let line = news::now().plain(&run.id).plain("  ").join(summary::state(run).pad("succeeded".len()));
            let (line, detail) = (line.plain("  ").plain(summary::source(run)), summary::detail(run));
            Ok(if detail.is_empty() { line } else { line.plain("  ").join(detail) })
        }
    };
    output::print(changed(before, &list.runs).map(line).collect::<Result<Vec<_>>>()?)
}

/// The runs that are new or different, oldest first.
fn changed<'a>(before: &'a [Run], now: &'a [Run]) -> impl Iterator<Item = &'a Run> {
    let known: HashMap<_, _> = before.iter().map(|run| (&run.id, run)).collect();
    now.iter().rev().filter(move |run| known.get(&run.id) != Some(run))
}

#[cfg(test)]
mod tests {
    use tierce_proto::run::State::{self, Running, Succeeded, Waiting};

    use super::*;

    fn runs(runs: &[(&str, State)]) -> Vec<Run> {
        runs.iter().map(|&(id, state)| Run { id: id.into(), state: state.into(), ..Run::default() }).collect()
    }

    #[test]
    fn only_new_and_changed_runs_get_a_line_and_the_oldest_comes_first() {
        let before = runs(&[("c", Running), ("b", Running), ("a", Succeeded)]);
        let now = runs(&[("d", Waiting), ("c", Running), ("b", Succeeded)]);
        assert_eq!(changed(&before, &now).map(|run| run.id.as_str()).collect::<Vec<_>>(), ["b", "d"]);
    }
}
