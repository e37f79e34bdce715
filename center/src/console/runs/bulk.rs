//! Retrying, cancelling and resolving: one run, those that are ticked, or all that a list's filters match.

use futures_util::{FutureExt, StreamExt, stream};
use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use super::list;
use crate::{
    console::{
        action::answers,
        change::{self, Done},
        fields::Fields,
        page::Page,
        widgets::*,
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

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Retry,
    Cancel,
    Resolve,
}

impl Verb {
    const ALL: [Self; 3] = [Self::Retry, Self::Resolve, Self::Cancel];

    /// Its call, its label, and what it has done.
    pub fn words(self) -> [&'static str; 3] {
        match self {
            Self::Retry => ["Runs/RetryRun", "Retry", "Retried"],
            Self::Cancel => ["Runs/CancelRun", "Cancel", "Cancelled"],
            Self::Resolve => ["Runs/ResolveRun", "Resolve", "Resolved"],
        }
    }

    pub fn suits(self, state: State) -> bool {
        match state {
            State::Waiting | State::Parked => true,
            State::Failed | State::Cancelled => self == Self::Retry,
            State::Running => self == Self::Cancel,
            _ => false,
        }
    }

    /// What its dialog says and asks.
    pub fn fields(self) -> Markup {
        html! {
            @match self {
                Self::Retry => p { "A run that has ended starts afresh on its tiers. One that waits starts now." },
                Self::Cancel => p { "A handler that is running is told to stop. Children go with their parent." },
                Self::Resolve => {
                    p { "For work that you have dealt with in another way. Nothing is called." }
                    label.check { input type="checkbox" name="failed"; "End as failed, not as succeeded" }
                }
            }
            (input("Note", "note", "Why, for those who look later"))
        }
    }

    async fn apply(self, page: &Page<'_>, id: String) -> Result<(), Status> {
        let (mut runs, form, note) = (page.api.runs(), &page.form, page.form.text("note"));
        match self {
            Self::Retry => {
                let (args, replace_args) = (form.all("arg"), form.has("replace_args"));
                let request =
                    pb::RetryRunRequest { id, note, args, replace_args, to: form.text("to"), ..Default::default() };
                runs.retry_run(request).await
            }
            Self::Cancel => runs.cancel_run(pb::CancelRunRequest { id, note }).await,
            Self::Resolve => runs.resolve_run(pb::ResolveRunRequest { id, note, failed: form.has("failed") }).await,
        }
        .map(drop)
    }
}

/// The buttons above a list, if the reader can do anything to its runs.
pub fn bar(page: &Page, list: &pb::ListRunsResponse) -> Option<Markup> {
    let is_of_use = |verb: &Verb| page.api.may(verb.words()[0]) && list.runs.iter().any(|run| verb.suits(run.state()));
    let verbs = Vec::from_iter(Verb::ALL.into_iter().filter(is_of_use));
    // Runs that are made after this page are not among those that its reader agreed to.
    let matching = page.request.query.clone().with("page", "").with("seen", page.clock.now.to_string()).link("?");
    let bar = html! {
        header.bulk {
            form #bulk method="post" action="change" {
                (page.change_fields())
                label.check.needs-script { input #select-all type="checkbox"; span #selected { "Select all" } }
                @for verb in &verbs {
                    @let [rpc, label, _] = verb.words();
                    button.small name="do" value=(rpc) { (label) }
                }
            }
            @if page.request.query.has("state") {
                div.actions {
                    @for verb in &verbs {
                        @let [rpc, label, _] = verb.words();
                        @let id = format!("all-{label}");
                        button.small.plain type="button" popovertarget=(id) { (label) " all…" }
                        form.dialog id=(id) popover role="dialog" method="post" action="change" {
                            h2 { (label) " all " (page.asked("state")) " runs that match?" }
                            (page.change_fields())
                            input type="hidden" name="matching" value=(matching.trim_start_matches('?'));
                            p {
                                "That is those on every page of this list, up to the newest "
                                (number(BULK_RUNS as u64)) "."
                            }
                            (filters_in_force(page))
                            (verb.fields())
                            (answers(&id, html! { button.primary name="do" value=(rpc) { (label) " all" } }))
                        }
                    }
                }
            }
        }
    };
    (!verbs.is_empty()).then_some(bar)
}

/// A filter that has been typed and not yet applied is not among them.
fn filters_in_force(page: &Page) -> Markup {
    let names = ["app", "task", "endpoint", "parent", "error", "key", "since", "until"];
    let set = Vec::from_iter(names.into_iter().filter(|name| page.request.query.has(name)));
    html! {
        @if set.is_empty() { p.bad { "No other filter is in force, so these are every app's." } }
        @for name in set { p { (name) ": " code { (page.asked(name)) } } }
    }
}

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
