//! What a person can do to a run.

use maud::{Markup, html};
use tierce_proto as pb;
use tonic::Status;

use crate::{
    console::{page::Page, widgets::*},
    model::State,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Retry,
    Cancel,
    Resolve,
}

impl Verb {
    pub const ALL: [Self; 3] = [Self::Retry, Self::Resolve, Self::Cancel];

    /// Its call, its label, and what it has done.
    pub fn words(self) -> [&'static str; 3] {
        match self {
            Self::Retry => ["Runs/RetryRun", "Retry", "Retried"],
            Self::Cancel => ["Runs/CancelRun", "Cancel", "Cancelled"],
            Self::Resolve => ["Runs/ResolveRun", "Resolve", "Resolved"],
        }
    }

    pub fn suits(self, state: State) -> bool {
        match state {
            State::Waiting | State::Parked => true,
            State::Failed | State::Cancelled => self == Self::Retry,
            State::Running => self == Self::Cancel,
            _ => false,
        }
    }

    /// What its dialog says and asks.
    pub fn fields(self) -> Markup {
        html! {
            @match self {
                Self::Retry => p { "A run that has ended starts afresh on its tiers. One that waits starts now." },
                Self::Cancel => p { "A handler that is running is told to stop. Children go with their parent." },
                Self::Resolve => {
                    p { "For work that you have dealt with in another way. Nothing is called." }
                    label.check { input type="checkbox" name="failed"; "End as failed, not as succeeded" }
                }
            }
            (input("Note", "note", "Why, for those who look later"))
        }
    }

    pub async fn apply(self, page: &Page<'_>, id: String) -> Result<(), Status> {
        let (mut runs, form, note) = (page.api.runs(), &page.form, page.form.text("note"));
        match self {
            Self::Retry => {
                let (args, replace_args) = (form.all("arg"), form.has("replace_args"));
                let request =
                    pb::RetryRunRequest { id, note, args, replace_args, to: form.text("to"), ..Default::default() };
                runs.retry_run(request).await
            }
            Self::Cancel => runs.cancel_run(pb::CancelRunRequest { id, note }).await,
            Self::Resolve => runs.resolve_run(pb::ResolveRunRequest { id, note, failed: form.has("failed") }).await,
        }
        .map(drop)
    }
}
