//! Bounds on what takes more of a node than its request's bytes show.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use tonic::Status;

use crate::model::limits::{DIAL_BACKS, OPEN_STREAMS};

pub struct Room {
    open_streams: Arc<Semaphore>,
    dial_backs: Semaphore,
}

impl Room {
    pub(super) fn for_open_stream(&self) -> Result<OwnedSemaphorePermit, Status> {
        self.open_streams.clone().try_acquire_owned().map_err(|_| full(OPEN_STREAMS, "streams with no token"))
    }

    pub(super) fn for_dial_back(&self) -> Result<SemaphorePermit<'_>, Status> {
        self.dial_backs.try_acquire().map_err(|_| full(DIAL_BACKS, "registrations under way"))
    }
}

impl Default for Room {
    fn default() -> Self {
        Self { open_streams: Semaphore::new(OPEN_STREAMS).into(), dial_backs: Semaphore::new(DIAL_BACKS) }
    }
}

fn full(limit: usize, what: &str) -> Status {
    Status::resource_exhausted(format!("the node is at the limit of {limit} {what}; try again a little later"))
}
