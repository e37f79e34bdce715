//! What runs returned: one's own result, or those that it may read.

use tierce_proto::{ListResultsRequest, ListResultsResponse, Run, RunResult, run::State};

use super::summary;
use crate::{
    api::{Api, Span},
    error::Result,
    output::{self, Format, Line, Table, Tone},
};

pub const CUT: &str = "The result was over 256 KiB, and only its start is kept.";

/// `run results`.
pub async fn list(api: &Api, format: Format, id: String, task: String) -> Result {
    let results = read(api, id, task).await?;
    let none = "No results yet. It has them once the runs that it follows have ended.";
    let list = ListResultsResponse { results, ..Default::default() };
    format.show(&list, || output::print_table(table(&list.results), none))?;
    warn_of_cuts(&list.results);
    Ok(())
}

/// What `call` prints of a run that has ended. Where nothing reduces its children, theirs stand for its own.
pub async fn print_result(api: &Api, format: Format, run: &Run) -> Result {
    let is_unreduced = run.children.as_ref().is_some_and(|children| children.reduce_run_id.is_empty());
    if format == Format::Text && run.state() == State::Succeeded && is_unreduced {
        let results = read(api, run.id.clone(), String::new()).await?;
        warn_of_cuts(&results);
        // One that has no result keeps its line, so that each line is the child of that index.
        return output::print(results.iter().map(|of| if of.result.is_empty() { "null" } else { &of.result }.into()));
    }
    if run.result_cut {
        output::say(Line::toned(Tone::Warning, CUT));
    }
    format.show(run, || output::print_text(&run.result))
}

async fn read(api: &Api, id: String, task: String) -> Result<Vec<RunResult>> {
    let request = |page| ListResultsRequest { id: id.clone(), task: task.clone(), page };
    let call = async |span: Span| api.runs().list_results(request(span.page)).await;
    Ok(api.pages(Span::ALL, call, |page| (page.results, page.next_page)).await?.0)
}

fn table(results: &[RunResult]) -> Table {
    // Only a follower's results have tasks.
    let first = usize::from(results.iter().all(|result| result.task.is_empty()));
    let mut table = Table::new(&["TASK", "INDEX", "RUN", "STATE", "RESULT"][first..]);
    for result in results {
        let [task, index, run] = [&result.task, &result.index.to_string(), &result.run_id].map(Line::from);
        let outcome = Line::from(&result.result).quiet(&result.error);
        table.row(&[task, index, run, summary::state_word(result.state()), outcome][first..]);
    }
    table
}

fn warn_of_cuts(results: &[RunResult]) {
    for result in results.iter().filter(|result| result.result_cut) {
        output::say(Line::toned(Tone::Warning, format!("Run {}: {CUT}", result.run_id)));
    }
}
