//! `tierce ledger`.

mod prepare;
mod skip;
mod view;

use clap::{Args, Subcommand};
use tierce_proto::{EntryRequest, ListEntriesRequest, ListEntriesResponse, TicketRequest};

use crate::{
    api::{Api, Span},
    error::Result,
    help::filled,
    output::{self, Format, Line, Tone},
};

/// Stop duplicate and outdated calls to outside systems
#[derive(Subcommand)]
#[command(before_help = "
    tierce ledger prepare shop erp://orders order-7 --timestamp 2027-03-01
    tierce ledger complete shop TICKET
    tierce ledger list --state unknown")]
pub enum Command {
    Prepare(prepare::Prepare),
    /// Record that a ticket's call went through
    #[command(before_help = "tierce ledger complete shop TICKET")]
    Complete(Ticket),
    /// Record that a ticket's call did not go through
    #[command(before_help = "tierce ledger fail shop TICKET")]
    Fail(Ticket),
    /// Start a ticket's lease again
    #[command(before_help = "tierce ledger renew shop TICKET")]
    Renew(Ticket),
    /// List entries, by app, URI and key
    #[command(before_help = "
        tierce ledger list --app shop --uri erp://
        tierce ledger list --state unknown --json")]
    List {
        /// Only this app's
        #[arg(long, value_parser = filled())]
        app: Option<String>,
        /// Only those whose URI starts with this
        #[arg(long, value_name = "PREFIX", value_parser = filled())]
        uri: Option<String>,
        /// Only those that are processing, completed, failed or unknown
        #[arg(long, value_parser = filled())]
        state: Option<String>,
        /// At most this many
        #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
    },
    /// Show an entry
    #[command(before_help = "tierce ledger show shop erp://orders/status order-7")]
    Show(Name),
    /// Unlock an entry whose holder is gone, which leaves it unknown
    #[command(before_help = "tierce ledger release shop erp://orders/status order-7")]
    Release(Name),
    #[command(subcommand)]
    Skip(skip::Command),
}

#[derive(Args)]
pub struct Name {
    /// The app that makes the call
    app: String,
    /// The operation, such as erp://orders/status
    uri: String,
    /// What the call is about, such as order-7
    #[arg(allow_negative_numbers = true)]
    key: String,
}

#[derive(Args)]
pub struct Ticket {
    /// The app that makes the call
    app: String,
    /// The ticket that `prepare` printed
    ticket: String,
}

impl Ticket {
    fn request(&self) -> TicketRequest {
        TicketRequest { app: self.app.clone(), ticket: self.ticket.clone() }
    }
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let mut ledger = api.ledger();
        let entry = match self {
            Self::Prepare(prepare) => return prepare.execute(api, format).await,
            Self::Skip(command) => return command.execute(api, format).await,
            Self::List { app, uri, state, limit } => {
                let [app, uri, state] = [app, uri, state].map(Option::unwrap_or_default);
                return list(api, format, ListEntriesRequest { app, uri, state, limit, page: String::new() }).await;
            }
            Self::Show(Name { app, uri, key }) => {
                let entry = api.ask(ledger.get_entry(EntryRequest { app, uri, key })).await?;
                return format.show(&entry, || output::print(view::details(&entry)));
            }
            Self::Complete(ticket) => api.insist(async || ledger.complete(ticket.request()).await).await?,
            Self::Fail(ticket) => api.insist(async || ledger.fail(ticket.request()).await).await?,
            Self::Renew(ticket) => api.insist(async || ledger.renew(ticket.request()).await).await?,
            // Only once: a repeat could release the next holder.
            Self::Release(Name { app, uri, key }) => api.ask(ledger.release(EntryRequest { app, uri, key })).await?,
        };
        output::say(view::outcome(&entry));
        format.show_json(&entry)
    }
}

/// The request's limit is the one for all pages together.
async fn list(api: &Api, format: Format, request: ListEntriesRequest) -> Result {
    let call = async |Span { page, limit }| {
        api.ledger().list_entries(ListEntriesRequest { page, limit, ..request.clone() }).await
    };
    let (entries, next_page) =
        api.pages(Span::first(request.limit), call, |page| (page.entries, page.next_page)).await?;
    let all = ListEntriesResponse { entries, next_page };
    format.show(&all, || {
        let is_filtered = [&request.app, &request.uri, &request.state].iter().any(|filter| !filter.is_empty());
        output::print_table(view::table(&all.entries), if is_filtered { "No entries match." } else { "No entries." })?;
        if !all.next_page.is_empty() {
            output::say(Line::toned(
                Tone::Quiet,
                format!("These are the first {}. --limit shows more.", request.limit),
            ));
        }
        Ok(())
    })
}
