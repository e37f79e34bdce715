//! One run: how it stands and why, its attempts and their logs, and its children.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use super::{Listing, attempts, facts, log::Log, row, rows, verb::Verb};
use crate::{
    console::{
        fields::link,
        page::{Page, View},
        widgets::*,
    },
    model::State,
};

const CHILDREN: u32 = 20;

pub async fn show(page: &Page<'_>, id: String) -> Result<View, Status> {
    let answer = page.api.runs().get_run(pb::GetRunRequest { id, cursor: String::new() }).await?;
    let run = answer.into_inner().run.unwrap_or_default();
    let asked = page.request.query.number("attempt")?;
    let attempt = run.attempts.iter().find(|attempt| attempt.number == asked).or(run.attempts.last());
    let log = match attempt.filter(|attempt| !attempt.worker.is_empty()) {
        Some(attempt) => Some(Log::read(page, &run.id, attempt).await),
        None => None,
    };
    let children = children(page, &run).await?;
    let title = row::title(&run);
    let body = html! {
        header.heading {
            div {
                p.crumbs { a href="runs" { "Runs" } " / " span.mono { (short_id(&run.id)) } }
                h1 { (name(&title)) " " (badge(run.state().as_str_name())) }
            }
            div #actions.actions { (actions(page, &run)) }
        }
        (standing(page, &run, &children, log.as_ref().filter(|_| attempt == run.attempts.last())))
        div #run.with-side {
            div.stack {
                @if let Some(counts) = &run.children { (family(page, &run.id, counts, &children)) }
                @if let Some(attempt) = attempt {
                    section #attempts.card {
                        header {
                            h2 { "Attempts" } @if !run.tiers.is_empty() { span.quiet { "tiers " code { (run.tiers) } } }
                        }
                        (attempts::ladder(page, &run, attempt.number))
                        (attempts::account(page, attempt))
                        @if let Some(log) = &log { (log.panel(page)) }
                        (attempts::ending(attempt))
                    }
                }
                (facts::payloads(&run))
            }
            (facts::details(page, &run))
        }
    };
    Ok(View::live(format!("{title}, {}", run.state().as_str_name()), body))
}

fn actions(page: &Page, run: &pb::Run) -> Markup {
    let action = |verb: Verb, label| page.action(verb.words()[0], label).with("id", &run.id);
    let changes = html! {
        @if run.request.is_some() {
            (input("Another URL or endpoint", "to", "Empty keeps it"))
        } @else if !run.args.is_empty() && run.children.is_none() {
            input type="hidden" name="replace_args" value="yes";
            @for (place, arg) in run.args.iter().enumerate() {
                label.field { span { "Argument " (place + 1) ", as JSON" } (textarea("arg", arg, "")) }
            }
        }
        (Verb::Retry.fields())
    };
    html! {
        @if Verb::Cancel.suits(run.state()) {
            (action(Verb::Cancel, "Cancel").look("danger").asking("Cancel this run?", Verb::Cancel.fields()))
        }
        @if Verb::Resolve.suits(run.state()) {
            (action(Verb::Resolve, "Resolve").asking("Resolve this run?", Verb::Resolve.fields()))
        }
        @if Verb::Retry.suits(run.state()) {
            (action(Verb::Retry, "Change and retry").asking("Retry with changes", changes))
            (action(Verb::Retry, if run.state() == State::Waiting { "Start now" } else { "Retry" }).look("primary"))
        }
    }
}

/// Why it stands as it does, and the way to what went wrong.
fn standing(page: &Page, run: &pb::Run, children: &[pb::Run], log: Option<&Log>) -> Markup {
    let is_troubled = matches!(run.state(), State::Failed | State::Parked | State::Waiting);
    let error = run.attempts.last().and_then(|last| last.error.lines().next()).filter(|_| is_troubled);
    let progress = run.progress.filter(|_| run.state() == State::Running);
    let culprit = children.iter().find(|child| matches!(child.state(), State::Failed | State::Parked));
    html! {
        @if error.is_some() || !run.reason.is_empty() || progress.is_some() || culprit.is_some() {
            div #standing.banner.(run.state().as_str_name()) {
                div {
                    @if let Some(error) = error { b.error { (error) } }
                    @if !run.reason.is_empty() { p { (sentence(&page.clock.localise(&run.reason))) } }
                    @if let Some(progress) = progress {
                        p.progress {
                            progress value=[(progress.total > 0).then_some(progress.done)]
                                max=(progress.total.max(1)) {}
                            (row::done(progress))
                        }
                    }
                }
                @if let Some(child) = culprit {
                    a href={ "runs/" (child.id) } { "See " (row::title(child)) }
                } @else if let Some(log) = log.filter(|_| error.is_some()) {
                    @let line = if log.failing_line().is_some() { "#failing" } else { "#ending" };
                    a #to-failing data-keep href={ (page.request.here()) (line) } { "Go to the failing line" }
                }
            }
        }
    }
}

/// Some of them, those that need a person first.
async fn children(page: &Page<'_>, run: &pb::Run) -> Result<Vec<pb::Run>, Status> {
    let (Some(counts), mut children) = (&run.children, Vec::<pb::Run>::new()) else { return Ok(Vec::new()) };
    for (state, _) in [("failed", counts.failed), ("parked", counts.parked), ("", 1)].into_iter().filter(|it| it.1 > 0)
    {
        let (parent, state) = (run.id.clone(), state.into());
        let request = pb::ListRunsRequest { parent, state, limit: CHILDREN, ..Default::default() };
        let mut more = page.api.runs().list_runs(request).await?.into_inner().runs;
        more.retain(|child| children.iter().all(|known| known.id != child.id));
        children.extend(more.into_iter().rev());
    }
    children.truncate(CHILDREN as usize);
    Ok(children)
}

fn family(page: &Page, id: &str, counts: &pb::Children, children: &[pb::Run]) -> Markup {
    let pb::Children { succeeded, failed, parked, cancelled, skipped, .. } = *counts;
    let ended = [
        ("succeeded", succeeded),
        ("failed", failed),
        ("parked", parked),
        ("cancelled", cancelled),
        ("skipped", skipped),
    ];
    html! {
        section #children.card {
            header {
                h2 { "Children" }
                p.legend {
                    @if counts.active > 0 { span.running { (number(counts.active)) " active" } }
                    @for (state, count) in ended.into_iter().filter(|(_, count)| *count > 0) {
                        a class=(state) href=(link("runs", &[("parent", id), ("state", state)])) {
                            (number(count)) " " (state)
                        }
                    }
                }
            }
            (rows(page, children, Listing::Plain))
            @if counts.total > CHILDREN {
                p.foot { a href=(link("runs", &[("parent", id)])) { "All " (number(counts.total)) } }
            }
        }
    }
}
