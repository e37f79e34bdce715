//! `tierce ledger skip`.

use clap::{Args, Subcommand};
use tierce_proto::{EditSkipPatternsRequest, ListSkipPatternsRequest};

use crate::{
    api::Api,
    error::Result,
    help::filled,
    output::{self, Format, Line, count},
};

/// Switch off calls to some URIs, by having them answered `skipped`
#[derive(Subcommand)]
#[command(before_help = "
    tierce ledger skip add shop 'erp://*'
    tierce ledger skip list shop")]
pub enum Command {
    /// Answer `skipped` for the URIs that match
    #[command(before_help = "tierce ledger skip add shop 'erp://*' crm://contacts/update")]
    Add(Patterns),
    /// Drop patterns
    #[command(before_help = "tierce ledger skip remove shop 'erp://*'")]
    Remove(Patterns),
    /// Print an app's patterns, one a line
    #[command(before_help = "tierce ledger skip list shop")]
    List {
        /// The app
        app: String,
    },
}

#[derive(Args)]
pub struct Patterns {
    /// The app
    app: String,
    /// A whole URI, with * for any text; put it in quotes
    #[arg(value_name = "PATTERN", required = true, value_parser = filled())]
    patterns: Vec<String>,
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let edit = async |app: &String, add, remove| {
            api.ask(api.ledger().edit_skip_patterns(EditSkipPatternsRequest { app: app.clone(), add, remove })).await
        };
        let (skips, app) = match self {
            Self::Add(Patterns { app, patterns }) => (edit(&app, patterns, Vec::new()).await?, app),
            Self::Remove(Patterns { app, patterns }) => (edit(&app, Vec::new(), patterns).await?, app),
            Self::List { app } => {
                (api.ask(api.ledger().list_skip_patterns(ListSkipPatternsRequest { app: app.clone() })).await?, app)
            }
        };
        format.show(&skips, || {
            match skips.patterns.len() {
                0 => output::say(format!("{app} skips no URI.")),
                patterns => output::say(format!("{app} skips the URIs of {}:", count(patterns, "pattern"))),
            }
            output::print(skips.patterns.iter().map(Line::from))
        })
    }
}
