//! Acting on many runs, in an order that lets none start or overtake by accident.

use std::cell::RefCell;

use futures_util::{StreamExt, TryStreamExt, stream};
use tierce_center::model::chains::{CONCURRENCY, chains};
use tierce_proto::{CancelRunRequest, ListRunsResponse, ResolveRunRequest, RetryRunRequest, Run, run::State};

use crate::{
    api::Api,
    error::{Error, Result},
    output::{self, Bar, Format, count},
};

/// A request that lacks only its run's id.
#[derive(Clone)]
pub enum Action {
    Retry(RetryRunRequest),
    Cancel(CancelRunRequest),
    Resolve(ResolveRunRequest),
}

#[derive(Default)]
struct Tally {
    done: Vec<Run>,
    refusals: usize,
    /// Not every refusal was of wrong input.
    failed: bool,
}

impl Action {
    /// The verb, and its past.
    pub fn words(&self) -> (&str, &str) {
        match self {
            Self::Retry(_) => ("Retry", "Retried"),
            Self::Cancel(_) => ("Cancel", "Cancelled"),
            Self::Resolve(_) => ("Resolve", "Resolved"),
        }
    }

    /// What filters select unless they name a state. Runs that a person has already ended are left alone.
    pub fn usual_states(&self) -> &'static [&'static str] {
        match self {
            Self::Retry(_) | Self::Resolve(_) => &["parked"],
            Self::Cancel(_) => &["waiting", "running"],
        }
    }

    pub async fn on(&self, api: &Api, id: &str) -> Result<Run> {
        let call = async || {
            let (mut runs, id) = (api.runs(), id.to_owned());
            match self.clone() {
                Self::Retry(request) => runs.retry_run(RetryRunRequest { id, ..request }).await,
                Self::Cancel(request) => runs.cancel_run(CancelRunRequest { id, ..request }).await,
                Self::Resolve(request) => runs.resolve_run(ResolveRunRequest { id, ..request }).await,
            }
        };
        api.in_bulk(call).await
    }

    /// A refusal of one run does not stop the others. A center that has gone away does, as does a refused token.
    pub async fn on_each(&self, api: &Api, format: Format, runs: &[Run]) -> Result {
        let (tally, bar) = (RefCell::new(Tally::default()), Bar::new());
        let follow = async |chain: Vec<&Run>| {
            for run in &chain {
                let answer = self.on(api, &run.id).await;
                let mut tally = tally.borrow_mut();
                match answer {
                    Ok(run) => tally.done.push(run),
                    Err(error @ (Error::Away(_) | Error::Busy(_) | Error::Denied(_))) => return Err(error),
                    Err(error) => {
                        tally.refusals += 1;
                        tally.failed |= !matches!(error, Error::Input(_));
                        error.report_as(&run.id);
                        if self.ends_runs() && run.state() == State::Waiting && chain.last() != Some(run) {
                            output::say("The earlier callbacks of its subject are left, so that it is not sent.");
                            break;
                        }
                    }
                }
                bar.set((tally.done.len() + tally.refusals) as u64, runs.len() as u64);
            }
            Ok(())
        };
        let reached =
            stream::iter(chains(runs, self.ends_runs())).map(Ok).try_for_each_concurrent(CONCURRENCY, follow).await;
        drop(bar);
        let Tally { mut done, refusals, failed } = tally.into_inner();
        output::say(match done.len() {
            all if all == runs.len() => format!("{} {}.", self.words().1, count(all, "run")),
            some => format!("{} {some} of {}.", self.words().1, count(runs.len(), "run")),
        });
        done.sort_by(|a, b| b.id.cmp(&a.id));
        let printed = format.show_json(&ListRunsResponse { runs: done, ..Default::default() });
        reached?;
        let refused = format!("the center refused {}, for the reasons above", count(refusals, "run"));
        match refusals {
            0 => printed,
            _ if failed => Err(Error::Failed(refused)),
            _ => Err(Error::Input(refused)),
        }
    }

    fn ends_runs(&self) -> bool {
        !matches!(self, Self::Retry(_))
    }
}
