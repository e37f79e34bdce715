//! `tierce handler`.

use clap::Subcommand;
use serde_json::Value;
use tierce_proto::{ListHandlersRequest, OfferedHandler};

use crate::{
    api::Api,
    error::Result,
    help::filled,
    output::{self, Fields, Format, Line, Table, Tone, time},
    submit::app_and_call,
};

/// Look at the handlers that workers offer
#[derive(Subcommand)]
#[command(before_help = "
    tierce handler list
    tierce handler show shop/billing.settle")]
pub enum Command {
    /// List the handlers that workers offer or once offered
    #[command(before_help = "
        tierce handler list
        tierce handler list --app shop")]
    List {
        /// Only this app's
        #[arg(long, value_parser = filled())]
        app: Option<String>,
    },
    /// Show a handler's overloads, with their parameters and documentation
    #[command(before_help = "
        tierce handler show shop/billing.settle
        tierce handler show 'shop/billing.settle(date,int64)'")]
    Show {
        /// The handler; a whole signature selects one overload
        #[arg(value_name = "APP/BEAN.METHOD", value_parser = app_and_call)]
        handler: (String, String),
    },
}

impl Command {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let list = async |app, call| api.ask(api.apps().list_handlers(ListHandlersRequest { app, call })).await;
        match self {
            Self::List { app } => {
                let list = list(app.unwrap_or_default(), String::new()).await?;
                let none = "No handlers yet. A worker offers them when it registers.";
                format.show(&list, || output::print_table(table(&list.handlers), none))
            }
            Self::Show { handler: (app, call) } => {
                let list = list(app, call).await?;
                let overloads = || list.handlers.iter().map(details).collect::<Vec<_>>();
                format.show(&list, || output::print(overloads().join(&Line::default())))
            }
        }
    }
}

fn table(handlers: &[OfferedHandler]) -> Table {
    let mut table = Table::new(&["HANDLER", "WORKERS", "PURPOSE"]).ending_in_remark();
    for offered in handlers {
        let purpose = offered.handler.as_ref().and_then(|handler| handler.doc.lines().next()).unwrap_or_default();
        table.row([name(offered).into(), workers(offered), purpose.into()]);
    }
    table
}

fn details(offered: &OfferedHandler) -> Vec<Line> {
    let handler = offered.handler.clone().unwrap_or_default();
    let parameters = handler.parameters.iter().map(|parameter| {
        vec![
            Line::from(&parameter.name),
            Line::from(&parameter.r#type),
            Line::toned(Tone::Quiet, shape(&parameter.schema)),
        ]
    });
    let mut fields = Fields::default();
    fields.add("handler", Line::toned(Tone::Strong, name(offered)));
    fields.add_lines("purpose", handler.doc.lines());
    fields.add_lines("parameters", output::align(parameters.collect()));
    fields.add("workers", workers(offered));
    fields.add("registered", time::moment(offered.offered_at));
    fields.lines()
}

/// The schema, where it says more than a type's name does: for fields and for a choice of values.
fn shape(schema: &str) -> String {
    let Ok(Value::Object(mut schema)) = serde_json::from_str(schema) else { return String::new() };
    if !["properties", "enum", "oneOf", "$defs"].iter().any(|keyword| schema.contains_key(*keyword)) {
        return String::new();
    }
    schema.retain(|keyword, _| !["$schema", "title"].contains(&keyword.as_str()));
    Value::Object(schema).to_string()
}

/// As `call` and `submit` take it.
fn name(offered: &OfferedHandler) -> String {
    format!("{}/{}", offered.app, offered.signature)
}

fn workers(offered: &OfferedHandler) -> Line {
    Line::toned(if offered.workers == 0 { Tone::Warning } else { Tone::Plain }, offered.workers.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_is_shown_only_where_it_adds_to_the_type() {
        assert_eq!(shape(r#"{"title":"Date","type":"string","format":"date"}"#), "");
        assert_eq!(shape(r#"{"title":"Side","enum":["buy","sell"]}"#), r#"{"enum":["buy","sell"]}"#);
    }
}
