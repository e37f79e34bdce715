//! What in an app needs a person, each with the command that mends it.

use std::collections::BTreeMap;

use tierce_proto::{App, Stranded};

use crate::{
    api::Api,
    app::hold,
    output::{Line, Tone, count, headline, some_of, step},
};

/// One paragraph for each matter.
pub fn notices(api: &Api, apps: &[App]) -> Vec<Vec<Line>> {
    let each = apps.iter().flat_map(|app| of_app(api, app));
    unanswered(apps).chain(hold::notices(api, apps)).chain(each).collect()
}

/// A database that is away fails every app alike, so those with the same error share their paragraph.
fn unanswered(apps: &[App]) -> impl Iterator<Item = Vec<Line>> {
    let mut by_error = BTreeMap::<_, Vec<_>>::new();
    for app in apps.iter().filter(|app| !app.error.is_empty()) {
        by_error.entry(&app.error).or_default().push(&app.name);
    }
    by_error.into_iter().map(|(error, names)| match names.as_slice() {
        [name] => headline(Tone::Bad, &format!("{name} does not answer: {error}")),
        _ => headline(Tone::Bad, &format!("{} apps do not answer: {error}", names.len())),
    })
}

fn of_app(api: &Api, app: &App) -> Vec<Vec<Line>> {
    let name = app.name.as_str();
    let mut notices = Vec::new();
    if !app.broken_tasks.is_empty() {
        let mut lines =
            headline(Tone::Bad, &format!("{name}: {} cannot fire", count(app.broken_tasks.len(), "broken task")));
        let commands = app.broken_tasks.iter().map(|task| api.command(["task", "show", task]));
        lines.extend(step("See what is wrong, then mend it with `task edit`:", commands));
        notices.push(lines);
    }
    notices.extend(undialled(app));
    notices.extend(awaiting_workers(api, app));
    notices.extend(app.stranded.iter().map(|work| stranded(api, app, work)));
    if app.parked_runs > 0 {
        let mut lines = headline(Tone::Warning, &format!("{name}: {}", count(app.parked_runs, "parked run")));
        lines.extend(mend_parked(api, ["--app", name]));
        notices.push(lines);
    }
    notices
}

/// The commands for the parked runs that a `filter`, which is a flag and its value, selects.
pub fn mend_parked(api: &Api, [flag, value]: [&str; 2]) -> Vec<Line> {
    let commands =
        ["list", "retry", "resolve"].map(|verb| api.command(["run", verb, flag, value, "--state", "parked"]));
    step("Look, then retry or resolve:", commands)
}

fn undialled(app: &App) -> Option<Vec<Line>> {
    let workers = Some(&app.unreachable_workers).filter(|workers| !workers.is_empty())?;
    let cause = format!("{}: its owner, node {}, cannot reach {}", app.name, app.owner, count(workers.len(), "worker"));
    let mut lines = headline(Tone::Warning, &cause);
    let errors = workers.iter().map(|worker| format!("{}: {}", worker.address, worker.error));
    lines.extend(step("Meanwhile they pull their calls, so runs are still delivered:", errors));
    let advice = "Open the way from that node, correct TIERCE_WORKER_ADVERTISE, or set TIERCE_WORKER_PULL=true.";
    lines.extend(step(advice, []));
    Some(lines)
}

fn awaiting_workers(api: &Api, app: &App) -> Option<Vec<Line>> {
    let runs = Some(&app.runs_awaiting_workers).filter(|runs| !runs.is_empty())?;
    let mut lines =
        headline(Tone::Warning, &format!("{}: runs wait for a lost worker, under --on-lost hold", app.name));
    let shows = runs.iter().map(|id| api.command(["run", "show", id]));
    lines.extend(step("Each goes on if its worker returns. See which worker that is:", shows));
    let id = if let [only] = runs.as_slice() { only } else { "ID" };
    let commands = ["retry", "resolve", "cancel"].map(|verb| api.command(["run", verb, id]));
    lines.extend(step("Once you know that it is dead, run the work again, mark it done, or give it up:", commands));
    Some(lines)
}

fn stranded(api: &Api, app: &App, work: &Stranded) -> Vec<Line> {
    let carries =
        if work.labels.is_empty() { String::new() } else { format!(" and carries {}", work.labels.join(", ")) };
    let mut lines = headline(Tone::Warning, &format!("{}: no live worker offers {}{carries}", app.name, work.handler));
    for (total, noun, named) in [(work.task_count, "task", &work.tasks), (work.run_count, "waiting run", &work.runs)] {
        if total > 0 {
            lines.extend(step(&format!("{}:", count(total, noun)), some_of(named, total)));
        }
    }
    if !work.labels.is_empty() {
        let start = format!("Start one with TIERCE_WORKER_LABELS={}. See what workers carry:", work.labels.join(","));
        lines.extend(step(&start, [api.command(["worker", "list", "--app", &app.name])]));
        lines.extend(step("Or change a task's labels with `task edit`; runs that it has made keep theirs.", []));
        return lines;
    }
    if app.workers == 0 {
        lines.extend(step(&format!("Start a worker of {}; it has none.", app.name), []));
        return lines;
    }
    let advice = "Start a worker that has it, or switch handlers (add --arg if the arguments differ):";
    let call = match work.offered.as_slice() {
        [] => {
            lines.extend(step("See what is offered:", [api.command(["handler", "list", "--app", &app.name])]));
            "BEAN.METHOD"
        }
        offered => {
            lines.extend(step("Offered now:", offered.iter().cloned()));
            if let [only] = offered { only } else { "SIGNATURE" }
        }
    };
    let edits = work.tasks.iter().map(|task| api.command(["task", "edit", task, "--call", call]));
    let waiting = ["--app", &app.name, "--state", "waiting", "--handler", &work.handler];
    let runs = if let ([id], 1) = (work.runs.as_slice(), work.run_count) { &[id.as_str()][..] } else { &waiting };
    let retry = (work.run_count > 0).then(|| api.command([&["run", "retry"], runs, &["--call", call]].concat()));
    lines.extend(step(advice, edits.chain(retry)));
    lines
}
