//! The app under measurement: its worker, and the calls that it makes to the center.

use std::future;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use tierce_proto::apps_client::AppsClient;
use tierce_proto::tasks_client::TasksClient;
use tierce_proto::{CreateTaskRequest, ListWorkersRequest, TaskRequest, TaskSpec};
use tierce_rig::Center;
use tierce_sdk::{Client, Connection, Context, Handler, Submission, Worker};
use uuid::Uuid;

use crate::Result;
use crate::center::{self, APP, BATCH, connect};
use crate::pace::{from_callers, until};

const HANDLER: &str = "bench.noop";
const CAPACITY: u32 = 50_000;

/// One entry into the handler.
pub struct Entry {
    pub run: Uuid,
    /// The index of its task; `None` for a submit.
    pub task: Option<u32>,
    pub slot: SystemTime,
    pub at: SystemTime,
}

pub struct App {
    connection: Connection,
    client: Client,
    entries: Arc<Mutex<Vec<Entry>>>,
    tasks: AtomicUsize,
    /// How many runs were stored for a day that the benchmark does not see.
    postponed: AtomicUsize,
}

impl App {
    /// Starts the worker, and waits until the center has it.
    pub async fn start(center: &Center) -> Result<Self> {
        let entries = Arc::new(Mutex::new(Vec::new()));
        let journal = entries.clone();
        let noop = Handler::with_context(HANDLER, move |cx: Context, task: Option<u32>| {
            let at = SystemTime::now();
            let run = cx.run_id().parse().expect("a run's id is a UUID");
            journal.lock().unwrap().push(Entry { run, task, slot: cx.scheduled_at(), at });
            async { Ok(()) }
        });
        let worker = Worker::new(APP).handler(noop).capacity(CAPACITY).connection(connect(center)?);
        let mut worker = tokio::spawn(worker.run_until(future::pending()));

        let connection = connect(center)?;
        let mut apps = AppsClient::new(connection.clone());
        until("the worker to register", async || {
            if worker.is_finished() {
                (&mut worker).await??;
            }
            let workers = apps.list_workers(ListWorkersRequest::default()).await?.into_inner().workers;
            Ok(workers.iter().any(|worker| worker.state() == tierce_proto::worker::State::Ready))
        })
        .await?;
        let client = Client::with_connection(APP, connection.clone());
        Ok(Self { connection, client, entries, tasks: 0.into(), postponed: 0.into() })
    }

    pub fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.entries.lock().unwrap()
    }

    pub fn entered(&self) -> usize {
        self.entries().len()
    }

    pub async fn submit_one(&self) -> Result {
        self.client.submit(submission()).await?;
        Ok(())
    }

    pub async fn submit_singly(&self, n: usize) -> Result {
        let client = self.client.clone();
        from_callers(n, move |_| {
            let client = client.clone();
            async move { Ok(client.submit(submission()).await.map(drop)?) }
        })
        .await
    }

    pub async fn submit_batches(&self, n: usize, at: Option<SystemTime>) -> Result {
        for start in (0..n).step_by(BATCH) {
            let batch = (start..n).take(BATCH).map(|_| at.into_iter().fold(submission(), Submission::at));
            self.client.submit_batch(batch).await?;
        }
        Ok(())
    }

    /// Stores `n` runs for tomorrow, which [`Self::unfinished`] leaves out.
    pub async fn submit_for_tomorrow(&self, n: usize) -> Result {
        self.postponed.fetch_add(n, Ordering::Relaxed);
        self.submit_batches(n, Some(SystemTime::now() + Duration::from_secs(86_400))).await
    }

    /// Makes `n` tasks due every second, on the default policies.
    pub async fn create_tasks(&self, n: usize) -> Result {
        self.tasks.store(n, Ordering::Relaxed);
        let tasks = TasksClient::new(self.connection.clone());
        from_callers(n, move |index| {
            let spec = TaskSpec {
                name: task_name(index),
                call: HANDLER.into(),
                args: vec![index.to_string()],
                cron: "* * * * * *".into(),
                ..TaskSpec::default()
            };
            let request = CreateTaskRequest { spec: Some(spec), ..CreateTaskRequest::default() };
            let mut tasks = tasks.clone();
            async move { Ok(tasks.create_task(request).await.map(drop)?) }
        })
        .await
    }

    pub async fn pause_tasks(&self) -> Result {
        let tasks = TasksClient::new(self.connection.clone());
        from_callers(self.tasks.load(Ordering::Relaxed), move |index| {
            let mut tasks = tasks.clone();
            async move { Ok(tasks.pause_task(TaskRequest { name: task_name(index) }).await.map(drop)?) }
        })
        .await
    }

    /// How many runs the center has as waiting or running.
    pub async fn unfinished(&self) -> Result<usize> {
        let live = center::live_runs(&self.connection).await?;
        Ok(live.checked_sub(self.postponed.load(Ordering::Relaxed)).ok_or("runs for tomorrow are gone")?)
    }

    /// The ids of the runs that the history has as succeeded.
    pub async fn succeeded(&self) -> Result<Vec<Uuid>> {
        center::run_ids(&self.connection, "succeeded").await
    }
}

fn submission() -> Submission {
    Submission::new(HANDLER).arg(None::<u32>)
}

fn task_name(index: usize) -> String {
    format!("{APP}/task-{index}")
}
