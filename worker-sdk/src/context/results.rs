//! What a run may read of the runs that it reduces or follows.

use std::any::type_name;

use serde::de::DeserializeOwned;
use tierce_proto::{ListResultsRequest, RunResult, run::State};

use super::Context;
use crate::{Error, Listing};

impl Context {
    /// The results of the children that this run reduces, or of the runs that it follows, a sharded one's by shard.
    /// They are in the order of their tasks' names, and then of their indices.
    ///
    /// A run that did not succeed is left out. So is one that has no result, such as one that a person resolved;
    /// [`run_results`](Self::run_results) shows them all. A result that was cut, or is no `T`, is
    /// [`Error::Unreadable`]. It waits for a center that is away, until the attempt is told to stop.
    pub async fn results<T: DeserializeOwned>(&self) -> Result<Vec<T>, Error> {
        decode_all(self.run_results()).await
    }

    /// As [`results`](Self::results), for only one of the tasks that this run follows, named `app/name`.
    pub async fn results_of<T: DeserializeOwned>(&self, task: &str) -> Result<Vec<T>, Error> {
        decode_all(self.list_results(task)).await
    }

    /// What came of each run that this one reduces or follows: its state, and its result as JSON text or its error.
    /// Only one page is in memory at a time.
    pub fn run_results(&self) -> Listing<RunResult> {
        self.list_results("")
    }

    fn list_results(&self, task: &str) -> Listing<RunResult> {
        Listing::new((self.clone(), task.to_owned()), |(cx, task), page| async move {
            let request = ListResultsRequest { id: cx.run_id().to_owned(), task, page };
            let page = cx.persist(|| cx.0.link.list_results(request.clone())).await?;
            Ok((page.results, page.next_page))
        })
    }
}

async fn decode_all<T: DeserializeOwned>(mut runs: Listing<RunResult>) -> Result<Vec<T>, Error> {
    let mut values = Vec::new();
    while let Some(run) = runs.next().await? {
        if run.state() == State::Succeeded && !run.result.is_empty() {
            values.push(decode(&run)?);
        }
    }
    Ok(values)
}

fn decode<T: DeserializeOwned>(run: &RunResult) -> Result<T, Error> {
    let unreadable = |problem: &str| {
        let of_task = if run.task.is_empty() { String::new() } else { format!(" of {}", run.task) };
        Error::Unreadable(format!("the result of run {}{of_task} {problem}", run.run_id))
    };
    if run.result_cut {
        return Err(unreadable("was cut at 256 KiB; have its handler return a reference to the data"));
    }
    serde_json::from_str(&run.result).map_err(|error| {
        unreadable(&format!(
            "is not a valid `{}`: {error}; ask for the type that its handler returns",
            type_name::<T>()
        ))
    })
}
