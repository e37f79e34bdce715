//! The flags that select runs, and the pages of what they select.

use clap::Args;
use tierce_proto::{ListRunsRequest, ListRunsResponse};

use crate::{
    api::{Api, PAGE_LIMIT},
    error::Result,
    help::filled,
    output::time,
};

#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Only this app's runs
    #[arg(long, value_parser = filled())]
    app: Option<String>,
    /// Only this task's
    #[arg(long, value_name = "APP/NAME", value_parser = filled())]
    task: Option<String>,
    /// Only those that are waiting, running, succeeded, failed, parked, cancelled or skipped
    #[arg(long, value_parser = filled())]
    state: Option<String>,
    /// Only the one that holds this idempotency key
    #[arg(long, value_parser = filled())]
    key: Option<String>,
    /// Only those made at or after this time; a duration, such as 2h, means that long ago
    #[arg(long, value_name = "TIME", value_parser = filled(), allow_hyphen_values = true)]
    since: Option<String>,
    /// Only those made before this time, or more than this long ago
    #[arg(long, value_name = "TIME", value_parser = filled(), allow_hyphen_values = true)]
    until: Option<String>,
}

impl Filters {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn request(self, limit: u32) -> ListRunsRequest {
        ListRunsRequest {
            app: self.app.unwrap_or_default(),
            task: self.task.unwrap_or_default(),
            state: self.state.unwrap_or_default(),
            key: self.key.unwrap_or_default(),
            since: self.since.unwrap_or_default(),
            until: self.until.unwrap_or_default(),
            zone: time::reader_zone(),
            limit,
            ..Default::default()
        }
    }
}

/// Reads a list page by page. The request's limit is the one for all pages together.
pub struct Pages(ListRunsRequest);

impl Pages {
    pub fn new(request: ListRunsRequest) -> Self {
        Self(request)
    }

    pub async fn next(&mut self, api: &Api) -> Result<Option<ListRunsResponse>> {
        let Self(rest) = self;
        if rest.limit == 0 {
            return Ok(None);
        }
        let request = ListRunsRequest { limit: rest.limit.min(PAGE_LIMIT), ..rest.clone() };
        let page = api.ask(api.runs().list_runs(request)).await?;
        rest.limit = if page.next_page.is_empty() { 0 } else { rest.limit.saturating_sub(page.runs.len() as u32) };
        rest.page.clone_from(&page.next_page);
        Ok(Some(page))
    }
}
