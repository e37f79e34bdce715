//! Retrying, cancelling and resolving: one run, several, or all that filters select.

use clap::Args;
use futures_util::{StreamExt, TryStreamExt, stream};
use tierce_center::model::chains::CONCURRENCY;
use tierce_proto::{ListRunsRequest, ListRunsResponse, Run};

use super::{
    action::Action,
    filters::{Filters, Pages},
    summary::{self, Columns},
};
use crate::{
    api::Api,
    error::{Error, Result},
    help::filled,
    output::{self, Bar, Format, count},
};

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
            return action.on_each(api, format, &look_up(api, &self.ids).await?).await;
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
        if !self.yes {
            output::confirm(sample(), &format!("{verb} {how_many}?"))?;
        }
        action.on_each(api, format, &runs).await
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

/// The runs, whose subjects decide the order of work. An id that names none is kept, to be refused in its turn.
async fn look_up(api: &Api, ids: &[String]) -> Result<Vec<Run>> {
    let look = async |id: &String| match super::get(api, id).await {
        Err(Error::Input(_)) => Ok(Run { id: id.clone(), ..Run::default() }),
        found => found,
    };
    stream::iter(ids).map(look).buffered(CONCURRENCY).try_collect().await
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
