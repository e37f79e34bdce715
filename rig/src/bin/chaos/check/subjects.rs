//! A subject's callbacks arrive in order. A delivery may be repeated.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::harms;
use crate::fault::Fault::{FreezeNode, FreezeNodeInTransaction, SwallowNodeToDatabase};
use crate::journal::{Event, Line, Millis};

/// For how long after it has come back a node may send a request that it had decided on before.
const WAKING: Millis = 2_000;

#[derive(Default, Serialize)]
pub struct Figures {
    accepted: usize,
    /// Requests for a callback that had been accepted.
    repeated: usize,
    /// Repeats that came after a later callback of their subject, from a node that had been held up.
    late: usize,
    out_of_order: usize,
}

/// How many of a subject's callbacks, from its first, have been accepted and have been seen.
#[derive(Default)]
struct Subject {
    accepted: u64,
    seen: u64,
}

pub fn check(lines: &[Line], breaches: &mut Vec<String>) -> Figures {
    let node_wakes = |at: Millis| {
        harms(lines).any(|(harm, until)| {
            matches!(harm.fault, FreezeNode | FreezeNodeInTransaction | SwallowNodeToDatabase)
                && (harm.from..=until + WAKING).contains(&at)
        })
    };
    let mut figures = Figures::default();
    let (mut delivered, mut subjects) = (BTreeSet::new(), BTreeMap::<&str, Subject>::new());
    for line in lines {
        let Event::Received { message, accepted, .. } = &line.event else { continue };
        figures.repeated += usize::from(delivered.contains(&message.key));
        if *accepted {
            delivered.insert(&message.key);
        }

        let Some((name, place)) = &message.place else { continue };
        let subject = subjects.entry(name).or_default();
        let (early, late) = (*place > subject.accepted, place + 1 < subject.seen);
        if early || (late && !node_wakes(line.at)) {
            figures.out_of_order += 1;
            let when = if early { "before an earlier one was accepted" } else { "after a later one" };
            breaches.push(format!("{} of {name} arrived at {}, {when}", message.key, line.at));
        } else {
            figures.late += usize::from(late);
        }
        subject.seen = subject.seen.max(place + 1);
        if *accepted {
            subject.accepted = subject.accepted.max(place + 1);
        }
    }
    Figures { accepted: delivered.len(), ..figures }
}
