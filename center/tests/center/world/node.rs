//! A node of the center: the real roster, engine and store, stepped by hand as the keeper and an app's loop would.

use std::time::Duration;

use tierce_center::{
    engine::{Answer, Delivery, Engine, Loaded, Now, Settings},
    model::instant,
    node::{BEAT, Duty, Job, Roster, Source, StepFilter, Turn},
    schedule::Zone,
    store::Error,
};
use tierce_proto::node::State;

use super::{LEASE, World, member};

pub struct Node {
    pub roster: Roster,
    pub engine: Option<Engine>,
    /// How far its clock is ahead of the world's.
    pub skew: Duration,
    pub frozen_until: Duration,
    /// `None` for a node that is alone, and calls no roll after its first.
    pub roll_at: Option<Duration>,
    pub(super) answers: Vec<Answer>,
    pub(super) jobs: Vec<Box<dyn Job>>,
    filter: StepFilter,
    pages_ahead: Option<Loaded>,
    /// The turn in which it froze, before or after the commit.
    stalled: Option<(Turn, Vec<Box<dyn Job>>)>,
    unsent: Vec<Delivery>,
}

impl Node {
    pub fn id(&self) -> String {
        self.roster.me.id.to_string()
    }

    pub fn has_epoch(&self, epoch: u64) -> bool {
        self.engine.as_ref().is_some_and(|engine| engine.epoch() == epoch)
    }

    /// As after SIGTERM.
    pub fn leave(&mut self) {
        self.roster.me.node.set_state(State::Leaving);
    }

    fn drop_engine(&mut self) {
        (self.engine, self.stalled, self.answers, self.jobs, self.unsent) = Default::default();
    }
}

impl World {
    /// Starts a node that calls the roll.
    pub async fn start_node(&mut self, address: &str, skew: Duration) {
        self.nodes_started += 1;
        let mut me = member(&format!("n{}", self.nodes_started));
        me.node.address = address.into();
        let (engine, frozen_until, answers, jobs, filter, stalled, unsent) = Default::default();
        let roster = Roster::new(me);
        self.nodes.push(Node {
            roster,
            engine,
            skew,
            frozen_until,
            roll_at: None,
            answers,
            jobs,
            filter,
            pages_ahead: None,
            stalled,
            unsent,
        });
        self.call_roll(self.nodes.len() - 1).await;
    }

    pub fn now_on(&mut self, i: usize) -> Now {
        let node = &mut self.nodes[i];
        let now = node.filter.read(instant::after(self.clock_origin, self.elapsed + node.skew), self.elapsed);
        self.latest = self.latest.max(now.wall);
        now
    }

    /// When the node next has something to do.
    pub(super) fn next_step(&mut self, i: usize) -> Option<Duration> {
        let (now, node) = (self.now_on(i), &self.nodes[i]);
        let has_events = !node.answers.is_empty() || !node.jobs.is_empty() || node.stalled.is_some();
        let idle = node.engine.as_ref().map(|engine| if has_events { Duration::ZERO } else { engine.idle_for(now) });
        idle.map(|idle| self.elapsed + idle).into_iter().chain(node.roll_at).min().map(|at| at.max(node.frozen_until))
    }

    pub(super) async fn step(&mut self, i: usize) {
        if let Some((turn, jobs)) = self.nodes[i].stalled.take() {
            self.finish_turn(i, turn, jobs).await;
        } else if self.nodes[i].roll_at.is_some_and(|at| at <= self.elapsed) {
            self.call_roll(i).await;
        } else {
            self.turn_on(i).await;
        }
    }

    async fn call_roll(&mut self, i: usize) {
        let (now, node) = (self.now_on(i), &mut self.nodes[i]);
        node.roster.call_roll(&self.store, now.monotonic).await.unwrap();
        // Half as often as a real node, for the simulation's own speed.
        node.roll_at = Some(self.elapsed + 2 * BEAT);
        if node.engine.as_ref().is_some_and(|engine| node.roster.epoch(&self.app) > Some(engine.epoch())) {
            node.drop_engine();
        }
        let (id, duty) =
            (node.roster.me.id.clone(), node.roster.duties().find(|(app, _)| **app == self.app).unwrap().1);
        match duty {
            Duty::Own { seen_epoch } if node.engine.is_none() => {
                let snapshot = self.store.load_app(&self.app, &id, seen_epoch).await.unwrap();
                let settings = Settings { zone: Zone::utc(), worker_lease: LEASE, per_app: self.per_app, tracer: None };
                node.engine = Some(Engine::load(snapshot, settings, now, std::array::from_fn(|_| self.random.u8(..))));
                self.loads += 1;
            }
            Duty::Own { .. } => self.send_requests(i),
            Duty::HandOver | Duty::None => {
                node.drop_engine();
                if duty == Duty::HandOver {
                    self.store.release_apps(&id, std::slice::from_ref(&self.app)).await.unwrap();
                }
                if node.roster.me.node.state() == State::Leaving {
                    self.store.forget_node(&id).await.unwrap();
                    self.nodes.remove(i);
                }
            }
        }
    }

    pub(super) async fn turn_on(&mut self, i: usize) {
        let (now, node) = (self.now_on(i), &mut self.nodes[i]);
        let (answers, mut jobs) = (std::mem::take(&mut node.answers), std::mem::take(&mut node.jobs));
        let Some(engine) = &mut node.engine else { return };
        // Pages are read before the commit of one turn, and come in after the next, where a stale one would do most harm.
        let source = Source { store: &self.store, after: None };
        let mut turn = Turn::decide(engine, source, now, answers, &mut jobs).await.unwrap();
        node.pages_ahead.take().into_iter().for_each(|pages| engine.take_ahead(pages));
        if let Some(needs) = Some(engine.needs_ahead()).filter(|needs| !needs.is_empty()) {
            node.pages_ahead = Some(self.store.load(&self.app, needs, now.wall).await.unwrap());
        }
        if turn.commit.is_none() || self.random.f64() >= self.fault_rate {
            return self.finish_turn(i, turn, jobs).await;
        }
        if self.random.bool() && !self.commit(i, &mut turn).await {
            return;
        }
        if self.random.bool() {
            self.nodes.remove(i);
        } else {
            self.freeze(i);
            self.nodes[i].stalled = Some((turn, jobs));
        }
    }

    /// For up to 8 s. Once it thaws it may take turns before it calls the roll.
    pub fn freeze(&mut self, i: usize) {
        let node = &mut self.nodes[i];
        node.frozen_until = node.frozen_until.max(self.elapsed + Duration::from_millis(self.random.u64(..8000)));
        node.roll_at = Some(node.frozen_until + Duration::from_millis(self.random.u64(..500)));
    }

    async fn finish_turn(&mut self, i: usize, mut turn: Turn, jobs: Vec<Box<dyn Job>>) {
        if self.commit(i, &mut turn).await {
            turn.effects.calls.into_iter().for_each(|call| self.network.call(self.elapsed, call));
            let epoch = self.nodes[i].engine.as_ref().unwrap().epoch();
            turn.effects.post.into_iter().for_each(|(to, post)| self.network.mail(self.elapsed, epoch, to, post));
            self.nodes[i].unsent.extend(turn.effects.deliveries);
            self.send_requests(i);
            jobs.into_iter().for_each(|job| job.answer(Ok(())));
        }
    }

    /// Says whether the engine lives on.
    async fn commit(&mut self, i: usize, turn: &mut Turn) -> bool {
        let Some(commit) = turn.commit.take() else { return true };
        match self.store.commit(&[commit]).await.remove(0) {
            Err(Error::EpochLost) => {
                self.nodes[i].drop_engine();
                self.stale_commits += 1;
                false
            }
            committed => committed.map(|()| true).unwrap(),
        }
    }

    fn send_requests(&mut self, i: usize) {
        let node = &mut self.nodes[i];
        if node.roll_at.is_none() || node.roster.is_fresh(self.elapsed) {
            node.unsent.drain(..).for_each(|delivery| self.receiver.receive(self.elapsed, delivery));
        }
    }
}
