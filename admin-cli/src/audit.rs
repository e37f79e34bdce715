//! `tierce audit`.

use clap::Args;
use tierce_proto::{AuditEntry, ListAuditRequest, ListAuditResponse};

use crate::{
    api::{Api, Span},
    error::Result,
    help::filled,
    output::{self, Format, Line, Table, Tone, time},
};

/// List who changed what, newest first
#[derive(Args)]
#[command(before_help = "
    tierce audit
    tierce audit --target shop/nightly
    tierce audit --app shop --action run.retry --since 7d
    tierce audit --caller ana --limit 5000 --json")]
pub struct Audit {
    /// At most this many
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Go on where a list ended; it prints this, and --json has it as `next_page`
    #[arg(long, value_parser = filled())]
    page: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Filters")]
struct Filters {
    /// Only this app's entries
    #[arg(long, value_parser = filled())]
    app: Option<String>,
    /// Only those of the token with this name
    #[arg(long, value_name = "NAME", value_parser = filled())]
    caller: Option<String>,
    /// Only this action, such as task.edit; or all on a task, run, endpoint, ledger, limit, calendar, app or token
    #[arg(long, value_parser = filled())]
    action: Option<String>,
    /// Only those on this APP/NAME, run id, ledger URI, app or token
    #[arg(long, value_parser = filled())]
    target: Option<String>,
    /// Only those made at or after this time; a duration, such as 2h, means that long ago
    #[arg(long, value_name = "TIME", value_parser = filled(), allow_hyphen_values = true)]
    since: Option<String>,
    /// Only those made before this time, or more than this long ago
    #[arg(long, value_name = "TIME", value_parser = filled(), allow_hyphen_values = true)]
    until: Option<String>,
}

impl Audit {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let Self { limit, page, filters } = self;
        let none = if filters == Filters::default() { "No entries." } else { "No entries match." };
        let request = filters.request();
        let call = async |Span { page, limit }| {
            api.access().list_audit(ListAuditRequest { page, limit, ..request.clone() }).await
        };
        let span = Span { page: page.unwrap_or_default(), limit };
        let (entries, next_page) = api.pages(span, call, |page| (page.entries, page.next_page)).await?;
        let all = ListAuditResponse { entries, next_page };
        format.show(&all, || {
            output::print_table(table(&all.entries), none)?;
            if !all.next_page.is_empty() {
                let more = format!("There are older ones. Raise --limit, or go on with --page {}", all.next_page);
                output::say(Line::toned(Tone::Quiet, more));
            }
            Ok(())
        })
    }
}

impl Filters {
    fn request(self) -> ListAuditRequest {
        let [app, caller, action, target, since, until] =
            [self.app, self.caller, self.action, self.target, self.since, self.until].map(Option::unwrap_or_default);
        ListAuditRequest { app, caller, action, target, since, until, zone: time::reader_zone(), ..Default::default() }
    }
}

fn table(entries: &[AuditEntry]) -> Table {
    let mut table = Table::new(&["TIME", "CALLER", "ACTION", "APP", "TARGET", "DETAIL"]).ending_in_remark();
    for entry in entries {
        let at = time::instant(entry.at).map(time::local).unwrap_or_default();
        table.row([&at, &entry.caller, &entry.action, &entry.app, &entry.target, &entry.detail].map(Line::from));
    }
    table
}
