//! The API's messages as JSON, under the names that the .proto files give their fields.

use prost_reflect::{DynamicMessage, MessageDescriptor};
use serde_json::{
    Serializer,
    ser::{CompactFormatter, Formatter, PrettyFormatter},
};
use tierce_center::model::contract::{CONTRACT, JSON_FORM};

use crate::error::{Error, Result};

pub trait Json: prost::Message + Sized {
    /// The message's full name.
    const NAME: &str;

    fn descriptor() -> MessageDescriptor {
        CONTRACT.get_message_by_name(Self::NAME).expect("a type has its message's name")
    }

    fn json(&self) -> Result<String> {
        serialize(self, PrettyFormatter::new())
    }

    fn json_line(&self) -> Result<String> {
        serialize(self, CompactFormatter)
    }
}

macro_rules! messages {
    ($($name:ident),*) => {$(
        impl Json for tierce_proto::$name {
            const NAME: &str = concat!("tierce.v1.", stringify!($name));
        }
    )*};
}

messages!(Status, App, ListAppsResponse, Worker, ListWorkersResponse, ListHandlersResponse);
messages!(Task, ListTasksResponse, DeleteTaskResponse, Run, ListRunsResponse);
messages!(Endpoint, ListEndpointsResponse, Secret, PrepareResponse, LedgerEntry, ListEntriesResponse, SkipPatterns);
messages!(Backfill, SlotExplanation, ListResultsResponse, Limit, ListLimitsResponse, Calendar, ListCalendarsResponse);
messages!(DefinitionSet, Plan, ListRevisionsResponse, RevisionChanges);
messages!(LogLine);
messages!(Channel, ListChannelsResponse, ListIncidentsResponse, ListTroublesResponse);
messages!(Token, SignInLink, CreateTokenResponse, ListTokensResponse, ListAuditResponse);

fn serialize<M: Json>(message: &M, formatter: impl Formatter) -> Result<String> {
    let failed = |error: &dyn std::error::Error| Error::Failed(format!("cannot write {} as JSON: {error}", M::NAME));
    let mut dynamic = DynamicMessage::new(M::descriptor());
    dynamic.transcode_from(message).map_err(|error| failed(&error))?;
    let mut bytes = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut bytes, formatter);
    dynamic.serialize_with_options(&mut serializer, &JSON_FORM).map_err(|error| failed(&error))?;
    String::from_utf8(bytes).map_err(|error| failed(&error))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tierce_proto::{Run, run::State};

    use super::*;

    #[test]
    fn a_run_has_the_protos_names_words_and_defaults() {
        let scheduled_at = Some(prost_types::Timestamp { seconds: 86_400, nanos: 0 });
        let run = Run { state: State::Parked.into(), scheduled_at, number: 7, ..Run::default() };
        let run: Value = serde_json::from_str(&run.json_line().unwrap()).unwrap();
        assert_eq!(
            json!([run["id"], run["state"], run["attempts"], run["scheduled_at"], run["number"]]),
            json!(["", "parked", [], "1970-01-02T00:00:00Z", 7])
        );
    }
}
