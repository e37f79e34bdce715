//! The gRPC services and the probes. Changes go to the app's engine as commands; lists read the store.

mod access;
mod alerts;
mod apps;
mod calendars;
mod callbacks;
mod define;
mod definitions;
mod gate;
mod insights;
mod intake;
mod json;
mod ledger;
mod lineage;
mod logs;
mod long_poll;
mod metrics;
mod nodes;
mod parts;
mod probes;
mod quotas;
mod results;
mod revisions;
mod room;
mod rules;
mod runs;
mod scope;
mod search;
mod session;
mod sign_in;
mod status;
mod tasks;
mod throttles;
mod trace;
mod tree;
mod troubles;
mod visitor;
mod why;
mod workers;

use std::{sync::Arc, time::Duration};

use axum::{Router, middleware};
use tierce_proto::{
    access_server::AccessServer, alerts_server::AlertsServer, apps_server::AppsServer,
    calendars_server::CalendarsServer, callbacks_server::CallbacksServer, definitions_server::DefinitionsServer,
    insights_server::InsightsServer, ledger_server::LedgerServer, limits_server::LimitsServer, logs_server::LogsServer,
    nodes_server::NodesServer, runs_server::RunsServer, tasks_server::TasksServer, troubles_server::TroublesServer,
    workers_server::WorkersServer,
};
use tokio_util::sync::CancellationToken;
use tonic::{Response, Status, service::Routes};

pub use json::http_status;
pub use quotas::Quotas;
pub use rules::is_api;
pub use session::Session;
pub use sign_in::Entrance;
pub use visitor::{Standing, Visitor};

use crate::{
    model::{PublicUrl, Refusal, RunId, TokenHash, limits, optional},
    node::Node,
    schedule::{Zone, parse_past, parse_time},
};

pub struct Api {
    pub node: Node,
    /// Of the secret with which other nodes call this one.
    pub node_secret: TokenHash,
    pub quotas: Quotas,
    pub room: room::Room,
    pub retention: Duration,
    pub public_url: PublicUrl,
    /// Otherwise it is a guess, and a caller knows better how it reached the center.
    pub is_public_url_given: bool,
    /// Ends long polls and readiness, so that a shutdown need not wait for them.
    pub closing: CancellationToken,
}

type Reply<T> = Result<Response<T>, Status>;

impl Api {
    /// Each request must bring its connection's [`Visitor`].
    pub fn routes(self: &Arc<Self>) -> Router {
        macro_rules! service {
            ($server:ident) => {
                $server::from_arc(self.clone()).max_decoding_message_size(limits::REQUEST_BYTES)
            };
        }
        let routes = Routes::new(service!(TasksServer))
            .add_service(service!(RunsServer))
            .add_service(service!(LogsServer))
            .add_service(service!(CallbacksServer))
            .add_service(service!(LedgerServer))
            .add_service(service!(LimitsServer))
            .add_service(service!(CalendarsServer))
            .add_service(service!(DefinitionsServer))
            .add_service(service!(WorkersServer))
            .add_service(service!(AppsServer))
            .add_service(service!(TroublesServer))
            .add_service(service!(AlertsServer))
            .add_service(service!(InsightsServer))
            .add_service(service!(AccessServer))
            // It carries a request of the largest size, and a little more.
            .add_service(service!(NodesServer).max_decoding_message_size(2 * limits::REQUEST_BYTES));
        let routes = probes::add_to(routes, self).prepare().into_axum_router();
        routes.layer(middleware::from_fn_with_state(self.clone(), gate::guard))
    }

    fn zone(&self, named: &str) -> Result<Zone, Refusal> {
        Ok(optional(named)?.unwrap_or_else(|| self.node.settings().zone.clone()))
    }

    /// The lowest id that is made at a time, or at a duration ago.
    fn first_id_at(&self, field: &str, text: &str, zone: &Zone) -> Result<Option<RunId>, Refusal> {
        let at = (!text.is_empty()).then(|| parse_past(text, zone, self.node.clock().now().wall, parse_time));
        Ok(at.transpose().map_err(|invalid| Refusal::from(invalid).at(field))?.map(RunId::first_at))
    }
}

fn page_size(limit: u32, default: usize) -> Result<usize, Refusal> {
    match limit {
        0 => Ok(default),
        1..=limits::PAGE_ITEMS => Ok(limit as usize),
        _ => Err(Refusal::Invalid(format!(
            "a page of {limit} is over the limit of {}; follow `next_page` for more",
            limits::PAGE_ITEMS
        ))),
    }
}
