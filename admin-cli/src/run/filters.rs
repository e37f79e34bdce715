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
    /// Only the children of this run, and the run that reduces them
    #[arg(long, value_name = "ID", value_parser = filled())]
    parent: Option<String>,
    /// Only those that go to this endpoint
    #[arg(long, value_name = "APP/NAME", value_parser = filled())]
    endpoint: Option<String>,
    /// Only those that are waiting, running, succeeded, failed, parked, cancelled or skipped
    #[arg(long, value_parser = filled())]
    state: Option<String>,
    /// Only those whose last attempt has this text, in any case, in its error or its reply
    #[arg(long, value_name = "TEXT", value_parser = filled(), allow_hyphen_values = true)]
    error: Option<String>,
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
            parent: self.parent.unwrap_or_default(),
            endpoint: self.endpoint.unwrap_or_default(),
            error: self.error.unwrap_or_default(),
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
pub struct Pages {
    rest: ListRunsRequest,
    /// The center seeks an error's text among one page of runs, so a search asks for at least this many, however
    /// few it still wants.
    stride: u32,
}

impl Pages {
    pub fn new(request: ListRunsRequest) -> Self {
        Self { stride: if request.error.is_empty() { 0 } else { PAGE_LIMIT }, rest: request }
    }

    pub async fn next(&mut self, api: &Api) -> Result<Option<ListRunsResponse>> {
        let Self { rest, stride } = self;
        while rest.limit > 0 {
            let request = ListRunsRequest { limit: rest.limit.clamp(*stride, PAGE_LIMIT), ..rest.clone() };
            let page = api.in_bulk(async || api.runs().list_runs(request.clone()).await).await?;
            // Cutting a page that has too many would leave its `next_page` pointing past what was cut.
            let Some(wanted) = rest.limit.checked_sub(page.runs.len() as u32).or((*stride == 0).then_some(0)) else {
                *stride /= 2;
                continue;
            };
            rest.limit = if page.next_page.is_empty() { 0 } else { wanted };
            rest.page.clone_from(&page.next_page);
            return Ok(Some(page));
        }
        Ok(None)
    }
}

/// As many runs as the request's limit, from however many pages.
pub async fn newest(api: &Api, request: ListRunsRequest) -> Result<ListRunsResponse> {
    let (mut pages, mut all) = (Pages::new(request), ListRunsResponse::default());
    while let Some(page) = pages.next(api).await? {
        all.runs.extend(page.runs);
        (all.next_page, all.cursor) = (page.next_page, page.cursor);
    }
    Ok(all)
}
