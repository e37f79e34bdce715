//! Plays one seed on three nodes: work and faults at random, then calm until all has ended.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;
use tierce_center::{
    model::{State, instant},
    node::Receiver,
    store::RunFilter,
};
use tierce_proto as pb;

use super::rules::{self, Asked};
use crate::world::*;

/// Each task's name, the seconds between its slots if that is fixed, and its definition. Parents come first.
pub const TASKS: [(&str, Option<i64>, &str); 19] = [
    ("quick", Some(1), "cron=* * * * * * | script=100ms ok"),
    ("slow", Some(2), "every=2s | script=5s ok"),
    ("queued", Some(5), "every=5s | overlap=queue | catch_up=none | tiers=1s*3 | script=1s fail; 1s ok"),
    ("replaced", Some(4), "every=4s | overlap=replace | script=5s ok stubborn"),
    ("free", Some(5), "every=5s | overlap=allow | tiers=2s | timeout=2s | script=4s ok stubborn; 1s ok"),
    ("hourly", Some(3600), "every=1h | catch_up=all"),
    ("long", Some(30), "every=30s | tiers=1s | script=50s ok"),
    ("delayed", None, "delay=2s | script=1s ok"),
    ("windowed", Some(10), "every=10s | calendars=breaks | jitter=15s | script=1s ok #breaks"),
    ("held", Some(15), "every=15s | on_lost=hold | route=random | tiers=1s | script=58s ok #held"),
    ("capped", Some(5), "every=5s | overlap=allow | script=6s ok #capped"),
    ("bounded", None, "cron=*/5 * * * * * | start=2027-01-04T00:00:30Z | end=2027-01-04T00:01:00Z | script=0s ok"),
    ("left", Some(10), "cron=*/10 * * * * * | shards=2 | script=1s ok / 2s flaky"),
    ("right", Some(10), "cron=*/10 * * * * * | tiers=1s | script=1s ok fan=2 chunk=1 reduce > 0s ok / 1s flaky"),
    ("joined", Some(10), "after=left,right | script=1s ok"),
    ("last", Some(10), "after=joined,left | script=0s ok #follows"),
    ("rescue", None, "after=left | on=failure | script=0s ok #rescue"),
    ("tidy", None, "after=left | on=either | script=0s ok #tidy"),
    ("summed", None, "after=hourly,slow | on=either | per=hour | script=0s ok"),
];
const SCRIPTS: [&str; 6] = ["0s ok", "3s ok", "20s ok", "1s fail; 0s ok", "0s snooze; 2s ok", "500ms fail"];
const REPLIES: [&str; 4] = ["0s 200", "2s 200", "0s 503; 1s 200", "1s 503"];
/// Each one's address, and the seconds by which its clock is ahead.
const NODES: [(&str, u64); 3] = [("x:1", 0), ("y:1", 2), ("z:1", 4)];
const STEPS: usize = 150;

/// What was seen from outside the center, and what the center stored.
pub struct History {
    pub world: World,
    pub runs: Vec<pb::Run>,
    /// The key and run of each submit that was acknowledged.
    pub submitted: Vec<(String, String)>,
    pub cancelled: Vec<String>,
    /// The workers that were killed, or frozen for long enough to be taken for dead.
    pub harmed: BTreeSet<String>,
    pub deleted_at: Timestamp,
    pub app: pb::App,
    /// In every third seed no clock steps or is ahead, so the times that the center stores can be compared.
    pub has_true_clocks: bool,
    pub asked: Asked,
    submits: Vec<(String, Receiver<pb::SubmitRequest>)>,
    cancels: Vec<Receiver<pb::CancelRunRequest>>,
}

impl History {
    pub async fn play(seed: u64) -> Self {
        let mut world = World::on(None, seed).await;
        world.add_labelled_worker("b:1", 4, &["gpu"]).await;
        rules::define(&mut world).await;
        for (name, _, fields) in TASKS {
            world.ask(create(name, fields)).await.unwrap();
        }
        world.ask(limit("task=capped | concurrency=1")).await.unwrap();
        world.crash();
        (world.fault_rate, world.network.fault_rate) = (0.02, 0.04);
        let (runs, submitted, cancelled, harmed, app, asked, submits, cancels) = Default::default();
        let (deleted_at, has_true_clocks) = (START, seed % 3 == 1);
        let mut history = Self {
            world,
            runs,
            submitted,
            cancelled,
            harmed,
            deleted_at,
            app,
            has_true_clocks,
            asked,
            submits,
            cancels,
        };
        for _ in 0..STEPS {
            history.step().await;
        }
        history.calm().await;
        history
    }

    async fn step(&mut self) {
        let world = &mut self.world;
        self.asked.step(world).await;
        let name = TASKS[world.random.usize(..TASKS.len())].0;
        match world.random.u8(..100) {
            0..30 => {
                let key = if world.random.bool() { format!("k{}", world.random.u8(..20)) } else { String::new() };
                let script = SCRIPTS[world.random.usize(..SCRIPTS.len())];
                let reply = world.send(submit([pb::Submission { key: key.clone(), ..submission(script, "1s*3") }]));
                self.submits.push((key, reply));
            }
            30..35 => {
                let run = world.entries().map(|entry| entry.run.clone()).max();
                self.cancels.extend(run.map(|run| world.send(cancel(&run))));
            }
            35..39 => drop(world.send(trigger(name))),
            39..42 => drop(world.send(pause(name))),
            42..52 => drop(world.send(resume(name))),
            52..56 => {
                let description = format!("description={}", world.random.u8(..));
                world.send(edit(name, &description));
            }
            56..66 => self.harm_a_worker(),
            66..70 if !self.has_true_clocks => self.step_the_clock(),
            70..72 => {
                world.crash();
                let away = Duration::from_secs(world.random.u64(..100));
                world.pass(away).await;
            }
            72..76 => self.harm_the_owner(),
            76..95 => {
                let (random, step) = (&mut world.random, self.submits.len());
                let change = pb::Callback {
                    subject: format!("order-{}", random.u8(..3)),
                    timestamp: format!("2027-01-01T00:00:00.{:06}Z", step / 8 + random.usize(..3)),
                    latest: random.u8(..4) == 0,
                    tiers: ["1s*2", "none"][random.usize(..2)].into(),
                    ..callback(HOOK, REPLIES[random.usize(..REPLIES.len())])
                };
                self.submits.push((String::new(), world.send(send([change]))));
            }
            _ => {}
        }
        let world = &mut self.world;
        for (address, skew) in NODES {
            if world.nodes.iter().all(|node| node.roster.me.node.address != address) && world.random.u8(..3) == 0 {
                world.start_node(address, Duration::from_secs(if self.has_true_clocks { 0 } else { skew })).await;
            }
        }
        let time = Duration::from_millis(world.random.u64(..1500));
        world.pass(time).await;
    }

    fn harm_a_worker(&mut self) {
        let (now, world) = (self.world.elapsed, &mut self.world);
        let able: Vec<_> = (0..world.workers.len())
            .filter(|&i| world.workers[i].is_awake(now) && !world.workers[i].is_draining)
            .collect();
        let Some(i) = world.random.choice(able) else { return };
        let (worker, mut successor) = (&mut world.workers[i], Some(format!("c:{now:?}")));
        let is_harmed = match world.random.u8(..5) {
            0 => {
                worker.is_draining = true;
                false
            }
            1 | 2 => {
                worker.kill(now);
                successor = successor.map(|other| if world.random.bool() { worker.address.clone() } else { other });
                true
            }
            _ => {
                // With lost messages before and after it, even a shorter freeze can add up to a lease.
                let (frozen, is_again) = (Duration::from_secs(world.random.u64(1..30)), !worker.frozen_until.is_zero());
                (worker.frozen_until, successor) = (now + frozen, None);
                frozen > LEASE / 5 || is_again
            }
        };
        self.harmed.extend(is_harmed.then(|| worker.id.clone()));
        if let Some(address) = successor {
            let labels = worker.labels.clone();
            world.start_worker(&address, 10).labels = labels;
        }
    }

    fn step_the_clock(&mut self) {
        let (random, origin) = (&mut self.world.random, self.world.clock_origin);
        let step = Duration::from_secs(if random.u8(..4) == 0 { random.u64(61..20_000) } else { random.u64(..20) });
        self.world.clock_origin =
            if random.bool() { instant::after(origin, step) } else { instant::before(origin, step) };
    }

    fn harm_the_owner(&mut self) {
        let world = &mut self.world;
        let Some(i) = world.nodes.iter().position(|node| node.engine.is_some()) else { return };
        match world.random.u8(..3) {
            0 => drop(world.nodes.remove(i)),
            1 => world.nodes[i].leave(),
            _ => world.freeze(i),
        }
    }

    async fn calm(&mut self) {
        let world = &mut self.world;
        (world.fault_rate, world.network.fault_rate) = (0.0, 0.0);
        world.clock_origin = instant::before(world.latest, world.elapsed);
        world.restart().await;
        world.add_labelled_worker("d:1", 100, &["gpu"]).await;
        for round in 0..100 {
            world.wait(if round == 0 { "0s" } else { "1m" }).await;
            // A follower hears of its parents' paused slots when their pause ends.
            for (name, _, fields) in TASKS {
                world.ask(resume(name)).await.unwrap();
                if !fields.contains("after=") {
                    world.ask(pause(name)).await.unwrap();
                }
            }
            rules::release_the_dead(world).await;
            let parked = world.list(RunFilter { state: Some(State::Parked), ..Default::default() }, 100).await;
            for run in parked.into_iter().filter(|run| run.subject.is_some() || run.task == "shop/right") {
                world.ask(pb::ResolveRunRequest { failed: true, ..resolve(&run.id) }).await.unwrap();
            }
            self.app = world.ask(pb::GetAppRequest::default()).await.unwrap();
            if self.app.waiting_runs + self.app.running_runs == 0 && self.app.pause.is_none() {
                break;
            }
        }
        self.deleted_at = world.now_on(0).wall;
        for (name, ..) in TASKS.iter().rev() {
            world.ask(delete(name)).await.unwrap();
        }
        self.runs = world.runs().await;
        self.asked.collect_answers();
        for (key, reply) in &mut self.submits {
            self.submitted.extend(reply.try_recv().ok().map(|reply| (key.clone(), reply.unwrap().runs.remove(0).id)));
        }
        self.cancelled = self.cancels.iter_mut().filter_map(|reply| Some(reply.try_recv().ok()?.ok()?.id)).collect();
    }
}
