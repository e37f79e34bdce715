//! The center's account of what happened, read through its API.

use std::collections::BTreeSet;

use prost_types::Timestamp;
use tierce_proto::apps_client::AppsClient;
use tierce_proto::ledger_client::LedgerClient;
use tierce_proto::run::State;
use tierce_proto::runs_client::RunsClient;
use tierce_proto::tasks_client::TasksClient;
use tierce_proto::{
    App, GetAppRequest, GetRunRequest, ListAppsRequest, ListEntriesRequest, ListRunsRequest, ListWorkersRequest, Run,
    Task, TaskRequest, Worker,
};
use tierce_rig::{PATIENCE, until, wait_for};
use tokio::time::timeout;
use tonic::{Response, Status};

use super::{Front, Scene, URI};

/// A run's state, then its attempts': `succeeded: lost failed succeeded`. A lingering attempt ends with `…`.
pub fn story(run: &Run) -> String {
    let attempts = run
        .attempts
        .iter()
        .map(|attempt| format!(" {}{}", attempt.state().as_str_name(), if attempt.lingering { "…" } else { "" }));
    format!("{}:{}", run.state().as_str_name(), attempts.collect::<String>())
}

/// Asserts that the run's last attempt has `text` in its error.
#[track_caller]
pub fn assert_error(run: &Run, text: &str) {
    assert!(run.attempts.last().is_some_and(|last| last.error.contains(text)), "no error has `{text}`: {run:#?}");
}

pub fn second(time: Option<Timestamp>) -> i64 {
    time.expect("the time is not set").seconds
}

/// The seconds that the runs and skips of an every-second task stand for, in order. Asserts that none is missing
/// and none is doubled.
#[track_caller]
pub fn slots(runs: &[Run]) -> Vec<i64> {
    let mut slots = Vec::new();
    for run in runs {
        let first = second(run.scheduled_at);
        if run.state() == State::Skipped {
            assert_eq!(second(run.skipped_through) - first + 1, run.skipped_slots as i64, "{run:?}");
        }
        slots.extend(first..first + run.skipped_slots.max(1) as i64);
    }
    slots.sort_unstable();
    assert!(slots.windows(2).all(|pair| pair[0] + 1 == pair[1]), "a slot is missing or doubled: {slots:?}");
    slots
}

impl<C: Front> Scene<C> {
    #[track_caller]
    pub fn answer<T>(&self, call: impl Future<Output = Result<Response<T>, Status>>) -> T {
        let answer = self.runtime.block_on(async { timeout(PATIENCE, call).await });
        answer.expect("the center did not answer").unwrap().into_inner()
    }

    pub fn app(&self) -> App {
        self.answer(AppsClient::new(self.connection()).get_app(GetAppRequest { name: "shop".into() }))
    }

    pub fn workers(&self) -> Vec<Worker> {
        self.answer(AppsClient::new(self.connection()).list_workers(ListWorkersRequest::default())).workers
    }

    pub fn task(&self, name: &str) -> Task {
        self.answer(TasksClient::new(self.connection()).get_task(TaskRequest { name: format!("shop/{name}") }))
    }

    pub fn run(&self, id: &str) -> Run {
        let request = GetRunRequest { id: id.into(), ..GetRunRequest::default() };
        self.answer(RunsClient::new(self.connection()).get_run(request)).run.unwrap()
    }

    /// The state of the ledger's entry for [`URI`] and this key; `none` if it has none.
    pub fn entry(&self, key: &str) -> &'static str {
        let request = ListEntriesRequest { uri: URI.into(), ..ListEntriesRequest::default() };
        let entries = self.answer(LedgerClient::new(self.connection()).list_entries(request)).entries;
        entries.iter().find(|entry| entry.key == key).map_or("none", |entry| entry.state().as_str_name())
    }

    #[track_caller]
    pub fn until_entry(&self, key: &str, state: &str) {
        until(&format!("the entry of {key} to be {state}"), || self.entry(key) == state);
    }

    /// Every run, oldest first.
    pub fn runs(&self) -> Vec<Run> {
        self.list(ListRunsRequest::default())
    }

    /// The runs of a task, oldest first. A name with no app is of `shop`.
    pub fn runs_of(&self, task: &str) -> Vec<Run> {
        let task = if task.contains('/') { task.into() } else { format!("shop/{task}") };
        self.list(ListRunsRequest { task, ..ListRunsRequest::default() })
    }

    /// The children of a run in their order, then the run that reduces them.
    pub fn children(&self, parent: &str) -> Vec<Run> {
        self.list(ListRunsRequest { parent: parent.into(), ..ListRunsRequest::default() })
    }

    fn list(&self, filter: ListRunsRequest) -> Vec<Run> {
        let mut request = ListRunsRequest { limit: 1000, ..filter };
        let mut runs = Vec::new();
        loop {
            let page = self.answer(RunsClient::new(self.connection()).list_runs(request.clone()));
            runs.extend(page.runs);
            request.page = page.next_page;
            if request.page.is_empty() {
                runs.reverse();
                return runs;
            }
        }
    }

    /// Waits until the run has this [`story`], and panics as soon as it has ended with another.
    #[track_caller]
    pub fn until(&self, id: &str, expected: &str) -> Run {
        let run = wait_for(&format!("run {id} to be `{expected}`"), || {
            let run = self.run(id);
            let live = matches!(run.state(), State::Waiting | State::Running);
            let moving = live || run.attempts.iter().any(|attempt| attempt.lingering);
            (!moving || story(&run) == expected).then_some(run)
        });
        assert_eq!(story(&run), expected, "{run:#?}");
        run
    }

    /// Waits until the task has `count` runs in this state, and returns the first `count`.
    #[track_caller]
    pub fn until_runs(&self, task: &str, count: usize, state: State) -> Vec<Run> {
        wait_for(&format!("{count} {state:?} runs of {task}"), || {
            let runs: Vec<_> = self.runs_of(task).into_iter().filter(|run| run.state() == state).take(count).collect();
            (runs.len() == count).then_some(runs)
        })
    }

    /// Waits until no run is waiting or running.
    #[track_caller]
    pub fn until_idle(&self) {
        until("every run to end", || {
            let apps = self.answer(AppsClient::new(self.connection()).list_apps(ListAppsRequest::default())).apps;
            apps.iter().all(|app| app.error.is_empty() && app.waiting_runs + app.running_runs == 0)
        });
    }

    /// Asserts that the attempts which the center has for `probe` and `flow` are those that the workers entered, once each.
    #[track_caller]
    pub fn audit(&self) {
        let mut entered = BTreeSet::new();
        for line in self.journal.entries() {
            assert!(entered.insert((line.run.clone(), line.attempt)), "entered twice: {line:?}");
        }
        let runs =
            self.runs().into_iter().filter(|run| ["probe.", "flow."].iter().any(|bean| run.handler.starts_with(bean)));
        let recorded: BTreeSet<_> = runs
            .flat_map(|run| run.attempts.into_iter().map(move |attempt| (run.id.clone(), attempt.number)))
            .collect();
        let disputed: Vec<_> = entered.symmetric_difference(&recorded).collect();
        assert!(disputed.is_empty(), "attempts that only the center or only a worker knows: {disputed:?}");
    }
}
