//! Retrying, cancelling and resolving: one run, several, or all that filters select.

use clap::Args;
use futures_util::{StreamExt, stream};
use tierce_proto::{CancelRunRequest, ListRunsRequest, ListRunsResponse, ResolveRunRequest, RetryRunRequest, Run};

use super::{
    filters::{Filters, Pages},
    summary::{self, Columns},
};
use crate::{
    api::Api,
    error::{Error, Result},
    help::filled,
    output::{self, Bar, Format, count},
};

/// Enough calls at once for the center to commit them in groups.
const CONCURRENCY: usize = 32;
/// How many runs stand above the question, as a sample.
const SAMPLE: usize = 5;

#[derive(Args)]
pub struct Selection {
    /// The runs' ids; or give filters instead
    #[arg(value_name = "ID", conflicts_with_all = ["Filters", "handler", "limit"])]
    ids: Vec<String>,
    /// List the runs, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    filters: Filters,
    /// Only those of this signature, or of any overload of this BEAN.METHOD
    #[arg(long, value_name = "SIGNATURE", value_parser = filled(), help_heading = "Filters")]
    handler: Option<String>,
    /// At most this many, the newest [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Filters")]
    limit: Option<u32>,
}

/// A request that lacks only its run's id.
#[derive(Clone)]
pub enum Action {
    Retry(RetryRunRequest),
    Cancel(CancelRunRequest),
    Resolve(ResolveRunRequest),
}

impl Action {
    /// The verb, and its past.
    fn words(&self) -> (&str, &str) {
        match self {
            Self::Retry(_) => ("Retry", "Retried"),
            Self::Cancel(_) => ("Cancel", "Cancelled"),
            Self::Resolve(_) => ("Resolve", "Resolved"),
        }
    }

    /// What filters select unless they name a state. Runs that a person has already ended are left alone.
    fn usual_states(&self) -> &'static [&'static str] {
        match self {
            Self::Retry(_) | Self::Resolve(_) => &["parked"],
            Self::Cancel(_) => &["waiting", "running"],
        }
    }

    async fn on(&self, api: &Api, id: &str) -> Result<Run> {
        let (mut runs, id) = (api.runs(), id.to_owned());
        match self.clone() {
            Self::Retry(request) => api.ask(runs.retry_run(RetryRunRequest { id, ..request })).await,
            Self::Cancel(request) => api.ask(runs.cancel_run(CancelRunRequest { id, ..request })).await,
            Self::Resolve(request) => api.ask(runs.resolve_run(ResolveRunRequest { id, ..request })).await,
        }
    }
}

impl Selection {
    pub async fn apply(self, api: &Api, format: Format, action: Action) -> Result {
        let (verb, past) = action.words();
        if let ([id], false) = (self.ids.as_slice(), self.dry_run) {
            let run = action.on(api, id).await?;
            output::say(match action {
                Action::Retry(_) => format!("{past}. Follow it with: {}", api.command(["run", "watch", &run.id])),
                Action::Cancel(_) => format!("{past} {}.", run.id),
                Action::Resolve(_) => format!("{past} {} as {}.", run.id, run.state().as_str_name()),
            });
            return format.show(&run, || Ok(()));
        }
        if !self.ids.is_empty() && !self.dry_run {
            return apply_to_each(api, format, &action, &self.ids).await;
        }
        let (runs, kind) = self.runs(api, &action).await?;
        let how_many = count(runs.len(), &kind);
        if self.dry_run || runs.is_empty() {
            let list = ListRunsResponse { runs, ..Default::default() };
            if list.runs.is_empty() {
                output::say(format!("No {kind}s match."));
                return format.show(&list, || Ok(()));
            }
            format.show(&list, || output::print(summary::table(&list.runs, Columns::All).lines()))?;
            output::say(format!("Would {} {how_many}. Nothing was changed.", verb.to_lowercase()));
            return Ok(());
        }
        let sample = || summary::table(&runs[..runs.len().min(SAMPLE)], Columns::All).lines();
        if !self.yes && !output::confirm(sample(), &format!("{verb} {how_many}?")) {
            return Err(Error::Failed("nothing was changed, since the answer was not yes".into()));
        }
        let mut ids: Vec<_> = runs.into_iter().map(|run| run.id).collect();
        // Retried runs should start in their first order. Cancelling goes the other way, or each run that it ended
        // would let the next in its queue start.
        if let Action::Retry(_) = action {
            ids.reverse();
        }
        apply_to_each(api, format, &action, &ids).await
    }

    /// The selected runs, newest first, and what to call one of them. All are read before any is changed.
    async fn runs(&self, api: &Api, action: &Action) -> Result<(Vec<Run>, String)> {
        let mut runs = Vec::new();
        if !self.ids.is_empty() {
            for id in &self.ids {
                runs.push(super::get(api, id).await?);
            }
            return Ok((runs, "run".into()));
        }
        if self.filters.is_empty() && self.handler.is_none() {
            let text = "name the runs: give their ids, or filters such as --task APP/NAME or --state parked";
            return Err(Error::Input(text.into()));
        }
        let request = self.filters.clone().request(u32::MAX);
        let named = [request.state.as_str()];
        let states = if request.state.is_empty() && request.key.is_empty() { action.usual_states() } else { &named };
        let limit = self.limit.map_or(usize::MAX, |limit| limit as usize);
        let bar = Bar::new();
        for &state in states {
            let enough = limit.saturating_add(runs.len());
            let mut pages = Pages::new(ListRunsRequest { state: state.into(), ..request.clone() });
            while runs.len() < enough
                && let Some(page) = pages.next(api).await?
            {
                let wanted = |run: &Run| self.handler.as_ref().is_none_or(|handler| calls(run, handler));
                runs.extend(page.runs.into_iter().filter(wanted));
                bar.set(runs.len() as u64, 0);
            }
        }
        // A run that started between two lists is in both.
        runs.sort_by(|a, b| b.id.cmp(&a.id));
        runs.dedup_by(|a, b| a.id == b.id);
        runs.truncate(limit);
        Ok((runs, format!("{} run", states.join(" or ")).trim().into()))
    }
}

fn calls(run: &Run, handler: &str) -> bool {
    run.handler.strip_prefix(&handler.replace(' ', "")).is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
}

/// A refusal of one run does not stop the others. A center that has gone away does.
async fn apply_to_each(api: &Api, format: Format, action: &Action, ids: &[String]) -> Result {
    let mut done = ListRunsResponse::default();
    let (mut refusals, mut all_wrong_input, mut away) = (0_usize, true, None);
    let bar = Bar::new();
    let mut answers = stream::iter(ids).map(async |id| (id, action.on(api, id).await)).buffered(CONCURRENCY);
    while let Some((id, answer)) = answers.next().await {
        match answer {
            Ok(run) => done.runs.push(run),
            Err(error @ Error::Away(_)) => {
                away = Some(error);
                break;
            }
            Err(error) => {
                refusals += 1;
                all_wrong_input &= matches!(error, Error::Input(_));
                error.report_as(id);
            }
        }
        bar.set((done.runs.len() + refusals) as u64, ids.len() as u64);
    }
    drop(bar);
    output::say(match done.runs.len() {
        all if all == ids.len() => format!("{} {}.", action.words().1, count(all, "run")),
        some => format!("{} {some} of {}.", action.words().1, count(ids.len(), "run")),
    });
    let printed = format.show(&done, || Ok(()));
    let refused = format!("the center refused {}, for the reasons above", count(refusals, "run"));
    match away {
        Some(error) => Err(error),
        None if refusals == 0 => printed,
        None if all_wrong_input => Err(Error::Input(refused)),
        None => Err(Error::Failed(refused)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handler_filter_is_a_whole_signature_or_a_whole_method() {
        let run = Run { handler: "billing.settle(date,int64)".into(), ..Run::default() };
        for (handler, selected) in [
            ("billing.settle", true),
            ("billing.settle(date, int64)", true),
            ("billing.settle(date)", false),
            ("billing.set", false),
        ] {
            assert_eq!(calls(&run, handler), selected, "{handler}");
        }
    }
}
