//! What was acknowledged under a key arrives, and a key has one run id wherever it is seen.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::journal::{Entry, Event, Line, Origin};

#[derive(Default, Serialize)]
pub struct Figures {
    acknowledged: usize,
    lost: usize,
    doubled: usize,
}

#[derive(Default)]
struct Key<'a> {
    runs: BTreeSet<&'a str>,
    acknowledged: bool,
    arrived: bool,
}

#[derive(Default)]
struct Keys<'a>(BTreeMap<&'a str, Key<'a>>);

pub fn check_submits(lines: &[Line], breaches: &mut Vec<String>) -> Figures {
    let mut keys = Keys::default();
    for line in lines {
        match &line.event {
            Event::Submitted { key, run } => keys.see(key, run).acknowledged = true,
            Event::Entered(Entry { origin: Origin::Key(key), run, .. }) => keys.see(key, run).arrived = true,
            _ => {}
        }
    }
    keys.judge("submit", breaches)
}

pub fn check_callbacks(lines: &[Line], breaches: &mut Vec<String>) -> Figures {
    let mut keys = Keys::default();
    for line in lines {
        match &line.event {
            Event::Sent { key, run } => keys.see(key, run).acknowledged = true,
            Event::Received { run, message, accepted } => keys.see(&message.key, run).arrived |= accepted,
            _ => {}
        }
    }
    keys.judge("callback", breaches)
}

impl<'a> Keys<'a> {
    fn see(&mut self, key: &'a str, run: &'a str) -> &mut Key<'a> {
        let key = self.0.entry(key).or_default();
        key.runs.insert(run);
        key
    }

    fn judge(self, kind: &str, breaches: &mut Vec<String>) -> Figures {
        let mut figures = Figures::default();
        for (name, Key { runs, acknowledged, arrived }) in self.0 {
            figures.acknowledged += usize::from(acknowledged);
            if acknowledged && !arrived {
                figures.lost += 1;
                breaches.push(format!("the {kind} {name} was acknowledged and lost: {runs:?}"));
            }
            if runs.len() > 1 {
                figures.doubled += 1;
                breaches.push(format!("the {kind} {name} has several runs: {runs:?}"));
            }
        }
        figures
    }
}
