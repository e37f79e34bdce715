use std::sync::Mutex;

use tierce_proto::{ListResultsRequest, ListResultsResponse, RunResult, StageRequest};

use super::Ending;
use crate::{Error, Submission, context::Link, lock};

/// How an attempt ended, and the runs that the center would then make. There are none unless it succeeded.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FanOut {
    /// How it ended.
    pub ending: Ending,
    /// What it gave to [`Context::fan_out`](crate::Context::fan_out), in order.
    pub children: Vec<Submission>,
    /// What it last gave to [`Context::reduce`](crate::Context::reduce).
    pub reduce: Option<Submission>,
}

/// Stands in for the center of one attempt.
pub(super) struct TestCenter {
    results: Vec<RunResult>,
    chunks: Mutex<Vec<StageRequest>>,
}

impl TestCenter {
    pub fn new(mut results: Vec<RunResult>) -> Self {
        results.sort_by(|a, b| (&a.task, a.index).cmp(&(&b.task, b.index)));
        Self { results, chunks: Mutex::default() }
    }

    pub fn fan_out(&self, ending: Ending) -> FanOut {
        let mut fan_out = FanOut { ending, children: Vec::new(), reduce: None };
        if matches!(fan_out.ending, Ending::Succeeded(_)) {
            for chunk in lock(&self.chunks).drain(..) {
                fan_out.children.extend(chunk.children.into_iter().map(Submission::from_message));
                fan_out.reduce = chunk.reduce.map(Submission::from_message).or(fan_out.reduce);
            }
        }
        fan_out
    }
}

#[tonic::async_trait]
impl Link for TestCenter {
    async fn stage(&self, chunk: StageRequest) -> Result<(), Error> {
        lock(&self.chunks).push(chunk);
        // As a real call does, so that a test can cancel a long fan-out.
        tokio::task::yield_now().await;
        Ok(())
    }

    async fn list_results(&self, request: ListResultsRequest) -> Result<ListResultsResponse, Error> {
        let wanted = self.results.iter().filter(|run| request.task.is_empty() || run.task == request.task);
        Ok(ListResultsResponse { results: wanted.cloned().collect(), next_page: String::new() })
    }

    fn may_heal(&self, _: &Error) -> bool {
        false
    }
}
