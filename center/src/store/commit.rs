use prost::Message;
use sea_orm::{DbBackend, Value};

use super::{
    Error, Store,
    bulk::{self, Keys, Step},
    entities::{
        audit, endpoint, entry, handler, history, live_run, mark, record, revision, run_key, sheet, task, worker,
    },
    rows,
};
use crate::{
    engine::{Changes, RunChange, Table},
    model::{AppName, Map, Shelf, TaskName},
};

/// One turn's changes, which hold only if the app is still at the epoch under which they were decided.
pub struct Commit {
    pub app: AppName,
    pub epoch: u64,
    pub changes: Changes,
}

impl Store {
    /// Writes the commits of different apps in one transaction, and gives each its result.
    pub async fn commit(&self, commits: &[Commit]) -> Vec<Result<(), Error>> {
        match self.commit_together(commits).await {
            // Only the offender may be refused.
            Err(Error::Rejected(_) | Error::EpochLost) if commits.len() > 1 => {
                let mut results = Vec::new();
                for alone in commits.chunks(1) {
                    results.push(self.commit_together(alone).await);
                }
                results
            }
            result => vec![result; commits.len()],
        }
    }

    async fn commit_together(&self, commits: &[Commit]) -> Result<(), Error> {
        let mut rows = Rows::default();
        commits.iter().for_each(|commit| rows.add(commit));
        let mut steps = rows.steps(self.backend);
        for commit in commits {
            steps.extend(update_app(commit).into_iter().chain(delete_rows(self.backend, commit)));
        }
        self.write_fenced(commits, steps).await
    }
}

fn update_app(Commit { app, changes, .. }: &Commit) -> Option<Step> {
    let columns: [(_, Option<Value>); 3] = [
        ("ledger_skips = ?", changes.skips.as_ref().map(|skips| skips.encode_to_vec().into())),
        ("hold = ?", changes.hold.as_ref().map(|hold| hold.encode_to_vec().into())),
        ("epoch = ?", changes.epoch.map(|raised| (raised as i64).into())),
    ];
    let (sets, values): (Vec<_>, Vec<_>) = columns.into_iter().filter_map(|(set, value)| Some((set, value?))).unzip();
    (!sets.is_empty()).then(|| Step {
        sql: format!("UPDATE tierce_apps SET {} WHERE name = ?", sets.join(", ")),
        values: values.into_iter().chain([app.as_str().into()]).collect(),
    })
}

fn delete_rows(backend: DbBackend, Commit { app, changes, .. }: &Commit) -> Vec<Step> {
    let of_app = [app.as_str().into()];
    let mut steps = bulk::deletes::<task::Entity>(backend, &of_app, deleted(&changes.tasks).map(|it| it.as_str()));
    steps.extend(bulk::deletes::<worker::Entity>(backend, &of_app, deleted(&changes.workers).map(|it| it.as_str())));
    steps.extend(bulk::deletes::<handler::Entity>(backend, &of_app, deleted(&changes.handlers).map(|it| it.as_str())));
    let endpoints = deleted(&changes.endpoints).map(|it| it.as_str());
    steps.extend(bulk::deletes::<endpoint::Entity>(backend, &of_app, endpoints));
    let entries = changes.entries.iter().filter(|(_, entry)| entry.is_none()).map(|(key, _)| key.as_bytes());
    steps.extend(bulk::deletes::<entry::Entity>(backend, &of_app, entries));
    let mut records = Vec::from_iter(deleted(&changes.records));
    records.sort_unstable();
    for keys in records.chunk_by(|one, other| one.0 == other.0) {
        let of_kind = [app.as_str().into(), i32::from(keys[0].0).into()];
        steps.extend(bulk::deletes::<record::Entity>(backend, &of_kind, keys.iter().map(|key| key.1.as_bytes())));
    }
    steps
}

fn deleted<K, V>(rows: &Map<K, Option<V>>) -> impl Iterator<Item = &K> {
    rows.iter().filter(|(_, row)| row.is_none()).map(|(key, _)| key)
}

/// The rows of all the apps in a transaction, so that each table takes one statement or few.
#[derive(Default)]
struct Rows {
    marks: Vec<mark::Model>,
    sheets: Vec<sheet::Model>,
    gone_sheets: Vec<Vec<u8>>,
    /// Rows that are new to their table, and those that may replace one.
    live: [Vec<live_run::Model>; 2],
    history: [Vec<history::Model>; 2],
    left_live: Vec<Vec<u8>>,
    left_history: Vec<Vec<u8>>,
    keys: Vec<run_key::Model>,
    tasks: Vec<task::Model>,
    revisions: Vec<revision::Model>,
    workers: Vec<worker::Model>,
    handlers: Vec<handler::Model>,
    endpoints: Vec<endpoint::Model>,
    entries: Vec<entry::Model>,
    records: Vec<record::Model>,
    audit: Vec<audit::Model>,
}

impl Rows {
    fn add(&mut self, Commit { app, changes, .. }: &Commit) {
        let app = || app.as_str().to_owned();
        self.marks.push(mark::Model {
            app: app(),
            fired_at: changes.mark.instant.as_microsecond(),
            fired_task: task_column(&changes.mark.task),
            runs_made: changes.runs_made as i64,
        });
        self.gone_sheets.extend(deleted(&changes.sheets).map(|id| id.to_bytes()));
        self.sheets.extend(changes.sheets.iter().filter_map(|(id, sheet)| {
            let sheet = sheet.as_ref()?;
            Some(sheet::Model {
                id: id.to_bytes(),
                last_id: sheet.last.to_bytes(),
                app: app(),
                body: sheet.body.clone(),
            })
        }));
        changes.runs.iter().for_each(|run| self.add_run(app(), run));
        self.audit.extend(changes.audit.iter().map(super::audit::row));
        self.keys.extend(changes.keys.iter().map(|(key, change)| run_key::Model {
            app: app(),
            run_key: key.clone().into_bytes(),
            run_id: change.run.to_bytes(),
            expires_at: change.expires_at.map_or(i64::MAX, |at| at.as_microsecond()),
        }));
        self.tasks.extend(changes.tasks.iter().filter_map(|(name, task)| {
            let task = task.as_ref()?;
            Some(task::Model {
                app: app(),
                name: name.to_string(),
                revision: task.revision.into(),
                body: task.encode_to_vec(),
            })
        }));
        self.revisions.extend(changes.revisions.iter().map(|(name, task)| revision::Model {
            task: name.to_string(),
            revision: task.revision.into(),
            body: task.encode_to_vec(),
        }));
        self.workers.extend(changes.workers.iter().filter_map(|(id, worker)| {
            Some(worker::Model { app: app(), id: id.to_string(), body: worker.as_ref()?.encode_to_vec() })
        }));
        self.handlers.extend(changes.handlers.iter().filter_map(|(signature, handler)| {
            let body = handler.as_ref()?.encode_to_vec();
            Some(handler::Model { app: app(), signature: signature.to_string(), body })
        }));
        self.endpoints.extend(changes.endpoints.iter().filter_map(|(name, endpoint)| {
            Some(endpoint::Model { app: app(), name: name.to_string(), body: endpoint.as_ref()?.encode_to_vec() })
        }));
        self.records.extend(changes.records.iter().filter_map(|(key, body)| {
            Some(record::Model { app: app(), kind: key.0.into(), name: key.1.clone().into(), body: body.clone()? })
        }));
        self.entries.extend(changes.entries.iter().filter_map(|(key, change)| {
            change.as_ref().map(|change| entry::Model {
                app: app(),
                entry_key: key.as_bytes().into(),
                state: change.state.into(),
                settled_at: change.settled_at.map_or(i64::MAX, |at| at.as_microsecond()),
                body: change.body.clone(),
            })
        }));
    }

    fn add_run(&mut self, app: String, run: &RunChange) {
        let (id, task, state, body) = (run.id.to_bytes(), task_column(&run.task), run.state.into(), run.body.clone());
        let endpoint = run.endpoint.as_ref().map(ToString::to_string).unwrap_or_default();
        let lane = match &run.shelf {
            Shelf::Resident => if run.keeps_runs { rows::RESIDENT_KEEPER } else { rows::RESIDENT }.to_owned(),
            Shelf::Parked => if run.keeps_runs { rows::PARKED_KEEPER } else { rows::PARKED }.to_owned(),
            Shelf::Behind => rows::BEHIND.to_owned(),
            Shelf::Lane(lane) => lane.to_string(),
            Shelf::History => {
                self.left_live.extend((run.old_row == Some(Table::Live)).then(|| id.clone()));
                let (bucket, ended_at) = (rows::bucket(run.number), run.ended_at.unwrap_or(run.place).as_microsecond());
                let rows = &mut self.history[usize::from(run.old_row == Some(Table::History))];
                return rows.push(history::Model { id, app, task, endpoint, state, bucket, ended_at, body });
            }
        };
        self.left_history.extend((run.old_row == Some(Table::History)).then(|| id.clone()));
        let due_at = run.place.as_microsecond();
        let rows = &mut self.live[usize::from(run.old_row == Some(Table::Live))];
        rows.push(live_run::Model { id, app, task, endpoint, state, lane, due_at, body });
    }

    /// Those that nearly every commit has come first, where they are packed alike each time.
    fn steps(self, backend: DbBackend) -> Vec<Step> {
        let ([new_live, live], [new_history, history]) = (self.live, self.history);
        let steps = [
            bulk::writes::<mark::Entity>(backend, self.marks, Keys::Any),
            bulk::deletes::<sheet::Entity>(backend, &[], self.gone_sheets),
            bulk::writes::<sheet::Entity>(backend, self.sheets, Keys::Any),
            bulk::deletes::<live_run::Entity>(backend, &[], self.left_live),
            bulk::writes::<history::Entity>(backend, new_history, Keys::New),
            bulk::writes::<live_run::Entity>(backend, new_live, Keys::New),
            bulk::writes::<live_run::Entity>(backend, live, Keys::Any),
            bulk::writes::<run_key::Entity>(backend, self.keys, Keys::Any),
            bulk::writes::<entry::Entity>(backend, self.entries, Keys::Any),
            bulk::deletes::<history::Entity>(backend, &[], self.left_history),
            bulk::writes::<history::Entity>(backend, history, Keys::Any),
            bulk::writes::<record::Entity>(backend, self.records, Keys::Any),
            bulk::writes::<task::Entity>(backend, self.tasks, Keys::Any),
            bulk::writes::<revision::Entity>(backend, self.revisions, Keys::Any),
            bulk::writes::<audit::Entity>(backend, self.audit, Keys::Any),
            bulk::writes::<worker::Entity>(backend, self.workers, Keys::Any),
            bulk::writes::<endpoint::Entity>(backend, self.endpoints, Keys::Any),
            bulk::writes::<handler::Entity>(backend, self.handlers, Keys::Any),
        ];
        steps.into_iter().flatten().collect()
    }
}

fn task_column(task: &Option<TaskName>) -> String {
    task.as_ref().map_or("", TaskName::as_str).to_owned()
}
