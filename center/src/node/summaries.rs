//! Searches and timelines. Each takes a copy of the app's tasks in one turn, and works on it while others go on.

use std::sync::Arc;

use tierce_proto as pb;
use tokio::task::spawn_blocking;

use super::{App, Error, Request};
use crate::{
    engine::{ReadDirectory, ReadProspects},
    model::{Caller, instant},
};

/// Up to this many tasks take less time than a change of thread.
const FEW_TASKS: usize = 256;

/// Its `page` and `limit` are within the one app.
impl Request for pb::ListTasksRequest {
    const KIND: &str = "ListTasksRequest";
    type Reply = pb::FoundTasks;

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn run(self: Arc<Self>, app: &App, caller: &Caller) -> Result<pb::FoundTasks, Error> {
        let (directory, failing) = app.decide(caller, Arc::new(ReadDirectory { with_failing: self.failing })).await?;
        work_on(directory.size(), move || directory.search(&self, &failing)).await
    }
}

impl Request for pb::CountSlots {
    const KIND: &str = "CountSlots";
    type Reply = pb::Timeline;

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn run(self: Arc<Self>, app: &App, caller: &Caller) -> Result<pb::Timeline, Error> {
        let prospects = app.decide(caller, Arc::new(ReadProspects)).await?;
        let (mut outlooks, now) = (app.outlooks.clone().lock_owned().await, instant::from_micros(self.now));
        work_on(prospects.directory.size(), move || outlooks.timeline(&prospects, now)).await
    }
}

async fn work_on<T: Send + 'static>(tasks: usize, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
    if tasks <= FEW_TASKS { Ok(work()) } else { spawn_blocking(work).await.map_err(|_| Error::Stopping) }
}
