//! Finds tasks. Their apps' owners say which pass the filters, and the store has the rest.

use tierce_proto as pb;
use tonic::Status;

use super::Api;
use crate::model::{AppName, StoredTask, TaskName, Token, limits};

/// Whether the store cannot answer it alone.
pub fn is_search(request: &pb::ListTasksRequest) -> bool {
    request.with_total || request.paused || request.broken || request.failing || !request.search.is_empty()
}

impl Api {
    /// The tasks of one page, and the rest of the answer.
    pub(super) async fn search_tasks(
        &self,
        token: &Token,
        request: &pb::ListTasksRequest,
        after: Option<TaskName>,
        limit: usize,
    ) -> Result<(Vec<StoredTask>, pb::ListTasksResponse), Status> {
        limits::check_size("the search", request.search.len(), limits::SEARCH_BYTES, "give fewer words")?;
        let within = |app: &AppName| {
            let (page, limit) = match after.as_ref().filter(|after| after.app() >= *app) {
                Some(after) if after.app() > *app => (String::new(), 0),
                after => (after.map(TaskName::to_string).unwrap_or_default(), limit as u32 + 1),
            };
            pb::ListTasksRequest { page, limit, ..request.clone() }
        };
        let (found, missing_apps) = self.gather_answers(token, &request.app, within).await?;
        let names = found.iter().flat_map(|app| &app.names).take(limit + 1).map(|name| name.parse());
        let names: Vec<TaskName> = names.collect::<Result<_, _>>()?;
        let (tasks, covered) = self.node.store().named_tasks(&names[..names.len().min(limit)]).await?;
        let last = names[..covered].last().filter(|_| covered < names.len());
        let (next_page, total) = (last.map(TaskName::to_string), found.iter().map(|app| app.total).sum());
        let (next_page, total) = (next_page.unwrap_or_default(), request.with_total.then_some(total));
        Ok((tasks, pb::ListTasksResponse { tasks: Vec::new(), next_page, total, missing_apps }))
    }
}
