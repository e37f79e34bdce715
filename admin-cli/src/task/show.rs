//! Showing a task, and saying what a change has made of it.

use tierce_proto::{ListHandlersRequest, ListRunsRequest, ListWorkersRequest, Task, TaskRequest, TaskSpec, Worker};

use super::{tree, view};
use crate::{
    api::Api,
    error::{Error, Result},
    output::{self, Format, Line, Tone},
    run,
};

const LATEST_RUNS: u32 = 5;

pub async fn show(api: &Api, format: Format, name: String) -> Result {
    let task = api.ask(api.tasks().get_task(TaskRequest { name: name.clone() })).await?;
    if format == Format::Json {
        return format.show_json(&task);
    }
    let tree = api.in_bulk(async || api.tasks().get_task_tree(TaskRequest { name: name.clone() }).await).await?;
    let tree = tree::lines(&tree, &name);
    let request = ListRunsRequest { task: name, limit: LATEST_RUNS, ..Default::default() };
    let runs = api.in_bulk(async || api.runs().list_runs(request.clone()).await).await?.runs;
    let mut lines = view::details(api, &task);
    lines.push(Line::default());
    if tree.len() > 1 {
        lines.push(Line::toned(Tone::Strong, "Dependencies").quiet("  each follows the one that it hangs from"));
        lines.extend(tree);
        lines.push(Line::default());
    }
    if runs.is_empty() {
        lines.push(Line::toned(Tone::Quiet, "It has no runs."));
    } else {
        lines.push(Line::toned(Tone::Strong, "Latest runs"));
        lines.extend(run::table(&runs, run::Columns::OfOneTask).lines());
    }
    output::print(lines)?;
    warn_if_stranded(api, &task).await;
    Ok(())
}

/// Says what the task now is, and prints its next slots.
pub async fn announce(api: &Api, format: Format, lead: &str, task: &Task) -> Result {
    let spec = task.spec.clone().unwrap_or_default();
    let what = format!(": {}, {}.", view::work(&spec), view::schedule(&spec));
    output::say(Line::from(format!("{lead} ")).and(Tone::Strong, &spec.name).plain(what));
    format.show(task, || {
        if !task.next_slots.is_empty() {
            output::say(Line::toned(Tone::Quiet, format!("Next slots, in {}:", spec.zone)));
        }
        output::print(view::next_slots(task))
    })?;
    if spec.manual {
        output::say(format!("Run it with: {}", api.command(["task", "trigger", &spec.name])));
    } else if task.next_slots.is_empty() {
        output::say(format!("Follow its runs with: {}", api.command(["run", "watch", "--task", &spec.name])));
    }
    if task.paused {
        output::say(Line::toned(Tone::Warning, "It is paused. ").plain(view::skipped_until(api, task)));
    }
    warn_if_stranded(api, task).await;
    Ok(())
}

/// The command has done its work by now, so a failure to find out does not fail it.
async fn warn_if_stranded(api: &Api, task: &Task) {
    let Some(spec) = task.spec.as_ref().filter(|spec| task.error.is_empty() && spec.http.is_empty()) else { return };
    let Some((app, _)) = spec.name.split_once('/') else { return };
    let request = ListHandlersRequest { app: app.into(), call: spec.call.clone() };
    let stranded = match api.ask(api.apps().list_handlers(request)).await {
        Ok(answer) => answer.handlers.iter().all(|handler| handler.workers == 0),
        Err(error) => matches!(error, Error::Input(_)),
    };
    let lack = if stranded {
        spec.call.clone()
    } else if !spec.labels.is_empty() && lacks_labels(api, app, spec).await {
        format!("{} and carries {}", spec.call, spec.labels.join(", "))
    } else {
        return;
    };
    let warning = format!("No live worker of {app} has {lack}.");
    output::say(Line::toned(Tone::Warning, warning).plain(" Its runs wait until one does."));
}

async fn lacks_labels(api: &Api, app: &str, spec: &TaskSpec) -> bool {
    let fits = |worker: &Worker| {
        worker.handlers.contains(&spec.call) && spec.labels.iter().all(|label| worker.labels.contains(label))
    };
    let list = api.ask(api.apps().list_workers(ListWorkersRequest { app: app.into() })).await;
    list.is_ok_and(|list| !list.workers.iter().any(fits))
}
