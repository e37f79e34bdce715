//! Every slot is seen by a handler, and under one run id.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::entries;
use crate::journal::{Event, Line, Millis, Origin};

#[derive(Default, Serialize)]
pub struct Figures {
    due: usize,
    missed: usize,
    doubled: usize,
}

pub fn check(lines: &[Line], breaches: &mut Vec<String>) -> Figures {
    let mut seen: BTreeMap<(&str, Millis), BTreeSet<&str>> = BTreeMap::new();
    for (entry, _) in entries(lines) {
        if let Origin::Task(task) = &entry.origin {
            seen.entry((task, entry.due)).or_default().insert(&entry.run);
        }
    }

    let mut figures = Figures::default();
    for line in lines {
        let Event::Scheduled { task, first, last } = &line.event else { continue };
        for slot in (*first..=*last).map(|second| second * 1000) {
            figures.due += 1;
            if !seen.contains_key(&(task.as_str(), slot)) {
                figures.missed += 1;
                breaches.push(format!("no handler saw the slot {slot} of {task}"));
            }
        }
    }
    for ((task, slot), runs) in seen.iter().filter(|(_, runs)| runs.len() > 1) {
        figures.doubled += 1;
        breaches.push(format!("the slot {slot} of {task} has several runs: {runs:?}"));
    }
    figures
}
