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
    /// It gives all of them or none: a run that has no result, because it did not succeed or a person resolved it, is
    /// [`Error::Unreadable`]. So is a result that was cut or is no `T`. It waits for a center that is away, until the
    /// attempt is told to stop.
    pub async fn results<T: DeserializeOwned>(&self) -> Result<Vec<T>, Error> {
        decode_each(self.run_results(), |_| true).await
    }

    /// As [`results`](Self::results), for only one of the tasks that this run follows, named `app/name`.
    pub async fn results_of<T: DeserializeOwned>(&self, task: &str) -> Result<Vec<T>, Error> {
        decode_each(self.list_results(task), |_| true).await
    }

    /// As [`results`](Self::results), but leaves out the runs that have none, so a total of these may fall short.
    pub async fn partial_results<T: DeserializeOwned>(&self) -> Result<Vec<T>, Error> {
        decode_each(self.run_results(), has_result).await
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

fn has_result(run: &RunResult) -> bool {
    run.state() == State::Succeeded && !run.result.is_empty()
}

async fn decode_each<T: DeserializeOwned>(
    mut runs: Listing<RunResult>,
    is_wanted: fn(&RunResult) -> bool,
) -> Result<Vec<T>, Error> {
    let mut values = Vec::new();
    while let Some(run) = runs.next().await? {
        if is_wanted(&run) {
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
    if !has_result(run) {
        let cause = match run.state() {
            State::Succeeded => "it was resolved or returned none".to_owned(),
            state => format!("its state is `{}`", state.as_str_name()),
        };
        return Err(unreadable(&format!("is missing, as {cause}; to do without it, read `partial_results`")));
    }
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
