use std::collections::VecDeque;

use jiff::Timestamp;
use tierce_proto as pb;

use crate::{model::instant, schedule::Rate};

/// Starts that are within a period over this of each other make one bunch, so a meter stays small at any rate.
const BUNCHES: u32 = 64;

/// The starts that a rate still counts. Each counts from the last of its bunch, which errs on the safe side.
#[derive(Default)]
pub struct Meter {
    bunches: VecDeque<(Timestamp, u32)>,
    total: u32,
    /// When the newest bunch began.
    opened: Timestamp,
}

impl Meter {
    pub fn from_record(record: pb::StoredMeter) -> Self {
        let total = record.counts.iter().fold(0_u32, |total, &count| total.saturating_add(count));
        let bunches = record.instants.into_iter().map(instant::from_micros).zip(record.counts).collect();
        Self { bunches, total, ..Default::default() }
    }

    pub fn record(&self) -> pb::StoredMeter {
        let (instants, counts) = self.bunches.iter().map(|&(at, count)| (at.as_microsecond(), count)).unzip();
        pb::StoredMeter { instants, counts }
    }

    pub fn count(&mut self, rate: Rate, now: Timestamp) {
        while let Some((_, count)) = self.bunches.pop_front_if(|(at, _)| instant::after(*at, rate.period) <= now) {
            self.total -= count;
        }
        self.total += 1;
        match self.bunches.back_mut() {
            Some((at, count)) if instant::between(self.opened, now) <= rate.period / BUNCHES => {
                (*at, *count) = (now.max(*at), *count + 1);
            }
            _ => {
                self.bunches.push_back((now.max(self.last()), 1));
                self.opened = now;
            }
        }
    }

    /// When there is next room for a start. `None` if there has been all along.
    pub fn free_at(&self, rate: Rate) -> Option<Timestamp> {
        let mut left = self.total;
        let in_the_way = self.bunches.iter().take_while(|(_, count)| {
            let is_full = left >= rate.starts;
            left -= count;
            is_full
        });
        in_the_way.last().map(|(at, _)| instant::after(*at, rate.period))
    }

    pub fn started(&self, rate: Rate, now: Timestamp) -> u32 {
        self.bunches.iter().filter(|(at, _)| instant::after(*at, rate.period) > now).map(|(_, count)| count).sum()
    }

    pub fn last(&self) -> Timestamp {
        self.bunches.back().map(|(at, _)| *at).unwrap_or_default()
    }

    /// Takes the starts that a wrong clock put in the future for having been just now.
    pub fn rewind(&mut self, now: Timestamp) {
        self.bunches.iter_mut().for_each(|(at, _)| *at = now.min(*at));
        self.opened = Timestamp::default();
    }
}
