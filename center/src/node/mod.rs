//! Drives the engines: a loop for each app that this node owns, one committer for all, the clock, and the node's
//! part in its cluster.

mod app;
mod app_loop;
mod ask;
mod clock;
mod committer;
mod error;
mod greeter;
mod job;
mod keeper;
mod log_writer;
mod metrics;
mod outbound;
mod request;
mod retention;
mod roster;
mod sign_ins;
mod spread;
mod summaries;
mod token_changes;
mod tokens;
mod turn;
mod watcher;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use futures_util::future::join_all;
use tierce_proto as pb;
use tokio::{
    sync::{Notify, watch},
    task::JoinHandle,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use app::App;
pub use clock::{Clock, StepFilter};
pub use error::Error;
pub use job::{Job, Receiver, job};
pub use log_writer::LogWriter;
pub use metrics::{AppMetrics, Commits};
pub use request::Request;
pub use retention::Retention;
pub use roster::{BEAT, Duty, NODE_LEASE, Roster};
pub use token_changes::{AdminFrom, new_secret};
pub use turn::{Source, Turn};

pub use crate::dispatch::{Dialler, Guard};
use crate::{
    dispatch::Courier,
    engine::Settings,
    model::{AppName, NodeId, Outlooks},
    store::{self, Member, Store},
};
use committer::Committer;
use keeper::{Keeper, View};
use metrics::Metrics;
use tokens::Tokens;

pub struct Node {
    shared: Arc<Shared>,
    committed: watch::Receiver<()>,
    keeper: JoinHandle<()>,
    log_writer: LogWriter,
}

/// What all of a node's loops use.
struct Shared {
    store: Arc<Store>,
    committer: Committer,
    clock: Clock,
    courier: Courier,
    dialler: Dialler,
    tokens: Tokens,
    metrics: Arc<Metrics>,
    outlooks: Arc<tokio::sync::Mutex<Outlooks>>,
    settings: Settings,
    view: watch::Sender<View>,
    unreachable: watch::Sender<Vec<pb::Unreachable>>,
    roll_wanted: Notify,
    signing_in: Arc<tokio::sync::Mutex<()>>,
    rounds_begun: AtomicU64,
    /// Ends the apps' loops, while the node goes on forwarding.
    leaving: CancellationToken,
    stop: CancellationToken,
    tasks: TaskTracker,
}

impl Node {
    /// Joins the cluster. Returns once each app that was free for this node has taken its first turn, or failed to.
    pub async fn start(
        store: Store,
        me: Member,
        settings: Settings,
        retention: Retention,
        for_bare_urls: Guard,
        dialler: Dialler,
    ) -> Result<Self, store::Error> {
        if !store.is_shared() {
            store.forget_nodes().await?;
        }
        let (store, (commits, committed)) = (Arc::new(store), watch::channel(()));
        let metrics = Arc::<Metrics>::default();
        let (committer, run_committer) = Committer::new(store.clone(), commits, metrics.clone());
        // It outlives the loops, to finish their last commits, and ends with the node.
        tokio::spawn(run_committer);
        let (log_writer, run_log_writer) = LogWriter::new(store.clone());
        tokio::spawn(run_log_writer);
        let shared = Arc::new(Shared {
            store,
            committer,
            clock: Clock::default(),
            courier: Courier::new(for_bare_urls),
            dialler,
            tokens: Tokens::default(),
            metrics,
            outlooks: Arc::default(),
            settings,
            view: watch::Sender::new(View::new(Roster::new(me))),
            unreachable: Default::default(),
            roll_wanted: Notify::new(),
            signing_in: Arc::default(),
            rounds_begun: AtomicU64::new(0),
            leaving: CancellationToken::new(),
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
        });
        shared.tokens.catch_up(&shared.store).await?;
        shared.tasks.spawn(shared.stop.clone().run_until_cancelled_owned(shared.clone().follow_tokens()));
        let mut keeper = Keeper::new(shared.clone());
        keeper.round().await?;
        let keeper = shared.tasks.spawn(keeper.run());
        shared.tasks.spawn(retention::run(shared.clone(), retention));
        if shared.store.is_shared() {
            shared.tasks.spawn(shared.stop.clone().run_until_cancelled_owned(greeter::run(shared.clone())));
        }
        let apps = Vec::from_iter(shared.view.borrow().owned.values().cloned());
        for mut app in apps {
            let _ = app.health.wait_for(Option::is_some).await;
        }
        Ok(Self { shared, committed, keeper, log_writer })
    }

    /// Lets each loop finish its turn, and hands its app over. Attempts carry on in their workers.
    pub async fn leave(&self) {
        self.shared.leaving.cancel();
        self.shared.call_roll().await;
        let _ = self.shared.view.subscribe().wait_for(|view| view.owned.is_empty()).await;
    }

    /// Takes the node off the roll, and closes the database.
    pub async fn stop(&self) {
        self.shared.leaving.cancel();
        self.shared.stop.cancel();
        self.shared.tasks.close();
        self.shared.tasks.wait().await;
        self.store().close().await;
    }

    /// Every app, with the node that has it or is about to.
    pub async fn apps(&self) -> Vec<(AppName, Option<NodeId>)> {
        self.catch_up().await;
        let roster = &self.shared.view.borrow().roster;
        roster.apps().map(|app| (app.clone(), roster.owner(app).cloned())).collect()
    }

    pub fn dialler(&self) -> Dialler {
        self.shared.dialler
    }

    pub fn id(&self) -> NodeId {
        self.shared.view.borrow().roster.me.id.clone()
    }

    pub fn nodes(&self) -> Vec<pb::Node> {
        self.shared.view.borrow().roster.describe()
    }

    pub async fn another_can_dial(&self, worker: &pb::RegisterRequest) -> bool {
        let peers = Vec::from_iter(self.shared.view.borrow().peers.values().cloned());
        join_all(peers.into_iter().map(|peer| peer.can_dial(worker))).await.contains(&true)
    }

    /// `Ok` while the database answers and every loop is running.
    pub async fn readiness(&self) -> Result<(), String> {
        if self.shared.leaving.is_cancelled() {
            return Err("the node is stopping".into());
        }
        if self.keeper.is_finished() || self.committed.has_changed().is_err() {
            return Err("a loop of the node has stopped".into());
        }
        {
            let view = self.shared.view.borrow();
            view.check_not_cut_off().map_err(|error| error.to_string())?;
            view.owned.values().try_for_each(|app| app.health.borrow().clone().unwrap_or(Ok(())))?;
        }
        self.check_tokens().await.map_err(|error| error.to_string())
    }

    /// Changes at every commit from now on. `None` if other nodes commit too, unseen.
    pub fn commits(&self) -> Option<watch::Receiver<()>> {
        let mut commits = self.committed.clone();
        commits.mark_unchanged();
        self.shared.view.borrow().peers.is_empty().then_some(commits)
    }

    pub fn store(&self) -> &Store {
        &self.shared.store
    }

    pub fn log_writer(&self) -> &LogWriter {
        &self.log_writer
    }

    pub fn clock(&self) -> &Clock {
        &self.shared.clock
    }

    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    /// Learns what other nodes have done up to now, unless the database is known to be away.
    pub async fn catch_up(&self) {
        if self.store().is_shared() && self.shared.view.borrow().failure.is_none() {
            self.shared.call_roll().await;
        }
    }
}

impl Shared {
    /// Returns once a roll call that began after now has ended, or the node is cut off. Callers share them.
    async fn call_roll(&self) {
        let (begun, mut view) = (self.rounds_begun.load(Ordering::SeqCst), self.view.subscribe());
        self.roll_wanted.notify_one();
        self.stop
            .run_until_cancelled(async { view.wait_for(|view| view.round > begun || view.is_cut_off).await.is_ok() })
            .await;
    }

    /// Whether the roll shows that the app has been loaded since `epoch`.
    fn has_passed(&self, app: &AppName, epoch: u64) -> bool {
        self.view.borrow().roster.epoch(app) > Some(epoch)
    }
}
