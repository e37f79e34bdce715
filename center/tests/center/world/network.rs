//! Carries calls, answers, reports, chunks and the post, and loses, delays and repeats them.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tierce_center::{
    engine::{Answer, Call, Failure, Posted, Response},
    model::{AppName, Caller},
    node::{Receiver, job},
};
use tierce_proto as pb;

use super::World;

const CALL_DEADLINE: Duration = Duration::from_secs(5);

pub struct Network {
    /// The chance that a message is lost, and also that a copy of it arrives much later.
    pub fault_rate: f64,
    /// No letter arrives.
    pub loses_post: bool,
    random: fastrand::Rng,
    /// By arrival, then by order of sending.
    messages: BTreeMap<(Duration, u64), Message>,
    sent: u64,
    /// The calls that the center is waiting on, by an id of their own.
    open_calls: BTreeSet<u64>,
    arrived: BTreeSet<u64>,
    reports: Vec<(usize, pb::ReportRequest, Receiver<pb::ReportRequest>)>,
    registrations: Vec<(usize, Receiver<pb::RegisterRequest>)>,
    chunks: Vec<(usize, pb::StageRequest, Receiver<pb::StageRequest>)>,
    posts: Vec<(Sender, Receiver<pb::Post>)>,
}

/// The engine that waits to hear whether its post was read.
#[derive(Clone)]
struct Sender {
    call: u64,
    epoch: u64,
    to: AppName,
}

#[derive(Clone)]
enum Message {
    Call(u64, Call),
    Deadline(u64, Call),
    Report(usize, pb::ReportRequest),
    Register(usize),
    Stage(usize, Box<pb::StageRequest>),
    Post(Sender, pb::Post),
    PostDeadline(Sender),
}

impl Network {
    pub fn new(seed: u64) -> Self {
        let (messages, open_calls, arrived, reports, registrations, chunks, posts) = Default::default();
        Self {
            fault_rate: 0.0,
            loses_post: false,
            random: fastrand::Rng::with_seed(!seed),
            messages,
            sent: 0,
            open_calls,
            arrived,
            reports,
            registrations,
            chunks,
            posts,
        }
    }

    pub fn call(&mut self, now: Duration, call: Call) {
        let id = self.sent;
        self.open_calls.insert(id);
        self.arrive_at(now + CALL_DEADLINE, Message::Deadline(id, call.clone()));
        self.post(now, Message::Call(id, call));
    }

    pub fn mail(&mut self, now: Duration, epoch: u64, to: AppName, post: pb::Post) {
        let sender = Sender { call: self.sent, epoch, to };
        self.open_calls.insert(sender.call);
        self.arrive_at(now + CALL_DEADLINE, Message::PostDeadline(sender.clone()));
        if !self.loses_post {
            self.post(now, Message::Post(sender, post));
        }
    }

    pub fn next_delivery(&self) -> Option<Duration> {
        self.messages.keys().next().map(|(at, _)| *at)
    }

    fn fails(&mut self) -> bool {
        self.random.f64() < self.fault_rate
    }

    fn post(&mut self, now: Duration, message: Message) {
        if self.fails() {
            let late = Duration::from_millis(self.random.u64(..12_000));
            self.arrive_at(now + late, message.clone());
        }
        if !self.fails() {
            let delay = Duration::from_millis(if self.fault_rate > 0.0 { self.random.u64(..40) } else { 0 });
            self.arrive_at(now + delay, message);
        }
    }

    fn arrive_at(&mut self, at: Duration, message: Message) {
        self.sent += 1;
        self.messages.insert((at, self.sent), message);
    }

    /// Whether the center was still waiting on the call.
    fn close(&mut self, id: u64) -> bool {
        self.open_calls.remove(&id)
    }
}

impl World {
    /// Does all that is due outside the center.
    pub(super) fn deliver(&mut self) {
        self.take_replies();
        let now = self.elapsed;
        for delivered in self.receiver.take_replies(now) {
            if let Some(node) = self.node_at(delivered.epoch) {
                node.jobs.push(job(Caller::new("tierce"), delivered.into()).0);
            }
        }
        for (i, worker) in self.workers.iter_mut().enumerate() {
            worker.stage(now).into_iter().for_each(|chunk| self.network.post(now, Message::Stage(i, chunk.into())));
            match worker.act(now) {
                Some(_) if !worker.is_registered => self.network.post(now, Message::Register(i)),
                Some(report) => self.network.post(now, Message::Report(i, report)),
                None => {}
            }
        }
        while let Some(due) = self.network.messages.first_entry().filter(|first| first.key().0 <= now) {
            match due.remove() {
                Message::Call(id, call) => self.deliver_call(id, call),
                Message::Deadline(id, call) => self.answer(id, call, Err(Failure::Unclear("no answer in time".into()))),
                Message::Report(i, report) => {
                    let reply = self.send(report.clone());
                    self.network.reports.push((i, report, reply));
                }
                // The center's ping would fail for the others.
                Message::Register(i) if self.workers[i].is_awake(now) && !self.workers[i].is_firewalled => {
                    let reply = self.send(self.workers[i].registration());
                    self.network.registrations.push((i, reply));
                }
                Message::Register(_) => {}
                Message::Stage(i, chunk) => {
                    let reply = self.send((*chunk).clone());
                    self.network.chunks.push((i, *chunk, reply));
                }
                Message::Post(sender, post) => {
                    assert_eq!(sender.to, self.app);
                    let reply = self.send(post);
                    self.network.posts.push((sender, reply));
                }
                Message::PostDeadline(sender) => self.tell(sender, false),
            }
        }
    }

    fn deliver_call(&mut self, id: u64, call: Call) {
        let now = self.elapsed;
        // Once a copy of the call has arrived, no answer may claim that it did not.
        let is_copy = self.network.arrived.contains(&id);
        let result =
            match self.workers.iter_mut().find(|worker| worker.is_alive && worker.address == call.registration.address)
            {
                Some(worker) if worker.is_firewalled => return,
                Some(worker) if !worker.is_awake(now) => {
                    return self.network.arrive_at(worker.frozen_until, Message::Call(id, call));
                }
                Some(worker) => worker.answer(now, call.request.clone()),
                None => Err(Failure::NotSent("connection refused".into())),
            };
        self.network.arrived.insert(id);
        let result =
            result.map_err(|failure| if is_copy { Failure::Unclear("connection reset".into()) } else { failure });
        if !self.network.fails() {
            self.answer(id, call, result);
        }
    }

    fn answer(&mut self, id: u64, Call { worker, sequence, request, .. }: Call, result: Result<Response, Failure>) {
        if self.network.close(id)
            && let Some(node) = self.node_at(request.envelope().epoch)
        {
            node.answers.push(Answer { worker, sequence, result });
        }
    }

    fn tell(&mut self, Sender { call, epoch, to }: Sender, is_read: bool) {
        if self.network.close(call)
            && let Some(node) = self.node_at(epoch)
        {
            node.jobs.push(job(Caller::new("tierce"), Posted { to, epoch, is_read }.into()).0);
        }
    }

    fn take_replies(&mut self) {
        use tokio::sync::oneshot::error::TryRecvError::Empty;
        for (i, report, mut reply) in std::mem::take(&mut self.network.reports) {
            match reply.try_recv() {
                Ok(response) if !self.network.fails() => self.workers[i].acknowledged(&report, response.unwrap()),
                Err(Empty) => self.network.reports.push((i, report, reply)),
                _ => {}
            }
        }
        for (i, chunk, mut reply) in std::mem::take(&mut self.network.chunks) {
            match reply.try_recv() {
                Ok(response) if !self.network.fails() => self.workers[i].staged(self.elapsed, &chunk, response.is_ok()),
                Err(Empty) => self.network.chunks.push((i, chunk, reply)),
                _ => {}
            }
        }
        for (sender, mut reply) in std::mem::take(&mut self.network.posts) {
            match reply.try_recv() {
                Ok(response) if !self.network.fails() => self.tell(sender, response.is_ok()),
                Err(Empty) => self.network.posts.push((sender, reply)),
                _ => {}
            }
        }
        for (i, mut reply) in std::mem::take(&mut self.network.registrations) {
            match reply.try_recv() {
                Ok(response) if !self.network.fails() => self.workers[i].is_registered = response.is_ok(),
                Err(Empty) => self.network.registrations.push((i, reply)),
                _ => {}
            }
        }
    }
}
