//! Sends the lines that no outcome brings, on a connection of its own so that they hold up no report.

use std::{collections::VecDeque, convert::Infallible, iter, time::Duration};

use tierce_proto::{WriteLogsRequest, logs_client::LogsClient};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until},
};

use crate::{Connection, Context, backoff::Backoff, log::Outbox};

/// A line waits for one round or two, by when a short attempt has ended and its outcome has taken it.
const ROUND: Duration = Duration::from_millis(250);
const REQUEST_BYTES: usize = 1 << 20;
const CALL_DEADLINE: Duration = Duration::from_secs(10);

pub(super) struct LogSender {
    connection: Connection,
    listed: mpsc::UnboundedReceiver<Context>,
    /// Due in the next round.
    fresh: Vec<Context>,
    due: VecDeque<Context>,
    /// Repeated until it is answered, as later chunks must not overtake it.
    request: WriteLogsRequest,
    in_request: Vec<Context>,
    has_warned: bool,
}

impl LogSender {
    pub fn new(app: &str, connection: &Connection, outbox: &Outbox) -> Self {
        Self {
            connection: connection.for_worker(),
            listed: outbox.open(),
            fresh: Vec::new(),
            due: VecDeque::new(),
            request: WriteLogsRequest { app: app.to_owned(), chunks: Vec::new() },
            in_request: Vec::new(),
            has_warned: false,
        }
    }

    /// Dropping the future loses nothing.
    pub async fn run(&mut self) -> Infallible {
        loop {
            if self.is_done() {
                self.fresh.extend(self.listed.recv().await);
            }
            self.collect();
            let next_round = Instant::now() + ROUND;
            while !self.is_done() && Instant::now() < next_round && self.send().await {}
            sleep_until(next_round).await;
            self.ripen();
        }
    }

    /// Sends all that is left, for a worker whose handlers have returned.
    pub async fn flush(&mut self) {
        self.collect();
        self.ripen();
        let mut backoff = Backoff::new();
        while !self.is_done() {
            if !self.send().await {
                backoff.wait().await;
            }
        }
    }

    fn is_done(&self) -> bool {
        self.due.is_empty() && self.in_request.is_empty()
    }

    fn collect(&mut self) {
        self.fresh.extend(iter::from_fn(|| self.listed.try_recv().ok()));
    }

    fn ripen(&mut self) {
        self.due.extend(self.fresh.drain(..));
        self.due.retain(Context::log_stays_listed);
    }

    /// Makes one call, and says whether its chunks are dealt with.
    async fn send(&mut self) -> bool {
        if self.in_request.is_empty() {
            self.fill_request();
        }
        if !self.request.chunks.is_empty() {
            let mut center = LogsClient::new(self.connection.clone());
            match self.connection.within(CALL_DEADLINE, center.write_logs(self.request.clone())).await {
                Err(error) if self.connection.may_heal(&error) => return false,
                Err(error) if !std::mem::replace(&mut self.has_warned, true) => {
                    tracing::warn!("the center refused handlers' logs, which are dropped: {error}");
                }
                _ => {}
            }
        }
        self.request.chunks.clear();
        self.in_request.drain(..).for_each(|cx| cx.log_was_sent());
        true
    }

    /// An attempt that has more than fits goes to the back, so that a flood holds up no other log.
    fn fill_request(&mut self) {
        let mut room = REQUEST_BYTES;
        for _ in 0..self.due.len() {
            let Some(cx) = self.due.pop_front_if(|_| room > 0) else { break };
            self.request.chunks.extend(cx.take_chunks(&mut room));
            match cx.log_stays_listed() {
                true if room == 0 => self.due.push_back(cx.clone()),
                true => self.fresh.push(cx.clone()),
                false => {}
            }
            self.in_request.push(cx);
        }
    }
}
