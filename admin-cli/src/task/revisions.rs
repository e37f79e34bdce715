//! `tierce task revisions`, `diff` and `rollback`.

use clap::{Args, Subcommand, builder::RangedI64ValueParser};
use tierce_proto::{CompareRevisionsRequest, ListRevisionsRequest, ListRevisionsResponse, RollBackTaskRequest};

use super::{Name, show::announce};
use crate::{
    api::{Api, Span},
    definitions::field_lines,
    error::Result,
    output::{self, Format, Table, time},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the definitions that a task has had, newest first
    #[command(before_help = "
        tierce task revisions shop/nightly
        tierce task revisions shop/nightly --limit 1 --json")]
    Revisions {
        #[command(flatten)]
        name: Name,
        /// At most this many [default: all]
        #[arg(long, value_name = "N", value_parser = from_one())]
        limit: Option<u32>,
    },
    /// Show how two revisions of a task differ
    #[command(before_help = "
        tierce task diff shop/nightly
        tierce task diff shop/nightly 1 3")]
    Diff {
        #[command(flatten)]
        name: Name,
        /// The first revision [default: the one before the latest]
        #[arg(value_parser = from_one())]
        from: Option<u32>,
        /// The second [default: the latest]
        #[arg(value_parser = from_one())]
        to: Option<u32>,
    },
    /// Make an earlier definition the next revision
    #[command(before_help = "
        tierce task rollback shop/nightly
        tierce task rollback shop/nightly --to 2 --if-revision 5")]
    #[command(after_help = "A task that was deleted comes back paused.")]
    Rollback {
        #[command(flatten)]
        name: Name,
        /// The revision to go back to [default: the one before the current, or a deleted task's last]
        #[arg(long, value_name = "N", value_parser = from_one())]
        to: Option<u32>,
        #[command(flatten)]
        basis: Basis,
        /// Accept a handler that no worker offers
        #[arg(long)]
        force: bool,
    },
}

#[derive(Args)]
pub struct Basis {
    /// Change nothing unless this is still the task's revision
    #[arg(long, value_name = "N", value_parser = from_one())]
    if_revision: Option<u32>,
}

impl Basis {
    /// As the API takes it.
    pub fn revision(&self) -> u32 {
        self.if_revision.unwrap_or_default()
    }
}

/// To the API, 0 is none.
fn from_one() -> RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..)
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        match self {
            Self::Revisions { name: Name { name }, limit } => {
                list(api, format, name, limit.map_or(Span::ALL, Span::first)).await
            }
            Self::Diff { name: Name { name }, from, to } => {
                let (from, to) = (from.unwrap_or_default(), to.unwrap_or_default());
                let request = CompareRevisionsRequest { name: name.clone(), from, to };
                let changes = api.ask(api.tasks().compare_revisions(request)).await?;
                let outcome = if changes.fields.is_empty() { ": no difference." } else { ":" };
                output::say(format!("{name}, from revision {} to {}{outcome}", changes.from, changes.to));
                format.show(&changes, || output::print(changes.fields.iter().flat_map(field_lines)))
            }
            Self::Rollback { name: Name { name }, to, basis, force } => {
                let request =
                    RollBackTaskRequest { name, to: to.unwrap_or_default(), if_revision: basis.revision(), force };
                let task = api.ask(api.tasks().roll_back_task(request)).await?;
                announce(api, format, &format!("Revision {} of", task.revision), &task).await
            }
        }
    }
}

async fn list(api: &Api, format: Format, name: String, span: Span) -> Result {
    let call = async |Span { page, limit }| {
        api.tasks().list_revisions(ListRevisionsRequest { name: name.clone(), page, limit }).await
    };
    let (revisions, next_page) = api.pages(span, call, |page| (page.revisions, page.next_page)).await?;
    let all = ListRevisionsResponse { revisions, next_page };
    let mut table = Table::new(&["REVISION", "STORED", "BY", "CHANGED"]).ending_in_remark();
    for revision in &all.revisions {
        let stored = time::instant(revision.revised_at).map(time::brief).unwrap_or_default();
        let cells = [revision.revision.to_string(), stored, revision.revised_by.clone(), revision.fields.join(", ")];
        table.row(cells.map(Into::into));
    }
    format.show(&all, || output::print(table.lines()))
}
