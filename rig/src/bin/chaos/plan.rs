//! Which faults come when: a function of the seed alone.

use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;

use crate::fault::{self, Fault};
use crate::stage::{NODES, WORKERS, pulls};

/// On both sides of the 3 s after which a node is lost.
const BRIEF: Range<u64> = 500..7_000;
/// Longer than a worker's lease.
const LONG: Range<u64> = 16_000..20_000;
const STAGGER: Range<u64> = 0..3_000;
const REST: Range<u64> = 1_000..2_500;

/// Faults that may overlap, each with a victim of its own.
#[derive(Debug, PartialEq)]
pub struct Round {
    /// The calm before it.
    pub rest: Duration,
    pub blows: Vec<Blow>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blow {
    pub fault: Fault,
    pub victim: Victim,
    /// From the start of its round.
    pub after: Duration,
    pub lasts: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Victim {
    Node(usize),
    Worker(usize),
    Database,
}

/// Deals faults from a shuffled deck, so that even a short run has most kinds.
pub struct Plan {
    rng: Rng,
    at_once: usize,
    deck: Vec<Fault>,
}

impl Plan {
    pub fn new(seed: u64, at_once: usize) -> Self {
        Self { rng: Rng::with_seed(seed), at_once, deck: Vec::new() }
    }

    pub fn round(&mut self) -> Round {
        // Half of the rounds have one fault, whose effect can then be measured.
        let size = if self.rng.bool() { 1 } else { self.rng.usize(self.at_once.min(2)..=self.at_once) };
        let mut blows: Vec<Blow> = Vec::new();
        while blows.len() < size {
            let fault = self.deal();
            let mut free = victims(fault);
            free.retain(|victim| blows.iter().all(|blow| blow.victim != *victim));
            let Some(victim) = self.rng.choice(free) else {
                self.deck.push(fault);
                break;
            };
            let long = matches!(victim, Victim::Worker(_)) && self.rng.u8(..3) == 0;
            let after = if blows.is_empty() { Duration::ZERO } else { self.within(STAGGER) };
            blows.push(Blow { fault, victim, after, lasts: self.within(if long { LONG } else { BRIEF }) });
        }
        Round { rest: self.within(REST), blows }
    }

    fn deal(&mut self) -> Fault {
        if self.deck.is_empty() {
            let suits: [&[Fault]; 5] = [
                &fault::OF_NODES,
                &fault::TAKEOVERS,
                &fault::OF_WORKERS,
                &fault::OF_DIALLED_WORKERS,
                &fault::OF_THE_DATABASE,
            ];
            self.deck = suits.concat();
            self.rng.shuffle(&mut self.deck);
        }
        self.deck.pop().expect("the deck was just filled")
    }

    fn within(&mut self, millis: Range<u64>) -> Duration {
        Duration::from_millis(self.rng.u64(millis))
    }
}

fn victims(fault: Fault) -> Vec<Victim> {
    if fault::OF_NODES.contains(&fault) {
        (0..NODES).map(Victim::Node).collect()
    } else if fault::OF_THE_DATABASE.contains(&fault) {
        vec![Victim::Database]
    } else {
        (0..WORKERS)
            .filter(|&worker| fault::OF_WORKERS.contains(&fault) || !pulls(worker))
            .map(Victim::Worker)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn half_an_hour_has_200_faults_of_every_kind_even_if_each_recovery_takes_two_seconds() {
        for seed in 0..100 {
            let (mut plan, mut elapsed, mut faults) = (Plan::new(seed, 3), Duration::ZERO, Vec::new());
            while elapsed < Duration::from_mins(30) {
                let Round { rest, blows } = plan.round();
                elapsed += rest + blows.iter().map(|blow| blow.after + blow.lasts).max().unwrap();
                elapsed += Duration::from_secs(2);
                faults.extend(blows.iter().map(|blow| blow.fault));
            }
            assert!(faults.len() >= 200, "seed {seed} has {}", faults.len());
            assert_eq!(BTreeSet::from_iter(faults).len(), 19, "seed {seed}");
        }
    }
}
