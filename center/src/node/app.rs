use std::sync::Arc;

use tokio::sync::{Mutex, mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::{Error, Job, job};
use crate::{
    dispatch::Mailboxes,
    engine::Audited,
    model::{AppName, Caller, NodeId, Outlooks},
};

/// Why an app is not being scheduled, if it is not.
pub type Health = Result<(), String>;

/// The way to an app's loop on this node.
#[derive(Clone)]
pub struct App {
    pub(super) name: AppName,
    pub(super) owner: NodeId,
    pub(super) inbox: mpsc::Sender<Box<dyn Job>>,
    /// `None` until the first load has ended.
    pub(super) health: watch::Receiver<Option<Health>>,
    pub(super) mailboxes: Arc<Mailboxes>,
    /// The node's, which all its apps share.
    pub(super) outlooks: Arc<Mutex<Outlooks>>,
    pub(super) ending: CancellationToken,
}

impl App {
    /// Has the engine decide `command`, and returns once that is committed.
    pub(super) async fn decide<C: Audited>(&self, caller: &Caller, command: Arc<C>) -> Result<C::Reply, Error> {
        let (job, reply) = job(caller.clone(), command);
        self.inbox.send(job).await.map_err(|_| Error::moving(&self.name))?;
        reply.await.map_err(|_| Error::Stopping)?
    }

    pub(super) fn hand_over(&self) {
        self.ending.cancel();
    }

    /// Once it has, no commit of the loop's is under way.
    pub(super) fn has_ended(&self) -> bool {
        self.inbox.is_closed()
    }
}
