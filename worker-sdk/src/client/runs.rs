use tierce_proto::{GetRunRequest, ListResultsRequest, ListRunsRequest, Run, RunResult, runs_client::RunsClient};

use super::{Client, REPEATABLE};
use crate::{Error, Listing};

/// The most that the center puts in a page.
const PAGE_RUNS: u32 = 1000;

/// Runs and their children.
impl Client {
    /// Reads one run. A parent's `children` counts them by state.
    pub async fn run(&self, id: &str) -> Result<Run, Error> {
        let request = GetRunRequest { id: id.into(), ..Default::default() };
        let run = ask!(self, REPEATABLE, RunsClient::get_run, request)?.run;
        run.ok_or_else(|| Error::OutcomeUnknown("its answer held no run".to_owned()))
    }

    /// Lists a run's children and the run that reduces them, newest first.
    pub fn children(&self, id: &str) -> Listing<Run> {
        Listing::new((self.clone(), id.to_owned()), |(client, parent), page| async move {
            // To the center, an empty filter means every run.
            if parent.trim().is_empty() {
                return Err(Error::Invalid("the run's id is empty; give the id of the parent".to_owned()));
            }
            let request = ListRunsRequest { parent, page, limit: PAGE_RUNS, ..Default::default() };
            ask!(client, REPEATABLE, RunsClient::list_runs, request).map(|page| (page.runs, page.next_page))
        })
    }

    /// Lists what came of a run's children, or of the runs that it reduces or follows.
    pub fn results(&self, id: &str) -> Listing<RunResult> {
        Listing::new((self.clone(), id.to_owned()), |(client, id), page| async move {
            let request = ListResultsRequest { id, page, ..Default::default() };
            ask!(client, REPEATABLE, RunsClient::list_results, request).map(|page| (page.results, page.next_page))
        })
    }
}
