//! For how long an app's workers entered no handler after a node went away, where that was the only fault.
//!
//! An app enters a handler about every half second, so that is the least that shows.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{entries, harms};
use crate::fault::{Fault, TAKEOVERS};
use crate::journal::{Line, Millis, app_of};

/// A silence is the fault's if it begins this soon. A node that is stopping works on for 2 s.
const ONSET: Millis = 3_000;
/// How long before it every other fault has to be over.
const CALM: Millis = 1_000;

#[derive(Default, Serialize)]
pub struct Figures {
    alone: usize,
    longest_ms: Millis,
}

pub fn measure(lines: &[Line]) -> BTreeMap<Fault, Figures> {
    let mut apps: BTreeMap<&str, Vec<Millis>> = BTreeMap::new();
    entries(lines).for_each(|(entry, at)| apps.entry(app_of(&entry.worker)).or_default().push(at));

    let harms: Vec<_> = harms(lines).collect();
    let mut figures: BTreeMap<Fault, Figures> = BTreeMap::new();
    for (harm, _) in harms.iter().filter(|(harm, _)| TAKEOVERS.contains(&harm.fault)) {
        let gaps = apps.values().flat_map(|entries| entries.windows(2));
        let gaps = gaps.filter(|gap| gap[1] > harm.from && gap[0] < harm.from + ONSET);
        let Some((silence, end)) = gaps.map(|gap| (gap[1] - gap[0].max(harm.from), gap[1])).max() else { continue };
        if harms.iter().filter(|(other, until)| other.from <= end && harm.from <= until + CALM).count() == 1 {
            let figures = figures.entry(harm.fault).or_default();
            figures.alone += 1;
            figures.longest_ms = figures.longest_ms.max(silence);
        }
    }
    figures
}
