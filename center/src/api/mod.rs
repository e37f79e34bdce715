//! The gRPC services and the probes. Changes go to the app's engine as commands; lists read the store.

mod access;
mod apps;
mod callbacks;
mod ledger;
mod long_poll;
mod nodes;
mod probes;
mod runs;
mod status;
mod tasks;
mod workers;

use std::{sync::Arc, time::Duration};

use tierce_proto::{
    apps_server::AppsServer, callbacks_server::CallbacksServer, ledger_server::LedgerServer, nodes_server::NodesServer,
    runs_server::RunsServer, tasks_server::TasksServer, workers_server::WorkersServer,
};
use tokio_util::sync::CancellationToken;
use tonic::{Response, Status, service::Routes};

pub use access::{ADMIN, Access};

use crate::{
    model::{AppName, Refusal, limits, optional},
    node::Node,
};

pub struct Api {
    pub node: Node,
    pub retention: Duration,
    /// Ends long polls and readiness, so that a shutdown need not wait for them.
    pub closing: CancellationToken,
}

type Reply<T> = Result<Response<T>, Status>;

const LONGEST_PAGE: u32 = 1000;

impl Api {
    pub fn routes(self: &Arc<Self>, access: Access) -> Routes {
        macro_rules! service {
            ($server:ident) => {
                $server::from_arc(self.clone()).max_decoding_message_size(limits::REQUEST_BYTES)
            };
        }
        let routes = Routes::new(service!(TasksServer))
            .add_service(service!(RunsServer))
            .add_service(service!(CallbacksServer))
            .add_service(service!(LedgerServer))
            .add_service(service!(WorkersServer))
            .add_service(service!(AppsServer))
            // It carries a request of the largest size, and a little more.
            .add_service(service!(NodesServer).max_decoding_message_size(2 * limits::REQUEST_BYTES));
        access.guard(probes::add_to(routes, self).prepare().into_axum_router()).into()
    }

    /// The app that a list is for, or with none named, every app.
    async fn listed_apps(&self, app: &str) -> Result<Vec<AppName>, Refusal> {
        Ok(match optional(app)? {
            Some(app) => vec![app],
            None => self.node.apps().await.into_iter().map(|(app, _)| app).collect(),
        })
    }

    async fn check_filter(&self, app: Option<&AppName>) -> Result<(), Status> {
        if let Some(app) = app {
            self.node.check_app(app).await?;
        }
        Ok(())
    }
}

fn page_size(limit: u32, default: usize) -> Result<usize, Refusal> {
    match limit {
        0 => Ok(default),
        1..=LONGEST_PAGE => Ok(limit as usize),
        _ => Err(Refusal::Invalid(format!(
            "a page of {limit} is over the limit of {LONGEST_PAGE}; follow `next_page` for more"
        ))),
    }
}
