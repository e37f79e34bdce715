//! Drives the engines: one loop for each app, one committer for all, and the clock. A node owns every app.

mod app_loop;
mod clock;
mod committer;
mod error;
mod job;
mod outbound;
mod retention;
mod turn;

use std::{
    collections::BTreeMap,
    sync::{Arc, RwLock, RwLockReadGuard},
    time::Duration,
};

use tokio::sync::{mpsc, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use clock::{Clock, StepFilter};
pub use error::Error;
pub use job::{Job, Receiver, job};
pub use retention::Retention;
pub use turn::{Source, Turn};

pub use crate::dispatch::Guard;
use crate::{
    dispatch::Courier,
    engine::{Command, Engine, Settings, Snapshot},
    model::{AppName, Caller, Refusal},
    store::{self, Store},
};
use app_loop::{AppLoop, Health};
use committer::Committer;

/// Past this many commands, callers wait for room.
const INBOX: usize = 1024;
const COMMAND_DEADLINE: Duration = Duration::from_secs(40);

pub struct Node {
    shared: Arc<Shared>,
    committer: Committer,
    committed: watch::Receiver<()>,
    apps: RwLock<BTreeMap<AppName, App>>,
    loops: TaskTracker,
}

/// What all of a node's loops use.
struct Shared {
    store: Arc<Store>,
    clock: Clock,
    courier: Courier,
    settings: Settings,
    stop: CancellationToken,
}

#[derive(Clone)]
struct App {
    inbox: mpsc::Sender<Box<dyn Job>>,
    health: watch::Receiver<Option<Health>>,
}

impl Node {
    /// Returns once each app has taken its first turn, or failed to.
    pub async fn start(
        store: Store,
        settings: Settings,
        retention: Retention,
        for_bare_urls: Guard,
    ) -> Result<Self, store::Error> {
        let (store, (commits, committed)) = (Arc::new(store), watch::channel(()));
        let (committer, run_committer) = Committer::new(store.clone(), commits);
        let shared = Arc::new(Shared {
            store,
            clock: Clock::default(),
            courier: Courier::new(for_bare_urls),
            settings,
            stop: CancellationToken::new(),
        });
        let node = Self { shared, committer, committed, apps: RwLock::default(), loops: TaskTracker::new() };
        let apps: Vec<_> = node.store().apps().await?.into_iter().map(|name| node.own(name)).collect();
        // It outlives the loops, to finish their last commits, and ends with the node.
        tokio::spawn(run_committer);
        node.loops.spawn(retention::run(node.shared.clone(), retention));
        for mut app in apps {
            let _ = app.health.wait_for(Option::is_some).await;
        }
        Ok(node)
    }

    /// Lets each loop finish its turn, then closes the database. Attempts carry on in their workers.
    pub async fn stop(&self) {
        self.shared.stop.cancel();
        self.loops.close();
        self.loops.wait().await;
        self.store().close().await;
    }

    /// Has the app's engine decide `command`, and returns once that is committed.
    pub async fn ask<C: Command>(&self, app: &AppName, caller: &Caller, command: C) -> Result<C::Reply, Error> {
        let (inbox, (job, reply)) = (self.find(app)?.inbox, job(caller.clone(), command));
        let answered = async {
            inbox.send(job).await.map_err(|_| Error::Stopping)?;
            reply.await.map_err(|_| Error::Stopping)?
        };
        tokio::time::timeout(COMMAND_DEADLINE, answered).await.map_err(|_| Error::Overdue)?
    }

    /// As [`Self::ask`], but creates an unknown app, unless it would only refuse the command.
    pub async fn ask_or_create<C: Command>(
        &self,
        app: &AppName,
        caller: &Caller,
        command: C,
    ) -> Result<C::Reply, Error> {
        if !self.apps().contains_key(app) {
            let mut trial =
                Engine::load(Snapshot::empty(app.clone()), self.settings().clone(), self.clock().now(), [0; 32]);
            command.decide(&mut trial, caller)?;
            self.own(app.clone());
        }
        self.ask(app, caller, command).await
    }

    pub fn app_names(&self) -> Vec<AppName> {
        self.apps().keys().cloned().collect()
    }

    pub fn check_app(&self, app: &AppName) -> Result<(), Refusal> {
        self.find(app).map(drop)
    }

    /// `Ok` while the database answers and every loop is running.
    pub async fn readiness(&self) -> Result<(), String> {
        let health = |app: &App| match app.inbox.is_closed() || self.committed.has_changed().is_err() {
            true => Err("a loop of the node has stopped".to_owned()),
            false => app.health.borrow().clone().unwrap_or(Ok(())),
        };
        self.apps().values().try_for_each(health)?;
        self.store().ping().await.map_err(|error| error.to_string())
    }

    /// Changes at every commit from now on.
    pub fn commits(&self) -> watch::Receiver<()> {
        let mut commits = self.committed.clone();
        commits.mark_unchanged();
        commits
    }

    pub fn store(&self) -> &Store {
        &self.shared.store
    }

    pub fn clock(&self) -> &Clock {
        &self.shared.clock
    }

    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    fn apps(&self) -> RwLockReadGuard<'_, BTreeMap<AppName, App>> {
        self.apps.read().expect("nothing panics under this lock")
    }

    fn find(&self, app: &AppName) -> Result<App, Refusal> {
        let apps = self.apps();
        apps.get(app).cloned().ok_or_else(|| {
            let advice = "start one of its workers first, or define a task ahead of that with --force";
            Refusal::unknown(format!("there is no app `{app}`"), app.as_str(), apps.keys().map(AppName::as_str), advice)
        })
    }

    fn own(&self, name: AppName) -> App {
        let mut apps = self.apps.write().expect("nothing panics under this lock");
        let app = apps.entry(name).or_insert_with_key(|name| {
            let ((sender, inbox), (health, watched)) = (mpsc::channel(INBOX), watch::channel(None));
            let (shared, committer) = (self.shared.clone(), self.committer.clone());
            let app_loop = AppLoop {
                app: name.clone(),
                caller: Caller::new("tierce"),
                shared,
                committer,
                inbox,
                health,
                suspects: Default::default(),
            };
            self.loops.spawn(app_loop.run());
            App { inbox: sender, health: watched }
        });
        app.clone()
    }
}
