//! The work that tries the rules on where and when a run goes. A script marks with `#` what its run is under.

use std::time::Duration;

use tierce_center::{model::State, node::Receiver};
use tierce_proto as pb;

use crate::world::*;

/// Each group's limit on concurrency.
pub const GROUPS: [(&str, usize); 3] = [("pair", 2), ("line-a", 1), ("line-b", 1)];
pub const RATE: (usize, Duration) = (3, Duration::from_secs(10));
pub const EXPIRE: Duration = Duration::from_secs(4);
/// The seconds since the start that calendar `breaks` excludes.
pub const BREAKS: [std::ops::Range<i64>; 2] = [60..120, 180..240];
/// The slots that task `bounded` has between its start and its end, in seconds since the start.
pub const BOUNDED: [i64; 7] = [30, 35, 40, 45, 50, 55, 60];
pub const SIDES: [&str; 2] = ["left", "right"];
pub const SIDES_PERIOD: i64 = 10;
pub const MARKS: [&str; 12] = [
    "#gpu", "#pair", "#line-a", "#rated", "#expires", "#breaks", "#held", "#follows", "#capped", "#rescue", "#tidy",
    "reduce",
];

const WORK: [&str; 10] = [
    "labels=gpu | route=round-robin | script=2s ok #gpu",
    "labels=gpu | route=random | group=pair | priority=5s | script=1s fail #gpu #pair; 2s ok #gpu #pair",
    "group=pair | route=first | shards=3 | reduce=job.sum | script=3s ok #pair",
    "group=brief | expire=4s | script=3s ok #expires",
    "group=line-a | route=sticky | script=3s ok #line-a",
    "group=line-b | script=3s ok #line-b",
    "group=rated | script=0s fail #rated; 0s ok #rated",
    "labels=gpu | broadcast=yes | script=2s ok #gpu",
    "script=1s fail fan=4 chunk=1; 1s ok fan=3 chunk=2 reduce > 2s ok / 0s fail; 1s ok",
    "labels=gpu | script=1s ok fan=2 chunk=1 #gpu > 1s ok fan=2 #gpu > 2s ok #gpu",
];

/// What was asked, with the answers that came.
#[derive(Default)]
pub struct Asked {
    /// Each with its task, and the second of the first of its two slots. No two share a slot.
    pub backfills: Vec<(&'static str, i64, Option<pb::Backfill>)>,
    pub pauses: Vec<pb::Pause>,
    open_backfills: Vec<Receiver<pb::BackfillTaskRequest>>,
    open_pauses: Vec<Receiver<pb::PauseAppRequest>>,
}

pub async fn define(world: &mut World) {
    for fields in ["group=pair | concurrency=2", "group=* | concurrency=1", "group=rated | rate=3/10s"] {
        world.ask(limit(fields)).await.unwrap();
    }
    world.ask(calendar("breaks", "exclude=00:01-00:02, 00:03-00:04")).await.unwrap();
}

impl Asked {
    pub async fn step(&mut self, world: &mut World) {
        match world.random.u8(..100) {
            0..22 => {
                let fields = WORK[world.random.usize(..WORK.len())];
                let count = if fields.contains("shards") || fields.contains("fan") { 1 } else { 3 };
                world.send(submit(vec![work(&format!("tiers=1s*2 | {fields}")); count]));
            }
            22..28 => {
                let side = SIDES[world.random.usize(..SIDES.len())];
                let mut runs = world.runs_of(side).await;
                runs.retain(|run| matches!(run.state(), State::Failed | State::Parked));
                world.random.choice(runs).map(|run| world.send(retry(&run.id)));
            }
            28..30 => {
                let first = -2 * SIDES_PERIOD * (self.backfills.len() as i64 + 1);
                for side in SIDES {
                    self.backfills.push((side, first, None));
                    self.open_backfills.push(world.send(backfill(side, &time(first), &time(first + SIDES_PERIOD))));
                }
            }
            30 => self.open_pauses.push(world.send(pause_app("6s"))),
            31..36 => release_the_dead(world).await,
            36..38 => {
                let staging = world.entries().filter(|entry| entry.step.number("fan").is_some());
                staging.map(|entry| entry.run.clone()).max().map(|id| world.send(cancel(&id)));
            }
            _ => {}
        }
    }

    pub fn collect_answers(&mut self) {
        for ((.., answer), reply) in self.backfills.iter_mut().zip(&mut self.open_backfills) {
            *answer = reply.try_recv().ok().and_then(Result::ok);
        }
        self.pauses = self.open_pauses.iter_mut().filter_map(|reply| reply.try_recv().ok()?.ok()?.pause).collect();
    }
}

/// Retries a held run, as a person would once they had seen its worker dead.
pub async fn release_the_dead(world: &mut World) {
    for run in world.runs_of("held").await {
        let lost = run.attempts.last().filter(|last| last.lingering && last.state() == pb::attempt::State::Lost);
        if lost.is_some_and(|lost| world.workers.iter().any(|worker| worker.id == lost.worker && !worker.is_alive)) {
            world.send(retry(&run.id));
        }
    }
}
