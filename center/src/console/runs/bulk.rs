//! Retrying, cancelling and resolving: one run, those that are ticked, or all that a list's filters match.

use futures_util::{FutureExt, StreamExt, stream};
use tierce_proto as pb;
use tonic::Status;

use super::{list, verb::Verb};
use crate::{
    console::{
        change::{self, Done},
        fields::Fields,
        page::Page,
    },
    model::{
        RunId, State,
        chains::{CONCURRENCY, chains},
        limits::{BULK_RUNS, PAGE_ITEMS},
        wording::count,
    },
};

/// A rare error may be in none of millions of runs.
const PAGES_SEARCHED: usize = 100;

pub async fn change(page: &Page<'_>, rpc: &str) -> Result<Done, Status> {
    let verb = Verb::ALL
        .into_iter()
        .find(|verb| verb.words()[0].strip_prefix("Runs/") == Some(rpc))
        .ok_or_else(change::unknown)?;
    let (past, ids) = (verb.words()[2], page.form.all("id"));
    let (runs, has_more) = match &ids[..] {
        [id] => return verb.apply(page, id.clone()).await.map(|()| Done::saying(format!("{past} the run."))),
        [] if page.form.has("matching") && !page.api.may(verb.words()[0]) => {
            return Err(Status::permission_denied(format!("the role of this session's token does not allow {rpc}")));
        }
        [] if page.form.has("matching") => matching(page).await?,
        [] => return Err(Status::invalid_argument("no run is selected; tick some first")),
        ids => (selected(page, ids).await?, false),
    };
    let ends = verb != Verb::Retry;
    let chains = Vec::from_iter(chains(&runs, ends).into_iter().map(|chain| follow(page, verb, chain).boxed()));
    let results: Vec<_> = stream::iter(chains).buffer_unordered(CONCURRENCY).concat().await;
    let (done, all) = (results.iter().flatten().count(), count(runs.len(), "run"));
    Ok(match results.into_iter().find_map(Result::err) {
        Some(refusal) if done == 0 => return Err(refusal),
        Some(refusal) => {
            let notice = format!("{past} {done} of {all}. The first refusal: {}", refusal.message());
            Done { is_whole: false, ..Done::saying(notice) }
        }
        None if has_more => Done::saying(format!("{past} {all}. More may match, so look again.")),
        None => Done::saying(format!("{past} {all}.")),
    })
}

async fn follow(page: &Page<'_>, verb: Verb, chain: Vec<&pb::Run>) -> Vec<Result<(), Status>> {
    let mut results = Vec::new();
    for run in chain {
        let result = results.push_mut(verb.apply(page, run.id.clone()).await);
        // Ending the callbacks before it would let this one be sent.
        if result.is_err() && verb != Verb::Retry && run.state() == State::Waiting {
            break;
        }
    }
    results
}

async fn selected(page: &Page<'_>, ids: &[String]) -> Result<Vec<pb::Run>, Status> {
    if ids.len() > PAGE_ITEMS as usize {
        return Err(Status::invalid_argument(format!("at most {PAGE_ITEMS} runs can be selected")));
    }
    let mut runs = Vec::new();
    for id in ids {
        let request = pb::GetRunRequest { id: id.clone(), cursor: String::new() };
        runs.extend(page.api.runs().get_run(request).await?.into_inner().run.map(slim));
    }
    Ok(runs)
}

/// All are read before any is changed. Also says whether there may be more.
async fn matching(page: &Page<'_>) -> Result<(Vec<pb::Run>, bool), Status> {
    let query = Fields::parse(page.form.get("matching").as_bytes());
    let seen = RunId::first_at(query.get("seen").parse().map_err(|_| change::unknown())?).to_string();
    let (mut request, mut runs) =
        (pb::ListRunsRequest { limit: PAGE_ITEMS, ..list::request(&query, &page.clock.zone) }, Vec::new());
    for _ in 0..PAGES_SEARCHED {
        let list = page.api.runs().list_runs(request.clone()).await?.into_inner();
        runs.extend(list.runs.into_iter().filter(|run| run.id < seen).map(slim));
        if list.next_page.is_empty() || runs.len() >= BULK_RUNS {
            let has_more = !list.next_page.is_empty() || runs.len() > BULK_RUNS;
            runs.truncate(BULK_RUNS);
            return Ok((runs, has_more));
        }
        request.page = list.next_page;
    }
    Ok((runs, true))
}

/// Only what decides the order of work, as a whole run may take half a megabyte.
fn slim(run: pb::Run) -> pb::Run {
    pb::Run { id: run.id, state: run.state, subject: run.subject, ..Default::default() }
}
