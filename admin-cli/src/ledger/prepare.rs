//! `tierce ledger prepare`, whose decision is its exit code.

use clap::Args;
use tierce_proto::{PrepareRequest, prepare_response::Decision};
use uuid::Uuid;

use super::Name;
use crate::{
    api::Api,
    error::{Error, Result},
    help::filled,
    output::{self, Format, Line, Tone, time},
};

/// Ask whether a call to an outside system may be made
#[derive(Args)]
#[command(before_help = "
    tierce ledger prepare shop erp://orders/status order-7 \\
        --timestamp 2027-03-01T09:00:00Z --lease 5m")]
#[command(after_help = "\
It prints one of these:
  granted TICKET    exit 0   make the call, then complete or fail the ticket
  duplicate         exit 3   a call with this timestamp has completed
  outdated          exit 3   the entry has a later timestamp
  skipped           exit 3   calls to this URI are switched off
  uncertain TICKET  exit 4   an earlier try may have gone through; check first
  locked            exit 75  another ticket holds the entry; ask again later")]
pub struct Prepare {
    #[command(flatten)]
    name: Name,
    /// When the change that the call tells of happened: RFC 3339, or a local time in your zone
    #[arg(long, value_name = "TIME", value_parser = filled())]
    timestamp: String,
    /// How long the ticket locks the entry unless it is renewed, from 1s to 24h [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = filled(), allow_hyphen_values = true)]
    lease: Option<String>,
    /// Given again after a lost reply, it gets the same ticket [default: a random one]
    #[arg(long, value_name = "ID", value_parser = filled())]
    request_id: Option<String>,
}

impl Prepare {
    pub async fn execute(self, api: &Api, format: Format) -> Result {
        let Self { name: Name { app, uri, key }, timestamp, lease, request_id } = self;
        let (lease, request_id) = (lease.unwrap_or_default(), request_id.unwrap_or_else(|| Uuid::new_v4().to_string()));
        let request = PrepareRequest { app, uri, key, timestamp, lease, request_id, zone: time::reader_zone() };
        let answer = match api.insist(async || api.ledger().prepare(request.clone()).await).await {
            Err(Error::Away(cause) | Error::Busy(cause)) => {
                let id = output::quote(&request.request_id);
                return Err(Error::Away(format!("{cause}\nIt is safe to repeat this command with --request-id {id}")));
            }
            answer => answer?,
        };
        let code = exit_code(answer.decision()).ok_or_else(|| {
            Error::Failed("the center's decision is unknown to this command; use a `tierce` as new as it".into())
        })?;
        let line = format!("{} {}", answer.decision().as_str_name(), answer.ticket);
        let printed = format.show(&answer, || output::print_text(line.trim_end()));
        if answer.decision() == Decision::Uncertain {
            let warning = "An earlier try of this call may have gone through. Check the other system first.";
            output::say(Line::toned(Tone::Warning, warning));
        }
        // A closed pipe exits with 0, which must not stand in for another decision.
        if code == 0 { printed } else { Err(Error::Exit(code)) }
    }
}

fn exit_code(decision: Decision) -> Option<u8> {
    match decision {
        Decision::Granted => Some(0),
        Decision::Duplicate | Decision::Outdated | Decision::Skipped => Some(3),
        Decision::Uncertain => Some(4),
        Decision::Locked => Some(75),
        Decision::Unspecified => None,
    }
}
