//! Reads the results that a run may read. It is the run that is checked against the token: a follower's author
//! could read what it follows, though its workers' token may not.

use tierce_proto as pb;
use tonic::Status;

use super::{Api, optional};
use crate::{
    model::{Refusal, RunId, Span, State, TaskName, following, limits},
    store::RunFilter,
};

impl Api {
    pub(super) async fn results(
        &self,
        reader: &pb::Run,
        request: &pb::ListResultsRequest,
    ) -> Result<pb::ListResultsResponse, Status> {
        let page = || Refusal::not_a_page("a list of results");
        let offset: u64 = if request.page.is_empty() { 0 } else { request.page.parse().map_err(|_| page())? };
        let only = optional(&request.task)?;
        let reader = self.reader_for(reader.clone(), only.is_some()).await?;
        let sources = sources(&reader, only)?;
        let (total, mut skipped) = (sources.iter().map(|(_, span)| u64::from(span.count)).sum::<u64>(), 0);
        for (task, span) in sources {
            let Some(from) = u32::try_from(offset - skipped).ok().filter(|&from| from < span.count) else {
                skipped += u64::from(span.count);
                continue;
            };
            let runs = self.first_runs(Span { first: span.first.plus(from), count: span.count - from }).await?;
            let next = offset + runs.len() as u64;
            let results = runs.into_iter().map(|run| result(task, run)).collect();
            return Ok(pb::ListResultsResponse {
                results,
                next_page: if next < total { next.to_string() } else { String::new() },
            });
        }
        Ok(pb::ListResultsResponse::default())
    }

    /// A child with nothing of its own to read has what the run at the top of its family follows.
    async fn reader_for(&self, mut run: pb::Run, names_task: bool) -> Result<pb::Run, Status> {
        if !names_task && (run.children.is_some() || run.parent.as_ref().is_none_or(|it| it.index == it.total)) {
            return Ok(run);
        }
        while let Some(parent) = &run.parent {
            let id: RunId = parent.run_id.parse()?;
            run = self.node.store().run(id).await?.ok_or_else(|| id.unknown())?;
        }
        Ok(pb::Run { children: None, ..run })
    }

    /// As many from the start of `span` as fit a page, and at least one.
    async fn first_runs(&self, mut span: Span) -> Result<Vec<pb::Run>, Status> {
        span.count = span.count.min(limits::PAGE_ITEMS);
        loop {
            let filter = RunFilter { from: Some(span.first), before: Some(span.end()), ..Default::default() };
            let (mut runs, more) = self.node.store().list_runs(&filter, limits::PAGE_ITEMS as usize).await?;
            if runs.len() == span.count as usize {
                runs.reverse();
                return Ok(runs);
            }
            if more.is_none() || span.count == 1 {
                let why = "some of the runs have been pruned, or are still being made";
                return Err(Refusal::Conflict(format!("the results are not all there: {why}")).into());
            }
            // The list is newest first, so it was cut at the wrong end.
            span.count = (runs.len() as u32).clamp(1, span.count / 2);
        }
    }
}

/// The spans of runs, each with the task that it is for.
fn sources(reader: &pb::Run, only: Option<TaskName>) -> Result<Vec<(&str, Span)>, Refusal> {
    let parents = reader.following.iter().flat_map(|following| &following.parents);
    if let Some(task) = only {
        let followed = parents.clone().find(|followed| followed.task == task.as_str()).ok_or_else(|| {
            let (missing, known) = (format!("run {} did not follow `{task}`", reader.id), parents.map(|it| &*it.task));
            Refusal::unknown(missing, task.as_str(), known, "a run that was itself triggered follows nothing")
        })?;
        return Ok(Vec::from_iter(following::results_of(followed).map(|span| (&*followed.task, span))));
    }
    Ok(match (&reader.children, &reader.parent) {
        (Some(children), _) => vec![("", Span { first: children.first_run_id.parse()?, count: children.total })],
        (_, Some(parent)) if parent.index == parent.total => {
            vec![("", Span { first: reader.id.parse::<RunId>()?.minus(parent.total), count: parent.total })]
        }
        // An empty list would make its total 0.
        _ if reader.following.is_none() => {
            return Err(Refusal::Conflict(format!(
                "run {} has no children and follows no run, so it has no results to read; \
                 to run a task that follows others, trigger those",
                reader.id
            )));
        }
        _ => parents.filter_map(|followed| Some((&*followed.task, following::results_of(followed)?))).collect(),
    })
}

fn result(task: &str, run: pb::Run) -> pb::RunResult {
    let (has_succeeded, last) = (run.state() == State::Succeeded, run.attempts.into_iter().next_back());
    let error = last.map(|attempt| attempt.error).filter(|error| !error.is_empty()).unwrap_or(run.reason);
    pb::RunResult {
        run_id: run.id,
        task: task.into(),
        index: run.parent.map_or(0, |parent| parent.index),
        state: run.state,
        result: run.result,
        result_cut: run.result_cut,
        error: if has_succeeded { String::new() } else { error },
    }
}
