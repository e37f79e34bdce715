//! The worker's calls to the center: registration, then reports until it leaves.

use std::{convert::Infallible, sync::Arc, time::Duration};

use tierce_proto::{RegisterRequest, ReportRequest, workers_client::WorkersClient};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until},
};
use tonic::Code;

use super::{holdings::Holdings, outage::Outage};
use crate::{Connection, Error, backoff::Backoff};

/// For a node that is slow. The keepalive finds a frozen one much sooner.
const CALL_DEADLINE: Duration = Duration::from_secs(15);
/// A last report with no outcomes is only a courtesy.
const FAREWELL_DEADLINE: Duration = Duration::from_secs(2);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
const DEFAULT_HEARTBEAT: Duration = Duration::from_secs(1);
const SHORTEST_HEARTBEAT: Duration = Duration::from_millis(10);

pub(super) struct Reporter {
    registration: RegisterRequest,
    connection: Connection,
    holdings: Arc<Holdings>,
    outage: Outage,
    heartbeat: Duration,
    progress_due: Instant,
    /// Sets the puller going.
    pub pull_wanted: Arc<Notify>,
}

/// What follows an answered report.
enum Next {
    Wait { told_draining: bool },
    RegisterAgain,
    Leave,
}

impl Reporter {
    pub fn new(registration: RegisterRequest, connection: Connection, holdings: Arc<Holdings>, outage: Outage) -> Self {
        Self {
            registration,
            connection,
            holdings,
            outage,
            heartbeat: DEFAULT_HEARTBEAT,
            progress_due: Instant::now(),
            pull_wanted: Arc::default(),
        }
    }

    /// Returns `Ok` once the worker has drained and left.
    pub async fn run(mut self) -> Result<(), Error> {
        // A registration that is cut short may have been stored and even used, so the reports still follow.
        let draining = self.holdings.signals.draining.clone();
        draining.run_until_cancelled(self.register_first()).await.transpose()?;
        if self.registration.pull {
            self.pull_wanted.notify_one();
        }

        let mut backoff = Backoff::new();
        loop {
            let sent = Instant::now();
            let setback = match self.report().await {
                Ok(Next::Leave) => return Ok(()),
                Ok(Next::Wait { told_draining }) => {
                    self.outage.end(self.connection.url());
                    backoff = Backoff::new();
                    self.wait_for_news(sent, told_draining).await;
                    continue;
                }
                Ok(Next::RegisterAgain) => self.register().await.err(),
                Err(error) => Some(error),
            };
            match setback {
                Some(error) if self.connection.is_locked_out(&error) => return Err(error),
                Some(error) => self.outage.note(&error),
                None => {}
            }
            // Also after registering again, in case the center goes on asking for it.
            backoff.wait().await;
        }
    }

    /// Sends a second report beside the usual one, so that the center decides one while it commits the other.
    /// What an answer asks, or an error says, the usual one will also hear.
    pub fn relieve(&self) -> impl Future<Output = Infallible> + use<> {
        let (holdings, connection) = (self.holdings.clone(), self.connection.clone());
        let (app, worker_id) = (self.registration.app.clone(), self.registration.worker_id.clone());
        async move {
            let mut center = WorkersClient::new(connection.clone());
            loop {
                holdings.crowd().await;
                let (report, receipt) = holdings.lock().report(false);
                let report = ReportRequest { app: app.clone(), worker_id: worker_id.clone(), ..report };
                let is_acknowledged = connection.within(CALL_DEADLINE, center.report(report)).await.is_ok();
                holdings.settle(receipt, is_acknowledged);
                if !is_acknowledged {
                    sleep(DEFAULT_HEARTBEAT).await;
                }
            }
        }
    }

    async fn register_first(&mut self) -> Result<(), Error> {
        let mut backoff = Backoff::new();
        while let Err(error) = self.register().await {
            let needs_mending = matches!(
                error,
                Error::Untrusted(_) | Error::Refused { code: Code::InvalidArgument | Code::FailedPrecondition, .. }
            );
            if needs_mending || self.connection.is_locked_out(&error) {
                return Err(error);
            }
            self.outage.note(&error);
            backoff.wait().await;
        }
        self.outage.end(self.connection.url());
        Ok(())
    }

    async fn register(&mut self) -> Result<(), Error> {
        let (epoch, sequence) = self.holdings.lock().highest();
        let request = RegisterRequest { epoch, sequence, ..self.registration.clone() };
        let RegisterRequest { app, worker_id, address, pull, .. } = &self.registration;
        let mut center = WorkersClient::new(self.connection.clone());
        let response = self.connection.within(CALL_DEADLINE, center.register(request)).await?;
        let heartbeat = response.heartbeat.and_then(|heartbeat| Duration::try_from(heartbeat).ok());
        self.heartbeat = heartbeat.unwrap_or(DEFAULT_HEARTBEAT).max(SHORTEST_HEARTBEAT);
        tracing::info!(app, worker_id, address, pull, "registered with the center at {}", self.connection.url());
        Ok(())
    }

    async fn report(&mut self) -> Result<Next, Error> {
        let now = Instant::now();
        let with_progress = now >= self.progress_due;
        if with_progress {
            self.progress_due = now + PROGRESS_INTERVAL;
        }
        let (report, receipt) = self.holdings.lock().report(with_progress);
        let RegisterRequest { app, worker_id, .. } = &self.registration;
        let report = ReportRequest { app: app.clone(), worker_id: worker_id.clone(), ..report };
        let draining = report.draining;
        let is_last = draining && report.held == Some(report.outcomes.len() as u32);
        let mut center = WorkersClient::new(self.connection.clone());
        if is_last && report.outcomes.is_empty() {
            let _ = self.connection.within(FAREWELL_DEADLINE, center.report(report)).await;
            return Ok(Next::Leave);
        }
        let response = self.connection.within(CALL_DEADLINE, center.report(report)).await;
        self.holdings.settle(receipt, response.is_ok());
        let response = response?;
        if response.pull {
            self.pull_wanted.notify_one();
        }
        Ok(match (is_last, response.register_again) {
            (true, _) => Next::Leave,
            (false, true) => Next::RegisterAgain,
            (false, false) => Next::Wait { told_draining: draining },
        })
    }

    /// Returns at once for an outcome or a change in draining, soon for progress, and else for the heartbeat.
    async fn wait_for_news(&self, last_report: Instant, told_draining: bool) {
        let progress = async {
            sleep_until(self.progress_due).await;
            self.holdings.signals.progressed.notified().await;
        };
        tokio::select! {
            biased;
            () = self.holdings.news(told_draining) => {}
            () = progress => {}
            () = sleep(self.heartbeat.saturating_sub(last_report.elapsed())) => {}
        }
    }
}
