use std::{
    fmt, future, panic,
    pin::pin,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures_util::{Stream, StreamExt};
use tierce_proto::RegisterRequest;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Dispatcher, WorkerService, address::Address, holdings::Holdings, identity::Identity, log_sender::LogSender,
    outage::Outage, port, puller::Puller, reporter::Reporter, shutdown,
};
use crate::{Connection, Error, attempt::SHUTDOWN_GRACE};

/// How long handlers that are told to stop have to return, and their outcomes to reach the center.
const LAST_WAIT: Duration = SHUTDOWN_GRACE.saturating_add(Duration::from_secs(1));
/// How long the last lines of logs have, once the outcomes are delivered.
const LAST_LINES: Duration = Duration::from_secs(2);

/// A worker whose service is on the app's own server: it registers, reports and drains. See [`Worker::mount`].
///
/// Keep the server up until this has returned.
///
/// [`Worker::mount`]: crate::Worker::mount
#[must_use = "the center hears of the worker only once it is run"]
pub struct MountedWorker {
    pub(super) registration: RegisterRequest,
    pub(super) connection: Connection,
    /// `None` if it only pulls.
    pub(super) address: Option<Address>,
    pub(super) dispatcher: Arc<Dispatcher>,
    pub(super) holdings: Arc<Holdings>,
    pub(super) drain_timeout: Duration,
}

impl MountedWorker {
    /// As [`Worker::run`](crate::Worker::run).
    pub async fn run(self) -> Result<(), Error> {
        self.work(None, shutdown::signals()?).await
    }

    /// As [`Worker::run_until`](crate::Worker::run_until).
    pub async fn run_until(self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        self.work(None, shutdown::once(shutdown)).await
    }

    /// A worker's whole life. Given the service, it also runs the server, unless it only pulls.
    pub(super) async fn work(
        self,
        service: Option<WorkerService>,
        requests: impl Stream<Item = ()>,
    ) -> Result<(), Error> {
        let mut requests = pin!(requests);
        let mut outage = Outage::default();
        let settling = async {
            let Some(address) = &self.address else { return Ok((String::new(), None)) };
            address.settle(service.is_some(), &self.connection, &mut outage).await
        };
        let (address, listener) = tokio::select! {
            settled = settling => settled?,
            _ = requests.next() => return Ok(()),
        };
        let mut registration = RegisterRequest { address, ..self.registration.clone() };
        let mut tls = None;
        if listener.is_some() && self.address.as_ref().is_some_and(|address| address.needs_tls(&self.connection)) {
            let identity = Identity::new()?;
            (registration.certificate, tls) = (identity.certificate(), Some(identity.acceptor()?));
        }
        let serving = async {
            let Some((service, listener)) = service.zip(listener) else { return future::pending().await };
            port::serve(listener, tls, service).await
        };
        let puller = Puller::new(&registration, self.connection.clone(), self.dispatcher.clone());
        let mut logs = LogSender::new(&registration.app, &self.connection, &self.holdings.signals.logs);
        let reporter = Reporter::new(registration, self.connection.clone(), self.holdings.clone(), outage);
        let calls = AbortOnDropHandle::new(tokio::spawn(async move {
            let (pulling, relieving) = (puller.run(reporter.pull_wanted.clone()), reporter.relieve());
            tokio::select! {
                biased;
                left = reporter.run() => left?,
                Err(error) = pulling => return Err(error),
                never = relieving => match never {},
                never = logs.run() => match never {},
            }
            let _ = tokio::time::timeout(LAST_LINES, logs.flush()).await;
            Ok(())
        }));
        tokio::select! {
            left = calls => match left.map_err(|e| e.try_into_panic()) {
                Ok(Ok(())) => Ok(()),
                Ok(Err(error)) => {
                    self.stop_handlers();
                    let _ = tokio::time::timeout(LAST_WAIT, self.holdings.none_running()).await;
                    Err(error)
                }
                Err(Ok(payload)) => panic::resume_unwind(payload),
                Err(Err(error)) => Err(Error::System(format!("the worker's runtime shut down: {error}"))),
            },
            never = serving => match never {},
            gave_up = self.drain(requests) => gave_up,
        }
    }

    /// Takes the drain through its steps. The reporter ends the worker as soon as all is delivered, so this returns
    /// only if it has not.
    async fn drain(&self, mut requests: impl Stream<Item = ()> + Unpin) -> Result<(), Error> {
        requests.next().await;
        tracing::info!(timeout = ?self.drain_timeout, "draining");
        self.holdings.start_draining();
        let _ = tokio::time::timeout(self.drain_timeout, requests.next()).await;
        self.holdings.lock().stop_all();
        sleep(LAST_WAIT).await;
        // A handler that still blocks gets no outcome, which would let its run start elsewhere as if it had stopped.
        match self.holdings.lock().len() {
            0 => Ok(()),
            held => Err(Error::Unreported(held)),
        }
    }

    fn stop_handlers(&self) {
        self.holdings.start_draining();
        self.holdings.lock().stop_all();
    }
}

/// However the worker ends, even by being dropped, no handler goes on that nobody would report.
impl Drop for MountedWorker {
    fn drop(&mut self) {
        self.holdings.signals.worker_has_ended.store(true, Ordering::Release);
        self.stop_handlers();
    }
}

impl fmt::Debug for MountedWorker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RegisterRequest { app, worker_id, .. } = &self.registration;
        f.debug_struct("MountedWorker").field("app", app).field("id", worker_id).finish_non_exhaustive()
    }
}
